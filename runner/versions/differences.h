/* The differences between the runs of one program on two sides. It only looks at observations, and runs nothing. */
#pragma once

#include "results/compare.h"
#include "runner/versions/text_change.h"

/* From observation_new(). The first run is the one that is compared; the others show what is noise. */
struct side_runs {
    size_t count;
    struct value *observations[ROUNDS_MAX];
    struct run_time times[ROUNDS_MAX];
};

void side_runs_clear(struct side_runs *runs);

/* Shorter words, such as true and false, change in many places for many reasons. */
enum { TELLING_BYTES = 20 };

struct found_difference {
    struct difference *difference; /* without its programs, scenarios and rerun */
    char *words;                   /* what was removed and added, wherever that was */
    bool is_noise;
};

/* Returns an array of struct found_difference, each id once. What merely follows from an exception that only one side
 * raised, such as the rest of the output, is left out. */
GPtrArray *differences_find(const struct side_runs *old, const struct side_runs *new);
