#include "reports/lint_report.h"

#include "core/phrase.h"
#include "core/text.h"

#include <stdint.h>
#include <string.h>

char *lint_place_name(const struct value *place)
{
    g_autofree char *file = text_one_line(text_of(place, "file"), strlen(text_of(place, "file")), SIZE_MAX);

    return g_strdup_printf("%s:%.0f:%.0f", file, value_get_number(place, "line", 0),
                           value_get_number(place, "column", 0));
}

static struct value *map_in(struct value *parent, const char *key)
{
    return value_ensure(parent, key, VALUE_MAP);
}

static struct value *append_map(struct value *parent, const char *key)
{
    return value_append_take(value_ensure(parent, key, VALUE_LIST), value_new_map());
}

static struct value *add_location(struct value *parent, const char *key, const struct value *place)
{
    struct value *location = append_map(parent, key);
    struct value *physical = map_in(location, "physicalLocation");
    g_autofree char *path = g_uri_escape_string(text_of(place, "file"), "/", false);

    value_set_take(map_in(physical, "artifactLocation"), "uri",
                   value_new_format("%s%s", *path == '/' ? "file://" : "", path));
    value_set(map_in(physical, "region"), "startLine", value_get(place, "line"));
    value_set(map_in(physical, "region"), "startColumn", value_get(place, "column"));
    return location;
}

static void add_result(struct value *run, const struct value *report, const struct value *finding)
{
    struct value *result = append_map(run, "results");

    value_set(result, "ruleId", value_get(finding, "rule"));
    VALUE_EACH (rule, value_get(report, "rules"))
        if (value_get_is(rule, "id", text_of(finding, "rule")))
            value_set_number(result, "ruleIndex", rule_index);
    value_set_string(result, "level", "error");
    value_set_take(map_in(result, "message"), "text",
                   value_new_format("%s. Fix: %s", text_of(finding, "message"), text_of(finding, "fix")));
    add_location(result, "locations", finding);
    VALUE_EACH (related, value_get(finding, "related"))
        value_set(map_in(add_location(result, "relatedLocations", related), "message"), "text",
                  value_get(related, "message"));
}

struct value *lint_report_as_sarif(const struct value *report)
{
    struct value *log = value_new_map();

    value_set_string(log, "$schema",
                     "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json");
    value_set_string(log, "version", "2.1.0");
    struct value *run = append_map(log, "runs");
    struct value *driver = map_in(map_in(run, "tool"), "driver");
    struct value *invocation = append_map(run, "invocations");

    value_set_string(driver, "name", "stilltrue");
    value_set_string(driver, "version", STILLTRUE_VERSION);
    VALUE_EACH (rule, value_get(report, "rules")) {
        struct value *row = append_map(driver, "rules");

        value_set(row, "id", value_get(rule, "id"));
        value_set(row, "name", value_get(rule, "name"));
        value_set(map_in(row, "shortDescription"), "text", value_get(rule, "summary"));
    }
    value_set_bool(invocation, "executionSuccessful", !value_count(value_get(report, "problems")));
    VALUE_EACH (problem, value_get(report, "problems")) {
        struct value *notification = append_map(invocation, "toolExecutionNotifications");

        value_set_string(notification, "level", "error");
        value_set(map_in(notification, "message"), "text", value_get(problem, "message"));
        add_location(notification, "locations", problem);
    }
    value_set_string(run, "columnKind", "unicodeCodePoints");
    value_ensure(run, "results", VALUE_LIST);
    VALUE_EACH (finding, value_get(report, "findings"))
        add_result(run, report, finding);
    return log;
}
