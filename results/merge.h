/* Joins shards into the report that one run would have given. */
#pragma once

#include "results/result.h"

/* `paths` ends in NULL, and names in any order every shard of one run, or one report that is not a shard. Refuses a
 * shard that is missing, repeated, interrupted or from another run. */
struct result *merge_reports(const char *const *paths, GError **error);
