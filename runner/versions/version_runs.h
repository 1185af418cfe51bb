/* One suite, run on several versions of mellea: what `matrix` and `bisect` share. */
#pragma once

#include "runner/claims/run.h"

typedef struct version_runs {
    /* From the command line: zero the survey, and point options at these. */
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
 * the history. Returns a column, {spec, mellea, versions, problem, entries}, with `entries` as run_fixtures() gives
 * them. Where that mellea will not install or import, it has `problem` instead. Only an interruption is an error. */
struct value *version_runs_run(struct version_runs *runs, const char *spec, GError **error);

/* The claim's result in a column, or NULL. */
const struct value *version_runs_result(const struct value *column, const struct claim *claim);

/* The selected claims, in the suite's order. */
GPtrArray *version_runs_claims(const struct version_runs *runs);

/* The matrix report (docs/reports.md) of a list of columns, with a row for each of `claims`, changed rows first. */
struct value *version_runs_report(const struct value *columns, const GPtrArray *claims, int exit_code);
