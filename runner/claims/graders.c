#include "runner/claims/graders.h"

#include "runner/gateway/upstream.h"
#include "runner/providers/registry.h"

/* Its recordings, like a probe's, do not depend on where the server is. */
static void add_model_of_run(struct value *candidates, const struct route_options *route, bool embeds)
{
    static const char any_upstream[] = "http://upstream.invalid/v1";

    if (!route->upstream && route->mode != MODE_REPLAY)
        return;
    g_autofree char *base = upstream_url(route->upstream ? route->upstream : any_upstream, "/v1");
    struct value *provider = value_append_take(candidates, value_new_map());
    struct value *config = value_ensure(provider, "config", VALUE_MAP);

    value_set_take(provider, "id", value_new_format("openai:%s:%s", embeds ? "embedding" : "chat", route->model));
    value_set_string(config, "apiBaseUrl", base);
    value_set_string(config, "recordAs", any_upstream);
    value_set_string(config, "apiKey", route->api_key ? route->api_key : "");
    value_set_bool(config, "apiKeyRequired", false);
}

const struct grader_source claim_graders = {add_model_of_run, provider_new_grader, provider_free};
