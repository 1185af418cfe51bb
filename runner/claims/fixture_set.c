#include "runner/claims/fixture_set.h"

#include "core/folders.h"
#include "core/json.h"
#include "runner/claims/digest.h"
#include "runner/claims/fixture.h"
#include "runner/document/document.h"

#include <string.h>

enum { FOLDER_DEPTH_MAX = 32 };

/* Paths here are absolute, with "." and ".." taken out but links left as they are. */
struct search {
    GPtrArray *files; /* as the user would type them */
    GHashTable *seen; /* their real paths */
    GPtrArray *folders;
    char *common; /* the deepest folder that holds all that was named */
    bool judged;
};

/* What is left of `path` inside `folder`, or NULL if it is not there. */
static const char *inside(const char *path, const char *folder)
{
    size_t length = g_str_equal(folder, "/") ? 0 : strlen(folder);

    if (!*folder)
        return path;
    if (strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

static void go_up(char **folder)
{
    g_autofree char *child = *folder;

    *folder = g_path_get_dirname(child);
}

/* kb_2 before kb_10. */
static int compare_naturally(const void *first, const void *second)
{
    const char *a = *(char *const *)first;
    const char *b = *(char *const *)second;

    while (*a && *b) {
        if (g_ascii_isdigit(*a) && g_ascii_isdigit(*b)) {
            guint64 x = g_ascii_strtoull(a, (char **)&a, 10);
            guint64 y = g_ascii_strtoull(b, (char **)&b, 10);
            if (x != y)
                return x < y ? -1 : 1;
        } else if (*a++ != *b++) {
            return (unsigned char)a[-1] - (unsigned char)b[-1];
        }
    }
    return *a || *b ? !!*a - !!*b : strcmp(*(char *const *)first, *(char *const *)second);
}

static bool first_sight(struct search *search, const char *path)
{
    char *real = realpath(path, NULL);

    return !real || g_hash_table_add(search->seen, real);
}

/* A folder's own fixtures come before those of its subfolders. */
static bool search_folder(struct search *search, const char *path, int depth, GError **error)
{
    if (!first_sight(search, path))
        return true;
    if (depth > FOLDER_DEPTH_MAX)
        return fail(error, "%s is deeper than the limit of %d folders", path, FOLDER_DEPTH_MAX);

    g_autoptr(Value) all = folders_list(path, error);
    g_autoptr(GPtrArray) children = g_ptr_array_new();
    VALUE_EACH (child, all)
        if (value_key_at(all, child_index)[0] != '.')
            g_ptr_array_add(children, (char *)value_string(child));
    g_ptr_array_sort(children, compare_naturally);
    for (size_t i = 0; i < children->len; i++) {
        const char *child = children->pdata[i];
        if ((g_str_has_suffix(child, ".yaml") || g_str_has_suffix(child, ".yml")) && first_sight(search, child))
            g_ptr_array_add(search->files, g_strdup(child));
    }
    for (size_t i = 0; i < children->len; i++)
        if (g_file_test(children->pdata[i], G_FILE_TEST_IS_DIR) &&
            !search_folder(search, children->pdata[i], depth + 1, error))
            return false;
    return all != NULL;
}

static bool search_path(struct search *search, const char *path, GError **error)
{
    bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
    g_autofree char *folder = g_canonicalize_filename(path, NULL);

    if (!is_folder)
        go_up(&folder);
    if (!search->common)
        search->common = g_strdup(folder);
    while (!inside(folder, search->common))
        go_up(&search->common);
    if (is_folder) {
        g_ptr_array_add(search->folders, g_steal_pointer(&folder));
        return search_folder(search, path, 0, error);
    }
    if (first_sight(search, path))
        g_ptr_array_add(search->files, g_strdup(path));
    return true;
}

static bool baseline_knows(const char *folder, const char *subfolder)
{
    g_autofree char *path = g_build_filename(folder, "baseline.json", NULL);
    bool exists = g_file_test(path, G_FILE_TEST_EXISTS);

    if (!exists || !*subfolder)
        return exists;
    g_autoptr(Value) baseline = json_load(path, NULL);
    VALUE_EACH (entry, value_get(baseline, "entries")) {
        const char *name = value_get_string(entry, "fixture");
        if (name && inside(name, subfolder))
            return true;
    }
    return false;
}

static char *find_home(const char *common)
{
    g_autofree char *folder = g_strdup(common);

    while (!baseline_knows(folder, inside(common, folder))) {
        if (g_str_equal(folder, "/"))
            return g_strdup(common);
        go_up(&folder);
    }
    return g_steal_pointer(&folder);
}

static bool add_fixture(struct fixture_set *set, const char *path, const char *home, bool judged, GError **error)
{
    struct fixture *fixture = fixture_load(path, set->assertions, judged, error);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);

    if (!fixture)
        return false;
    fixture->name = g_strdup(inside(absolute, home));
    g_ptr_array_add(set->fixtures, fixture);

    const struct fixture *earlier = fixture_set_find(set, fixture->entry);
    if (earlier) {
        fail_at(error, value_place(value_get(fixture->source, "entry")), "%s has two fixtures", fixture->entry);
        return fail_hint(error, "the other is %s; put all of an entry's claims in one file", earlier->path);
    }
    g_hash_table_insert(set->by_entry, (char *)fixture->entry, fixture);
    return true;
}

static bool fill(struct fixture_set *set, struct search *search, const char *const *paths, GError **error)
{
    for (const char *const *path = paths; *path; path++)
        if (!search_path(search, *path, error))
            return false;
    if (!search->files->len) {
        fail(error, "no fixtures (*.yaml) in %s", paths[0]);
        return fail_hint(error, "'stilltrue init' copies the shipped ones into your repository");
    }

    g_autofree char *home = find_home(search->common);
    g_autofree char *current = g_get_current_dir();
    const char *relative = inside(home, current);
    set->home = g_strdup(!relative ? home : *relative ? relative : ".");
    for (size_t i = 0; i < search->folders->len; i++)
        g_ptr_array_add(set->folders, g_strdup(inside(search->folders->pdata[i], home)));
    for (size_t i = 0; i < search->files->len; i++)
        if (!add_fixture(set, search->files->pdata[i], home, search->judged, error))
            return false;
    return true;
}

static struct fixture_set *load(const char *const *paths, const char *const *plugins, bool judged, GError **error)
{
    g_autoptr(FixtureSet) set = g_new0(struct fixture_set, 1);
    g_autofree char *usual = paths && *paths ? NULL : folders_usual_fixtures();
    const char *defaults[] = {usual, NULL};
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
    struct search search = {files, seen, folders, NULL, judged};

    set->fixtures = g_ptr_array_new_with_free_func((GDestroyNotify)fixture_free);
    set->folders = g_ptr_array_new_with_free_func(g_free);
    set->by_entry = g_hash_table_new(g_str_hash, g_str_equal);
    set->assertions = assertion_table_new();
    for (const char *const *plugin = plugins; plugin && *plugin; plugin++)
        if (!assertion_table_load_plugin(set->assertions, *plugin, (struct place){0}, error))
            return NULL;
    bool filled = fill(set, &search, paths && *paths ? paths : defaults, error);
    g_free(search.common);
    if (!filled)
        return NULL;
    digest_fixtures(set, plugins);
    return g_steal_pointer(&set);
}

struct fixture_set *fixture_set_load(const char *const *paths, const char *const *plugins, GError **error)
{
    return load(paths, plugins, true, error);
}

struct fixture_set *fixture_set_load_programs(const char *const *paths, GError **error)
{
    return load(paths, NULL, false, error);
}

void fixture_set_free(struct fixture_set *set)
{
    g_hash_table_unref(set->by_entry);
    g_ptr_array_unref(set->fixtures);
    g_ptr_array_unref(set->folders);
    assertion_table_free(set->assertions);
    g_free(set->home);
    g_free(set);
}

const struct fixture *fixture_set_find(const struct fixture_set *set, const char *entry)
{
    return g_hash_table_lookup(set->by_entry, entry);
}

bool fixture_set_covers(const struct fixture_set *set, const char *name)
{
    for (size_t i = 0; i < set->folders->len; i++)
        if (inside(name, set->folders->pdata[i]))
            return true;
    for (size_t i = 0; i < set->fixtures->len; i++)
        if (g_str_equal(((const struct fixture *)set->fixtures->pdata[i])->name, name))
            return true;
    return false;
}

char *fixture_set_file(const struct fixture_set *set, const char *name)
{
    return g_str_equal(set->home, ".") ? g_strdup(name) : g_build_filename(set->home, name, NULL);
}

char *fixture_set_cassette_path(const struct fixture_set *set, const struct fixture *fixture)
{
    const char *dot = strrchr(fixture->name, '.');
    int length = (int)(dot && !strchr(dot, '/') ? (size_t)(dot - fixture->name) : strlen(fixture->name));
    g_autofree char *name = g_strdup_printf("cassettes/%.*s.sqlite", length, fixture->name);

    return fixture_set_file(set, name);
}

bool fixture_set_load_document(const struct fixture_set *set, const char *path, struct document **document,
                               GError **error)
{
    g_autofree char *beside = fixture_set_file(set, "known-behaviours.md");
    g_autoptr(Value) headings = value_new_map();

    *document = NULL;
    if (!path && !g_file_test(beside, G_FILE_TEST_EXISTS))
        return true;
    for (size_t i = 0; i < set->fixtures->len; i++) {
        const struct fixture *fixture = set->fixtures->pdata[i];
        if (value_get(fixture->source, "heading"))
            value_set(headings, fixture->entry, value_get(fixture->source, "heading"));
    }
    *document = document_load(path ? path : beside, headings, error);
    return *document != NULL;
}
