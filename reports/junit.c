/* JUnit XML that is valid against both common schemas, Ant's and that of Jenkins' xUnit plugin. It is red exactly when
 * the run's exit code is not 0: what fails without failing the run, such as a known dispute, is a skipped case. */
#include "core/text.h"
#include "reports/findings.h"
#include "reports/formats.h"
#include "reports/grid.h"
#include "reports/markup.h"
#include "reports/phrases.h"
#include "reports/summary.h"

#include <string.h>

enum { NAME_COLUMNS = 200, MESSAGE_COLUMNS = 500 };

enum result { RESULT_PASSED, RESULT_FAILURE, RESULT_ERROR, RESULT_SKIPPED, RESULT_KINDS };

struct junit {
    const struct value *report;
    GString *out;
    char timestamp[sizeof "2000-01-01T00:00:00"];
    bool run_failed;
    bool is_red;
    size_t suites;
    /* The suite that is being written. */
    char *name;
    GString *cases;
    size_t counts[RESULT_KINDS];
    double seconds;
};

struct junit_case {
    const char *name;
    enum result result;
    const char *message;
    const GArray *notes; /* or NULL */
    double seconds;
};

static void open_suite(struct junit *junit, const char *name)
{
    junit->name = g_strstrip(text_one_line(name, strlen(name), NAME_COLUMNS));
    junit->cases = g_string_new(NULL);
    junit->seconds = 0;
    memset(junit->counts, 0, sizeof junit->counts);
}

static void close_suite(struct junit *junit)
{
    const size_t *counts = junit->counts;
    size_t tests = counts[RESULT_PASSED] + counts[RESULT_FAILURE] + counts[RESULT_ERROR] + counts[RESULT_SKIPPED];

    markup_format(junit->out, "  <testsuite name=\"%s\" package=\"stilltrue\" hostname=\"localhost\" timestamp=\"%s\"",
                  *junit->name ? junit->name : "unnamed", junit->timestamp);
    g_string_append_printf(
        junit->out, " id=\"%zu\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\" time=\"%.3f\">\n",
        junit->suites++, tests, counts[RESULT_FAILURE], counts[RESULT_ERROR], counts[RESULT_SKIPPED], junit->seconds);
    g_string_append(junit->out, "    <properties/>\n");
    g_string_append_len(junit->out, junit->cases->str, junit->cases->len);
    g_string_append(junit->out, "    <system-out/>\n    <system-err/>\n  </testsuite>\n");
    g_string_free(junit->cases, true);
    g_free(junit->name);
}

static void add_case(struct junit *junit, struct junit_case test)
{
    static const char *const elements[] = {NULL, "failure", "error", "skipped"};
    g_autofree char *name = text_one_line(test.name, strlen(test.name), NAME_COLUMNS);

    if (test.result != RESULT_PASSED && !junit->run_failed)
        test.result = RESULT_SKIPPED;
    junit->is_red |= test.result == RESULT_FAILURE || test.result == RESULT_ERROR;
    junit->counts[test.result]++;
    junit->seconds += MAX(test.seconds, 0);
    markup_format(junit->cases, "    <testcase name=\"%s\" classname=\"%s\"", name, junit->name);
    g_string_append_printf(junit->cases, " time=\"%.3f\"%s\n", MAX(test.seconds, 0),
                           test.result == RESULT_PASSED ? "/>" : ">");
    if (test.result == RESULT_PASSED)
        return;

    const char *element = elements[test.result];
    g_autofree char *message = text_one_line(test.message, strlen(test.message), MESSAGE_COLUMNS);
    g_autoptr(GString) body = g_string_new(NULL);
    if (test.notes)
        notes_append_text(body, test.notes);
    markup_format(junit->cases, "      <%s type=\"%s\" message=\"%s\">", element, element, message);
    markup_append(junit->cases, body->str, body->len);
    markup_format(junit->cases, "</%s>\n    </testcase>\n", element);
}

