#include "runner/claims/graders.h"

#include "runner/providers/registry.h"

#include <string.h>

/* Its recordings, like a probe's, do not depend on where the server is. */
static void add_model_of_run(struct value *candidates, const struct route_options *route, bool embeds)
{
    static const char any_upstream[] = "http://upstream.invalid/v1";

    if (!route->upstream && route->mode != MODE_REPLAY)
        return;
    g_autofree char *root = g_strdup(route->upstream ? route->upstream : any_upstream);
    struct value *provider = value_append_take(candidates, value_new_map());
    struct value *config = value_ensure(provider, "config", VALUE_MAP);

    for (size_t length = strlen(root); length && root[length - 1] == '/'; length--)
        root[length - 1] = '\0';
    value_set_take(provider, "id", value_new_format("openai:%s:%s", embeds ? "embedding" : "chat", route->model));
    value_set_take(config, "apiBaseUrl", value_new_format("%s%s", root, g_str_has_suffix(root, "/v1") ? "" : "/v1"));
    value_set_string(config, "recordAs", any_upstream);
    value_set_string(config, "apiKey", route->api_key ? route->api_key : "");
    value_set_bool(config, "apiKeyRequired", false);
}

const struct grader_source claim_graders = {add_model_of_run, provider_new_grader, provider_free};
