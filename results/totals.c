#include "results/totals.h"

#include "core/exit_code.h"
#include "core/phrase.h"
#include "results/formula.h"

static const char *const usage_keys[] = {"prompt", "completion", "cached", "total", "numRequests"};

enum { USAGE_KINDS = G_N_ELEMENTS(usage_keys) };

struct usage {
    double own[USAGE_KINDS];
    double grading[USAGE_KINDS];
};

struct column_totals {
    double score;
    double outcomes[TEST_ERROR + 1];
    double cache_hits;
    double assertions_passed;
    double assertions_failed;
    double latency_ms;
    double cost;
    struct usage usage;
    struct value *named_scores;
    struct value *named_counts;
    struct value *named_weights;
};

/* The repeats of a test that has a pass rate to meet, in one column. */
struct gate {
    gint64 key;
    char *description;
    double first_test;
    size_t column;
    double passed;
    double runs;
    double required;
};

struct totals {
    GPtrArray *gates;
    GHashTable *gates_by_key;
    double ungated_rows;
    double ungated_passes;
    size_t column_count;
    struct column_totals columns[];
};

static void gate_free(void *gate)
{
    g_free(((struct gate *)gate)->description);
    g_free(gate);
}

struct totals *totals_new(size_t columns)
{
    struct totals *totals = g_malloc0(sizeof *totals + columns * sizeof totals->columns[0]);

    totals->gates = g_ptr_array_new_with_free_func(gate_free);
    totals->gates_by_key = g_hash_table_new(g_int64_hash, g_int64_equal);
    totals->column_count = columns;
    for (size_t i = 0; i < columns; i++) {
        totals->columns[i].named_scores = value_new_map();
        totals->columns[i].named_counts = value_new_map();
        totals->columns[i].named_weights = value_new_map();
    }
    return totals;
}

void totals_free(struct totals *totals)
{
    if (!totals)
        return;
    for (size_t i = 0; i < totals->column_count; i++) {
        value_unref(totals->columns[i].named_scores);
        value_unref(totals->columns[i].named_counts);
        value_unref(totals->columns[i].named_weights);
    }
    g_hash_table_unref(totals->gates_by_key);
    g_ptr_array_unref(totals->gates);
    g_free(totals);
}

static void increase(struct value *sums, const char *name, double amount)
{
    value_set_number(sums, name, value_get_number(sums, name, 0) + amount);
}

static void add_named_scores(struct column_totals *column, const struct value *row)
{
    const struct value *grade = value_get(row, "gradingResult");
    const struct value *scores = value_get(row, "namedScores");
    g_autoptr(Value) counts = value_count(scores) ? value_new_map() : NULL;

    VALUE_EACH (component, counts ? value_get(grade, "componentResults") : NULL) {
        const char *metric = value_get_string(value_get(component, "assertion"), "metric");
        if (metric)
            increase(counts, metric, 1);
    }
    for (size_t i = 0; value_key_at(scores, i); i++) {
        const char *name = value_key_at(scores, i);
        double weight = value_get_number(value_get(grade, "namedScoreWeights"), name, 1);

        increase(column->named_scores, name, value_number(value_at(scores, i)) * weight);
        increase(column->named_counts, name, value_get_number(counts, name, 1));
        increase(column->named_weights, name, weight);
    }
}

static void add_usage(double *sums, const struct value *usage)
{
    for (size_t i = 0; usage && i < USAGE_KINDS; i++)
        sums[i] += value_get_number(usage, usage_keys[i], 0);
}

static void add_to_gate(struct totals *totals, const struct value *row, size_t column)
{
    double first_test = value_get_number(row, "repeatOf", 0);
    gint64 key = (gint64)CLAMP(first_test, 0, G_MAXINT) * (gint64)totals->column_count + (gint64)column;
    struct gate *gate = g_hash_table_lookup(totals->gates_by_key, &key);

    if (!gate) {
        gate = g_new(struct gate, 1);
        *gate =
            (struct gate){key, eval_row_title(row), first_test, column, 0, 0, value_get_number(row, "minPassRate", 1)};
        g_ptr_array_add(totals->gates, gate);
        g_hash_table_insert(totals->gates_by_key, &gate->key, gate);
    }
    gate->passed += value_get_bool(row, "success");
    gate->runs++;
}

void totals_add(struct totals *totals, const struct value *row)
{
    size_t index = (size_t)value_get_number(row, "promptIdx", 0);
    struct column_totals *column = &totals->columns[index];
    const struct value *grade = value_get(row, "gradingResult");
    bool passed = value_get_bool(row, "success");

    column->outcomes[eval_row_outcome(row)]++;
    column->score += value_get_number(row, "score", 0);
    column->latency_ms += value_get_number(row, "latencyMs", 0);
    column->cost += value_get_number(row, "cost", 0);
    column->cache_hits += value_get_bool(value_get(row, "response"), "cached");
    VALUE_EACH (component, value_get(grade, "componentResults"))
        *(value_get_bool(component, "pass") ? &column->assertions_passed : &column->assertions_failed) += 1;
    add_usage(column->usage.own, value_get(row, "tokenUsage"));
    add_usage(column->usage.grading, value_get(grade, "tokensUsed"));
    add_named_scores(column, row);
    if (value_get(row, "minPassRate")) {
        add_to_gate(totals, row, index);
        return;
    }
    totals->ungated_rows++;
    totals->ungated_passes += passed;
}

