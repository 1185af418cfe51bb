#include "runner/versions/accepted.h"

#include "core/file.h"
#include "core/json.h"

enum { ACCEPTED_FORMAT = 1 };

struct value *accepted_load(const char *path, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK))
        return value_new_map();
    g_autoptr(Value) file = json_load(path, error);
    double format = value_get_number(file, "format", 0);

    if (format == ACCEPTED_FORMAT && value_is(value_get(file, "accepted"), VALUE_MAP))
        return value_copy(value_get(file, "accepted"));
    if (format > ACCEPTED_FORMAT) {
        fail(error, "%s has format %g, and this stilltrue reads format %d", path, format, ACCEPTED_FORMAT);
        fail_hint(error, "upgrade stilltrue");
    } else if (file) {
        fail(error, "%s is not a file of accepted differences: it needs \"format\": %d and a map \"accepted\"", path,
             ACCEPTED_FORMAT);
    }
    return NULL;
}

bool accepted_add(const char *path, struct compare_result *result, GError **error)
{
    g_autoptr(Value) ids = accepted_load(path, error);
    g_autoptr(Value) file = value_new_map();
    g_autoptr(GString) text = g_string_new(NULL);

    if (!ids)
        return false;
    EACH (const struct difference, difference, result->differences)
        if (!value_get(ids, difference->id))
            value_set_string(ids, difference->id, difference->summary);
    value_sort_keys(ids);
    value_set_number(file, "format", ACCEPTED_FORMAT);
    value_set(file, "accepted", ids);
    json_append(text, file, JSON_PRETTY);
    g_string_append_c(text, '\n');
    return result->accepted = file_replace(path, text->str, text->len, error);
}

void accepted_apply(const struct value *ids, struct compare_result *result)
{
    result->exit = result->programs->len ? EXIT_OK : EXIT_UNDECIDED;
    EACH (const struct program_result, program, result->programs)
        if (program->result == PROGRAM_ERROR)
            result->exit = EXIT_UNDECIDED;
    EACH (struct difference, difference, result->differences) {
        difference->accepted = result->accepted || value_get(ids, difference->id);
        if (!difference->accepted)
            result->exit = EXIT_CHANGED;
    }
    if (result->interrupted)
        result->exit = EXIT_INTERRUPTED;
}
