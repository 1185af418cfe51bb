#include "runner/eval/sweep.h"

#include "reports/progress.h"
#include "reports/report.h"
#include "reports/wording.h"
#include "runner/eval/cell.h"
#include "runner/eval/totals.h"
#include "runner/suite/fill.h"
#include "runner/suite/targets.h"

#include <math.h>

struct sweep {
    struct stage stage;
    const struct sweep_options *options;
    struct progress *progress;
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

static void on_cell_ended(struct stage *stage)
{
    struct sweep *sweep = (struct sweep *)stage;

    if (sweep->progress)
        progress_advance(sweep->progress, 1, NULL);
}

static void collect_row(struct sweep *sweep, const struct value *row)
{
    totals_add(sweep->totals, row);
    if (sweep->options->keeps_rows || value_get_number(row, "failureReason", 0) == FAILURE_ERROR)
        value_append(sweep->rows, row);
    else if (sweep->options->keeps_briefs)
        value_append_take(sweep->rows, eval_row_brief(row));
}

/* With `all`, cells that have not ended are dropped. */
static void collect_cells(struct sweep *sweep, bool all)
{
    for (struct cell *cell; (cell = g_queue_peek_head(&sweep->cells)) && (cell->has_ended || all);) {
        if (cell->row)
            collect_row(sweep, cell->row);
        cell_free(g_queue_pop_head(&sweep->cells));
    }
}

static bool start_next_test(struct sweep *sweep)
{
    struct plan *plan = sweep->stage.plan;

    if (sweep->planned) {
        sweep->turns_before += sweep->turn;
        sweep->cases_before += sweep->planned->cases;
        g_clear_pointer(&sweep->planned, planned_test_unref);
    }
    sweep->turn = 0;
    if (sweep->next_test < value_count(plan->tests))
        sweep->planned = plan_test(plan, sweep->next_test++, &sweep->error);
    return sweep->planned != NULL;
}

/* Moves on to the next cell that is to run, unless it is already there. */
static bool find_cell(struct sweep *sweep)
{
    const struct plan *plan = sweep->stage.plan;

    for (;;) {
        const struct planned_test *planned = sweep->planned;

        if (!planned || sweep->turn == planned->cases * planned->repeats) {
            if (!start_next_test(sweep))
                return false;
        } else if (sweep->column == plan->columns->len ||
                   !plan_has_case(plan, sweep->cases_before + sweep->turn % planned->cases)) {
            sweep->turn++;
            sweep->column = 0;
            g_clear_pointer(&sweep->test, value_unref);
        } else if (planned->runs_in[sweep->column]) {
            return true;
        } else {
            sweep->column++;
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
    struct sweep *sweep = data;

    collect_cells(sweep, false);
    if (!find_cell(sweep))
        return false;
    size_t index = sweep->turn % sweep->planned->cases;
    struct cell_position position = {
        .test_index = sweep->turns_before + sweep->turn,
        .first_repeat_index = sweep->turns_before + index,
        .repeat = sweep->turn / sweep->planned->cases,
        .column = sweep->column++,
    };

    if (!sweep->test)
        sweep->test = test_of_case(sweep->planned, index);
    g_queue_push_tail(&sweep->cells, cell_start(&sweep->stage, sweep->planned, sweep->test, position));
    return true;
}

/* Returns false if it was interrupted. */
static bool run_cells(struct sweep *sweep)
{
    struct engine *engine = sweep->stage.plan->engine;
    bool finished = engine_run(engine, feed, sweep);

    /* A scoring function is called after its trial is done. */
    for (collect_cells(sweep, false); finished && sweep->cells.length; collect_cells(sweep, false))
        finished = loop_turn(engine_loop(engine), true);
    collect_cells(sweep, true);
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
    return redactor_hide(plan->redactor, columns);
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
    static const char *const keys[] = {"repeat", "minPassRate", "passRateThreshold", "failedTestExitCode", "mode"};
    struct value *options = value_new_map();

    value_set_number(options, "maxConcurrency", engine_options(plan->engine)->concurrency);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (value_get(plan->settings, keys[i]))
            value_set(options, keys[i], value_get(plan->settings, keys[i]));
    return options;
}

static struct value *new_report(const struct sweep *sweep, GDateTime *started, bool finished)
{
    enum { PROMPTFOO_RESULTS_VERSION = 3 };
    const struct plan *plan = sweep->stage.plan;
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
    value_set(results, "results", sweep->rows);
    value_set_number(value_ensure(results, "stats", VALUE_MAP), "durationMs",
                     round((double)g_date_time_difference(now, started) / 1000));
    value_set_take(report, "config", redactor_hide_config(plan->redactor, plan->config->root));
    value_set(report, "shareableUrl", NULL);
    value_set_take(report, "runtimeOptions", describe_options(plan));
    totals_store(sweep->totals, report);
    return report;
}

static void sweep_clear(struct sweep *sweep)
{
    filler_free(sweep->stage.filler);
    value_unref(sweep->stage.stored);
    value_unref(sweep->stage.conversations);
    totals_free(sweep->totals);
    value_unref(sweep->rows);
    value_unref(sweep->test);
    planned_test_unref(sweep->planned);
}

struct value *sweep_run(struct plan *plan, const struct sweep_options *options, GError **error)
{
    g_autoptr(GDateTime) started = g_date_time_new_now_utc();
    gint64 allowed_ms = (gint64)value_get_number(plan->settings, "maxEvalTimeMs", 0);
    struct sweep sweep = {
        .stage = {.plan = plan,
                  .filler = filler_new(plan->config),
                  .route = options->route,
                  .deadline_us = allowed_ms ? g_get_monotonic_time() + allowed_ms * 1000 : 0,
                  .stored = value_new_map(),
                  .conversations = value_new_map(),
                  .cell_ended = on_cell_ended},
        .options = options,
        .progress = options->shows_progress ? progress_new("eval", plan->rows) : NULL,
        .totals = totals_new(plan->columns->len),
        .rows = value_new_list(),
    };

    sweep.stage.route.secrets = redactor_secrets(plan->redactor);
    if (plan->is_serial || plan->has_lone_tests || value_get_number(plan->settings, "delay", 0) > 0)
        engine_set_concurrency(plan->engine, 1);
    bool finished = run_cells(&sweep);
    g_clear_pointer(&sweep.progress, progress_free);
    struct value *report = sweep.error ? NULL : new_report(&sweep, started, finished);
    if (sweep.error)
        g_propagate_error(error, sweep.error);
    sweep_clear(&sweep);
    return report;
}
