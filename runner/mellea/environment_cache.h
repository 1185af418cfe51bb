/* The folders of $XDG_CACHE_HOME/stilltrue/environments. Each is filled by one process at a time, and is not used
 * until it is whole. */
#pragma once

#include "runner/process/loop.h"

/* In an environment, the program that it is entered by. */
#define ENVIRONMENT_LAUNCHER "bin/isolated-python"

struct environment_recipe {
    /* Makes a virtual environment where there is no folder. */
    bool (*fill)(struct loop *loop, const char *folder, const void *data, GError **error);
    /* If set, one that it refuses is made again. */
    bool (*verify)(const char *folder, const void *data, GError **error);
    const void *data;
};

/* Returns the folder of that name, filled first if need be. */
char *environment_cache_ensure(struct loop *loop, const char *name, const struct environment_recipe *recipe,
                               GError **error);

/* The real path of the Python that a whole environment was made with; or NULL. */
char *environment_cache_python(const char *name);
