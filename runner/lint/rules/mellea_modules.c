/* Which modules and names the target version has, by its index. */
#include "runner/lint/rules/rules.h"
#include "runner/mellea/api_index.h"

const char subject_package[] = "mellea";

char *subject_module_at(const char *folder)
{
    g_autofree char *path = g_strconcat(folder, "/", NULL);
    const char *start = g_strrstr(path, "/mellea/");
    int above = start ? (int)(start - path) : 0;
    g_autofree char *package = g_strdup_printf("%.*s/mellea", above, path);

    if (!start || !folder_has(package, "__init__.py") || !folder_has(package, "stdlib"))
        return NULL;
    return g_strdelimit(g_strdup(folder + above + 1), "/", '.');
}

static void note_missing(struct walk *walk, const struct node *at, const char *module, const char *name)
{
    walk->missing++;
    RULES_TELL(on_missing, walk, at, module, name);
}

void subject_note_import(struct walk *walk, AbstractValue *module, const struct node *at)
{
    if (abstract_is_from(module, "mellea") && !index_module(walk->index, module->text))
        note_missing(walk, at, module->text, NULL);
}

bool subject_module_has(const struct walk *walk, const char *module, const char *name)
{
    return value_get(index_module(walk->index, module), name);
}

const char *subject_resolve(struct walk *walk, const char *module, const char *name, const struct node *at)
{
    const char *whole = memory_format(walk->memory, "%s.%s", module, name);
    const struct value *names = index_module(walk->index, module);
    const struct value *entry = value_get(names, name);
    const char *origin = value_get_string(entry, "origin");
    bool exists = (entry && (walk->typing_only || !value_get_bool(entry, "typing_only"))) ||
                  index_module(walk->index, whole) || value_get(names, "*") || g_str_has_prefix(name, "__");

    if (names && !exists)
        note_missing(walk, at, module, name);
    return origin && index_module(walk->index, origin) ? origin : whole;
}
