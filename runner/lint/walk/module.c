/* Imports: finds a module among the project's files, or else takes it for a library. */
#include "runner/lint/walk/subject.h"

#include <string.h>

enum { IMPORT_DEPTH_MAX = 1000 };

/* What these mean is built in, whatever file of that name lies about. */
static const char known_packages[] = "pydantic typing typing_extensions json re asyncio functools contextlib "
                                     "dataclasses textwrap importlib os sys abc enum collections __future__";

static const char modules_by_path[] = "an owner of cells";

static AbstractValue *module_new(struct walk *walk, const char *path, bool bare)
{
    return ABSTRACT_NEW(walk, ABSTRACT_MODULE, .text = memory_format(walk->memory, "%s", path), .vague = bare);
}

AbstractValue *module_of(struct walk *walk, const struct source *source)
{
    AbstractValue *module = memory_get(walk->memory, source, "\1module");

    if (module || !source->root || walk->depth > IMPORT_DEPTH_MAX)
        return module ? module : &abstract_unknown;
    g_autofree char *folder = g_path_get_dirname(source->real_path);
    module = module_new(walk, g_str_has_suffix(source->real_path, "/__init__.py") ? folder : source->real_path, false);
    memory_keep(walk->memory, source, "\1module", module);
    walk_module(walk, module, source->root);
    return module;
}

/* The package or file of that name in a folder, or else a folder without __init__.py if `bare` allows; or NULL. */
static AbstractValue *module_in(struct walk *walk, const char *folder, const char *name, bool bare)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    AbstractValue *module = memory_get(walk->memory, modules_by_path, path);

    if (!module) {
        g_autofree char *package = g_build_filename(path, "__init__.py", NULL);
        g_autofree char *file = g_strconcat(path, ".py", NULL);
        const struct source *source = sources_open(walk->sources, package);

        source = source || !*name ? source : sources_open(walk->sources, file);
        if (source)
            module = module_of(walk, source);
        else
            module = g_file_test(path, G_FILE_TEST_IS_DIR) ? module_new(walk, path, true) : &abstract_none;
        if (module != &abstract_unknown)
            memory_keep(walk->memory, modules_by_path, memory_format(walk->memory, "%s", path), module);
    }
    return module == &abstract_none || (module->vague && !bare) ? NULL : module;
}

static bool is_project_root(struct walk *walk, const char *folder)
{
    AbstractValue *known = memory_get(walk->memory, known_packages, folder);

    if (!known) {
        known = abstract_bool(g_str_equal(folder, "/") || folder_has(folder, ".git") ||
                              folder_has(folder, "pyproject.toml"));
        memory_keep(walk->memory, known_packages, memory_format(walk->memory, "%s", folder), known);
    }
    return known->number;
}

/* The program's path is not known, so the file's own folder is tried, then each above it, and src/ in each. */
static AbstractValue *find_top_module(struct walk *walk, const struct source *from, const char *name, bool bare)
{
    g_autofree char *folder = g_strdup(from->real_path);
    g_autofree char *own_name = g_strconcat("/", name, ".py", NULL);
    AbstractValue *module = NULL;
    bool names_itself = g_str_has_suffix(from->real_path, own_name);

    do {
        g_autofree char *child = folder;
        folder = g_path_get_dirname(child);
        g_autofree char *src = g_build_filename(folder, "src", NULL);

        /* The packages beside an installed one are libraries. */
        if (g_str_has_suffix(folder, "/site-packages") || g_str_has_suffix(folder, "/dist-packages"))
            return g_str_equal(child + strlen(folder) + 1, name) ? module_in(walk, folder, name, bare) : NULL;
        module = names_itself ? NULL : module_in(walk, folder, name, bare);
        module = module ? module : module_in(walk, src, name, bare);
        names_itself = false;
    } while (!module && !is_project_root(walk, folder));
    return module;
}

static AbstractValue *external(struct walk *walk, const char *name)
{
    return ABSTRACT_NEW(walk, ABSTRACT_EXTERNAL, .text = memory_format(walk->memory, "%s", name));
}

static AbstractValue *top_module(struct walk *walk, const struct source *from, const char *name)
{
    bool is_known = g_str_equal(name, subject_package) || word_in(name, known_packages);
    AbstractValue *module = NULL;

    for (int bare = 0; bare < 2 && !module && !is_known; bare++)
        module = find_top_module(walk, from, name, bare);
    return module ? module : external(walk, name);
}

