#include "core/json.h"
#include "core/script_source.h"
#include "runner/providers/kinds.h"
#include "runner/providers/model.h"

#include <string.h>

static bool is_http(const char *id)
{
    return strcmp(id, "http") == 0 || strcmp(id, "https") == 0 || g_str_has_prefix(id, "http:") ||
           g_str_has_prefix(id, "https:");
}

static struct provider *fail_unsupported(const struct settings *settings, GError **error)
{
    fail_at(error, settings->place, "provider '%s' is not supported", settings->masked_id);
    fail_hint(error, "a server that speaks OpenAI's protocol is openai:chat:MODEL with `apiBaseUrl`; "
                     "anything else can be reached with http, exec: or a Python or JavaScript file");
    return NULL;
}

static struct provider *make_kind(struct settings *settings, bool embeds, GError **error)
{
    const char *id = settings->id;
    const struct vendor *vendor = vendor_find(id);
    bool is_command = g_str_has_prefix(id, "exec:");

    if (vendor)
        return model_new(settings, vendor, embeds, error);
    if (!is_command && !is_http(id) && strcmp(id, "echo") != 0) {
        g_autoptr(Value) source = script_source_file(id + (g_str_has_prefix(id, "python:") ? strlen("python:") : 0));
        return source ? script_file_new(settings, source, embeds, error) : fail_unsupported(settings, error);
    }
    if (embeds) {
        fail_at(error, settings->place, "provider '%s' gives no embeddings", settings->masked_id);
        return NULL;
    }
    if (is_command)
        return exec_new(settings, error);
    return is_http(id) ? http_new(settings, error) : echo_new();
}

static struct provider *make(struct engine *engine, const struct value *description, bool embeds, GError **error)
{
    struct settings *settings = settings_new(engine, description, error);
    struct provider *provider = settings ? make_kind(settings, embeds, error) : NULL;

    if (!provider) {
        settings_free(settings);
        return NULL;
    }
    provider->settings = settings;
    provider->label = g_strdup(value_get_string(description, "label"));
    if (!provider->id)
        provider->id = g_strdup(settings->masked_id);
    return provider;
}

struct provider *provider_new(struct engine *engine, const struct value *description, GError **error)
{
    return make(engine, description, false, error);
}

struct provider *provider_new_embedder(struct engine *engine, const struct value *description, GError **error)
{
    return make(engine, description, true, error);
}

void provider_free(struct provider *provider)
{
    if (!provider)
        return;
    struct settings *settings = provider->settings;

    g_clear_pointer(&provider->id, g_free);
    g_clear_pointer(&provider->label, g_free);
    value_unref(provider->id_request);
    provider->type->free(provider);
    settings_free(settings);
}

struct value *provider_script_options(const struct settings *settings, const struct value *config)
{
    struct value *options = value_new_map();
    g_autofree char *folder = settings_path(settings, ".");

    value_set_string(options, "id", settings->id);
    struct value *whole = value_ensure(options, "config", VALUE_MAP);

    value_set_string(whole, "basePath", folder);
    value_merge(whole, config);
    value_merge(value_ensure(options, "env", VALUE_MAP), settings->env);
    return options;
}

struct value *provider_script_context(const struct trial *trial)
{
    struct value *context = value_new_map();

    value_merge(value_ensure(context, "vars", VALUE_MAP), trial->vars);
    struct value *prompt = value_ensure(context, "prompt", VALUE_MAP);

    value_set(prompt, "raw", trial->prompt_source ? value_get(trial->prompt_source, "raw") : trial->prompt);
    value_set(prompt, "label", trial->prompt_source ? value_get(trial->prompt_source, "label") : trial->prompt);
    value_merge(value_ensure(prompt, "config", VALUE_MAP), value_get(trial->test, "promptConfig"));
    struct value *test = value_ensure(context, "test", VALUE_MAP);

    value_ensure(test, "assert", VALUE_LIST);
    value_ensure(test, "options", VALUE_MAP);
    value_ensure(test, "metadata", VALUE_MAP);
    value_merge(test, trial->test);
    value_remove(test, "promptConfig");
    value_set_number(context, "testIdx", (double)trial->test_index);
    value_set_number(context, "repeatIndex", trial->route.repeat);
    return context;
}

bool provider_holds_error(const struct value *response)
{
    const struct value *error = value_get(response, "error");

    return value_is(error, VALUE_MAP) || value_count(error) || value_string_length(error) || value_is_true(error) ||
           value_number(error) != 0;
}

void provider_answer_from_script(struct trial *trial, const struct value *response)
{
    if (provider_holds_error(response)) {
        g_autoptr(Value) text = json_as_text(value_get(response, "error"));
        settings_fail_trial(trial->provider->settings, trial, value_string(text));
    } else if (value_kind(value_get(response, "output")) == VALUE_NULL && !value_get(response, "embedding")) {
        trial_fail(trial, "the provider gave no output");
    } else {
        trial_answer_take(trial, value_copy(response));
    }
}
