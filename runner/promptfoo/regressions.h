/* An earlier run, from its JSON report (stilltrue's or promptfoo's), and what has regressed since. */
#pragma once

#include "core/value.h"

/* Returns the report's `results`: a map with the rows under `results`, and with `prompts`. */
struct value *regressions_load_results(const char *path, GError **error);

/* What tells a case from others across runs: its description, unless that is a row's number, and its variables. */
char *regressions_case_key(const struct value *description, const struct value *vars);

/* The cases that pass less often in `now` than in `before`, as docs/reports.md describes them. Both are `results`.
 * Sets `unmatched` to the number of cases in `now` that `before` lacks.
 *
 * Columns are paired by provider and prompt. Of those left over, two that share one of these are paired, or else the
 * only two, so that a run with an edited prompt or a newer model can be compared too. */
struct value *regressions_find(const struct value *before, const struct value *now, size_t *unmatched);
