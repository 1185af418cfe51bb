/* Runs a plan, and makes the report. */
#pragma once

#include "runner/eval/plan.h"

struct sweep_options {
    struct route_options route;
    bool keeps_rows;   /* otherwise the report has only the rows of errors, */
    bool keeps_briefs; /* and with this, eval_row_brief() of the others */
    bool shows_progress;
};

/* Returns the report (docs/reports.md), of what finished if the run is interrupted. */
struct value *sweep_run(struct plan *plan, const struct sweep_options *options, GError **error);
