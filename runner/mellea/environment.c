#include "runner/mellea/environment.h"

#include "core/file.h"
#include "core/folders.h"
#include "core/json.h"
#include "core/phrase.h"
#include "core/secrets.h"
#include "core/text.h"
#include "core/version.h"
#include "runner/mellea/environment_cache.h"
#include "runner/mellea/environment_tools.h"
#include "runner/mellea/spec.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>

enum { KEY_DIGITS = 16, RECORD_VERSION = 1 };

/* In an environment that has more than mellea: {format, note, projects, shape}. */
#define RECORD_FILE "stilltrue.json"

/* What an environment is to hold. */
typedef struct order {
    char *python;
    char *extras;
    char *version;     /* of a release, or else NULL */
    char *source;      /* what follows mellea's name and extras in a requirement */
    GPtrArray *others; /* requirements */
    GChecksum *key;    /* of those, and of what their files and URLs hold */
} Order;

static void order_clear(struct order *order)
{
    g_free(order->python);
    g_free(order->extras);
    g_free(order->version);
    g_free(order->source);
    g_ptr_array_unref(order->others);
    g_checksum_free(order->key);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Order, order_clear)

GOptionEntry *environment_option_entries(struct environment_options *options)
{
    const GOptionEntry entries[] = {
        {"with", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->with,
         "Install this beside each mellea: a package, a wheel, or . for your project (repeatable)", "REQUIREMENT"},
        {"python-version", 0, 0, G_OPTION_ARG_FILENAME, &options->python_version,
         "Install each mellea on this Python, such as 3.13", "X.Y"},
        {},
    };

    return g_memdup2(entries, sizeof entries);
}

void environment_options_clear(struct environment_options *options)
{
    g_strfreev(options->with);
    g_free(options->python_version);
}

/* A URL may follow a package's name. */
static char *without_credentials(const char *requirement)
{
    const char *at = strchr(requirement, '@');
    const char *scheme_end = strstr(requirement, "://");
    int name_length = at && scheme_end && at < scheme_end ? at + 1 + strspn(at + 1, " ") - requirement : 0;
    g_autofree char *url = secrets_public_url(requirement + name_length);

    return g_strdup_printf("%.*s%s", name_length, requirement, url);
}

void environment_append_flags(GString *command, const struct environment_options *options)
{
    for (char **requirement = options->with; requirement && *requirement; requirement++) {
        g_autofree char *shown = without_credentials(*requirement);

        text_append_shell_word(command, "--with");
        text_append_shell_word(command, shown);
    }
    if (options->python_version) {
        text_append_shell_word(command, "--python-version");
        text_append_shell_word(command, options->python_version);
    }
}

/* uv has no command that lists releases, and pip's would read other settings than the installs do. The far-off Python
 * keeps uv from passing over a release that needs a newer interpreter than ours. */
char *environment_newest_release(struct loop *loop, const char *below, GError **error)
{
    g_autofree char *requirement = g_strconcat("mellea", below ? "<" : NULL, below, NULL);
    g_autoptr(Value) answer = environment_ask_uv(
        loop, KEYS("pin", requirement, "--python-version=3.20", below ? "--prerelease=disallow" : NULL), error);
    const char *pinned = text_of(answer, "requirement");
    const char *release = g_str_has_prefix(pinned, "mellea==") ? pinned + strlen("mellea==") : "";

    if (version_is_valid(release) && (!below || version_compare(release, below) < 0))
        return g_strdup(release);
    if (answer)
        fail(error, "uv answered '%s'", pinned);
    return NULL;
}

static void digest_text(GChecksum *digest, const char *text)
{
    g_checksum_update(digest, (const guchar *)text, strlen(text) + 1);
}

static bool is_by_product(const char *name)
{
    return name[0] == '.' || g_str_equal(name, "__pycache__") || g_str_equal(name, "node_modules") ||
           g_str_equal(name, "venv") || g_str_has_suffix(name, ".egg-info");
}

static bool digest_tree(GChecksum *digest, const char *path, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        g_autoptr(GString) bytes = file_read(path, error);
        if (bytes)
            g_checksum_update(digest, (const guchar *)bytes->str, bytes->len + 1);
        return bytes != NULL;
    }
    g_autoptr(Value) children = g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? NULL : folders_list(path, NULL);

    VALUE_EACH (child, children) {
        const char *name = value_key_at(children, child_index);
        if (is_by_product(name))
            continue;
        digest_text(digest, name);
        if (!digest_tree(digest, value_string(child), error))
            return false;
    }
    digest_text(digest, "/");
    return true;
}

