#include "core/text.h"
#include "reports/html/html.h"
#include "reports/junit.h"
#include "reports/markup.h"
#include "reports/spreadsheet.h"

#include <string.h>

enum { NAMED_COLUMNS_MAX = 12, COLUMN_TITLE_COLUMNS = 60 };

static char *eval_prompt_title(const struct value *prompt)
{
    return g_strdup_printf("[%s] %s", text_of(prompt, "provider"), text_of(prompt, "label"));
}

static void note_gates(struct view *view, const struct value *report)
{
    const struct value *rates = value_get(report, "passRates");
    const struct value *regressions = value_get(report, "regressions");
    size_t unpaired = value_count(value_get(report, "unpaired"));
    size_t met = 0;

    VALUE_EACH (rate, rates)
        met += value_get_bool(rate, "pass");
    if (value_count(rates))
        value_set_take(
            view->facts, "Pass rate",
            value_new_format("met by %zu of %zu test%s", met, value_count(rates), plural(value_count(rates))));
    if (!value_is(regressions, VALUE_LIST))
        return;
    g_autoptr(GString) text = g_string_new(NULL);

    if (unpaired && !value_count(regressions))
        append_phrase(text, "not known");
    else
        append_phrase(text, "%zu", value_count(regressions));
    if (unpaired)
        append_phrase(text, "with %zu case%s that the earlier run lacks", unpaired, plural(unpaired));
    value_set_string(view->facts, "Regressions", text->str);
}

/* A reply that was kept says nothing of how the server answers today. */
static void note_kept_replies(struct view *view, const struct value *report, const struct value *tokens, double rows)
{
    double kept = eval_total(report, "testCacheHitCount");
    double grading = value_get_number(value_get(tokens, "assertions"), "cached", 0);
    const char *source = value_get(value_get(report, "runtimeOptions"), "mode") ? "recordings" : "the cache";
    g_autoptr(GString) text = g_string_new(NULL);

    if (kept == 0 && grading == 0)
        return;
    append_phrase(text, "%.0f of %.0f came from %s", kept, rows, source);
    if (grading > 0)
        append_phrase(text, "as did %.0f of the graders' tokens", grading);
    value_set_string(view->facts, "Replies", text->str);
}

/* How one prompt did on one provider. A metric is the weighted mean of its scores, or the value of its formula. */
static void note_column(struct view *view, const struct value *prompt, size_t index, bool has_rivals)
{
    const struct value *metrics = value_get(prompt, "metrics");
    const struct value *scores = value_get(metrics, "namedScores");
    double passed = value_get_number(metrics, "testPassCount", 0);
    double ran =
        passed + value_get_number(metrics, "testFailCount", 0) + value_get_number(metrics, "testErrorCount", 0);

    if (ran <= 0 || (!has_rivals && !value_count(scores)))
        return;
    g_autofree char *title = eval_prompt_title(prompt);
    g_autofree char *short_title = text_one_line(title, strlen(title), COLUMN_TITLE_COLUMNS);
    g_autofree char *label = g_strdup_printf("Column %zu, %s", index + 1, short_title);
    g_autoptr(GString) text = g_string_new(NULL);

    append_phrase(text, "%.0f of %.0f passed", passed, ran);
    VALUE_EACH (score, value_is(scores, VALUE_MAP) ? scores : NULL) {
        const char *name = value_key_at(scores, score_index);
        double weight = value_get_number(value_get(metrics, "namedScoreWeights"), name, 1);
        append_phrase(text, "%s %.2f", name, weight > 0 ? value_number(score) / weight : 0);
    }
    value_set_string(view->facts, label, text->str);
}

/* `test` is a member of an eval report's regressions or passRates. */
static struct finding *add_test(struct findings *findings, enum section section, enum style style,
                                const struct value *test)
{
    struct finding *finding = findings_add(findings, section, style);

    g_string_assign(finding->subject, text_of(test, "description"));
    g_string_assign(finding->providers, text_of(test, "provider"));
    notes_add_value(finding->notes, "prompt", value_get(test, "prompt"));
    notes_add_value(finding->notes, "reason", value_get(test, "reason"));
    return finding;
}

static void find(struct findings *findings, const struct value *report)
{
    VALUE_EACH (regression, value_get(report, "regressions")) {
        GString *headline = g_string_new(NULL);
        append_value_text(headline, value_get(regression, "before"));
        append_value_text(g_string_append(headline, " → "), value_get(regression, "now"));
        add_test(findings, SECTION_CHANGES, STYLE_BAD, regression)->headline = g_string_free(headline, false);
    }
    VALUE_EACH (rate, value_get(report, "passRates")) {
        double passed = value_get_number(rate, "passed", 0);
        double runs = value_get_number(rate, "runs", 0);
        bool met = value_get_bool(rate, "pass");
        if (passed < runs || !met)
            add_test(findings, SECTION_PASS_RATES, met ? STYLE_WARNING : STYLE_BAD, rate)->headline =
                g_strdup_printf("passed %.0f of %.0f, which %s the required %g%%", passed, runs,
                                met ? "meets" : "is under", 100 * value_get_number(rate, "required", 0));
    }
    VALUE_EACH (row, eval_rows(report)) {
        if (eval_row_outcome(row) != TEST_ERROR)
            continue;
        g_autofree char *subject = g_strdup_printf("test %.0f in column %.0f", value_get_number(row, "testIdx", 0) + 1,
                                                   value_get_number(row, "promptIdx", 0) + 1);
        findings_count_error(findings, subject, value_string(eval_row_reason(row)));
    }
}

