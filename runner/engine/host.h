/* Serves assertions that need a script, a grading model or a template. */
#pragma once

#include "runner/engine/engine.h"

/* What the hosts of one engine share, such as the grading providers. */
struct host_services *host_services_new(struct engine *engine);
void host_services_free(struct host_services *services);

/* The host for one trial. Model calls become nested trials, with that trial's cassette, mode and repeat. */
struct trial_host {
    struct assertion_host callbacks;
    struct host_services *services;
    const struct trial *trial;
};

void trial_host_init(struct trial_host *host, struct host_services *services, const struct trial *trial);
