#include "runner/promptfoo/redactor.h"

#include <string.h>

/* As a text's secrets, they are hidden wherever they are shown and still count in a recording's key. */
static void learn_variables(struct secrets *learnt, const struct value *vars)
{
    VALUE_EACH (variable, vars) {
        const char *name = value_key_at(vars, variable_index);

        learn_variables(learnt, variable);
        if (!name || !value_string(variable) || !is_secret_name_in_data(name))
            continue;
        g_autofree char *assignment = g_strdup_printf("apiKey=\"%s\"", value_string(variable));

        secrets_add_text(learnt, assignment);
    }
}

/* Variables, expected values and outputs are the user's data: a key named `password` there is no secret of ours.
 * `learnt` may be NULL. */
static struct value *mask_inside(const struct value *item, struct secrets *learnt)
{
    static const char *const data[] = {"vars", "value", "metadata", "response", "providerOutput", "var", NULL};
    static const char *const settings[] = {"provider", "providers", "grader", "options", NULL};
    struct value *masked = value_ref(item);

    VALUE_EACH (part, item) {
        const char *key = value_key_at(item, part_index);

        if (key && (g_strv_contains(settings, key) || (strcmp(key, "config") == 0 && value_is(part, VALUE_MAP)))) {
            value_update_take(&masked, part_index, secrets_mask_for_report(part));
            if (learnt)
                secrets_add_config(learnt, part);
        } else if (learnt && key && strcmp(key, "vars") == 0) {
            learn_variables(learnt, part);
        } else if (value_count(part) && !(key && g_strv_contains(data, key))) {
            value_update_take(&masked, part_index, mask_inside(part, learnt));
        }
    }
    return masked;
}

void redactor_learn_inside(struct config *config, const struct value *item)
{
    g_autoptr(Value) masked = mask_inside(item, config->secrets);

    config->tests_hold_secrets |= masked != item;
}

struct value *redactor_hide(const struct config *config, const struct value *item)
{
    g_autoptr(Value) masked = config->tests_hold_secrets ? mask_inside(item, NULL) : value_ref(item);

    return secrets_hide(config->secrets, masked);
}

struct value *redactor_hide_config(const struct config *config)
{
    g_autoptr(Value) masked = mask_inside(config->root, NULL);
    g_autoptr(Value) shown = value_copy(masked);
    const struct value *env = value_get(config->root, "env");
    struct value *names = env ? value_set_take(shown, "env", value_new_map()) : NULL;

    for (size_t i = 0; i < value_count(env); i++)
        value_set_string(names, value_key_at(env, i), SECRET_MARK);
    return secrets_hide(config->secrets, shown);
}
