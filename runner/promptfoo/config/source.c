#include "runner/promptfoo/config/source.h"

#include "core/json.h"
#include "core/script_source.h"
#include "core/yaml.h"
#include "runner/engine/engine.h"
#include "runner/process/script.h"

#include <glob.h>
#include <string.h>

const char *source_reference(const struct value *text)
{
    return value_string(text) && g_str_has_prefix(value_string(text), "file://")
               ? value_string(text) + strlen("file://")
               : NULL;
}

const char *source_path(const struct value *text)
{
    return source_reference(text) ? source_reference(text) : value_string(text);
}

bool source_has_extension(const char *path, const char *extensions)
{
    const char *dot = strrchr(path, '.');

    for (const char *known = extensions; dot && *known; known += strspn(known, " ")) {
        size_t length = strcspn(known, " ");
        if (length == strlen(dot) && g_ascii_strncasecmp(dot, known, length) == 0)
            return true;
        known += length;
    }
    return false;
}

/* Adds the matches of a pattern in `folder`, which is a plain path: empty, or ending in a slash. Returns false if
 * folders go too deep. */
static bool add_matches(struct value *found, const char *folder, const char *pattern, unsigned depth)
{
    const char *stars = strstr(pattern, "**/");
    g_autoptr(GString) escaped = g_string_new(NULL);
    glob_t matches = {0};
    bool whole = true;

    if (depth > SOURCE_FOLDER_DEPTH_MAX)
        return false;
    for (const char *c = folder; *c; c++)
        g_string_append_printf(escaped, "%s%c", strchr("*?[]{}\\", *c) ? "\\" : "", *c);
    g_string_append_len(escaped, pattern, stars ? stars - pattern : -1);
    if (stars == pattern) {
        whole = add_matches(found, folder, pattern + strlen("**/"), depth);
        g_string_append(escaped, "*/");
    }
    glob(escaped->str, GLOB_BRACE | GLOB_MARK, NULL, &matches);
    for (size_t i = 0; whole && i < matches.gl_pathc; i++) {
        const char *path = matches.gl_pathv[i];
        g_autofree char *bare = g_strndup(path, strlen(path) - 1);
        bool is_folder = g_str_has_suffix(path, "/");
        bool could_loop = stars == pattern && g_file_test(bare, G_FILE_TEST_IS_SYMLINK);

        if (!stars && !is_folder)
            value_set_bool(found, path, true);
        else if (stars && is_folder && !could_loop)
            whole = add_matches(found, path, stars, depth + 1);
    }
    globfree(&matches);
    return whole;
}

struct value *source_glob(const char *folder, const char *pattern, struct place place, GError **error)
{
    bool stands_alone = g_path_is_absolute(pattern) || strcmp(folder, ".") == 0;
    g_autofree char *start = stands_alone ? g_strdup("") : g_strconcat(folder, "/", NULL);
    g_autofree char *literal = g_strconcat(start, pattern, NULL);
    g_autoptr(Value) found = value_new_map();

    if (g_file_test(literal, G_FILE_TEST_EXISTS)) {
        value_set_bool(found, literal, true);
    } else if (!add_matches(found, start, pattern, 0)) {
        fail_at(error, place, "%s reaches folders deeper than the limit of %d levels", literal,
                SOURCE_FOLDER_DEPTH_MAX);
        return NULL;
    }
    if (value_count(found) == 0) {
        fail_at(error, place, "there is no file %s", literal);
        return NULL;
    }
    value_sort_keys(found);
    return value_keys(found);
}

static char *folder_of(const struct value *reference)
{
    const char *file = value_place(reference).file;

    return g_path_get_dirname(file ? file : ".");
}

struct value *source_files(const struct value *reference, GError **error)
{
    g_autofree char *folder = folder_of(reference);

    if (strstr(source_path(reference), "://")) {
        fail_at(error, value_place(reference), "'%s' is not supported: only local files are read",
                value_string(reference));
        return NULL;
    }
    return source_glob(folder, source_path(reference), value_place(reference), error);
}

struct value *source_load(const char *path, struct place place, GError **error)
{
    if (source_has_extension(path, ".yaml .yml"))
        return yaml_load(path, error);
    if (source_has_extension(path, ".json"))
        return json_load(path, error);
    if (source_has_extension(path, ".jsonl"))
        return json_load_lines(path, error);
    fail_at(error, place, "%s is of a kind that is not supported here", path);
    fail_hint(error, "use YAML or JSON");
    return NULL;
}

struct value *source_load_items(const struct value *reference, GError **error)
{
    g_autoptr(Value) paths = source_files(reference, error);
    g_autoptr(Value) items = paths ? value_new_list() : NULL;

    VALUE_EACH (path, paths) {
        g_autoptr(Value) loaded = source_load(value_string(path), value_place(reference), error);
        if (!loaded)
            return NULL;
        value_append_flat(items, loaded);
    }
    return g_steal_pointer(&items);
}

bool source_is_script(const struct value *reference)
{
    g_autoptr(Value) request = value_string(reference) ? script_source_file(value_string(reference)) : NULL;

    return request != NULL;
}

struct value *source_script(const struct value *reference, const char *folder, const char *python_function,
                            GError **error)
{
    g_autoptr(Value) request = script_source_file(value_string(reference));
    g_autofree char *beside = folder_of(reference);
    g_autofree char *start = g_canonicalize_filename(folder ? folder : beside, NULL);
    g_autofree char *path =
        g_canonicalize_filename(request ? value_get_string(request, "file") : source_path(reference), start);

    if (!request || !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        fail_at(error, value_place(reference), "there is no Python or JavaScript file %s", path);
        return NULL;
    }
    value_set_string(request, "file", path);
    if (python_function && !value_get(request, "function") && value_get_is(request, "language", "python"))
        value_set_string(request, "function", python_function);
    return g_steal_pointer(&request);
}

struct value *source_transform(const struct value *written, const char *folder, const char *subject, GError **error)
{
    if (!value_check_kind(written, VALUE_STRING, "a transform", error))
        return NULL;
    if (source_reference(written))
        return source_script(written, folder, "get_transform", error);
    struct value *request = value_new_map();

    value_set_take(request, "parameters", value_new_strings(KEYS(subject, "context")));
    value_set_string(request, "language", "javascript");
    value_set(request, "body", written);
    return request;
}

const struct value *source_result(const struct value *answer, const char *problem, GError **error)
{
    const struct value *result = value_get(answer, "value");

    if (problem || value_get(answer, "thrown"))
        fail(error, "%s", problem ? problem : value_get_string(answer, "thrown"));
    else if (value_kind(result) == VALUE_NULL)
        fail(error, "it returned nothing");
    else
        return result;
    return NULL;
}

struct waiting_call {
    struct value *result;
    GError *error;
};

static void keep_answer(const struct value *answer, const char *problem, void *data)
{
    struct waiting_call *call = data;

    call->result = value_ref(source_result(answer, problem, &call->error));
}

struct value *source_call(struct engine *engine, const struct value *request, const struct value *arguments,
                          struct place place, GError **error)
{
    g_autoptr(Value) whole = value_copy(request);
    struct waiting_call call = {0};

    value_set(whole, "arguments", arguments);
    script_call(engine_scripts(engine), whole, keep_answer, &call);
    while (!call.result && !call.error && loop_turn(engine_loop(engine), true))
        continue;
    script_cancel(engine_scripts(engine), &call);
    if (!call.result)
        fail_at(error, place, "the script failed: %s", call.error ? call.error->message : "interrupted");
    g_clear_error(&call.error);
    return call.result;
}
