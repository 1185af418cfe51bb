#include "runner/promptfoo/config/targets.h"

#include "runner/promptfoo/config/source.h"
#include "runner/promptfoo/template/coerce.h"

static const char *const provider_keys[] = {"id",    "label", "config", "prompts", "transform",
                                            "delay", "env",   "inputs", NULL};

static struct value *as_map(const struct value *entry)
{
    const char *key = value_key_at(entry, 0);
    bool is_keyed_by_id = value_count(entry) == 1 && key && !g_strv_contains(provider_keys, key) &&
                          (value_is(value_at(entry, 0), VALUE_MAP) || value_is(value_at(entry, 0), VALUE_NULL));

    if (value_is(entry, VALUE_MAP) && !is_keyed_by_id)
        return value_copy(entry);
    struct value *description = value_set_place(value_new_map(), value_place(entry));

    if (!is_keyed_by_id) {
        value_set(description, "id", entry);
        return description;
    }
    value_merge(description, value_at(entry, 0));
    if (value_get(description, "id") && !value_get(description, "label"))
        value_set(description, "label", value_get(description, "id"));
    value_set_take(description, "id", value_set_place(value_new_string(key), value_key_place(entry, 0)));
    return description;
}

static bool check_description(struct config *config, struct value *description, GError **error)
{
    if (!config_check_keys(config, description, provider_keys, "a provider", error))
        return false;
    if (!value_get(description, "id"))
        return fail_at(error, value_place(description), "a provider needs an 'id'");
    for (const char *const *key = KEYS("label", "prompts", "delay"); *key; key++)
        if (value_is(value_get(description, *key), VALUE_NULL))
            value_remove(description, *key);
    if (!value_check_members(description, KEYS("id", "label"), VALUE_STRING, error) ||
        !value_check_members(description, KEYS("prompts"), VALUE_LIST, error) ||
        !value_check_members(description, KEYS("delay"), VALUE_NUMBER, error))
        return false;
    if (!value_get(description, "label"))
        return true;
    struct value *label = config_fill_env(config, value_get(description, "label"), error);
    return label && value_set_take(description, "label", label);
}

static bool add_entry(struct config *config, const struct value *entry, bool may_name_file, struct value *descriptions,
                      GError **error)
{
    g_autoptr(Value) description = as_map(entry);

    if (!check_description(config, description, error))
        return false;
    const struct value *id = value_get(description, "id");
    if (!source_reference(id) || !source_has_extension(value_string(id), ".yaml .yml .json")) {
        value_append(descriptions, description);
        return true;
    }
    if (!may_name_file)
        return fail_at(error, value_place(id), "a file of providers cannot name another");
    g_autoptr(Value) path = config_fill_env(config, id, error);
    g_autoptr(Value) entries = path ? source_load_items(path, error) : NULL;
    value_remove(description, "id");
    VALUE_EACH (item, entries) {
        g_autoptr(Value) inner = as_map(item);
        value_merge(inner, description);
        if (!add_entry(config, inner, false, descriptions, error))
            return false;
    }
    return entries != NULL;
}

struct value *targets_describe(struct config *config, const struct value *entries, GError **error)
{
    g_autoptr(Value) descriptions = value_new_list();

    VALUE_EACH (entry, entries)
        if (!add_entry(config, entry, true, descriptions, error))
            return NULL;
    return g_steal_pointer(&descriptions);
}

struct value *targets_describe_one(struct config *config, const struct value *entry, GError **error)
{
    g_autoptr(Value) descriptions = value_new_list();

    if (!add_entry(config, entry, true, descriptions, error))
        return NULL;
    if (value_count(descriptions) == 1)
        return value_ref(value_at(descriptions, 0));
    fail_at(error, value_place(entry), "one provider is needed here, not %zu", value_count(descriptions));
    return NULL;
}

const char *target_name(const struct value *description)
{
    return value_get_string(description, coerce_truth(value_get(description, "label")) ? "label" : "id");
}