static struct value *new_usage(const struct usage *usage)
{
    struct value *own = value_new_map();
    struct value *grading = value_new_map();

    for (size_t i = 0; i < USAGE_KINDS; i++) {
        value_set_number(own, usage_keys[i], usage->own[i]);
        value_set_number(grading, usage_keys[i], usage->grading[i]);
    }
    value_set_take(own, "assertions", grading);
    return own;
}

static struct value *with_derived_metrics(const struct column_totals *column, const struct value *formulas)
{
    struct value *scores = value_copy(column->named_scores);

    value_set_number(scores, "__count",
                     column->outcomes[TEST_PASS] + column->outcomes[TEST_FAIL] + column->outcomes[TEST_ERROR]);
    VALUE_EACH (metric, formulas)
        value_set_number(scores, text_of(metric, "name"), formula_evaluate(value_get(metric, "value"), scores));
    value_remove(scores, "__count");
    return scores;
}

static struct value *new_metrics(const struct column_totals *column, const struct value *formulas)
{
    struct value *metrics = value_new_map();

    value_set_number(metrics, "score", column->score);
    value_set_number(metrics, "testPassCount", column->outcomes[TEST_PASS]);
    value_set_number(metrics, "testFailCount", column->outcomes[TEST_FAIL]);
    value_set_number(metrics, "testErrorCount", column->outcomes[TEST_ERROR]);
    value_set_number(metrics, "testCacheHitCount", column->cache_hits);
    value_set_number(metrics, "assertPassCount", column->assertions_passed);
    value_set_number(metrics, "assertFailCount", column->assertions_failed);
    value_set_number(metrics, "totalLatencyMs", column->latency_ms);
    value_set_take(metrics, "tokenUsage", new_usage(&column->usage));
    value_set_take(metrics, "namedScores", with_derived_metrics(column, formulas));
    value_set(metrics, "namedScoresCount", column->named_counts);
    value_set(metrics, "namedScoreWeights", column->named_weights);
    value_set_number(metrics, "cost", column->cost);
    return metrics;
}

static struct value *new_stats(const struct totals *totals, const struct value *old)
{
    static const char *const names[] = {"successes", "failures", "errors"};
    struct value *stats = value_new_map();
    struct usage usage = {0};

    for (size_t i = 0; i < totals->column_count; i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(names); j++)
            increase(stats, names[j], totals->columns[i].outcomes[j]);
        for (size_t j = 0; j < USAGE_KINDS; j++) {
            usage.own[j] += totals->columns[i].usage.own[j];
            usage.grading[j] += totals->columns[i].usage.grading[j];
        }
    }
    value_set_take(stats, "tokenUsage", new_usage(&usage));
    value_set(stats, "durationMs", value_get(old, "durationMs"));
    return stats;
}

static bool gate_is_met(const struct gate *gate)
{
    return gate->passed / gate->runs >= gate->required;
}

static struct value *new_pass_rate(const struct gate *gate, const struct value *prompts)
{
    struct value *rate = value_new_map();

    value_set_number(rate, "testIdx", gate->first_test);
    value_set_number(rate, "promptIdx", (double)gate->column);
    value_set_string(rate, "description", gate->description);
    value_set(rate, "provider", value_get(value_at(prompts, gate->column), "provider"));
    value_set(rate, "prompt", value_get(value_at(prompts, gate->column), "label"));
    value_set_number(rate, "passed", gate->passed);
    value_set_number(rate, "runs", gate->runs);
    value_set_number(rate, "required", gate->required);
    value_set_bool(rate, "pass", gate_is_met(gate));
    return rate;
}

static double exit_code(const struct totals *totals, const struct value *report)
{
    const struct value *options = value_get(report, "runtimeOptions");
    bool passed =
        totals->ungated_passes * 100 >= totals->ungated_rows * value_get_number(options, "passRateThreshold", 100);

    for (size_t i = 0; i < totals->gates->len; i++)
        passed &= gate_is_met(totals->gates->pdata[i]);
    if (value_get_bool(report, "interrupted"))
        return EXIT_INTERRUPTED;
    return passed ? EXIT_OK : value_get_number(options, "failedTestExitCode", EXIT_CHANGED);
}

void totals_store(const struct totals *totals, struct value *report)
{
    struct value *results = value_ensure(report, "results", VALUE_MAP);
    const struct value *formulas = value_get(value_get(report, "config"), "derivedMetrics");
    struct value *prompts = value_new_list();
    struct value *rates = totals->gates->len ? value_set_take(report, "passRates", value_new_list()) : NULL;

    VALUE_EACH (prompt, value_get(results, "prompts"))
        value_set_take(value_append_take(prompts, value_copy(prompt)), "metrics",
                       new_metrics(&totals->columns[prompt_index], formulas));
    value_set_take(results, "prompts", prompts);
    value_set_take(results, "stats", new_stats(totals, value_get(results, "stats")));
    for (size_t i = 0; i < totals->gates->len; i++)
        value_append_take(rates, new_pass_rate(totals->gates->pdata[i], prompts));
    value_set_number(report, "exit", exit_code(totals, report));
}

void totals_recompute(struct value *report)
{
    struct totals *totals = totals_new(value_count(value_get(value_get(report, "results"), "prompts")));

    VALUE_EACH (row, eval_rows(report))
        totals_add(totals, row);
    totals_store(totals, report);
    totals_free(totals);
}
