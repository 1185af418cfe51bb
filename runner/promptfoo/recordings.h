/* Where an eval's replies are kept: in the user's cache, or with --mode in a cassette beside the config. */
#pragma once

#include "runner/gateway/gateway.h"

enum { CACHE_AGE_MAX_S = 14 * 24 * 60 * 60 };

struct recordings {
    struct route_options route;
    char *cache_path; /* of a cache that has not been opened yet */
    char *record_command;
};

/* A cassette is opened at once. `argv` is for the command that a replay miss suggests. */
bool recordings_init(struct recordings *recordings, const struct value *settings, const char *config_path, char **argv,
                     GError **error);
/* Free the engine first. */
void recordings_clear(struct recordings *recordings);

/* For engine_options.complete_route: opens the cache. One that cannot be opened gets a warning, and is left alone. */
void recordings_complete_route(struct route_options *route, void *data);