static enum answer describe(struct view *view)
{
    const struct value *report = view->result->json;
    const struct value *shard = value_get(report, "shard");
    const struct value *stats = value_get(value_get(report, "results"), "stats");
    const struct value *prompts = value_get(value_get(report, "results"), "prompts");
    const struct value *tokens = value_get(stats, "tokenUsage");
    double passed = value_get_number(stats, "successes", 0);
    double failed = value_get_number(stats, "failures", 0);
    double errors = value_get_number(stats, "errors", 0);

    view->interrupted = value_get_bool(report, "interrupted");
    view->started = text_of(value_get(report, "results"), "timestamp");
    g_string_assign(view->title, first_text(text_of(value_get(report, "config"), "description"), "eval"));
    if (value_is(shard, VALUE_MAP))
        append_phrase(view->title, "shard %.0f of %.0f", value_get_number(shard, "index", 0),
                      value_get_number(shard, "count", 0));
    g_string_printf(view->reason, "%.0f passed, %.0f failed, %.0f error%s in %.1f s.", passed, failed, errors,
                    errors == 1 ? "" : "s", value_get_number(stats, "durationMs", 0) / 1000);
    if (eval_asserted_nothing(report))
        g_string_append(view->reason, " Nothing was asserted.");
    note_kept_replies(view, report, tokens, passed + failed + errors);
    if (value_get_number(tokens, "total", 0) > 0)
        value_set_take(view->facts, "Tokens",
                       value_new_format("%.0f, of which %.0f cached", value_get_number(tokens, "total", 0),
                                        value_get_number(tokens, "cached", 0)));
    VALUE_EACH (prompt, value_count(prompts) <= NAMED_COLUMNS_MAX ? prompts : NULL)
        note_column(view, prompt, prompt_index, value_count(prompts) > 1);
    note_gates(view, report);
    find(&view->findings, report);
    return eval_answer(report);
}

/* The rows of one test follow each other. */
static void fill_grid(struct grid *grid, const struct result *result)
{
    static const enum style styles[] = {[TEST_PASS] = STYLE_GOOD, [TEST_FAIL] = STYLE_BAD, [TEST_ERROR] = STYLE_ERROR};
    struct grid_row *row = NULL;

    VALUE_EACH (prompt, value_get(value_get(result->json, "results"), "prompts"))
        g_ptr_array_add(grid->columns, eval_prompt_title(prompt));
    VALUE_EACH (test, eval_rows(result->json)) {
        size_t column = (size_t)value_get_number(test, "promptIdx", 0);
        size_t number = (size_t)value_get_number(test, "testIdx", 0) + 1;
        enum test_outcome outcome = eval_row_outcome(test);

        if (!row || row->cells[column].outcome || row->number != number)
            row = grid_add_row_take(grid, "", eval_row_title(test), test);
        row->number = number;
        row->cells[column] = (struct grid_cell){test_outcome_names[outcome],
                                                styles[outcome],
                                                test_standing(outcome),
                                                .text = value_get(value_get(test, "response"), "output"),
                                                .reason = eval_row_reason(test),
                                                .seconds = value_get_number(test, "latencyMs", 0) / 1000,
                                                .source = test};
    }
}

static void add_score(GString *out, const struct value *score)
{
    if (value_is(score, VALUE_NUMBER))
        g_string_append_printf(out, "%.2f", value_number(score));
    g_string_append_c(out, ',');
}

/* The columns that depend on the rows. Both maps are used for their keys. */
struct eval_columns {
    bool description;
    struct value *vars;
    struct value *metrics;
};

static void write_eval_header(GString *out, const struct grid *grid, const struct eval_columns *columns)
{
    if (columns->description)
        spreadsheet_add(out, "Description");
    VALUE_EACH (var, columns->vars)
        spreadsheet_add(out, value_key_at(columns->vars, var_index));
    for (size_t i = 0; i < grid->columns->len; i++) {
        spreadsheet_add(out, grid->columns->pdata[i]);
        g_string_append(out, "Status,Score,Named Scores,");
        VALUE_EACH (metric, columns->metrics) {
            g_autofree char *title = g_strconcat("Metric: ", value_key_at(columns->metrics, metric_index), NULL);
            spreadsheet_add(out, title);
        }
        g_string_append(out, "Grader Reason,Comment,");
    }
    spreadsheet_end_row(out);
}

