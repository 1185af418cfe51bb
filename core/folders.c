#include "core/folders.h"

#include <stdlib.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#define INSTALLED_FIXTURES "../share/stilltrue/fixtures"

struct value *folders_list(const char *folder, GError **error)
{
    g_autoptr(GDir) names = g_dir_open(folder, 0, error);

    if (!names)
        return NULL;
    struct value *children = value_new_map();
    for (const char *name; (name = g_dir_read_name(names));) {
        g_autofree char *path = g_build_filename(g_str_equal(folder, ".") ? "" : folder, name, NULL);
        value_set_string(children, name, path);
    }
    value_sort_keys(children);
    return children;
}

char *folders_cache(const char *name)
{
    return g_build_filename(g_get_user_cache_dir(), "stilltrue", name, NULL);
}

char *folders_state(const char *name)
{
    return g_build_filename(g_get_user_state_dir(), "stilltrue", name, NULL);
}

static char *beside_program(const char *relative)
{
    char link[PATH_MAX] = "/proc/self/exe";
#ifdef __APPLE__
    _NSGetExecutablePath(link, &(uint32_t){sizeof link});
#endif
    g_autofree char *program = realpath(link, NULL);
    g_autofree char *folder = program ? g_path_get_dirname(program) : NULL;
    g_autofree char *path = folder ? g_build_filename(folder, relative, NULL) : NULL;

    return path ? realpath(path, NULL) : NULL;
}

char *folders_shipped_fixtures(void)
{
    char *found = NULL;

    for (const char *const *place = KEYS(INSTALLED_FIXTURES, "../fixtures", "../../fixtures"); !found && *place;
         place++)
        found = beside_program(*place);
    return found;
}

bool folders_is_installed(const char *path)
{
    g_autofree char *installed = beside_program(INSTALLED_FIXTURES);
    g_autofree char *resolved = realpath(path, NULL);
    g_autofree char *prefix = g_strconcat(installed, "/", NULL);

    return installed && resolved && (g_str_equal(resolved, installed) || g_str_has_prefix(resolved, prefix));
}

char *folders_usual_fixtures(void)
{
    /* Without a baseline, the folder that `init` would fill holds promptfoo's own configs. */
    if (!g_file_test("fixtures/baseline.json", G_FILE_TEST_EXISTS) &&
        g_file_test(FOLDERS_INIT "/baseline.json", G_FILE_TEST_EXISTS))
        return g_strdup(FOLDERS_INIT);
    char *shipped = g_file_test("fixtures", G_FILE_TEST_IS_DIR) ? NULL : folders_shipped_fixtures();
    return shipped ? shipped : g_strdup("fixtures");
}
