/* One set of fixtures, run on several versions of mellea: what `matrix` and `bisect` share. */
#pragma once

#include "results/matrix.h"
#include "runner/claims/run.h"

typedef struct version_runs {
    /* From the command line: zero the struct, and point options at these. */
    struct run_options options;
    char **outputs;

    struct loop *loop;
    struct fixture_set *set;
} VersionRuns;

/* Checks the options and loads the fixtures at `paths`. An empty selection is an error. */
bool version_runs_start(struct version_runs *runs, const char *const *paths, GError **error);
void version_runs_clear(struct version_runs *runs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(VersionRuns, version_runs_clear)

/* Runs the selected claims on `spec`, which is what --mellea takes or the path of an interpreter, and adds the run to
 * the history. Where that mellea will not install or import, the column has a problem and no run. Only an
 * interruption is an error. */
struct matrix_column *version_runs_run(struct version_runs *runs, const char *spec, GError **error);

/* The claim's result in a column, which may be NULL; or NULL. */
const struct claim_result *version_runs_result(const struct matrix_column *column, const struct claim *claim);

/* The selected claims, in the fixtures' order. */
GPtrArray *version_runs_claims(const struct version_runs *runs);

/* Adds a row for each of `claims` to a matrix that has its columns. */
void version_runs_add_rows(struct matrix_result *matrix, const GPtrArray *claims);
