#include "runner/claims/experiment_result.h"

#include "runner/claims/statistics.h"

#include <math.h>

/* With fewer, the interval is too rough for its error rates to be relied on. */
#define COMPARISON_SAMPLES_MIN 20

/* What the observations add up to. The pointers are borrowed from them. */
struct tally {
    struct proportion arms[ARMS_MAX];
    size_t errors[ARMS_MAX];
    const struct observation *error; /* the first, with its sample and arm */
    const struct value *error_sample;
    size_t error_arm;
    const struct observation *example;  /* the first success, or else the first that ran */
    const struct model_identity *model; /* with the date of the oldest recording */
    const struct model_identity *other_model;
    enum evidence evidence;
    bool paths_select; /* in some sample, every assertion had something to look at */
};

struct conclusion {
    enum outcome decision;
    const char *reason; /* of a failure. The baseline compares it, so it holds no numbers */
    const char *note;   /* or NULL */
};

static const struct conclusion same_requests = {OUTCOME_FAILS, "identical requests",
                                                "both arms send identical requests, so a model cannot tell them apart"};

static void tally_source(struct tally *tally, const struct claim_result *judgment)
{
    const struct model_identity *model = judgment->model;

    if (tally->model && !model_is_same(model, tally->model))
        tally->other_model = model;
    else if (!tally->model || g_strcmp0(model->recorded, tally->model->recorded) < 0)
        tally->model = model;
    if (tally->evidence != EVIDENCE_LIVE)
        tally->evidence = judgment->evidence;
}

static void tally_sample(struct tally *tally, size_t arm, const struct observation *observation)
{
    bool success = observation_is(observation, OUTCOME_HOLDS);

    tally->arms[arm].samples++;
    tally->arms[arm].successes += success;
    tally->paths_select |= !observation->empty_path;
    if (!tally->example || (success && !observation_is(tally->example, OUTCOME_HOLDS)))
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
    struct tally tally = {};

    for (size_t row = 0; row < value_count(experiment->samples); row++) {
        for (size_t arm = 0; arm < experiment->arm_count; arm++) {
            const struct observation *observation = &rows[row].arms[arm];

            if (!observation->judgment)
                continue;
            if (observation_is(observation, OUTCOME_ERROR))
                tally_error(&tally, arm, observation, value_at(experiment->samples, row));
            else
                tally_sample(&tally, arm, observation);
        }
    }
    return tally;
}

static char *describe_model(const struct model_identity *model)
{
    return g_strdup_printf("%s (%.12s)", model->name, model->digest ? model->digest : "no digest");
}