/* Projects are installed as links to their sources, so this is all that an install takes from them: their settings, and
 * the names of their packages. A wheel that one of them names counts whole. */
static char *shape_of(const struct value *projects)
{
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);

    VALUE_EACH (url, projects) {
        g_autofree char *folder = g_filename_from_uri(value_string(url), NULL, NULL);
        g_autoptr(Value) children = folders_list(folder, NULL);

        if (!children)
            digest_tree(digest, folder, NULL);
        VALUE_EACH (child, children) {
            const char *name = value_key_at(children, child_index);
            g_autofree char *marker = g_build_filename(value_string(child), "__init__.py", NULL);

            if (g_regex_match_simple("^(pyproject\\.toml|setup\\.(py|cfg)|requirements.*)$", name, G_REGEX_RAW, 0))
                digest_tree(digest, value_string(child), NULL);
            else if (g_file_test(marker, G_FILE_TEST_EXISTS))
                digest_text(digest, name);
        }
    }
    return g_strdup(g_checksum_get_string(digest));
}

static char *url_of(const char *path, GError **error)
{
    g_autofree char *resolved = realpath(path, NULL);
    g_autofree char *escaped = resolved ? g_uri_escape_string(resolved, "/", false) : NULL;

    if (!resolved)
        fail(error, "cannot read %s: %s", path, g_strerror(errno));
    return resolved ? g_strconcat("file://", escaped, NULL) : NULL;
}

/* A branch can move, and the file at a URL can be replaced. Returns the requirement, with the commit if it has one. */
static char *pin(struct loop *loop, struct order *order, const char *requirement, GError **error)
{
    g_autoptr(Value) answer = environment_ask_uv(loop, KEYS("pin", requirement, "--generate-hashes"), error);

    digest_text(order->key, text_of(answer, "identity"));
    return g_strdup(value_get_string(answer, "requirement"));
}

static char *baseline_version(const char *path, GError **error)
{
    g_autofree char *fixtures = path ? NULL : folders_usual_fixtures();
    g_autofree char *file = path ? g_strdup(path) : g_build_filename(fixtures, "baseline.json", NULL);
    g_autoptr(Value) baseline = json_load(file, error);

    if (version_is_valid(value_get_string(baseline, "mellea")))
        return g_strdup(value_get_string(baseline, "mellea"));
    if (baseline)
        fail(error, "%s names no version of mellea", file);
    fail_hint(error, "name a version instead of 'baseline'; --accept then makes that run the baseline");
    return NULL;
}

static bool order_mellea(struct loop *loop, struct order *order, const char *spec, const char *baseline_path,
                         GError **error)
{
    g_autofree char *name = spec_without_extras(spec);
    enum spec_kind kind = spec_kind(spec);

    if (kind == SPEC_SOURCE) {
        g_autofree char *resolved = realpath(name, NULL);
        g_autofree char *url = url_of(name, error);

        order->source = g_strconcat(" @ ", url, NULL);
        /* Known by its content, so that an edited source is never tested through a stale copy. */
        return url && digest_tree(order->key, resolved, error);
    }
    if (kind == SPEC_URL) {
        bool is_complete = g_str_has_prefix(name, "git+") || spec_is_archive(name);
        g_autofree char *requirement = g_strconcat("mellea @ ", is_complete ? "" : "git+", name, NULL);
        g_autofree char *pinned = pin(loop, order, requirement, error);

        order->source = pinned ? g_strdup(pinned + strcspn(pinned, " ")) : NULL;
        return pinned;
    }
    if (kind == SPEC_LATEST)
        order->version = environment_newest_release(loop, NULL, error);
    else if (kind == SPEC_BASELINE)
        order->version = baseline_version(baseline_path, error);
    else /* 0.7 is 0.7.0, and needs no environment of its own */
        order->version =
            g_strconcat(name + (*name == 'v'), g_regex_match_simple("^v?\\d+\\.\\d+$", name, 0, 0) ? ".0" : "", NULL);
    order->source = g_strconcat("==", order->version, NULL);
    digest_text(order->key, order->source);
    return order->version;
}

