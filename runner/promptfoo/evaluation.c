#include "runner/promptfoo/evaluation.h"

#include "reports/report.h"
#include "reports/terminal/progress.h"
#include "results/totals.h"
#include "runner/promptfoo/cell.h"
#include "runner/promptfoo/config/fill.h"
#include "runner/promptfoo/config/targets.h"

#include <math.h>

struct evaluation {
    struct stage stage;
    const struct evaluation_options *options;
    struct totals *totals;
    struct value *rows;
    GQueue cells; /* in the run's order, so that totals and rows do not depend on which ends first */
    GError *error;

    /* Where the next cell is. */
    size_t next_test;
    struct planned_test *planned;
    size_t turn; /* over the test's cases, once for each repeat */
    size_t column;
    struct value *test; /* with the variables of this turn */
    size_t turns_before;
    size_t cases_before;
};

/* As much of the row as report_print() shows, in a third of the memory. */
static struct value *new_brief(const struct value *row)
{
    struct value *brief = value_pick(row, KEYS("testIdx", "promptIdx", "success", "failureReason", "vars", "testCase"));

    value_set(brief, "error", eval_row_reason(row));
    value_set_take(brief, "response", value_pick(value_get(row, "response"), KEYS("output")));
    return brief;
}

/* With `all`, cells that have not ended are dropped. */
static void collect_cells(struct evaluation *evaluation, bool all)
{
    for (struct cell *cell; (cell = g_queue_peek_head(&evaluation->cells)) && (cell->has_ended || all);) {
        if (cell->row) {
            totals_add(evaluation->totals, cell->row);
            if (evaluation->options->keeps_rows || eval_row_outcome(cell->row) == TEST_ERROR)
                value_append(evaluation->rows, cell->row);
            else if (evaluation->options->keeps_briefs)
                value_append_take(evaluation->rows, new_brief(cell->row));
        }
        cell_free(g_queue_pop_head(&evaluation->cells));
    }
}

static bool start_next_test(struct evaluation *evaluation)
{
    struct plan *plan = evaluation->stage.plan;

    if (evaluation->planned) {
        evaluation->turns_before += evaluation->turn;
        evaluation->cases_before += evaluation->planned->cases;
        g_clear_pointer(&evaluation->planned, planned_test_unref);
    }
    evaluation->turn = 0;
    if (evaluation->next_test < value_count(plan->tests))
        evaluation->planned = plan_test(plan, evaluation->next_test++, &evaluation->error);
    return evaluation->planned != NULL;
}

/* Moves on to the next cell that is to run, unless it is already there. */
static bool find_cell(struct evaluation *evaluation)
{
    const struct plan *plan = evaluation->stage.plan;

    for (;;) {
        const struct planned_test *planned = evaluation->planned;

        if (!planned || evaluation->turn == planned->cases * planned->repeats) {
            if (!start_next_test(evaluation))
                return false;
        } else if (evaluation->column == plan->columns->len ||
                   !plan_has_case(plan, evaluation->cases_before + evaluation->turn % planned->cases)) {
            evaluation->turn++;
            evaluation->column = 0;
            g_clear_pointer(&evaluation->test, value_unref);
        } else if (planned->runs_in[evaluation->column]) {
            return true;
        } else {
            evaluation->column++;
        }
    }
}

static struct value *test_of_case(const struct planned_test *planned, size_t index)
{
    g_autoptr(Value) vars = tests_case_vars(planned->test, index);

    if (vars == value_get(planned->test, "vars"))
        return value_ref(planned->test);
    struct value *test = value_copy(planned->test);
    value_set(test, "vars", vars);
    return test;
}

static bool feed(void *data)
{
    struct evaluation *evaluation = data;

    collect_cells(evaluation, false);
    if (!find_cell(evaluation))
        return false;
    size_t index = evaluation->turn % evaluation->planned->cases;
    struct cell_position position = {
        .test_index = evaluation->turns_before + evaluation->turn,
        .first_repeat_index = evaluation->turns_before + index,
        .repeat = evaluation->turn / evaluation->planned->cases,
        .column = evaluation->column++,
    };

    if (!evaluation->test)
        evaluation->test = test_of_case(evaluation->planned, index);
    g_queue_push_tail(&evaluation->cells,
                      cell_start(&evaluation->stage, evaluation->planned, evaluation->test, position));
    return true;
}

/* Returns false if it was interrupted. */
static bool run_cells(struct evaluation *evaluation)
{
    struct engine *engine = evaluation->stage.plan->engine;
    bool finished = engine_run(engine, feed, evaluation);

    /* A scoring function is called after its trial is done. */
    for (collect_cells(evaluation, false); finished && evaluation->cells.length; collect_cells(evaluation, false))
        finished = loop_turn(engine_loop(engine), true);
    collect_cells(evaluation, true);
    return finished;
}

