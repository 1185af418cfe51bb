/* Merging cassettes, a recording at a time. */
#pragma once

#include "runner/gateway/cassette.h"

struct merge_counts {
    size_t taken;     /* added or replaced */
    size_t deleted;   /* because the other side had deleted them */
    size_t contested; /* changed on both sides, and settled by the preference */
};

enum merge_preference { PREFER_NEITHER, PREFER_OURS, PREFER_THEIRS };

/* Brings into `ours` what `theirs` has changed since `base`; both are lists of recordings, and `base` may be NULL.
 * Fails, changing nothing, if that would put two builds of one model in a cassette, or if both sides have changed
 * a recording in different ways and neither is preferred. */
bool merge_into(struct cassette *ours, const struct value *theirs, const struct value *base,
                enum merge_preference preference, struct merge_counts *counts, GError **error);