/* As for pip, a bare word is a package's name even if there is a folder of that name. */
static char *requirement_for(struct loop *loop, struct order *order, const char *given, GError **error)
{
    g_autofree char *name = spec_without_extras(given);
    const char *at = strchr(name, '@');
    const char *place = at && !g_file_test(name, G_FILE_TEST_EXISTS) && at < name + strcspn(name, "/")
                            ? at + 1 + strspn(at + 1, " ")
                            : name;
    g_autofree char *path = g_str_has_prefix(place, "file:") ? g_filename_from_uri(place, NULL, NULL) : NULL;

    if (!path && strstr(given, "://"))
        return pin(loop, order, given, error);
    if (!path && *place != '.' && !strchr(place, '/') && !spec_is_archive(place))
        return g_strdup(given);
    g_autofree char *url = url_of(path ? path : place, error);
    g_autofree char *file = url ? g_filename_from_uri(url, NULL, NULL) : NULL;

    if (!url || (g_file_test(file, G_FILE_TEST_IS_REGULAR) && !digest_tree(order->key, file, error)))
        return NULL;
    return g_strdup_printf("%.*s%s%s", (int)(place - name), name, url, given + strlen(name));
}

static bool order_others(struct loop *loop, struct order *order, char **with, GError **error)
{
    for (; with && *with; with++) {
        if (!**with || **with == '-' || strpbrk(*with, "\r\n"))
            return fail(error, "--with takes one package, wheel or project at a time");
        char *requirement = requirement_for(loop, order, *with, error);
        if (!requirement)
            return false;
        digest_text(order->key, requirement);
        g_ptr_array_add(order->others, requirement);
    }
    return true;
}

static bool install(struct loop *loop, const char *folder, const void *data, GError **error)
{
    const struct order *order = data;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *path = g_build_filename(folder, RECORD_FILE, NULL);

    fprintf(stderr, "Installing mellea into %s\n", folder);
    g_strv_builder_add_many(builder, "install", order->python, folder, order->extras, order->source, NULL);
    for (size_t i = 0; i < order->others->len; i++)
        g_strv_builder_add(builder, order->others->pdata[i]);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_autoptr(Value) record = environment_ask_uv(loop, (const char *const *)words, error);

    if (!record || !order->others->len)
        return record;
    g_autofree char *shape = shape_of(value_get(record, "projects"));
    value_set_number(record, "format", RECORD_VERSION);
    value_set_string(record, "shape", shape);
    g_autofree char *text = json_print(record, JSON_COMPACT);
    return file_replace(path, text, strlen(text), error);
}

/* By the names of its files, which takes no time. What came from an index has no direct_url.json. */
static bool verify(const char *folder, const void *data, GError **error)
{
    const struct order *order = data;
    g_autofree char *lib = g_build_filename(folder, "lib", NULL);
    g_autoptr(Value) pythons = folders_list(lib, NULL);
    g_autofree char *site = g_build_filename(lib, or_empty(value_key_at(pythons, 0)), "site-packages", NULL);
    g_autoptr(Value) packages = folders_list(site, NULL);
    size_t found = 0;

    VALUE_EACH (package, packages) {
        const char *name = value_key_at(packages, package_index);

        if (!g_str_has_prefix(name, "mellea-") || !g_str_has_suffix(name, ".dist-info"))
            continue;
        g_autofree char *origin = g_build_filename(value_string(package), "direct_url.json", NULL);
        g_autofree char *version = g_strndup(name + strlen("mellea-"), strlen(name) - strlen("mellea-.dist-info"));
        bool is_release = !g_file_test(origin, G_FILE_TEST_EXISTS);

        g_strdelimit(version, "+", '\0');
        if (order->version ? !is_release || !version_is_valid(version) || version_compare(version, order->version)
                           : is_release)
            return fail(error, "uv installed another mellea: %s, from %s", version, is_release ? "an index" : "a URL");
        found++;
    }
    return (found == 1 && value_get(packages, "mellea")) || fail(error, "uv installed no package called mellea");
}

/* A release alone is named for its version, unless that folder has another Python. */
static char *name_of(const struct order *order, const struct environment_options *options)
{
    g_autofree char *plain = g_strconcat("mellea-", order->version, NULL);
    g_autofree char *python = environment_cache_python(plain);
    g_autoptr(GChecksum) key = g_checksum_copy(order->key);

    if (order->version && !*order->extras && !order->others->len &&
        (python ? g_str_equal(python, order->python) : !options->python_version))
        return g_steal_pointer(&plain);
    digest_text(key, order->extras);
    digest_text(key, order->python);
    return g_strdup_printf("mellea-%.*s", KEY_DIGITS, g_checksum_get_string(key));
}

