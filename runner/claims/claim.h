/* Running one claim to its outcome. */
#pragma once

#include "results/claim.h"
#include "runner/claims/fixture_set.h"
#include "runner/engine/engine.h"

struct claim_run;

/* One run of a claim's probe. Embed it at the start of your own struct if you need more. */
struct probe_trial {
    struct trial trial;
    struct claim_run *run;
    struct value *job;
    void (*done)(struct trial *trial);
};

struct probe_options {
    const struct value *probe;  /* NULL for the claim's */
    const struct value *vars;   /* NULL for the claim's */
    const struct value *seed;   /* a number, or NULL */
    const struct value *script; /* NULL for the claim's replies or recordings */
    void (*done)(struct trial *trial);
};

/* The model that the claim's probe names. `chosen` is the user's, and may be NULL, as may the cassette. */
const char *claim_model(const struct claim *claim, const char *chosen, struct cassette *cassette);

/* The job for runner/mellea/provider.h. */
struct value *claim_job_new(const struct claim *claim, const char *model, const struct probe_options *options);

/* Queues a zeroed trial. Call probe_trial_clear() in `done` or later. */
void claim_run_submit(struct claim_run *run, struct probe_trial *probe, const struct probe_options *options);
void probe_trial_clear(struct probe_trial *probe);

const struct claim *claim_run_claim(const struct claim_run *run);

/* Judges one finished trial by the rules for a plain claim. The result has only what a run finds out. */
struct claim_result *claim_judge(const struct trial *trial);

/* Makes the result an error, for that reason. */
void claim_set_problem(struct claim_result *result, const char *problem);

/* Makes the result an error if neither it nor the one before, which may be NULL, got as far as its probe. */
void claim_check_comparable(struct claim_result *result, const struct claim_result *before);
bool claim_never_started(const struct claim_result *result);

/* Ends the run with a result that has at least its outcome and what was observed. NULL if it was interrupted. */
void claim_run_finish_take(struct claim_run *run, struct claim_result *result);
