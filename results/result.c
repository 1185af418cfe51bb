#include "results/result.h"

#include "core/json.h"

#include <math.h>

const char *const result_kind_names[] = {"check", "matrix", "eval", "compare", "lint"};

static bool require(const struct value *map, const char *key, enum value_kind kind, GError **error)
{
    return value_is(value_get(map, key), kind) ||
           fail_at(error, value_place(map), "'%s' must be %s here", key, value_kind_name(kind));
}

static bool require_whole_number(const struct value *map, const char *key, double least, double most, GError **error)
{
    double number = value_get_number(map, key, NAN);

    return (number >= least && number <= most && number == floor(number)) ||
           fail_at(error, value_place(map), "'%s' must be a whole number from %.0f to %.0f", key, least, most);
}

static bool check_eval(const struct value *report, GError **error)
{
    const struct value *results = value_get(report, "results");

    if (!require(report, "results", VALUE_MAP, error) || !require(results, "prompts", VALUE_LIST, error) ||
        !require(results, "results", VALUE_LIST, error) || !require(results, "stats", VALUE_MAP, error))
        return false;
    VALUE_EACH (prompt, value_get(results, "prompts"))
        if (!require(prompt, "provider", VALUE_STRING, error))
            return false;
    double last_prompt = (double)value_count(value_get(results, "prompts")) - 1;
    VALUE_EACH (row, value_get(results, "results"))
        if (!require(row, "success", VALUE_BOOL, error) || !require_whole_number(row, "testIdx", 0, G_MAXINT, error) ||
            !require_whole_number(row, "promptIdx", 0, last_prompt, error))
            return false;
    return true;
}

static bool check_shard(const struct value *shard, GError **error)
{
    return value_kind(shard) == VALUE_NULL ||
           (require(shard, "run", VALUE_STRING, error) && require_whole_number(shard, "count", 1, G_MAXINT, error) &&
            require_whole_number(shard, "index", 1, value_get_number(shard, "count", 1), error));
}

static bool read_body(struct result *result, GError **error)
{
    if (!require_whole_number(result->json, "exit", 0, G_MAXUINT8, error) ||
        !check_shard(value_get(result->json, "shard"), error))
        return false;
    switch (result->kind) {
    case RESULT_CHECK:
        return (result->run = record_read(&run_result_shape, result->json, error)) != NULL;
    case RESULT_MATRIX:
        return (result->matrix = record_read(&matrix_result_shape, result->json, error)) != NULL;
    case RESULT_COMPARE:
        return (result->compare = record_read(&compare_result_shape, result->json, error)) != NULL;
    case RESULT_EVAL:
    case RESULT_LINT:
        return check_eval(result->json, error);
    }
    unreachable();
}

struct result *result_read(const struct value *json, GError **error)
{
    const char *path = value_place(json).file;
    double format = value_get_number(json, "format", 0);
    g_autoptr(Result) result = g_new0(struct result, 1);

    result->json = value_ref(json);
    while (result->kind < RESULT_LINT && !value_get_is(json, "command", result_kind_names[result->kind]))
        result->kind++;
    if (format > REPORT_VERSION) {
        fail(error, "%s has report format %g, and this stilltrue reads format %d", path, format, REPORT_VERSION);
        fail_hint(error, "use the newer stilltrue that wrote it");
    } else if (format != REPORT_VERSION || result->kind == RESULT_LINT) {
        fail(error, "%s is not a report of stilltrue", path);
        fail_hint(error, "check, compare, matrix and eval write one with -o FILE.json");
    } else if (read_body(result, error)) {
        return g_steal_pointer(&result);
    } else {
        g_prefix_error(error, "this is not a whole report: ");
    }
    return NULL;
}

struct result *result_load(const char *path, GError **error)
{
    g_autoptr(Value) json = json_load(path, error);

    return json ? result_read(json, error) : NULL;
}

void result_free(struct result *result)
{
    record_unref(result->run);
    record_unref(result->matrix);
    record_unref(result->compare);
    value_unref(result->json);
    g_free(result);
}

struct value *result_write(const struct result *result)
{
    if (result->json)
        return value_ref(result->json);
    const void *records[] = {
        [RESULT_CHECK] = result->run, [RESULT_MATRIX] = result->matrix, [RESULT_COMPARE] = result->compare};
    g_autoptr(Value) body = record_write(records[result->kind], NULL);
    struct value *json = value_new_map();

    value_set_number(json, "format", REPORT_VERSION);
    value_set_string(json, "command", result_kind_names[result->kind]);
    value_merge(json, body);
    return json;
}

enum exit_code result_exit_code(const struct result *result)
{
    if (result->compare)
        return result->compare->exit;
    if (result->run || result->matrix)
        return result->run ? result->run->exit : result->matrix->exit;
    return (enum exit_code)value_get_number(result->json, "exit", EXIT_UNDECIDED);
}
