/* Imports: finds a module among the project's files, or in the index of mellea. */
#include "runner/lint/rules.h"
#include "runner/mellea/api_index.h"

#include <string.h>

enum { IMPORT_DEPTH_MAX = 1000 };

/* What these mean is built in, whatever file of that name lies about. */
static const char known_packages[] = "mellea pydantic typing typing_extensions json re asyncio functools contextlib "
                                     "dataclasses textwrap importlib os sys abc enum collections __future__";

static bool has_file(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);

    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static const struct thing *module_new(struct walk *walk, const char *path, bool bare)
{
    return THING_NEW(walk->memory, THING_MODULE, .text = memory_format(walk->memory, "%s", path), .vague = bare);
}

const struct thing *module_of(struct walk *walk, const struct source *source)
{
    const struct thing *module = memory_get(walk->memory, source, "\1module");

    if (module || !source->root || walk->depth > IMPORT_DEPTH_MAX)
        return module ? module : &thing_unknown;
    g_autofree char *folder = g_path_get_dirname(source->real_path);
    module = module_new(walk, g_str_has_suffix(source->real_path, "/__init__.py") ? folder : source->real_path, false);
    memory_keep(walk->memory, source, "\1module", module);
    walk_module(walk, module, source->root);
    return module;
}

/* The package or file of that name in a folder, or else a folder without __init__.py if `bare` allows; or NULL. */
static const struct thing *module_in(struct walk *walk, const char *folder, const char *name, bool bare)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    const struct thing *module = memory_get(walk->memory, walk->index, path);

    if (!module) {
        g_autofree char *package = g_build_filename(path, "__init__.py", NULL);
        g_autofree char *file = g_strconcat(path, ".py", NULL);
        const struct source *source = sources_open(walk->sources, package);

        source = source || !*name ? source : sources_open(walk->sources, file);
        if (source)
            module = module_of(walk, source);
        else
            module = g_file_test(path, G_FILE_TEST_IS_DIR) ? module_new(walk, path, true) : &thing_none;
        if (module != &thing_unknown)
            memory_keep(walk->memory, walk->index, memory_format(walk->memory, "%s", path), module);
    }
    return module == &thing_none || (module->vague && !bare) ? NULL : module;
}

static bool is_project_root(struct walk *walk, const char *folder)
{
    const struct thing *known = memory_get(walk->memory, known_packages, folder);

    if (!known) {
        known = thing_bool(g_str_equal(folder, "/") || has_file(folder, ".git") || has_file(folder, "pyproject.toml"));
        memory_keep(walk->memory, known_packages, memory_format(walk->memory, "%s", folder), known);
    }
    return known->number;
}

