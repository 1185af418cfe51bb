/* How things stand with each entry of a KB document, from what is on disk alone. */
#pragma once

#include "runner/claims/fixture_set.h"
#include "runner/document/document.h"

/* Returns the JSON that docs/maintaining.md describes. `verdicts` is from history_last_verdicts(). With a negative
 * `max_age_days` nothing is stale. */
struct value *status_describe(const struct document *document, const struct fixture_set *set,
                              const struct value *verdicts, const GDate *today, int max_age_days);
