/* Drops the recordings that meet every condition given. Fill in the struct, call prune_prepare(), then prune_file() for
 * each cassette. */
#pragma once

#include "runner/claims/run.h"

typedef struct pruning {
    gboolean unused; /* by a replay with `python` or each of `specs` */
    gboolean dry_run;
    int days; /* -1 for any age */
    char *python;
    char **specs;
    struct run_options run; /* its model and plugins */
} Pruning;

void pruning_clear(struct pruning *pruning);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pruning, pruning_clear)

/* Returns the recordings of each cassette, by its path. `paths` are fixtures if `unused` is set, or else cassettes. */
struct value *prune_prepare(struct pruning *pruning, char **paths, GError **error);

/* Returns the recordings that were dropped, or that would be. */
struct value *prune_file(const struct pruning *pruning, const char *path, const struct value *recordings,
                         GError **error);
