/* Which version to run next, and where each claim changed. It only looks at results, and runs nothing.
 *
 * A trail is one claim's results along a lineage: an array with an element for each version, which is NULL where the
 * claim has not run. A version is stepped around where the result is an error, or a skip of a claim that did not hold.
 */
#pragma once

#include "results/claim.h"

/* A change happened after `before`, and no later than `after`. Both have an outcome, and nothing between them has. */
struct turn {
    size_t before;
    size_t after;
};

/* Finds the first change that starts at or after `from`. */
bool bisection_find_turn(const struct claim_result *const *trail, size_t count, size_t from, struct turn *turn);

/* The version that would best narrow the trail's first change that can be narrowed, or 0 if none can. `tried` says
 * which versions have been run, or have failed to install. */
size_t bisection_next(const struct claim_result *const *trail, const bool *tried, size_t count);
