/* One suite, run on several versions of mellea: what `matrix` and `bisect` share. */
#pragma once

#include "runner/check/run.h"

typedef struct survey {
    /* From the command line: zero the survey, and point options at these. */
    struct run_options options;
    char **outputs;

    struct loop *loop;
    struct suite *suite;
} Survey;

/* Checks the options and loads the fixtures at `paths`. An empty selection is an error. */
bool survey_start(struct survey *survey, const char *const *paths, GError **error);
void survey_clear(struct survey *survey);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)

/* Runs the selected claims on `spec`, which is what --mellea takes or the path of an interpreter, and adds the run to
 * the history. Returns a column, {spec, mellea, versions, problem, entries}, with `entries` as run_suite() gives them.
 * Where that mellea will not install or import, it has `problem` instead. Only an interruption is an error. */
struct value *survey_run(struct survey *survey, const char *spec, GError **error);

/* The claim's result in a column, or NULL. */
const struct value *survey_result(const struct value *column, const struct claim *claim);

/* The selected claims, in the suite's order. */
GPtrArray *survey_claims(const struct survey *survey);

/* The matrix report (docs/reports.md) of a list of columns, with a row for each of `claims`, changed rows first. */
struct value *survey_report(const struct value *columns, const GPtrArray *claims, int exit_code);
