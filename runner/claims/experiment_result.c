#include "runner/claims/experiment_result.h"

#include "runner/claims/statistics.h"

#include <math.h>
#include <string.h>

static const char *const kind_names[] = {
    [EXPERIMENT_COMPARISON] = "comparison", [EXPERIMENT_RATE] = "rate", [EXPERIMENT_ONCE] = "once"};
static const char *const outcome_names[] = {
    [DECISION_HOLDS] = "holds", [DECISION_FAILS] = "fails", [DECISION_INCONCLUSIVE] = "inconclusive"};

/* What the observations add up to. The pointers are borrowed from them. */
struct tally {
    struct proportion arms[ARMS_MAX];
    size_t errors[ARMS_MAX];
    const struct observation *error; /* the first, with its sample and arm */
    const struct value *error_sample;
    size_t error_arm;
    const struct observation *example; /* the first success, or else the first that ran */
    const struct value *model;         /* with the date of the oldest recording */
    const struct value *other_model;
    const char *evidence;
    bool paths_select; /* in some sample, every assertion had something to look at */
};

struct finding {
    enum decision decision;
    const char *reason; /* of a failure. The baseline compares it, so it holds no numbers */
    const char *note;   /* or NULL */
};

static const struct finding same_requests = {DECISION_FAILS, "identical requests",
                                             "both arms send identical requests, so a model cannot tell them apart"};

static int compare_members(const struct value *a, const struct value *b, const char *key)
{
    return g_strcmp0(value_get_string(a, key), value_get_string(b, key));
}

static void tally_source(struct tally *tally, const struct value *judgment)
{
    const struct value *model = value_get(judgment, "model");

    if (tally->model &&
        (compare_members(model, tally->model, "name") != 0 || compare_members(model, tally->model, "digest") != 0))
        tally->other_model = model;
    else if (!tally->model || compare_members(model, tally->model, "recorded") < 0)
        tally->model = model;
    if (!g_str_equal(tally->evidence, "live"))
        tally->evidence = value_get_string(judgment, "evidence");
}

static void tally_sample(struct tally *tally, size_t arm, const struct observation *observation)
{
    bool success = observation_is(observation, "holds");

    tally->arms[arm].samples++;
    tally->arms[arm].successes += success;
    tally->paths_select |= !observation->empty_path;
    if (!tally->example || (success && !observation_is(tally->example, "holds")))
        tally->example = observation;
    tally_source(tally, observation->judgment);
}

static void tally_error(struct tally *tally, size_t arm, const struct observation *observation,
                        const struct value *sample)
{
    tally->errors[arm]++;
    if (tally->error)
        return;
    tally->error = observation;
    tally->error_sample = sample;
    tally->error_arm = arm;
}

static struct tally tally_rows(const struct experiment *experiment, const struct row *rows)
{
    struct tally tally = {.evidence = "none"};

    for (size_t row = 0; row < value_count(experiment->samples); row++) {
        for (size_t arm = 0; arm < experiment->arm_count; arm++) {
            const struct observation *observation = &rows[row].arms[arm];

            if (!observation->judgment)
                continue;
            if (observation_is(observation, "error"))
                tally_error(&tally, arm, observation, value_at(experiment->samples, row));
            else
                tally_sample(&tally, arm, observation);
        }
    }
    return tally;
}

static char *describe_model(const struct value *model)
{
    const char *digest = value_get_string(model, "digest");

    return g_strdup_printf("%s (%.12s)", value_get_string(model, "name"), digest ? digest : "no digest");
}

/* Errors may strike one kind of reply, such as the long ones, so what remains after any of them decides nothing. */
static char *find_problem(const struct experiment *experiment, const struct tally *tally)
{
    if (tally->error) {
        struct place place = value_place(tally->error_sample);
        g_autofree char *file = g_path_get_basename(place.file ? place.file : "the fixture");
        const char *name = experiment->arms[tally->error_arm].name;
        g_autofree char *arm = experiment->arm_count > 1 ? g_strconcat(", ", name, NULL) : g_strdup("");
        return g_strdup_printf("the sample at %s:%u%s: %s", file, place.line, arm,
                               value_get_string(tally->error->judgment, "problem"));
    }
    if (tally->other_model) {
        g_autofree char *first = describe_model(tally->model);
        g_autofree char *second = describe_model(tally->other_model);
        return g_strdup_printf("the samples come from two models, %s and %s\n"
                               "  hint: record them all from one, with --mode record",
                               first, second);
    }
    if (!tally->paths_select && tally->example)
        return g_strdup_printf("the path %s selects nothing in any sample", tally->example->empty_path);
    return NULL;
}

