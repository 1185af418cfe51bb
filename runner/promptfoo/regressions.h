/* An earlier run, from its JSON report (stilltrue's or promptfoo's), and what has regressed since. */
#pragma once

#include "core/value.h"

/* Returns the report's `results`: a map with the rows under `results`, with `prompts`, and with the
 * `basePath` of its config if it has one. */
struct value *regressions_load_results(const char *path, GError **error);

/* What tells a case from others across runs: its description, unless that is a row's number, and its variables.
 * `before` is the earlier run. */
char *regressions_case_key(const struct value *before, const struct value *description, const struct value *vars);

/* Adds `regressions` and `unpaired` to the report, as docs/reports.md describes them: the cases that pass less often
 * than in `before`, and those that it lacks.
 *
 * Columns are paired by provider and prompt. Of those left over, two that share one of these are paired, or else the
 * only two, so that a run with an edited prompt or a newer model can be compared too. */
void regressions_add(struct value *report, const struct value *before);
