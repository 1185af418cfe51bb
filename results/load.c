#include "results/load.h"

#include "core/json.h"
#include "reports/report.h"

#include <math.h>

static bool require(const struct value *map, const char *key, enum value_kind kind, GError **error)
{
    return value_is(value_get(map, key), kind) ||
           fail(error, "%s:%u: this is not a whole report: '%s' must be %s", value_place(map).file,
                value_place(map).line, key, value_kind_name(kind));
}

static bool require_whole_number(const struct value *map, const char *key, double least, double most, GError **error)
{
    double number = value_get_number(map, key, NAN);

    return (number >= least && number <= most && number == floor(number)) ||
           fail(error, "%s:%u: this is not a whole report: '%s' must be a whole number from %.0f to %.0f",
                value_place(map).file, value_place(map).line, key, least, most);
}

static bool check_entries(const struct value *report, GError **error)
{
    if (!require(report, "mellea", VALUE_STRING, error) || !require(report, "entries", VALUE_LIST, error))
        return false;
    VALUE_EACH (entry, value_get(report, "entries")) {
        if (!require(entry, "id", VALUE_STRING, error) || !require(entry, "verdict", VALUE_STRING, error) ||
            !require(entry, "exit", VALUE_NUMBER, error) || !require(entry, "claims", VALUE_LIST, error))
            return false;
        VALUE_EACH (claim, value_get(entry, "claims"))
            if (!require(claim, "id", VALUE_STRING, error) || !require(claim, "outcome", VALUE_STRING, error))
                return false;
    }
    return true;
}

static bool check_matrix(const struct value *report, GError **error)
{
    if (!require(report, "columns", VALUE_LIST, error) || !require(report, "rows", VALUE_LIST, error))
        return false;
    VALUE_EACH (row, value_get(report, "rows"))
        if (!require(row, "id", VALUE_STRING, error) || !require(row, "cells", VALUE_LIST, error))
            return false;
    return true;
}

static bool check_results(const struct value *report, GError **error)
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

static bool check_report(const char *path, const struct value *report, GError **error)
{
    double format = value_get_number(report, "format", 0);

    if (format > REPORT_VERSION) {
        fail(error, "%s has report format %g, and this stilltrue reads format %d", path, format, REPORT_VERSION);
        return fail_hint(error, "use the newer stilltrue that wrote it");
    }
    bool (*check_body)(const struct value *, GError **) = value_get_is(report, "command", "check")    ? check_entries
                                                          : value_get_is(report, "command", "matrix") ? check_matrix
                                                          : value_get_is(report, "command", "eval")   ? check_results
                                                                                                      : NULL;
    if (format != REPORT_VERSION || !check_body) {
        fail(error, "%s is not a report of stilltrue", path);
        return fail_hint(error, "check, matrix and eval write one with -o FILE.json");
    }
    return require_whole_number(report, "exit", 0, G_MAXUINT8, error) &&
           check_shard(value_get(report, "shard"), error) && check_body(report, error);
}

struct value *load_report(const char *path, GError **error)
{
    g_autoptr(Value) report = json_load(path, error);

    return report && check_report(path, report, error) ? g_steal_pointer(&report) : NULL;
}