static struct value *describe_columns(const struct plan *plan)
{
    g_autoptr(Value) columns = value_new_list();

    for (size_t i = 0; i < plan->columns->len; i++) {
        const struct column *column = plan_column(plan, i);
        struct value *prompt = value_append_take(columns, value_copy(column->prompt));

        value_remove(prompt, "function");
        value_set(prompt, "id", column->prompt_id);
        value_set_string(prompt, "provider", target_name(column->target->shown));
    }
    return redactor_hide(plan->config, columns);
}

static struct value *describe_shard(const struct plan *plan)
{
    if (plan->shard.count == 1)
        return NULL;
    g_autofree char *digest = plan_digest(plan);
    struct value *shard = value_new_map();

    value_set_number(shard, "index", plan->shard.index);
    value_set_number(shard, "count", plan->shard.count);
    value_set_string(shard, "run", digest);
    return shard;
}

static struct value *describe_options(const struct plan *plan)
{
    g_autoptr(Value) given =
        value_pick(plan->settings, KEYS("repeat", "minPassRate", "passRateThreshold", "failedTestExitCode", "mode"));
    struct value *options = value_new_map();

    value_set_number(options, "maxConcurrency", engine_options(plan->engine)->concurrency);
    value_merge(options, given);
    if (value_get(plan->settings, "cassette") && !value_get(given, "mode"))
        value_set_string(options, "mode", "replay");
    return options;
}

static struct value *new_report(const struct evaluation *evaluation, GDateTime *started, bool finished)
{
    enum { PROMPTFOO_RESULTS_VERSION = 3 };
    const struct plan *plan = evaluation->stage.plan;
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *second = g_date_time_format(started, "%FT%T");
    struct value *report = value_new_map();

    value_set_number(report, "format", REPORT_VERSION);
    value_set_string(report, "command", "eval");
    value_set(report, "exit", NULL);
    value_set_bool(report, "interrupted", !finished);
    value_set_take(report, "shard", describe_shard(plan));
    value_set_take(report, "evalId", value_new_format("eval-%s", second));
    struct value *results = value_set_take(report, "results", value_new_map());
    value_set_number(results, "version", PROMPTFOO_RESULTS_VERSION);
    value_set_take(results, "timestamp",
                   value_new_format("%s.%03dZ", second, g_date_time_get_microsecond(started) / 1000));
    value_set_take(results, "prompts", describe_columns(plan));
    value_set(results, "results", evaluation->rows);
    value_set_number(value_ensure(results, "stats", VALUE_MAP), "durationMs",
                     round((double)g_date_time_difference(now, started) / 1000));
    value_set_take(report, "config", redactor_hide_config(plan->config));
    value_set(report, "shareableUrl", NULL);
    value_set_take(report, "runtimeOptions", describe_options(plan));
    totals_store(evaluation->totals, report);
    return report;
}

struct value *evaluation_run(struct plan *plan, const struct evaluation_options *options, GError **error)
{
    g_autoptr(GDateTime) started = g_date_time_new_now_utc();
    gint64 allowed_ms = (gint64)value_get_number(plan->settings, "maxEvalTimeMs", 0);
    struct evaluation evaluation = {
        .stage = {.plan = plan,
                  .filler = filler_new(plan->config),
                  .route = options->route,
                  .keeps_rows = options->keeps_rows,
                  .deadline_us = allowed_ms ? g_get_monotonic_time() + allowed_ms * 1000 : 0,
                  .stored = value_new_map(),
                  .conversations = value_new_map(),
                  .progress = options->shows_progress ? progress_new("eval", plan->rows) : NULL},
        .options = options,
        .totals = totals_new(plan->columns->len),
        .rows = value_new_list(),
    };

    evaluation.stage.route.secrets = plan->config->secrets;
    if (plan->is_serial || plan->has_lone_tests || value_get_number(plan->settings, "delay", 0) > 0)
        engine_options(plan->engine)->concurrency = 1;
    bool finished = run_cells(&evaluation);
    g_clear_pointer(&evaluation.stage.progress, progress_free);
    struct value *report = evaluation.error ? NULL : new_report(&evaluation, started, finished);
    if (evaluation.error)
        g_propagate_error(error, evaluation.error);
    filler_free(evaluation.stage.filler);
    value_unref(evaluation.stage.stored);
    value_unref(evaluation.stage.conversations);
    totals_free(evaluation.totals);
    value_unref(evaluation.rows);
    value_unref(evaluation.test);
    planned_test_unref(evaluation.planned);
    return report;
}