/* Errors may strike one kind of reply, such as the long ones, so what remains after any of them decides nothing. */
static char *find_problem(const struct experiment *experiment, const struct tally *tally)
{
    if (tally->error) {
        struct place place = value_place(tally->error_sample);
        g_autofree char *file = g_path_get_basename(place.file ? place.file : "the fixture");
        const char *name = experiment->arms[tally->error_arm].name;
        g_autofree char *arm = experiment->arm_count > 1 ? g_strconcat(", ", name, NULL) : g_strdup("");
        return g_strdup_printf("the sample at %s:%u%s: %s", file, place.line, arm, tally->error->judgment->problem);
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

/* When no pair of replies differs, the effect is at most the share of pairs that could. At the fewest samples that
 * decide anything, that is already below the smallest effect that counts. */
static struct conclusion find_no_effect(const struct tally *tally)
{
    bool decided = tally->arms[0].successes + tally->arms[1].successes > 0;

    return (struct conclusion){decided ? OUTCOME_FAILS : OUTCOME_INCONCLUSIVE, "no effect",
                               "no effect: both arms got identical replies on every sample"};
}

static struct conclusion decide(const struct experiment *experiment, const struct row *rows, const struct tally *tally)
{
    size_t count = value_count(experiment->samples);

    if (experiment->kind == EXPERIMENT_ONCE && tally->arms[0].successes > 0)
        return (struct conclusion){.decision = OUTCOME_HOLDS};
    if (experiment->kind == EXPERIMENT_ONCE)
        return (struct conclusion){OUTCOME_INCONCLUSIVE,
                                   .note = "it never happened, which does not show that it cannot"};
    if (rows_sent_same_requests(rows, count))
        return same_requests;
    if (rows_repeat_an_input(rows, count))
        return (struct conclusion){OUTCOME_INCONCLUSIVE,
                                   .note =
                                       "some samples sent the same requests, seeds aside, so they are not independent"};
    if (experiment->kind == EXPERIMENT_RATE)
        return (struct conclusion){statistics_decide_rate(tally->arms[0], experiment->min_rate, experiment->max_rate),
                                   .reason = "the rate misses its target"};
    if (count < COMPARISON_SAMPLES_MIN)
        return (struct conclusion){
            OUTCOME_INCONCLUSIVE, .note = "a comparison needs " G_STRINGIFY(COMPARISON_SAMPLES_MIN) " samples or more"};
    if (rows_got_same_replies(rows, count))
        return find_no_effect(tally);
    return (struct conclusion){statistics_decide_comparison(tally->arms[0], tally->arms[1]), .reason = "no effect"};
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
static struct interval rounded(struct interval interval)
{
    const double scale = 1e6;

    return (struct interval){round(interval.estimate * scale) / scale, round(interval.low * scale) / scale,
                             round(interval.high * scale) / scale};
}

static char *probes_of_arms(const struct arm *arms)
{
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < ARMS_MAX; i++)
        g_string_append_printf(text, "# %s\n%s\n", arms[i].name, value_string(arms[i].probe));
    return g_string_free(text, false);
}

/* Starts a result with all that does not depend on the decision. */
static struct claim_result *result_new(const struct experiment *experiment, const struct tally *tally)
{
    struct claim_result *result = RECORD_NEW(claim_result);
    struct experiment_result *summary = result->experiment = RECORD_NEW(experiment_result);

    result->evidence = tally->evidence;
    result->model = record_ref(tally->model);
    if (experiment->arms[0].probe != experiment->arms[1].probe)
        result->probe = probes_of_arms(experiment->arms);
    summary->kind = experiment->kind;
    summary->target = describe_target(experiment);
    for (size_t i = 0; i < experiment->arm_count; i++) {
        struct arm_result *arm = RECORD_NEW(arm_result);

        arm->name = g_strdup(experiment->arms[i].name);
        arm->successes = tally->arms[i].successes;
        arm->samples = tally->arms[i].samples;
        arm->errors = tally->errors[i];
        arm->rate = rounded(statistics_wilson(tally->arms[i]));
        g_ptr_array_add(summary->arms, arm);
    }
    if (tally->arms[0].samples && tally->arms[1].samples) {
        summary->difference = RECORD_NEW(arm_difference);
        summary->difference->interval = rounded(statistics_newcombe(tally->arms[0], tally->arms[1]));
    }
    return result;
}

static void set_conclusion(struct claim_result *result, struct conclusion conclusion, const char *observed)
{
    result->outcome = conclusion.decision;
    result->observed = g_strdup(observed);
    result->experiment->note = g_strdup(conclusion.note);
    if (conclusion.decision != OUTCOME_FAILS)
        return;
    result->reason = g_strdup(conclusion.reason);
    result->failures = value_new_list();
    value_append_take(result->failures,
                      value_new_format("expected it %s, found %s", result->experiment->target, observed));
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
            if (observation_is(observation, OUTCOME_ERROR)) {
                value_set_string(item, "problem", observation->judgment->problem);
            } else {
                value_set_bool(item, "success", observation_is(observation, OUTCOME_HOLDS));
                value_set(item, "replies", observation->replies);
            }
        }
    }
    return list;
}

struct claim_result *experiment_result_unsampled(const struct experiment *experiment)
{
    struct claim_result *result = result_new(experiment, &(struct tally){.evidence = EVIDENCE_SCRIPTED});
    g_autofree char *observed =
        g_strconcat(same_requests.note, " (if they part only after certain replies, set 'rehearse: false')", NULL);

    set_conclusion(result, same_requests, observed);
    return result;
}

struct claim_result *experiment_result_sampled(const struct experiment *experiment, const struct row *rows)
{
    struct tally tally = tally_rows(experiment, rows);
    struct claim_result *result = result_new(experiment, &tally);
    const struct observation *shown = tally.error ? tally.error : tally.example;
    g_autofree char *problem = find_problem(experiment, &tally);

    if (problem) {
        claim_set_problem(result, problem);
        result->missed = tally.error && tally.error->judgment->missed;
    } else {
        struct conclusion conclusion = decide(experiment, rows, &tally);
        g_autofree char *counts = describe_counts(experiment, &tally);
        g_autofree char *observed = g_strjoin("; ", counts, conclusion.note, NULL);
        set_conclusion(result, conclusion, observed);
    }
    result->details = shown ? value_ref(shown->judgment->details) : NULL;
    result->samples = list_samples(experiment, rows);
    return result;
}
