#include "runner/mellea/spec.h"

#include "core/value.h"
#include "core/version.h"

#include <string.h>

/* Where its extras start, or else its end. A file's own name may end in brackets. */
static const char *find_extras(const char *spec)
{
    bool has_extras = g_regex_match_simple(".\\[[\\w.,\\s-]*\\]$", spec, G_REGEX_RAW, 0);

    return has_extras && !g_file_test(spec, G_FILE_TEST_EXISTS) ? strrchr(spec, '[') : spec + strlen(spec);
}

char *spec_without_extras(const char *spec)
{
    return g_strndup(spec, find_extras(spec) - spec);
}

char *spec_extras(const char *spec, const char *other)
{
    g_autofree char *both = g_strconcat(find_extras(spec), other ? find_extras(other) : NULL, NULL);
    g_autofree char *lower = g_ascii_strdown(g_strdelimit(both, "_.", '-'), -1);
    g_auto(GStrv) words = g_strsplit_set(lower, "[], \t", -1);
    g_autoptr(Value) set = value_new_map();

    for (char **word = words; *word; word++)
        if (**word)
            value_set_bool(set, *word, true);
    value_sort_keys(set);
    g_autoptr(Value) names = value_keys(set);
    g_autofree char *list = value_join(names, ",");
    return *list ? g_strconcat("[", list, "]", NULL) : g_strdup("");
}

bool spec_is_archive(const char *name)
{
    return g_regex_match_simple("\\.(whl|zip|tgz|tar(\\.\\w+)?)([?#].*)?$", name, G_REGEX_RAW, 0);
}

static bool holds(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);

    return g_file_test(path, G_FILE_TEST_EXISTS);
}

enum spec_kind spec_kind(const char *spec)
{
    g_autofree char *name = spec_without_extras(spec);

    if (version_is_valid(name + (*name == 'v')))
        return SPEC_VERSION;
    if (g_str_equal(name, "latest"))
        return SPEC_LATEST;
    if (g_str_equal(name, "baseline"))
        return SPEC_BASELINE;
    if (strstr(name, "://"))
        return SPEC_URL;
    if (g_file_test(name, G_FILE_TEST_IS_REGULAR) && spec_is_archive(name))
        return SPEC_SOURCE;
    if (!g_file_test(name, G_FILE_TEST_IS_DIR))
        return g_file_test(name, G_FILE_TEST_IS_EXECUTABLE) ? SPEC_INTERPRETER : SPEC_NOTHING;
    if (holds(name, "pyproject.toml") || holds(name, "setup.py"))
        return SPEC_SOURCE;
    return holds(name, "bin/python") ? SPEC_INTERPRETER : SPEC_NOTHING;
}

bool spec_is_release(const char *spec)
{
    enum spec_kind kind = spec_kind(spec);

    return kind == SPEC_VERSION || kind == SPEC_LATEST || kind == SPEC_BASELINE;
}