static void write_eval_cell(GString *out, const struct grid_cell *cell, const struct value *metrics)
{
    const struct value *scores = value_get(cell->source, "namedScores");
    const struct value *grading = value_get(cell->source, "gradingResult");
    g_autofree char *status = g_ascii_strup(or_empty(cell->outcome), -1);

    spreadsheet_add_value(out, cell->text);
    spreadsheet_add(out, status);
    add_score(out, value_get(cell->source, "score"));
    spreadsheet_add_value(out, value_count(scores) ? scores : NULL);
    VALUE_EACH (metric, metrics)
        add_score(out, value_get(scores, value_key_at(metrics, metric_index)));
    spreadsheet_add_value(out, cell->reason ? cell->reason : value_get(grading, "reason"));
    spreadsheet_add_value(out, value_get(grading, "comment"));
}

static void add_keys(struct value *keys, const struct value *map)
{
    if (value_is(map, VALUE_MAP))
        value_merge(keys, map);
}

/* The columns are promptfoo's. */
static void write_csv(GString *out, const struct view *view)
{
    g_autoptr(Grid) grid = grid_new(view->result);
    g_autoptr(Value) vars = value_new_map();
    g_autoptr(Value) metrics = value_new_map();
    struct eval_columns columns = {false, vars, metrics};

    VALUE_EACH (result, eval_rows(view->result->json)) {
        columns.description |= *text_of(value_get(result, "testCase"), "description") != '\0';
        add_keys(vars, value_get(result, "vars"));
        add_keys(metrics, value_get(result, "namedScores"));
    }
    columns.description |= !value_count(vars) && !grid->columns->len;
    value_sort_keys(metrics);
    write_eval_header(out, grid, &columns);
    EACH (const struct grid_row, row, grid->rows) {
        if (columns.description)
            spreadsheet_add_value(out, value_get(value_get(row->source, "testCase"), "description"));
        VALUE_EACH (var, vars)
            spreadsheet_add_value(out, value_get(value_get(row->source, "vars"), value_key_at(vars, var_index)));
        for (size_t i = 0; i < grid->columns->len; i++)
            write_eval_cell(out, &row->cells[i], metrics);
        spreadsheet_end_row(out);
    }
}

static void add_grade(GPtrArray *notes, const struct value *component)
{
    const struct value *assertion = value_get(component, "assertion");
    g_autoptr(GString) text = g_string_new(first_text(text_of(assertion, "type"), "assert-set"));
    bool passed = value_get_bool(component, "pass");

    append_value_text(g_string_append_c(text, ' '), value_get(assertion, "value"));
    notes_add_format(notes, passed ? "passed" : "failed", "%s%s%s", text->str, passed ? "" : "\n",
                     passed ? "" : text_of(component, "reason"));
}

static void append_result(GString *out, const char *column, const struct grid_cell *cell)
{
    const struct value *components = value_get(value_get(cell->source, "gradingResult"), "componentResults");
    g_autoptr(GPtrArray) notes = notes_new();
    bool gave_reason = false;

    markup_format(out, "<div><h3>%s</h3>", column);
    html_value_block(out, "Prompt", value_get(value_get(cell->source, "prompt"), "raw"));
    html_value_block(out, "Output", cell->text);
    VALUE_EACH (component, components) {
        add_grade(notes, component);
        gave_reason |= value_equal(value_get(component, "reason"), cell->reason);
    }
    if (!gave_reason)
        notes_add_value(notes, "reason", cell->reason);
    notes_add_format(notes, "score", "%.2f, after %.0f ms", value_get_number(cell->source, "score", 0),
                     value_get_number(cell->source, "latencyMs", 0));
    if (value_count(value_get(cell->source, "namedScores")))
        notes_add_value(notes, "metrics", value_get(cell->source, "namedScores"));
    html_notes(out, notes);
    g_string_append(out, "</div>");
}

static void write_details(GString *out, const struct view *, const struct grid *grid, const struct grid_row *row)
{
    const struct value *vars = value_get(row->source, "vars");
    g_autoptr(GPtrArray) notes = notes_new();

    VALUE_EACH (var, value_is(vars, VALUE_MAP) ? vars : NULL)
        notes_add_value(notes, value_key_at(vars, var_index), var);
    html_notes(out, notes);
    g_string_append(out, "<div class=\"side-by-side\">");
    for (size_t i = 0; i < grid->columns->len; i++)
        if (row->cells[i].outcome)
            append_result(out, grid->columns->pdata[i], &row->cells[i]);
    g_string_append(out, "</div>");
}

const struct view_type eval_view = {
    .row_noun = "Test",
    .good_verb = "pass",
    .list_key = "results",
    .grid_is_optional = true,
    .describe = describe,
    .fill_grid = fill_grid,
    .add_suites = junit_add_columns,
    .write_csv = write_csv,
    .write_details = write_details,
};
