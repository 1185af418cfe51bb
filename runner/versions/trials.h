/* The runs of one program on two sides, one after another, until each of its differences is known not to be chance.
 * For comparison.c.
 *
 * Each scenario runs once on each side. Those that show a difference run again, on both, until it has shown in
 * ROUNDS_MAX pairs of runs or has turned out to be noise. A fair coin passes that about once in 2,000 times. */
#pragma once

#include "runner/versions/comparison.h"
#include "runner/versions/differences.h"

enum { SCENARIOS_MAX = 4 };

/* What the programs of one comparison share. */
struct trial_plan {
    const struct comparison_side *old;
    const struct comparison_side *new;
    gint64 timeout_ms;
    GHashTable *confirmed; /* ids that some program has shown often enough; the set owns them */
    unsigned runs;
    void (*finished)(const struct program *program, void *data);
    void *data;
};

struct scenario_runs {
    enum scenario scenario;
    struct side_runs old;
    struct side_runs new;
    GPtrArray *found; /* struct found_difference; NULL until it has run on both sides */
};

struct program_trials {
    struct trial trial;
    struct trial_plan *plan;
    const struct program *program;
    struct route_options route; /* of the first runs */
    struct program_result *result;
    struct scenario_runs scenarios[SCENARIOS_MAX];
    size_t scenario_count;
    bool is_left_out; /* it turned out to be no program of its own */

    struct scenario_runs *current;
    gint64 started_us;
    struct value *first_calls[2]; /* of each side, to lend replies from */
    bool used_mellea;
};

/* The caller has set `plan`, `program`, `route` and `result`, and zeroed the rest. The result is complete, and the
 * scenarios may be read, once the plan's `finished` is called. */
void program_trials_start(struct program_trials *trials);
void program_trials_clear(struct program_trials *trials);
