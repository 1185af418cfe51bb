/* JUnit XML that is valid against both common schemas, Ant's and that of Jenkins' xUnit plugin. It is red exactly when
 * the run's exit code is not 0: what fails without failing the run, such as a known dispute, is a skipped case. */
#include "reports/junit.h"

#include "core/text.h"
#include "reports/formats.h"
#include "reports/markup.h"

#include <string.h>

enum { NAME_COLUMNS = 200, MESSAGE_COLUMNS = 500 };

struct junit {
    const struct view *view;
    GString *out;
    char timestamp[sizeof "2000-01-01T00:00:00"];
    bool is_red;
    size_t suites;
    struct value *suite_names; /* those that are taken, each with the last number that it was given */
    /* The suite that is being written. */
    char *name;
    struct value *case_names;
    GString *cases;
    size_t counts[STANDING_ASIDE + 1];
    double seconds;
};

/* GitLab shows only the first of the cases that share a class and a name, so a name that comes again is numbered. */
static char *claim_name(struct value *taken, const char *wanted)
{
    g_autofree char *line = g_strstrip(text_one_line(wanted, strlen(wanted), NAME_COLUMNS));
    char *name = g_strdup(line);
    double number = value_get_number(taken, line, 1);

    while (value_get(taken, name)) {
        g_free(name);
        name = g_strdup_printf("%s (%.0f)", line, ++number);
    }
    value_set_number(taken, name, 1);
    value_set_number(taken, line, number);
    return name;
}

static void close_suite(struct junit *junit)
{
    const size_t *counts = junit->counts;
    size_t tests = counts[STANDING_PASSED] + counts[STANDING_FAILED] + counts[STANDING_ERROR] + counts[STANDING_ASIDE];

    if (!junit->name)
        return;
    markup_format(junit->out, "  <testsuite name=\"%s\" package=\"stilltrue\" hostname=\"localhost\" timestamp=\"%s\"",
                  *junit->name ? junit->name : "unnamed", junit->timestamp);
    g_string_append_printf(junit->out,
                           " id=\"%zu\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" skipped=\"%zu\" time=\"%.3f\">\n",
                           junit->suites++, tests, counts[STANDING_FAILED], counts[STANDING_ERROR],
                           counts[STANDING_ASIDE], junit->seconds);
    g_string_append(junit->out, "    <properties/>\n");
    g_string_append_len(junit->out, junit->cases->str, junit->cases->len);
    g_string_append(junit->out, "    <system-out/>\n    <system-err/>\n  </testsuite>\n");
    g_string_free(junit->cases, true);
    g_free(junit->name);
    value_unref(junit->case_names);
}

void junit_start_suite(struct junit *junit, const char *name)
{
    close_suite(junit);
    junit->name = claim_name(junit->suite_names, name);
    junit->case_names = value_new_map();
    junit->cases = g_string_new(NULL);
    junit->seconds = 0;
    memset(junit->counts, 0, sizeof junit->counts);
}

void junit_add_case(struct junit *junit, struct junit_case test)
{
    static const char *const elements[] = {NULL, "failure", "error", "skipped"};
    g_autofree char *name = claim_name(junit->case_names, test.name);

    if (standing_is_red(test.standing, junit->view->exit))
        junit->is_red = true;
    else if (test.standing != STANDING_PASSED)
        test.standing = STANDING_ASIDE;
    junit->counts[test.standing]++;
    junit->seconds += MAX(test.seconds, 0);
    markup_format(junit->cases, "    <testcase name=\"%s\" classname=\"%s\"", name, junit->name);
    g_string_append_printf(junit->cases, " time=\"%.3f\"%s\n", MAX(test.seconds, 0),
                           test.standing == STANDING_PASSED ? "/>" : ">");
    if (test.standing == STANDING_PASSED)
        return;

    const char *element = elements[test.standing];
    g_autofree char *message = text_one_line(test.message, strlen(test.message), MESSAGE_COLUMNS);
    g_autoptr(GString) body = g_string_new(NULL);
    if (test.notes)
        notes_append_text(body, test.notes);
    markup_format(junit->cases, "      <%s type=\"%s\" message=\"%s\">", element, element, message);
    markup_append(junit->cases, body->str, body->len);
    markup_format(junit->cases, "</%s>\n    </testcase>\n", element);
}

static void add_cell(struct junit *junit, const struct grid_row *row, const struct grid_cell *cell)
{
    g_autofree char *title = grid_row_name(row);
    g_autofree char *numbered = g_strdup_printf("test %zu: %s", row->number, title);
    g_autoptr(GPtrArray) notes = notes_new();

    if (cell->standing != STANDING_PASSED) {
        notes_add_value(notes, "reason", cell->reason);
        notes_add_value(notes, *row->entry ? "observed" : "output", cell->text);
    }
    junit_add_case(junit, (struct junit_case){*row->entry ? title : numbered, cell->standing,
                                              value_string(cell->reason) ? value_string(cell->reason) : cell->outcome,
                                              notes, cell->seconds});
}

void junit_add_columns(struct junit *junit, const struct view *view)
{
    g_autoptr(Grid) grid = grid_new(view->result);

    EACH (const char, column, grid->columns) {
        junit_start_suite(junit, column);
        EACH (const struct grid_row, row, grid->rows)
            if (row->cells[column_index].outcome)
                add_cell(junit, row, &row->cells[column_index]);
    }
}

/* Ant's schema requires a time, without a zone. */
static void find_timestamp(struct junit *junit)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(or_empty(junit->view->started), NULL);

    if (!time)
        time = g_date_time_new_now_utc();
    g_autofree char *text = g_date_time_format(time, "%Y-%m-%dT%H:%M:%S");
    g_strlcpy(junit->timestamp, text, sizeof junit->timestamp);
}

void format_junit(GString *out, const struct result *result)
{
    g_autoptr(View) view = view_new(result);
    g_autoptr(Value) suite_names = value_new_map();
    struct junit junit = {.view = view, .out = out, .suite_names = suite_names};

    find_timestamp(&junit);
    g_string_append(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n");
    view->type->add_suites(&junit, view);
    if (view->exit != EXIT_OK && (!junit.is_red || view->interrupted)) {
        g_autofree char *message = g_strconcat(view->answer, ". ", view->reason->str, NULL);

        junit_start_suite(&junit, "stilltrue");
        junit_add_case(&junit, (struct junit_case){.name = "run", .standing = STANDING_ERROR, .message = message});
    }
    close_suite(&junit);
    g_string_append(out, "</testsuites>\n");
}