static void add_claim(struct junit *junit, const struct value *claim)
{
    g_autofree char *name = g_strdup_printf("%s [%s]", text_of(claim, "id"), text_of(claim, "provider"));
    g_autofree char *headline = claim_headline(claim);
    g_autoptr(GArray) notes = notes_new();
    struct junit_case test = {name, RESULT_PASSED, headline, notes, 0};

    if (value_get_is(claim, "outcome", "error")) {
        test.result = RESULT_ERROR;
        test.message = text_of(claim, "problem");
    } else if (json_claim_has_changed(claim)) {
        test.result = RESULT_FAILURE;
    } else if (!value_get_is(claim, "outcome", "holds")) {
        test.result = RESULT_SKIPPED;
    }
    if (test.result == RESULT_SKIPPED && value_get_bool(claim, "disputes"))
        test.message = "a known dispute: it fails, and the document has not been corrected";
    if (test.result != RESULT_PASSED) {
        notes_add(notes, "claim", value_get(claim, "description"));
        notes_add_claim(notes, junit->report, claim);
        notes_add_experiment(notes, claim);
        notes_add_rerun(notes, claim);
    }
    add_case(junit, test);
}

static void add_entry(struct junit *junit, const struct value *entry)
{
    g_autofree char *verdict = g_strdup_printf("%s: %s", text_of(entry, "verdict"), text_of(entry, "why"));

    open_suite(junit, text_of(entry, "id"));
    VALUE_EACH (claim, value_get(entry, "claims"))
        add_claim(junit, claim);
    if (!junit->counts[RESULT_FAILURE] && !junit->counts[RESULT_ERROR] && value_get_number(entry, "exit", 0) != 0)
        add_case(junit, (struct junit_case){.name = "verdict", .result = RESULT_FAILURE, .message = verdict});
    else if (value_get_is(entry, "verdict", "untested"))
        add_case(junit, (struct junit_case){.name = "verdict", .result = RESULT_SKIPPED, .message = verdict});
    close_suite(junit);
}

static enum result cell_result(const struct grid_cell *cell)
{
    if (strcmp(cell->outcome, "error") == 0)
        return RESULT_ERROR;
    if (cell->changed || strcmp(cell->outcome, "fail") == 0)
        return RESULT_FAILURE;
    return style_of(cell->outcome) == STYLE_GOOD ? RESULT_PASSED : RESULT_SKIPPED;
}

static void add_cell(struct junit *junit, const struct grid_row *row, const struct grid_cell *cell)
{
    g_autofree char *title = grid_row_name(row);
    g_autofree char *numbered =
        g_strdup_printf("test %.0f: %s", value_get_number(cell->source, "testIdx", 0) + 1, title);
    g_autoptr(GArray) notes = notes_new();
    enum result result = cell_result(cell);

    if (result != RESULT_PASSED) {
        notes_add(notes, "reason", cell->reason);
        notes_add(notes, *row->entry ? "observed" : "output", cell->text);
    }
    add_case(junit, (struct junit_case){*row->entry ? title : numbered, result,
                                        value_string(cell->reason) ? value_string(cell->reason) : cell->outcome, notes,
                                        value_get_number(cell->source, "latencyMs", 0) / 1000});
}

static void add_columns(struct junit *junit)
{
    g_autoptr(Grid) grid = grid_new(junit->report);

    for (size_t column = 0; column < grid->columns->len; column++) {
        open_suite(junit, grid->columns->pdata[column]);
        for (size_t i = 0; i < grid->rows->len; i++) {
            const struct grid_row *row = grid->rows->pdata[i];
            if (row->cells[column].outcome)
                add_cell(junit, row, &row->cells[column]);
        }
        close_suite(junit);
    }
}

static void add_run_error(struct junit *junit)
{
    g_autoptr(Summary) summary = summary_new(junit->report);
    g_autofree char *message = g_strconcat(summary->answer, ". ", summary->reason->str, NULL);

    open_suite(junit, "stilltrue");
    add_case(junit, (struct junit_case){.name = "run", .result = RESULT_ERROR, .message = message});
    close_suite(junit);
}

/* Ant's schema requires a time, without a zone. */
static void find_timestamp(struct junit *junit)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(report_started(junit->report), NULL);

    if (!time)
        time = g_date_time_new_now_utc();
    g_autofree char *text = g_date_time_format(time, "%Y-%m-%dT%H:%M:%S");
    g_strlcpy(junit->timestamp, text, sizeof junit->timestamp);
}

void format_junit(GString *out, const struct value *report)
{
    struct junit junit = {.report = report, .out = out, .run_failed = value_get_number(report, "exit", 1) != 0};

    find_timestamp(&junit);
    g_string_append(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    if (value_get_is(report, "command", "check"))
        VALUE_EACH (entry, value_get(report, "entries"))
            add_entry(&junit, entry);
    else
        add_columns(&junit);
    if (junit.run_failed && (!junit.is_red || value_get_bool(report, "interrupted")))
        add_run_error(&junit);
    g_string_append(out, "</testsuites>\n");
}
