/* Runs an experiment: a rehearsal with stand-in replies, if it has one, and then the samples.
 *
 * Each pass tries the first sample alone. That is usually enough to see that the arms differ, and a missing recording
 * or a dead server is then met once and not for every sample. */
#include "runner/claims/experiment.h"

#include "runner/claims/experiment_result.h"
#include "runner/gateway/script.h"

/* A probe that asks until it likes the reply must come to an end. */
enum { STAND_IN_REPLIES_MAX = 100 };

struct sampling {
    const struct experiment *experiment;
    struct claim_run *run;
    struct value *stand_in; /* during the rehearsal; otherwise NULL */
    struct row *rows;
    size_t rows_submitted;
    size_t trials_pending;
    bool interrupted;
};

struct sample_trial {
    struct probe_trial probe;
    struct sampling *sampling;
    struct observation *observation;
};

static void advance(struct sampling *sampling);

static struct value *stand_in_new(void)
{
    g_autoptr(Value) replies = value_new_list();
    struct value *reply = value_append_take(replies, value_new_map());

    value_set_string(reply, "text", "{}");
    value_set_number(reply, "times", STAND_IN_REPLIES_MAX);
    return script_load(replies, NULL);
}

static void on_sample_done(struct trial *trial)
{
    struct sample_trial *sample = (struct sample_trial *)trial;
    struct sampling *sampling = sample->sampling;

    if (trial->interrupted)
        sampling->interrupted = true;
    else if (sampling->stand_in)
        observation_init_rehearsed(sample->observation, trial);
    else
        observation_init_sampled(sample->observation, trial);
    probe_trial_clear(&sample->probe);
    g_free(sample);
    if (--sampling->trials_pending == 0)
        advance(sampling);
}

size_t experiment_arm_count(const struct experiment *experiment)
{
    return experiment->arm_count;
}

const char *experiment_arm_name(const struct experiment *experiment, size_t arm)
{
    return experiment->arm_count > 1 ? experiment->arms[arm].name : NULL;
}

struct value *experiment_choose_sample(const struct claim *claim, size_t row, size_t arm, struct probe_options *options)
{
    const struct experiment *experiment = claim->experiment;
    struct value *vars = value_new_map();

    value_merge(vars, value_get(claim->test, "vars"));
    value_merge(vars, value_at(experiment->samples, row));
    value_merge(vars, experiment->arms[arm].vars);
    options->probe = experiment->arms[arm].probe;
    options->vars = vars;
    options->seed = value_at(experiment->seeds, row);
    return vars;
}

static void submit(struct sampling *sampling, size_t row, size_t arm)
{
    struct sample_trial *sample = g_new0(struct sample_trial, 1);
    struct probe_options options = {.script = sampling->stand_in, .done = on_sample_done};
    g_autoptr(Value) vars = experiment_choose_sample(claim_run_claim(sampling->run), row, arm, &options);

    sample->sampling = sampling;
    sample->observation = &sampling->rows[row].arms[arm];
    sampling->trials_pending++;
    claim_run_submit(sampling->run, &sample->probe, &options);
    /* Grading a stand-in could call a paid judge, for nothing. */
    if (sampling->stand_in)
        sample->probe.trial.checklist = NULL;
}

static void submit_rows_up_to(struct sampling *sampling, size_t end)
{
    for (; sampling->rows_submitted < end; sampling->rows_submitted++)
        for (size_t arm = 0; arm < sampling->experiment->arm_count; arm++)
            submit(sampling, sampling->rows_submitted, arm);
}

static void end_pass(struct sampling *sampling)
{
    for (size_t row = 0; row < sampling->rows_submitted; row++)
        for (size_t arm = 0; arm < ARMS_MAX; arm++)
            observation_clear(&sampling->rows[row].arms[arm]);
    sampling->rows_submitted = 0;
    g_clear_pointer(&sampling->stand_in, value_unref);
}

static void finish_take(struct sampling *sampling, struct claim_result *result)
{
    claim_run_finish_take(sampling->run, result);
    end_pass(sampling);
    g_free(sampling->rows);
    g_free(sampling);
}

static bool row_has_error(const struct row *row)
{
    return observation_is(&row->arms[0], OUTCOME_ERROR) || observation_is(&row->arms[1], OUTCOME_ERROR);
}

/* Takes the next step, once no trial is pending. */
static void advance(struct sampling *sampling)
{
    const struct experiment *experiment = sampling->experiment;
    size_t count = value_count(experiment->samples);

    if (sampling->interrupted) {
        finish_take(sampling, NULL);
    } else if (sampling->stand_in && !rows_sent_same_requests(sampling->rows, sampling->rows_submitted)) {
        end_pass(sampling);
        submit_rows_up_to(sampling, 1);
    } else if (sampling->rows_submitted < count && !row_has_error(&sampling->rows[0])) {
        submit_rows_up_to(sampling, count);
    } else if (sampling->stand_in) {
        finish_take(sampling, experiment_result_unsampled(experiment));
    } else {
        finish_take(sampling, experiment_result_sampled(experiment, sampling->rows));
    }
}

size_t experiment_trial_count(const struct experiment *experiment)
{
    return (value_count(experiment->samples) + experiment->rehearse) * experiment->arm_count;
}

void experiment_start(const struct experiment *experiment, struct claim_run *run)
{
    struct sampling *sampling = g_new0(struct sampling, 1);

    sampling->experiment = experiment;
    sampling->run = run;
    sampling->stand_in = experiment->rehearse ? stand_in_new() : NULL;
    sampling->rows = g_new0(struct row, value_count(experiment->samples));
    submit_rows_up_to(sampling, 1);
}
