/* Finds the programs that a command line names. */
#include "core/file.h"
#include "core/folders.h"
#include "core/text.h"
#include "core/yaml.h"
#include "runner/claims/experiment.h"
#include "runner/versions/program.h"

#include <string.h>

struct search {
    struct program_set *set;
    GHashTable *seen;       /* real paths */
    GStrvBuilder *fixtures; /* paths */
};

static void program_free(void *data)
{
    struct program *program = data;

    g_free(program->id);
    g_free(program->operands);
    g_free(program->cassette);
    g_free(program->file);
    g_strfreev(program->command);
    g_free(program);
}

static char *shell_words(const char *const *words)
{
    GString *line = g_string_new(NULL);

    for (; *words; words++)
        text_append_shell_word(line, *words);
    return g_string_free(line, false);
}

static struct program *add_program(struct program_set *set, const struct program *program)
{
    g_ptr_array_add(set->programs, g_memdup2(program, sizeof *program));
    return set->programs->pdata[set->programs->len - 1];
}

static bool first_sight(struct search *search, const char *path)
{
    char *real = realpath(path, NULL);

    return real && g_hash_table_add(search->seen, real);
}

static void add_file(struct program_set *set, const char *path)
{
    g_autofree char *relative = g_strconcat(path[0] == '-' ? "./" : "", path, NULL);

    add_program(set, &(struct program){
                         .id = g_strdup(g_str_has_prefix(path, "./") ? path + 2 : path),
                         .operands = shell_words((const char *[]){relative, NULL}),
                         .file = g_strdup(relative),
                     });
}

static bool is_yaml(const char *path)
{
    return g_str_has_suffix(path, ".yaml") || g_str_has_suffix(path, ".yml");
}

