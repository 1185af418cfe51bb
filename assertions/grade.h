/* Judges evidence against a test's assertions: negation, `at:`, weights, thresholds, sets and named metrics. */
#pragma once

#include "assertions/host.h"
#include "assertions/table.h"

/* A list of assertions that has been checked and is ready to run any number of times. */
struct checklist;

enum checklist_dialect {
    CHECKLIST_FIXTURE, /* an unknown key is an error; a weight of 0 or a threshold cannot excuse a failure */
    CHECKLIST_PROMPTFOO,
};

/* Fails at the first assertion with an unknown type, a misspelt key or an unusable value. `file://` values are
 * relative to `folder`. The table must outlive the checklist.
 *
 * In a promptfoo config, an unusable value or one of promptfoo's types that we lack is an error of the grade instead,
 * so that the other tests still run. */
struct checklist *checklist_load(const struct assertion_table *table, const struct value *assertions,
                                 enum checklist_dialect dialect, const char *folder, GError **error);
void checklist_free(struct checklist *checklist);

/* Whether a `raises` assertion, not negated, is in the list. */
bool checklist_expects_exception(const struct checklist *checklist);

/* Whether grading may call a grading or embedding model. */
bool checklist_asks_model(const struct checklist *checklist);
/* Whether a `not-` assertion looks at the output, and so passes by what that lacks. The checklist may be NULL. */
bool checklist_has_negation(const struct checklist *checklist);

/* Where the evidence keeps the output as it was before a test's own transform, for `contextTransform`. */
#define EVIDENCE_BEFORE_TRANSFORM "providerTransformedOutput"

/* Everything here must last until `done` is called. */
struct grade_input {
    const struct value *evidence; /* see runner/engine/trial.h */
    const struct value *test;     /* as promptfoo has it: vars, threshold, options, metadata */
    const struct value *vars;
    const struct value *prompt;   /* text, or NULL */
    const struct value *provider; /* {id, label, config} of the provider under test, or NULL */
    double latency_ms;            /* for evidence that has no `latencyMs` */
    const struct assertion_host *host;
};

/* The grade is the callee's, and has promptfoo's shape:
 *
 *   {pass, score, reason, namedScores, componentResults: [{pass, score, reason, assertion}]}
 *
 * A component that could not be judged (a script died, a grader is down, a regex ran past its limit) has
 * `error: true`, as has the grade, and never passes, under `not-` either. In a fixture, a component also has
 * `observed`: the value that it looked at, if there was one. */
typedef void (*grade_done)(struct value *grade, void *data);

/* Calls `done` exactly once: before returning, unless an assertion has to wait for the host. */
void grade_start(const struct checklist *checklist, const struct grade_input *input, grade_done done, void *data);
