/* Joins shards into the report that one run would have given. */
#pragma once

#include "core/value.h"

/* `reports` is a list from load_report(), in any order: every shard of one run, or one report that is not a shard.
 * Refuses a shard that is missing, repeated, interrupted or from another run. */
struct value *merge_reports(const struct value *reports, GError **error);
