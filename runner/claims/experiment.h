/* Claims about a model, decided on samples. docs/experiments.md describes the keys and the rule. */
#pragma once

#include "runner/claims/claim.h"

/* The keys of a claim that belong to experiments, for the loader's list of known keys. */
#define EXPERIMENT_KEYS "samples", "arms", "rate", "rehearse"

/* Sets `*experiment`, to NULL if the test has none of those keys. Fails if they do not make a sound experiment. */
bool experiment_load(const struct value *test, struct experiment **experiment, GError **error);
void experiment_free(struct experiment *experiment);

/* How many trials it usually takes, for showing progress. */
size_t experiment_trial_count(const struct experiment *experiment);

/* An experiment without `arms` has one, whose name is NULL. */
size_t experiment_arm_count(const struct experiment *experiment);
const char *experiment_arm_name(const struct experiment *experiment, size_t arm);

/* Sets the probe, vars and seed for that sample and arm of the claim's experiment. Returns the vars, which are the
 * caller's. */
struct value *experiment_choose_sample(const struct claim *claim, size_t row, size_t arm,
                                       struct probe_options *options);

/* Submits the trials, and ends the run once they are done. The result has an `experiment` member. */
void experiment_start(const struct experiment *experiment, struct claim_run *run);
