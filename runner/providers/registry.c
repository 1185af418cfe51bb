#include "runner/providers/registry.h"

#include "runner/providers/kinds.h"

/* The first that accepts an id makes the provider. */
static const struct provider_kind kinds[] = {
    {.accepts = model_accepts, .make = model_new, .can_embed = true},
    {.ids = KEYS("echo"), .make = echo_new},
    {.ids = KEYS("exec:"), .make = exec_new},
    {.ids = KEYS("http", "https", "http:", "https:"), .make = http_new},
    {.accepts = script_file_accepts, .make = script_file_new, .can_embed = true},
};

static bool accepts(const struct provider_kind *kind, const char *id)
{
    for (const char *const *known = kind->ids; known && *known; known++)
        if (g_str_has_suffix(*known, ":") ? g_str_has_prefix(id, *known) : g_str_equal(id, *known))
            return true;
    return kind->accepts && kind->accepts(id);
}

static struct provider *make_take(struct settings *settings, const struct provider_kind *own_kind, GError **error)
{
    if (!settings)
        return NULL;
    const struct provider_kind *kind = own_kind && accepts(own_kind, settings->id) ? own_kind : NULL;
    struct provider *provider = NULL;

    for (size_t i = 0; !kind && i < G_N_ELEMENTS(kinds); i++)
        kind = accepts(&kinds[i], settings->id) ? &kinds[i] : NULL;
    if (kind && (kind->can_embed || !settings->embeds))
        provider = kind->make(settings, error);
    else
        fail_at(error, settings->place, "provider '%s' %s", settings->masked_id,
                kind ? "gives no embeddings" : "is not supported");
    if (!kind)
        fail_hint(error, "a server that speaks OpenAI's protocol is openai:chat:MODEL with `apiBaseUrl`; "
                         "anything else can be reached with http, exec: or a Python or JavaScript file");
    if (!provider) {
        settings_free(settings);
        return NULL;
    }
    provider->settings = settings;
    if (!provider->id)
        provider->id = g_strdup(settings->masked_id);
    return provider;
}

struct provider *provider_new(struct engine *engine, const struct value *description,
                              const struct provider_kind *own_kind, GError **error)
{
    return make_take(settings_new(engine, description, false, error), own_kind, error);
}

struct provider *provider_new_grader(struct engine *engine, const struct value *description, bool embeds,
                                     GError **error)
{
    return make_take(settings_new(engine, description, embeds, error), NULL, error);
}

void provider_free(struct provider *provider)
{
    if (!provider)
        return;
    if (provider->type->clear)
        provider->type->clear(provider);
    g_free(provider->id);
    value_unref(provider->id_request);
    settings_free(provider->settings);
    g_free(provider);
}