/* Only an install finds all the projects that are involved. Where one has changed since, the environment may still be
 * in use, so it stays, and leads to another. */
static char *deliver(struct loop *loop, struct order *order, const struct environment_options *options, char **note,
                     GError **error)
{
    g_autofree char *name = name_of(order, options);
    g_autofree char *folder =
        environment_cache_ensure(loop, name, &(struct environment_recipe){install, verify, order}, error);
    g_autofree char *path = folder && order->others->len ? g_build_filename(folder, RECORD_FILE, NULL) : NULL;
    g_autoptr(Value) record = path ? json_load(path, error) : NULL;
    g_autofree char *shape = shape_of(value_get(record, "projects"));

    if (!folder || (path && !record))
        return NULL;
    if (record && !value_get_is(record, "shape", shape)) {
        digest_text(order->key, shape);
        return deliver(loop, order, options, note, error);
    }
    if (note)
        *note = g_strdup(value_get_string(record, "note"));
    return g_build_filename(folder, ENVIRONMENT_LAUNCHER, NULL);
}

static bool leaves_alone(const char *python, const struct environment_options *options, GError **error)
{
    if (!options || (!options->with && !options->python_version))
        return true;
    fail(error, "%s is for a mellea that stilltrue installs, and the environment of %s is never changed",
         options->with ? "--with" : "--python-version", python);
    return fail_hint(error, "name that mellea by its version instead, such as 0.7.0");
}

static char *interpreter_of(const char *spec, const struct environment_options *options, GError **error)
{
    if (!g_file_test(spec, G_FILE_TEST_EXISTS)) {
        fail(error, "'%s' has extras, but the environment of an interpreter is never changed", spec);
        return NULL;
    }
    if (!leaves_alone(spec, options, error))
        return NULL;
    if (g_file_test(spec, G_FILE_TEST_IS_DIR))
        return g_build_filename(spec, "bin/python", NULL);
    return g_strconcat(strchr(spec, '/') ? "" : "./", spec, NULL);
}

char *environment_python(struct loop *loop, const char *spec, const struct environment_options *given,
                         const char *baseline_path, char **note, GError **error)
{
    const struct environment_options *options = given ? given : &(struct environment_options){};
    const char *version = options->python_version;
    enum spec_kind kind = spec_kind(spec);

    if (note)
        *note = NULL;
    if (kind == SPEC_INTERPRETER)
        return interpreter_of(spec, options, error);
    if (kind == SPEC_NOTHING) {
        fail(error, "'%s' names no mellea", spec);
        fail_hint(error, "give a version such as 0.7.0, latest, baseline, a wheel, a source folder, a URL or a Python");
        return NULL;
    }
    if (version && !g_regex_match_simple("^3\\.\\d+(\\.\\d+)?t?$", version, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0)) {
        fail(error, "--python-version takes a version such as 3.13, not '%s'", version);
        return NULL;
    }
    g_auto(Order) order = {.extras = spec_extras(spec, NULL),
                           .others = g_ptr_array_new_with_free_func(g_free),
                           .key = g_checksum_new(G_CHECKSUM_SHA256)};
    g_autofree char *shown = secrets_public_url(spec);

    if (order_mellea(loop, &order, spec, baseline_path, error) && order_others(loop, &order, options->with, error))
        order.python = environment_base_python(loop, version, error);
    char *python = order.python ? deliver(loop, &order, options, note, error) : NULL;
    g_prefix_error(error, "cannot install mellea %s: ", shown);
    return python;
}

char *environment_choose(struct loop *loop, const char *python, const char *spec,
                         const struct environment_options *options, const char *baseline_path, char **note,
                         GError **error)
{
    if (python && spec) {
        fail(error, "--python and --mellea both choose the mellea to test; give one of them");
        return NULL;
    }
    if (spec || (python && g_file_test(python, G_FILE_TEST_IS_DIR) && spec_kind(python) == SPEC_INTERPRETER))
        return environment_python(loop, spec ? spec : python, options, baseline_path, note, error);
    if (note)
        *note = NULL;
    python = python ? python : "python3";
    return leaves_alone(python, options, error) ? g_strdup(python) : NULL;
}
