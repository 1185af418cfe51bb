/* Serves assertions that need a script, a grading model or a template. */
#pragma once

#include "runner/engine/engine.h"

/* The host for one trial. Model calls become nested trials, with that trial's cassette, mode and repeat. */
struct trial_host {
    struct assertion_host callbacks;
    GHashTable *graders; /* the engine's: those made so far, by role and description */
    const struct trial *trial;
};

void trial_host_init(struct trial_host *host, GHashTable *graders, const struct trial *trial);
