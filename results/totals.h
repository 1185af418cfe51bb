/* What follows from an eval's rows: its stats, each prompt's metrics, the pass rates and the exit code. */
#pragma once

#include "results/eval.h"

struct totals *totals_new(size_t columns);
void totals_free(struct totals *totals);

/* Rows come in the run's order, and need not be kept. */
void totals_add(struct totals *totals, const struct value *row);

/* Sets `exit`, `passRates`, `results.stats` and each prompt's `metrics` in a report that has all its other members.
 * `report` and its `results` are changed in place; the rest is replaced. */
void totals_store(const struct totals *totals, struct value *report);

/* The same from the report's own rows, for shards that have been joined. */
void totals_recompute(struct value *report);
