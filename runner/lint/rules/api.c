/* KB6 and imports: what the index of the target version says. */
#include "runner/lint/rules/rules.h"
#include "runner/mellea/api_index.h"

static void check_parameters(struct walk *walk, const struct node *function, const struct node *decorator)
{
    NODE_EACH (parameter, &function->children[PART_PARAMETERS]) {
        struct fault fault = {&reserved_rule, parameter, .use = decorator,
                              .fix = g_str_equal(parameter->text, "m")
                                         ? "leave it out, and pass the session first in the call"
                                         : "rename it; a longer name, such as source_context, is accepted"};

        VALUE_EACH (name, value_get(walk->index, "forbidden_param_names"))
            if (value_string_is(name, parameter->text))
                rule_report(walk, fault, "mellea %s reserves the parameter name '%s', so @generative raises ValueError",
                            value_get_string(walk->index, "mellea"), parameter->text);
    }
}

const struct rule reserved_rule = {
    .id = "KB6",
    .name = "reserved-parameter",
    .summary = "A @generative function has a parameter name that mellea reserves",
    .on_stub = check_parameters,
};

static const char *nearest_key(const char *name, const struct value *map)
{
    g_autofree const char **keys = g_new0(const char *, value_count(map) + 1);

    for (size_t i = 0; i < value_count(map); i++)
        keys[i] = value_key_at(map, i);
    return nearest_word(name, keys);
}

static char *suggest(const struct walk *walk, const struct node *at, const char *module, const char *name)
{
    const char *wanted = name ? name : (at->kind == NODE_FROM ? at->children->text : NULL);
    const char *home = wanted ? index_home_of(walk->index, wanted) : NULL;

    if (home)
        return g_strdup_printf("import %s from %s", wanted, home);
    const char *nearest = name ? nearest_key(name, index_module(walk->index, module))
                               : nearest_key(module, value_get(walk->index, "modules"));
    if (nearest)
        return g_strdup_printf("did you mean %s?", nearest);
    return g_strdup("'stilltrue api --against VERSION' lists what has gone since a version");
}

static void check_missing(struct walk *walk, const struct node *at, const char *module, const char *name)
{
    unsigned guards = GUARD_IMPORT | GUARD_IMPORT_HERE | (at->kind == NODE_ATTRIBUTE ? GUARD_ATTRIBUTE : 0);

    if (walk->guards & guards)
        return;
    g_autofree char *fix = suggest(walk, at, module, name);
    struct fault fault = {&import_rule, at, .fix = fix};
    const char *version = value_get_string(walk->index, "mellea");

    if (name)
        rule_report(walk, fault, "%s has no '%s' in mellea %s", module, name, version);
    else
        rule_report(walk, fault, "mellea %s has no module %s", version, module);
}

const struct rule import_rule = {
    .id = "imports",
    .name = "missing-import",
    .summary = "A module or name is not in the target version of mellea",
    .on_missing = check_missing,
};