bool rows_sent_same_requests(const struct row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!rows[i].arms[0].requests || g_strcmp0(rows[i].arms[0].requests, rows[i].arms[1].requests) != 0)
            return false;
    return true;
}

static bool rows_got_same_replies(const struct row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!value_equal(rows[i].arms[0].replies, rows[i].arms[1].replies))
            return false;
    return true;
}

/* Samples can differ and yet reach the model as one input, if the probe ignores what they differ in. */
static bool rows_repeat_an_input(const struct row *rows, size_t count)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (size_t i = 0; i < count; i++)
        if (!g_hash_table_add(seen, g_strconcat(rows[i].arms[0].requests, rows[i].arms[1].requests, NULL)))
            return true;
    return false;
}

/* When no pair of replies differs, the effect is at most the share of pairs that could. */
static struct finding find_no_effect(const struct tally *tally)
{
    struct interval differing = statistics_wilson((struct proportion){.samples = tally->arms[0].samples});
    bool decided = differing.high < SMALLEST_EFFECT && tally->arms[0].successes + tally->arms[1].successes > 0;

    return (struct finding){decided ? DECISION_FAILS : DECISION_INCONCLUSIVE, "no effect",
                            "no effect: both arms got identical replies on every sample"};
}

static struct finding decide(const struct experiment *experiment, const struct row *rows, const struct tally *tally)
{
    size_t count = value_count(experiment->samples);

    if (experiment->kind == EXPERIMENT_ONCE && tally->arms[0].successes > 0)
        return (struct finding){.decision = DECISION_HOLDS};
    if (experiment->kind == EXPERIMENT_ONCE)
        return (struct finding){DECISION_INCONCLUSIVE, .note = "it never happened, which does not show that it cannot"};
    if (rows_sent_same_requests(rows, count))
        return same_requests;
    if (rows_repeat_an_input(rows, count))
        return (struct finding){DECISION_INCONCLUSIVE,
                                .note =
                                    "some samples sent the same requests, seeds aside, so they are not independent"};
    if (experiment->kind == EXPERIMENT_RATE)
        return (struct finding){statistics_decide_rate(tally->arms[0], experiment->min_rate, experiment->max_rate),
                                .reason = "the rate misses its target"};
    if (rows_got_same_replies(rows, count))
        return find_no_effect(tally);
    return (struct finding){statistics_decide_comparison(tally->arms[0], tally->arms[1]), .reason = "no effect"};
}

static char *describe_target(const struct experiment *experiment)
{
    double min = 100 * experiment->min_rate;
    double max = 100 * experiment->max_rate;

    if (experiment->kind != EXPERIMENT_RATE)
        return g_strdup(experiment->kind == EXPERIMENT_ONCE ? "at least once" : "more often in the treatment");
    if (min > 0 && max < 100)
        return g_strdup_printf("between %g%% and %g%%", min, max);
    return min > 0 ? g_strdup_printf("at least %g%%", min) : g_strdup_printf("at most %g%%", max);
}

static char *describe_counts(const struct experiment *experiment, const struct tally *tally)
{
    const struct proportion *arms = tally->arms;

    if (experiment->kind != EXPERIMENT_COMPARISON) {
        struct interval rate = statistics_wilson(arms[0]);
        return g_strdup_printf("%zu/%zu, 95%% interval %.3f to %.3f", arms[0].successes, arms[0].samples, rate.low,
                               rate.high);
    }
    struct interval difference = statistics_newcombe(arms[0], arms[1]);
    return g_strdup_printf("treatment %zu/%zu, control %zu/%zu; difference %+.3f, 95%% interval %+.3f to %+.3f",
                           arms[0].successes, arms[0].samples, arms[1].successes, arms[1].samples, difference.estimate,
                           difference.low, difference.high);
}

/* Rounded, so that a report does not depend on the last bit of a platform's square root. */
static void set_interval(struct value *map, struct interval interval)
{
    const double scale = 1e6;

    value_set_number(map, "estimate", round(interval.estimate * scale) / scale);
    value_set_number(map, "low", round(interval.low * scale) / scale);
    value_set_number(map, "high", round(interval.high * scale) / scale);
}

