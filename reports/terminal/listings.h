/* What the commands that run no claims print on standard output. */
#pragma once

#include "assertions/table.h"

/* `result` is {mellea, against, changes}, with the changes of index_compare(). */
void listing_api_changes(const struct value *result);

void listing_assertion_types(const struct assertion_table *table);

/* `trend` is from trend_describe(). It is shown `whole` for one entry; for all, only where each stands now. */
void listing_history(const struct value *trend, const char *home, bool whole);

/* `status` is from status_describe(). */
void listing_status(const struct value *status, int max_age_days);

struct scaffold_counts {
    unsigned fixtures; /* of those written */
    unsigned written;
    unsigned same;        /* already there, with the same bytes */
    GPtrArray *differing; /* paths that were already there with other bytes; the caller makes the array */
};

/* What `init` did, and the command to type next. `kb` may be NULL. */
void listing_copied(const struct scaffold_counts *counts, const char *folder, const char *kb, bool all);
void listing_started(const char *path, const char *kb);

/* The results of inventory_builds() and of inventory_index(). */
void listing_builds(const struct value *cassettes);
void listing_recordings(const struct value *index);

/* What became of one cassette. */
void listing_sound(const char *path, size_t count);
void listing_pruned(const char *path, size_t dropped, size_t count, bool dry_run);
void listing_merged(size_t taken, size_t deleted, size_t contested);
