/* Runs a plan, and makes the report. */
#pragma once

#include "runner/promptfoo/plan.h"

struct evaluation_options {
    struct route_options route;
    bool keeps_rows;   /* otherwise the report has only the rows of errors, */
    bool keeps_briefs; /* and with this, what the table shows of the others */
    bool shows_progress;
};

/* Returns the report (docs/reports.md), of what finished if the run is interrupted. */
struct value *evaluation_run(struct plan *plan, const struct evaluation_options *options, GError **error);
