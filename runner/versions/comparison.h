/* The same programs on two environments: what `compare`, `bisect` and `check --against` share. */
#pragma once

#include "results/compare.h"
#include "runner/claims/run.h"
#include "runner/versions/program.h"

/* Those of `compare` and `bisect`, beside struct run_options. Zero it, and add comparison_option_entries(). */
struct comparison_options {
    gboolean call_tools;
    double timeout_s; /* 0 for the default */
    char *cassette;
};

/* The rows of both. The result is the caller's. */
GOptionEntry *comparison_option_entries(struct comparison_options *options, struct run_options *run);

typedef struct comparison Comparison;

/* All is borrowed. It checks the options, and opens the recordings that they ask for. */
struct comparison *comparison_new(struct loop *loop, const struct program_set *set, const struct run_options *run,
                                  const struct comparison_options *options, GError **error);
/* Free the sides first. */
void comparison_free(struct comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

bool comparison_interrupted(const struct comparison *comparison);

typedef struct comparison_side {
    struct compare_side *result;
    struct program_host *host;
    const struct value *folders;
} ComparisonSide;

/* Installs `spec` if need be, and starts to get it ready. */
struct comparison_side *comparison_side_new(struct comparison *comparison, const char *spec, GError **error);
/* The same for an interpreter that is at hand. */
struct comparison_side *comparison_side_at(struct comparison *comparison, const char *spec, const char *python);
void comparison_side_free(struct comparison_side *side);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ComparisonSide, comparison_side_free)

/* Waits until the side is ready, and fills in its versions. Fails if it cannot import mellea. */
bool comparison_side_wait(struct comparison_side *side, GError **error);

/* Runs the programs whose ids are keys of the map `only`, or all if that is NULL. Nothing is accepted yet, and the exit
 * code is not set. It waits for the sides. */
struct compare_result *comparison_run(struct comparison *comparison, struct comparison_side *old,
                                      struct comparison_side *new, const struct value *only, GError **error);
