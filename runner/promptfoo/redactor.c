#include "runner/promptfoo/redactor.h"

#include "runner/gateway/gateway.h"
#include "runner/providers/secrets.h"

#include <string.h>

struct redactor {
    const struct config *config;
    struct value *holders; /* the parts of the config that hold secrets */
    GHashTable *masks;     /* from a part that might, by its address, to what is shown in its place */
    bool tests_hold_secrets;
    struct value *secrets; /* made on first use */
};

struct redactor *redactor_new(const struct config *config)
{
    struct redactor *redactor = g_new0(struct redactor, 1);
    const struct value *env = value_get(config->root, "env");

    redactor->config = config;
    redactor->holders = value_new_list();
    redactor->masks = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)value_unref, (GDestroyNotify)value_unref);
    value_append(redactor->holders, env);
    return redactor;
}

void redactor_free(struct redactor *redactor)
{
    if (!redactor)
        return;
    value_unref(redactor->holders);
    value_unref(redactor->secrets);
    g_hash_table_unref(redactor->masks);
    g_free(redactor);
}

void redactor_learn_provider(struct redactor *redactor, const struct value *description)
{
    value_append(redactor->holders, description);
}

static struct value *mask_settings(struct redactor *redactor, const struct value *settings)
{
    struct value *masked = value_ref(g_hash_table_lookup(redactor->masks, settings));

    if (masked)
        return masked;
    masked = secrets_mask(settings, NULL);
    if (value_equal(masked, settings)) {
        value_unref(masked);
        return value_ref(settings);
    }
    if (!redactor->secrets) {
        value_append(redactor->holders, settings);
        g_hash_table_insert(redactor->masks, value_ref(settings), value_ref(masked));
    }
    return masked;
}

/* Variables, expected values and outputs are the user's data: a key named `password` there is no secret of ours. */
static struct value *mask_inside(struct redactor *redactor, const struct value *item)
{
    static const char *const data[] = {"vars", "value", "metadata", "response", "providerOutput", "var", NULL};
    static const char *const settings[] = {"provider", "providers", "grader", "options", NULL};
    struct value *changed = NULL;

    VALUE_EACH (part, item) {
        const char *key = value_key_at(item, part_index);
        bool holds_settings =
            key && (g_strv_contains(settings, key) || (strcmp(key, "config") == 0 && value_is(part, VALUE_MAP)));

        if (!holds_settings && (value_count(part) == 0 || (key && g_strv_contains(data, key))))
            continue;
        g_autoptr(Value) masked = holds_settings ? mask_settings(redactor, part) : mask_inside(redactor, part);
        if (masked == part)
            continue;
        changed = changed ? changed : value_copy(item);
        value_replace_take(changed, part_index, g_steal_pointer(&masked));
    }
    return changed ? changed : value_ref(item);
}

void redactor_learn_inside(struct redactor *redactor, const struct value *item)
{
    g_autoptr(Value) masked = mask_inside(redactor, item);

    redactor->tests_hold_secrets |= masked != item;
}

static struct value *secrets_so_far(const struct redactor *redactor)
{
    struct value *secrets = secrets_in_config(redactor->holders);

    VALUE_EACH (secret, redactor->config->secrets)
        secrets_add(secrets, value_string(secret));
    return secrets;
}

const struct value *redactor_secrets(struct redactor *redactor)
{
    if (!redactor->secrets)
        redactor->secrets = secrets_so_far(redactor);
    return redactor->secrets;
}

struct value *redactor_hide_printed(struct redactor *redactor, const struct value *text)
{
    g_autoptr(Value) secrets = redactor->secrets ? value_ref(redactor->secrets) : secrets_so_far(redactor);

    return secrets_hide(text, secrets);
}

struct value *redactor_hide(struct redactor *redactor, const struct value *item)
{
    const struct value *secrets = redactor_secrets(redactor);
    g_autoptr(Value) masked = redactor->tests_hold_secrets ? mask_inside(redactor, item) : value_ref(item);

    return secrets_hide(masked, secrets);
}

struct value *redactor_hide_config(struct redactor *redactor, const struct value *root)
{
    g_autoptr(Value) masked = mask_inside(redactor, root);
    g_autoptr(Value) shown = value_copy(masked);
    const struct value *env = value_get(root, "env");
    struct value *names = env ? value_set_take(shown, "env", value_new_map()) : NULL;

    for (size_t i = 0; i < value_count(env); i++)
        value_set_string(names, value_key_at(env, i), SECRET_MARK);
    return secrets_hide(shown, redactor_secrets(redactor));
}