/* Reports show the claim's probe unless the result has one. */
static void set_probes_of_arms(struct value *result, const struct arm *arms)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; i < ARMS_MAX; i++)
        g_string_append_printf(text, "# %s\n%s\n", arms[i].name, value_string(arms[i].probe));
    value_set_string(result, "probe", text->str);
}

/* Starts a result with all that does not depend on the decision. */
static struct value *result_new(const struct experiment *experiment, const struct tally *tally)
{
    struct value *result = value_new_map();
    struct value *summary = value_ensure(result, "experiment", VALUE_MAP);
    g_autofree char *target = describe_target(experiment);

    value_set_string(result, "evidence", tally->evidence);
    if (tally->model)
        value_set(result, "model", tally->model);
    if (experiment->arms[0].probe != experiment->arms[1].probe)
        set_probes_of_arms(result, experiment->arms);
    value_set_string(summary, "kind", kind_names[experiment->kind]);
    for (size_t i = 0; i < experiment->arm_count; i++) {
        struct value *arm = value_append_take(value_ensure(summary, "arms", VALUE_LIST), value_new_map());
        value_set_string(arm, "name", experiment->arms[i].name);
        value_set_number(arm, "successes", (double)tally->arms[i].successes);
        value_set_number(arm, "samples", (double)tally->arms[i].samples);
        value_set_number(arm, "errors", (double)tally->errors[i]);
        set_interval(arm, statistics_wilson(tally->arms[i]));
    }
    if (tally->arms[0].samples && tally->arms[1].samples)
        set_interval(value_ensure(summary, "difference", VALUE_MAP),
                     statistics_newcombe(tally->arms[0], tally->arms[1]));
    value_set_string(summary, "target", target);
    return result;
}

static void set_finding(struct value *result, struct finding finding, const char *observed)
{
    struct value *summary = value_ensure(result, "experiment", VALUE_MAP);

    value_set_string(result, "outcome", outcome_names[finding.decision]);
    value_set_string(result, "observed", observed);
    value_set_string(summary, "note", finding.note);
    if (finding.decision != DECISION_FAILS)
        return;
    value_set_string(result, "reason", finding.reason);
    value_append_take(value_ensure(result, "failures", VALUE_LIST),
                      value_new_format("expected it %s, found %s", value_get_string(summary, "target"), observed));
}

static struct value *list_samples(const struct experiment *experiment, const struct row *rows)
{
    struct value *list = value_new_list();

    VALUE_EACH (sample, experiment->samples) {
        for (size_t arm = 0; arm < experiment->arm_count; arm++) {
            const struct observation *observation = &rows[sample_index].arms[arm];
            if (!observation->judgment)
                continue;
            struct value *item = value_append_take(list, value_new_map());
            value_set_string(item, "arm", experiment->arms[arm].name);
            value_set(item, "vars", sample);
            value_set(item, "seed", value_at(experiment->seeds, sample_index));
            if (observation_is(observation, "error")) {
                value_set(item, "problem", value_get(observation->judgment, "problem"));
            } else {
                value_set_bool(item, "success", observation_is(observation, "holds"));
                value_set(item, "replies", observation->replies);
            }
        }
    }
    return list;
}

struct value *experiment_result_unsampled(const struct experiment *experiment)
{
    struct value *result = result_new(experiment, &(struct tally){.evidence = "scripted"});
    g_autofree char *observed =
        g_strconcat(same_requests.note, " (if they part only after certain replies, set 'rehearse: false')", NULL);

    set_finding(result, same_requests, observed);
    return result;
}

struct value *experiment_result(const struct experiment *experiment, const struct row *rows)
{
    struct tally tally = tally_rows(experiment, rows);
    struct value *result = result_new(experiment, &tally);
    const struct observation *shown = tally.error ? tally.error : tally.example;
    g_autofree char *problem = find_problem(experiment, &tally);

    if (problem) {
        value_set_string(result, "outcome", "error");
        value_set_take(result, "observed", value_new_bytes(problem, strcspn(problem, "\n")));
        value_set_string(result, "problem", problem);
    } else {
        struct finding finding = decide(experiment, rows, &tally);
        g_autofree char *counts = describe_counts(experiment, &tally);
        g_autofree char *observed = g_strjoin("; ", counts, finding.note, NULL);
        set_finding(result, finding, observed);
    }
    if (shown && value_get(shown->judgment, "details"))
        value_set(result, "details", value_get(shown->judgment, "details"));
    value_set_take(result, "samples", list_samples(experiment, rows));
    return result;
}