static AbstractValue *relative_base(struct walk *walk, const struct source *from, size_t dots)
{
    g_autofree char *folder = g_strdup(from->real_path);

    for (size_t i = 0; i < dots; i++) {
        g_autofree char *child = folder;
        folder = g_path_get_dirname(child);
    }
    g_autofree char *name = subject_module_at(folder);
    return name ? external(walk, name) : or_unknown(module_in(walk, folder, "", true));
}

AbstractValue *module_named(struct walk *walk, const char *name, const struct node *at)
{
    size_t dots = strspn(name, ".");
    g_auto(GStrv) parts = g_strsplit(name + dots, ".", -1);
    AbstractValue *module = dots ? relative_base(walk, at->source, dots) : NULL;

    for (size_t i = 0; parts[i]; i++) {
        if (!module)
            module = top_module(walk, at->source, parts[i]);
        else if (module->kind == ABSTRACT_EXTERNAL)
            module = external(walk, memory_format(walk->memory, "%s.%s", module->text, parts[i]));
        else
            module = module->kind == ABSTRACT_MODULE ? module_in(walk, module->text, parts[i], true) : NULL;
        if (!module)
            return &abstract_unknown;
    }
    if (module)
        subject_note_import(walk, module, at);
    return module ? module : &abstract_unknown;
}

static AbstractValue *starred_name(struct walk *walk, AbstractValue *source, const char *name)
{
    if (source->kind == ABSTRACT_MODULE)
        return module_name(walk, source, name);
    if (source->kind != ABSTRACT_EXTERNAL)
        return NULL;
    bool is_there = subject_module_has(walk, source->text, name) ||
                    (g_str_equal(source->text, "json") && g_str_equal(name, "loads"));
    return is_there ? external(walk, memory_format(walk->memory, "%s.%s", source->text, name)) : NULL;
}

AbstractValue *module_name(struct walk *walk, AbstractValue *module, const char *name)
{
    AbstractValue *value = memory_get(walk->memory, module, name);
    AbstractValue *stars = value || *name == '_' ? NULL : memory_get(walk->memory, module, "*");

    if (!stars)
        return value;
    /* Hidden meanwhile, since modules may import each other. */
    memory_keep(walk->memory, module, "*", NULL);
    for (AbstractValue *star = stars; star && !value; star = star->scope)
        value = starred_name(walk, star->inner, name);
    memory_keep(walk->memory, module, "*", stars);
    return value;
}

AbstractValue *module_attribute(struct walk *walk, AbstractValue *owner, const char *name, const struct node *at)
{
    if (owner->kind == ABSTRACT_MODULE) {
        AbstractValue *value = module_name(walk, owner, name);

        return value ? value : or_unknown(module_in(walk, owner->text, name, true));
    }
    if (owner->kind != ABSTRACT_EXTERNAL)
        return &abstract_unknown;
    return ABSTRACT_NEW(walk, ABSTRACT_EXTERNAL, .text = subject_resolve(walk, owner->text, name, at));
}

static void import_whole(struct walk *walk, const struct node *alias)
{
    AbstractValue *module = module_named(walk, alias->text, alias);
    const char *top = memory_format(walk->memory, "%.*s", (int)strcspn(alias->text, "."), alias->text);

    if (alias->count)
        name_write(walk, alias->children->text, module);
    else
        name_write(walk, top, g_str_equal(top, alias->text) ? module : module_named(walk, top, alias));
}

void module_import(struct walk *walk, const struct node *statement)
{
    AbstractValue *module = statement->kind == NODE_FROM ? module_named(walk, statement->text, statement) : NULL;
    AbstractValue *scope = walk->frame->scope;

    NODE_EACH (alias, statement) {
        const char *name = (alias->count ? alias->children : alias)->text;

        if (!module)
            import_whole(walk, alias);
        else if (g_str_equal(alias->text, "*"))
            memory_keep(
                walk->memory, scope, "*",
                ABSTRACT_NEW(walk, ABSTRACT_OUTER, .inner = module, .scope = memory_get(walk->memory, scope, "*")));
        else if (word_in(alias->text, "__version__ version_info"))
            name_write(walk, name, &abstract_gate);
        else
            name_write(walk, name, module_attribute(walk, module, alias->text, alias));
    }
}
