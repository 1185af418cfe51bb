/* What the providers that run a user's code share. */
#include "core/json.h"
#include "core/secrets.h"
#include "runner/providers/kinds.h"
#include "runner/providers/wire.h"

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

/* A test names its graders, whose keys are none of a provider's business, least of all on a command line. */
static struct value *without_graders_secrets(const struct value *item)
{
    struct value *shown = value_ref(item);

    VALUE_EACH (part, item) {
        const char *key = value_key_at(item, part_index);
        if (!key || g_strv_contains(KEYS("assert", "options"), key))
            value_update_take(&shown, part_index, without_graders_secrets(part));
        else if (g_str_equal(key, "provider"))
            value_update_take(&shown, part_index, secrets_mask(part, NULL));
    }
    return shown;
}

struct value *provider_script_context(const struct trial *trial)
{
    struct value *context = value_new_map();

    value_merge(value_ensure(context, "vars", VALUE_MAP), trial->vars);
    struct value *prompt = value_ensure(context, "prompt", VALUE_MAP);

    value_set(prompt, "raw", trial->prompt_source ? value_get(trial->prompt_source, "raw") : trial->prompt);
    value_set(prompt, "template", value_get(prompt, "raw"));
    value_set(prompt, "label", trial->prompt_source ? value_get(trial->prompt_source, "label") : trial->prompt);
    value_merge(value_ensure(prompt, "config", VALUE_MAP), value_get(trial->test, "promptConfig"));
    struct value *test = value_ensure(context, "test", VALUE_MAP);
    g_autoptr(Value) shown = without_graders_secrets(trial->test);

    value_ensure(test, "assert", VALUE_LIST);
    value_ensure(test, "options", VALUE_MAP);
    value_ensure(test, "metadata", VALUE_MAP);
    value_merge(test, shown);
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

bool provider_is_silent(const struct value *output)
{
    return value_string(output) && !wire_is_answer(output);
}

void provider_answer_from_script(struct trial *trial, const struct value *response)
{
    if (provider_holds_error(response)) {
        g_autoptr(Value) text = json_as_text(value_get(response, "error"));
        settings_fail_trial(trial->provider->settings, trial, value_string(text));
    } else if (value_kind(value_get(response, "output")) == VALUE_NULL && !value_get(response, "embedding")) {
        trial_fail(trial, "the provider gave no output");
    } else if (provider_is_silent(value_get(response, "output")) && checklist_has_negation(trial->checklist) &&
               value_get_number(value_get(value_get(response, "metadata"), "http"), "status", 200) == 200) {
        trial_fail(trial, "the reply holds no answer, so a not- assertion would check nothing");
    } else {
        trial_answer_take(trial, value_copy(response));
    }
}