static bool has_line(const char *path, const char *pattern)
{
    g_autoptr(GString) text = file_read(path, NULL);

    return text && g_regex_match_simple(pattern, text->str, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

/* A fixture with a mistake in its YAML is still one, so that the mistake is reported. */
static bool is_fixture(const char *path)
{
    g_autoptr(Value) source = yaml_load(path, NULL);

    return source ? value_get(source, "entry") && value_get(source, "tests") : has_line(path, "^entry:");
}

static bool holds(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);

    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool search_folder(struct search *search, const char *folder, GError **error)
{
    static const char *const passed_over[] = {"__init__.py", "conftest.py", "site-packages", "node_modules", NULL};
    g_autoptr(Value) children = folders_list(folder, error);

    VALUE_EACH (child, children) {
        const char *name = value_key_at(children, child_index);
        const char *path = value_string(child);

        if (name[0] == '.' || g_strv_contains(passed_over, name) || holds(path, "pyvenv.cfg") ||
            holds(path, "conda-meta") || !first_sight(search, path))
            continue;
        if (g_file_test(path, G_FILE_TEST_IS_DIR) && !search_folder(search, path, error))
            return false;
        if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
            continue;
        if (g_str_has_suffix(name, ".py"))
            add_file(search->set, path);
        else if (is_yaml(name) && is_fixture(path))
            g_strv_builder_add(search->fixtures, path);
    }
    return children != NULL;
}

static void add_module(GHashTable *endings, const char *package, const char *name, const char *importer)
{
    g_autofree char *module = g_strdelimit(g_strconcat(package, ".", name, NULL), ".", '/');
    g_autofree char *path = g_canonicalize_filename(module + strspn(module, "/"), "/");
    g_autofree char *ending = g_strconcat(path, ".py", NULL);

    if (!g_str_has_suffix(importer, ending))
        g_hash_table_add(endings, g_steal_pointer(&ending));
}

/* Adds how the path of each module that the file may import ends: /a/b.py and /a/b/c.py for `from a.b import c`. */
static void add_imported(GHashTable *endings, const GRegex *statement, const char *path)
{
    g_autoptr(GString) text = file_read(path, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(statement, text ? text->str : "", 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *package = g_match_info_fetch(match, 1);
        g_autofree char *names = g_match_info_fetch(match, 2);
        g_auto(GStrv) items = g_strsplit_set(names, ",(", -1);

        add_module(endings, package, "", path);
        for (char **item = items; *item; item++) {
            g_strchug(*item);
            (*item)[strcspn(*item, " \t\r\n")] = '\0';
            add_module(endings, package, *item, path);
        }
    }
}

/* Among the files from `first` on, which all came from folders. */
static void mark_imported(const struct search *search, size_t first)
{
    const GPtrArray *programs = search->set->programs;
    g_autoptr(GHashTable) endings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GRegex) statement =
        g_regex_new("^[ \\t]*(?:from +(\\S+) +)?import +(\\([^)]*|[^#\\n]*)", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    GHashTableIter seen;
    const char *path;

    for (g_hash_table_iter_init(&seen, search->seen); g_hash_table_iter_next(&seen, (void **)&path, NULL);)
        if (g_str_has_suffix(path, ".py") && g_file_test(path, G_FILE_TEST_IS_REGULAR))
            add_imported(endings, statement, path);
    for (size_t i = first; i < programs->len; i++) {
        struct program *program = programs->pdata[i];
        g_autofree char *whole = g_canonicalize_filename(program->file, NULL);

        for (const char *ending = whole; ending; ending = strchr(ending + 1, '/'))
            program->is_imported |= g_hash_table_contains(endings, ending);
    }
}

/* Files come first, so that one that is named is never taken for a part of its folder. */
static bool search_paths(struct search *search, const char *const *paths, GError **error)
{
    for (const char *const *path = paths; *path; path++) {
        if (g_file_test(*path, G_FILE_TEST_IS_DIR))
            continue;
        g_autoptr(GString) readable = file_read(*path, error);
        if (!readable)
            return false;
        if (!is_yaml(*path) && !g_str_has_suffix(*path, ".py") && !has_line(*path, "\\A#!.*python")) {
            fail(error, "%s is not a Python file, a fixture or a folder", *path);
            return fail_hint(error, "any other command goes after --");
        }
        if (!first_sight(search, *path))
            continue;
        if (is_yaml(*path))
            g_strv_builder_add(search->fixtures, *path);
        else
            add_file(search->set, *path);
    }
    size_t named = search->set->programs->len;

    for (const char *const *path = paths; *path; path++)
        if (g_file_test(*path, G_FILE_TEST_IS_DIR) && first_sight(search, *path) &&
            !search_folder(search, *path, error))
            return false;
    mark_imported(search, named);
    return true;
}

void program_set_add_claim(struct program_set *set, const struct fixture_set *fixtures, const struct claim *claim)
{
    for (size_t arm = 0; arm < (claim->experiment ? experiment_arm_count(claim->experiment) : 1); arm++) {
        const char *arm_name = claim->experiment ? experiment_arm_name(claim->experiment, arm) : NULL;
        char *id = g_strjoin("/", claim->fixture->entry, claim->key, arm_name, NULL);

        add_program(set, &(struct program){
                             .id = id,
                             .operands = shell_words((const char *[]){claim->fixture->path, "--filter", id, NULL}),
                             .has_replies = claim->script != NULL,
                             .cassette = fixture_set_cassette_path(fixtures, claim->fixture),
                             .claim = claim,
                             .arm = arm,
                         });
    }
}

static bool add_claims(struct program_set *set, const char *const *paths, GError **error)
{
    if (!*paths)
        return true;
    set->fixtures = fixture_set_load_programs(paths, error);
    for (size_t i = 0; set->fixtures && i < set->fixtures->fixtures->len; i++) {
        const struct fixture *fixture = set->fixtures->fixtures->pdata[i];
        for (size_t j = 0; j < fixture->claims->len; j++)
            program_set_add_claim(set, set->fixtures, &g_array_index(fixture->claims, struct claim, j));
    }
    return set->fixtures != NULL;
}

static void add_command(struct program_set *set, const char *const *command)
{
    char *line = shell_words(command);

    add_program(set, &(struct program){
                         .id = line,
                         .operands = g_strconcat("-- ", line, NULL),
                         .command = g_strdupv((char **)command),
                     });
}

static bool apply_filters(struct program_set *set, const char *const *filters, GError **error)
{
    g_autoptr(GHashTable) selected = g_hash_table_new(NULL, NULL);

    for (const char *const *filter = filters; *filter; filter++) {
        bool selects = false;
        for (size_t i = 0; i < set->programs->len; i++) {
            if (strstr(((const struct program *)set->programs->pdata[i])->id, *filter)) {
                g_hash_table_add(selected, set->programs->pdata[i]);
                selects = true;
            }
        }
        if (!selects)
            return fail(error, "no program matches the filter '%s'", *filter);
    }
    for (size_t i = set->programs->len; i-- > 0;)
        if (!g_hash_table_contains(selected, set->programs->pdata[i]))
            g_ptr_array_remove_index(set->programs, i);
    return true;
}

struct program_set *program_set_new(void)
{
    return g_memdup2(&(struct program_set){.programs = g_ptr_array_new_with_free_func(program_free)},
                     sizeof(struct program_set));
}

struct program_set *program_set_load(const char *const *paths, const char *const *command, const char *const *filters,
                                     GError **error)
{
    g_autoptr(ProgramSet) set = program_set_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    g_autoptr(GStrvBuilder) found = g_strv_builder_new();

    if (paths && !search_paths(&(struct search){set, seen, found}, paths, error))
        return NULL;
    g_auto(GStrv) fixtures = g_strv_builder_end(found);
    if (!add_claims(set, (const char *const *)fixtures, error))
        return NULL;
    if (command && *command)
        add_command(set, command);
    if (!set->programs->len) {
        fail(error, "no Python files or fixtures in %s", paths && *paths ? *paths : "the command line");
        return NULL;
    }
    return !filters || !*filters || apply_filters(set, filters, error) ? g_steal_pointer(&set) : NULL;
}

void program_set_free(struct program_set *set)
{
    g_ptr_array_unref(set->programs);
    g_clear_pointer(&set->fixtures, fixture_set_free);
    g_free(set);
}
