#include "runner/providers/kinds.h"

#include <string.h>

struct provider *provider_new(struct engine *engine, const struct value *description, GError **error)
{
    const char *id = value_is(description, VALUE_MAP) ? value_get_string(description, "id") : value_string(description);
    struct provider_spec spec = {.engine = engine, .id = id};

    if (g_strcmp0(id, "echo") != 0) {
        fail_at(error, value_place(description), "provider '%s' is not supported", id ? id : "");
        return NULL;
    }
    struct provider *provider = echo_new(&spec, error);

    provider->id = g_strdup(id);
    provider->label = g_strdup(value_get_string(description, "label"));
    return provider;
}

struct provider *provider_new_embedder(G_GNUC_UNUSED struct engine *engine, const struct value *description,
                                       GError **error)
{
    fail_at(error, value_place(description), "this provider gives no embeddings");
    return NULL;
}

void provider_free(struct provider *provider)
{
    if (!provider)
        return;
    g_clear_pointer(&provider->id, g_free);
    g_clear_pointer(&provider->label, g_free);
    provider->type->free(provider);
}
