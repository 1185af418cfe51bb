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

static bool is_starred(const struct value *parameter)
{
    return value_get_is(parameter, "kind", "rest") || value_get_is(parameter, "kind", "keywords");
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
            if (!value_get(before, added) && !value_get(parameter, "default") && !is_starred(parameter))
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

/* Where a name that left its module is now. A module that had the same name before has only a namesake. */
static const char *new_home(const struct comparison *comparison, const char *module, const char *name)
{
    const char *home = index_home_of(comparison->now, name);
    const struct value *namesake = home ? index_definition(comparison->before, home, name) : NULL;

    return !namesake || namesake == index_definition(comparison->before, module, name) ? home : NULL;
}

static void compare_name(const struct comparison *comparison, const char *module, const char *key,
                         const struct value *old)
{
    g_autofree char *name = g_strconcat(module, ".", key, NULL);
    const struct value *entry = value_get(index_module(comparison->now, module), key);
    const char *home = entry && !value_get_bool(entry, "typing_only") ? module : new_home(comparison, module, key);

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

static bool parent_is_gone(const struct comparison *comparison, const char *module)
{
    const char *dot = strrchr(module, '.');
    g_autofree char *parent = dot ? g_strndup(module, dot - module) : NULL;

    return parent && !index_module(comparison->now, parent);
}

static void compare_reserved_names(const struct comparison *comparison)
{
    const struct value *before = value_get(comparison->before, "forbidden_param_names");
    const struct value *now = value_get(comparison->now, "forbidden_param_names");
    g_autofree char *old_names = value_join(before, ", ");
    g_autofree char *new_names = value_join(now, ", ");

    if (!value_equal(before, now))
        value_set_take(add_change(comparison, "changed", "forbidden_param_names"), "detail",
                       value_new_format("now %s; were %s", new_names, old_names));
}

struct value *index_compare(const struct value *before, const struct value *now)
{
    struct comparison comparison = {before, now, value_new_list()};
    const struct value *modules = value_get(before, "modules");

    VALUE_EACH (names, modules) {
        const char *module = value_key_at(modules, names_index);

        if (is_private(module))
            continue;
        if (!index_module(now, module) && !parent_is_gone(&comparison, module))
            value_set_string(add_change(&comparison, "removed", module), "detail", "the whole module");
        VALUE_EACH (entry, names)
            if (index_entry_is_offered(entry) && !is_private(value_key_at(names, entry_index)))
                compare_name(&comparison, module, value_key_at(names, entry_index), entry);
    }
    compare_reserved_names(&comparison);
    return comparison.changes;
}
