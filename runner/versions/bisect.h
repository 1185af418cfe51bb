/* The search along releases or commits for where each claim changed. */
#pragma once

#include "results/bisect.h"
#include "runner/versions/version_runs.h"

typedef struct bisect {
    /* From the command line: zero the struct, and point options at these. */
    struct version_runs runs;
    char *good;
    char *bad;
    char *repository;
    gboolean every;

    /* Set by bisect_search(). The matrix has the changed claims on the versions that were run, and the exit code. */
    struct bisect_result result;
    struct matrix_result *matrix;

    struct value *steps;            /* the lineage */
    size_t count;                   /* of steps */
    struct matrix_column **columns; /* for each step, NULL until it has been tried */
    bool *tried;
    const struct claim_result **trail; /* room for one claim's results */
    GPtrArray *claims;                 /* those that are selected */
} Bisect;

/* Call version_runs_start() first. */
bool bisect_search(struct bisect *bisect, GError **error);
void bisect_clear(struct bisect *bisect);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bisect, bisect_clear)
