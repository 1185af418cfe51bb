/* The differences between two indexes that can break a caller. Additions, annotations and private names are not. */
#include "runner/mellea/api_index.h"

#include <string.h>

struct comparison {
    const struct value *before;
    const struct value *now;
    struct value *changes;
};

static struct value *add_change(const struct comparison *comparison, const char *kind, const char *name)
{
    struct value *change = value_append_take(comparison->changes, value_new_map());

    value_set_string(change, "change", kind);
    value_set_string(change, "name", name);
    return change;
}

static bool is_private(const char *name)
{
    return name[0] == '_' || name[0] == '*' || strstr(name, "._");
}

static void compare_parameter(struct value *details, const struct value *before, size_t position,
                              const struct value *now)
{
    const char *name = value_key_at(before, position);
    const struct value *old = value_at(before, position);
    const struct value *new = value_get(now, name);
    const char *old_default = value_get_string(old, "default");
    const char *new_default = value_get_string(new, "default");

    if (!new)
        value_append_take(details, value_new_format("%s is gone", name));
    else if (old_default && !new_default)
        value_append_take(details, value_new_format("%s is now required", name));
    else if (old_default && !g_str_equal(old_default, new_default))
        value_append_take(details, value_new_format("%s defaults to %s, not %s", name, new_default, old_default));
    if (!new || !value_get_is(old, "kind", "positional"))
        return;
    if (!value_get_is(new, "kind", "positional"))
        value_append_take(details, value_new_format("%s is now keyword-only", name));
    else if (value_at(now, position) != new && !value_count(details))
        value_append_take(details, value_new_format("%s has another position", name));
}

static void compare_definitions(const struct comparison *comparison, const char *name, const struct value *old,
                                const struct value *new)
{
    const struct value *before = value_get(old, "parameters");
    const struct value *now = value_get(new, "parameters");
    g_autoptr(Value) details = value_new_list();

    if (before && now) {
        if (!value_equal(value_get(old, "kind"), value_get(new, "kind")))
            value_append_take(
                details, value_new_format("is %s async", value_get_is(new, "kind", "function") ? "no longer" : "now"));
        for (size_t i = 0; i < value_count(before); i++)
            compare_parameter(details, before, i, now);
        VALUE_EACH (parameter, now) {
            const char *added = value_key_at(now, parameter_index);
            bool is_starred = value_get_is(parameter, "kind", "rest") || value_get_is(parameter, "kind", "keywords");

            if (!value_get(before, added) && !value_get(parameter, "default") && !is_starred)
                value_append_take(details, value_new_format("%s is new and required", added));
        }
    }
    if (value_count(details)) {
        g_autofree char *detail = value_join(details, "; ");
        struct value *change = add_change(comparison, "changed", name);

        value_set_string(change, "detail", detail);
        value_set(change, "before", value_get(old, "signature"));
        value_set(change, "now", value_get(new, "signature"));
    }
}

static void compare_members(const struct comparison *comparison, const char *owner, const struct value *before,
                            const struct value *now)
{
    VALUE_EACH (old, now ? before : NULL) {
        const char *key = value_key_at(before, old_index);
        g_autofree char *name = g_strconcat(owner, ".", key, NULL);

        if (value_get_bool(old, "inherited") || (is_private(key) && !g_str_equal(key, "__init__")))
            continue;
        if (value_get(now, key))
            compare_definitions(comparison, name, old, value_get(now, key));
        else if (!is_private(key))
            add_change(comparison, "removed", name);
    }
}

static void compare_name(const struct comparison *comparison, const char *module, const char *key,
                         const struct value *old)
{
    g_autofree char *name = g_strconcat(module, ".", key, NULL);
    const struct value *entry = value_get(index_module(comparison->now, module), key);
    const char *home = entry && !value_get_bool(entry, "typing_only") ? module : index_home_of(comparison->now, key);
    const struct value *namesake = home && home != module ? index_definition(comparison->before, home, key) : NULL;

    /* A module that had the same name before has only a namesake. */
    if (namesake && namesake != index_definition(comparison->before, module, key))
        home = NULL;
    if (index_module(comparison->now, name) && !entry)
        return;
    if (!home) {
        if (index_module(comparison->now, module))
            add_change(comparison, "removed", name);
        return;
    }
    const struct value *new = index_definition(comparison->now, home, key);
    if (home != module)
        value_set_take(add_change(comparison, "moved", name), "to", value_new_format("%s.%s", home, key));
    compare_definitions(comparison, name, old, new);
    compare_members(comparison, name, value_get(old, "members"), value_get(new, "members"));
}

struct value *index_compare(const struct value *before, const struct value *now)
{
    static const char reserved[] = "forbidden_param_names";
    struct comparison comparison = {before, now, value_new_list()};
    const struct value *modules = value_get(before, "modules");

    VALUE_EACH (names, modules) {
        const char *module = value_key_at(modules, names_index);
        const char *dot = strrchr(module, '.');
        g_autofree char *parent = dot ? g_strndup(module, dot - module) : NULL;

        if (is_private(module))
            continue;
        if (!index_module(now, module) && (!parent || index_module(now, parent)))
            value_set_string(add_change(&comparison, "removed", module), "detail", "the whole module");
        VALUE_EACH (entry, names)
            if (index_entry_is_offered(entry) && !is_private(value_key_at(names, entry_index)))
                compare_name(&comparison, module, value_key_at(names, entry_index), entry);
    }
    g_autofree char *old_names = value_join(value_get(before, reserved), ", ");
    g_autofree char *new_names = value_join(value_get(now, reserved), ", ");
    if (!value_equal(value_get(before, reserved), value_get(now, reserved)))
        value_set_take(add_change(&comparison, "changed", reserved), "detail",
                       value_new_format("now %s; were %s", new_names, old_names));
    return comparison.changes;
}