/* The program's path is not known, so the file's own folder is tried, then each above it, and src/ in each. */
static const struct thing *find_top_module(struct walk *walk, const struct source *from, const char *name, bool bare)
{
    g_autofree char *folder = g_strdup(from->real_path);
    g_autofree char *own_name = g_strconcat("/", name, ".py", NULL);
    const struct thing *module = NULL;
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

static const struct thing *external(struct walk *walk, const char *name)
{
    return THING_NEW(walk->memory, THING_EXTERNAL, .text = memory_format(walk->memory, "%s", name));
}

static const struct thing *top_module(struct walk *walk, const struct source *from, const char *name)
{
    const struct thing *module = NULL;

    for (int bare = 0; bare < 2 && !module && !word_in(name, known_packages); bare++)
        module = find_top_module(walk, from, name, bare);
    return module ? module : external(walk, name);
}

static void note_missing(struct walk *walk, const struct node *at, const char *module, const char *name)
{
    walk->missing++;
    RULES_TELL(on_missing, walk, at, module, name);
}

/* The dotted name of a folder inside mellea's own package, whose relative imports are mellea's too; or NULL. */
static char *name_within_mellea(const char *folder)
{
    g_autofree char *path = g_strconcat(folder, "/", NULL);
    char *start = g_strrstr(path, "/mellea/");
    g_autofree char *package = start ? g_strndup(path, start - path + strlen("/mellea")) : NULL;

    if (!package || !has_file(package, "__init__.py") || !has_file(package, "stdlib"))
        return NULL;
    return g_strdelimit(g_strdup(folder + (start - path) + 1), "/", '.');
}

static const struct thing *relative_base(struct walk *walk, const struct source *from, size_t dots)
{
    g_autofree char *folder = g_strdup(from->real_path);

    for (size_t i = 0; i < dots; i++) {
        g_autofree char *child = folder;
        folder = g_path_get_dirname(child);
    }
    g_autofree char *name = name_within_mellea(folder);
    const struct thing *module = name ? external(walk, name) : module_in(walk, folder, "", true);
    return module ? module : &thing_unknown;
}

const struct thing *module_named(struct walk *walk, const char *name, const struct node *at)
{
    size_t dots = strspn(name, ".");
    g_auto(GStrv) parts = g_strsplit(name + dots, ".", -1);
    const struct thing *module = dots ? relative_base(walk, at->source, dots) : NULL;

    for (size_t i = 0; parts[i]; i++) {
        if (!module)
            module = top_module(walk, at->source, parts[i]);
        else if (module->kind == THING_EXTERNAL)
            module = external(walk, memory_format(walk->memory, "%s.%s", module->text, parts[i]));
        else if (module->kind != THING_MODULE || !(module = module_in(walk, module->text, parts[i], true)))
            return &thing_unknown;
    }
    if (module && thing_is_from(module, "mellea") && !index_module(walk->index, module->text))
        note_missing(walk, at, module->text, NULL);
    return module ? module : &thing_unknown;
}

static const struct thing *starred_name(struct walk *walk, const struct thing *source, const char *name)
{
    if (source->kind == THING_MODULE)
        return module_name(walk, source, name);
    if (source->kind != THING_EXTERNAL)
        return NULL;
    bool is_there = value_get(index_module(walk->index, source->text), name) ||
                    (g_str_equal(source->text, "json") && g_str_equal(name, "loads"));
    return is_there ? external(walk, memory_format(walk->memory, "%s.%s", source->text, name)) : NULL;
}

const struct thing *module_name(struct walk *walk, const struct thing *module, const char *name)
{
    const struct thing *thing = memory_get(walk->memory, module, name);
    const struct thing *stars = thing || *name == '_' ? NULL : memory_get(walk->memory, module, "*");

    if (!stars)
        return thing;
    /* Hidden meanwhile, since modules may import each other. */
    memory_keep(walk->memory, module, "*", NULL);
    for (const struct thing *star = stars; star && !thing; star = star->scope)
        thing = starred_name(walk, star->inner, name);
    memory_keep(walk->memory, module, "*", stars);
    return thing;
}

const struct thing *module_attribute(struct walk *walk, const struct thing *owner, const char *name,
                                     const struct node *at)
{
    if (owner->kind == THING_MODULE) {
        const struct thing *thing = module_name(walk, owner, name);

        thing = thing ? thing : module_in(walk, owner->text, name, true);
        return thing ? thing : &thing_unknown;
    }
    if (owner->kind != THING_EXTERNAL)
        return &thing_unknown;
    const char *whole = memory_format(walk->memory, "%s.%s", owner->text, name);
    const struct value *names = index_module(walk->index, owner->text);
    const struct value *entry = value_get(names, name);
    const char *origin = value_get_string(entry, "origin");
    bool exists = (entry && (walk->typing_only || !value_get_bool(entry, "typing_only"))) ||
                  index_module(walk->index, whole) || value_get(names, "*") || g_str_has_prefix(name, "__");

    if (names && !exists)
        note_missing(walk, at, owner->text, name);
    return THING_NEW(walk->memory, THING_EXTERNAL,
                     .text = origin && index_module(walk->index, origin) ? origin : whole);
}

static void import_whole(struct walk *walk, const struct node *alias)
{
    const struct thing *module = module_named(walk, alias->text, alias);
    const char *top = memory_format(walk->memory, "%.*s", (int)strcspn(alias->text, "."), alias->text);

    if (alias->count)
        name_write(walk, alias->children->text, module);
    else
        name_write(walk, top, g_str_equal(top, alias->text) ? module : module_named(walk, top, alias));
}

void module_import(struct walk *walk, const struct node *statement)
{
    const struct thing *module = statement->kind == NODE_FROM ? module_named(walk, statement->text, statement) : NULL;
    const struct thing *scope = walk->frame->scope;

    NODE_EACH (alias, statement) {
        if (!module)
            import_whole(walk, alias);
        else if (g_str_equal(alias->text, "*"))
            memory_keep(
                walk->memory, scope, "*",
                THING_NEW(walk->memory, THING_OUTER, .inner = module, .scope = memory_get(walk->memory, scope, "*")));
        else if (word_in(alias->text, "__version__ version_info"))
            name_write(walk, (alias->count ? alias->children : alias)->text, &thing_gate);
        else
            name_write(walk, (alias->count ? alias->children : alias)->text,
                       module_attribute(walk, module, alias->text, alias));
    }
}
