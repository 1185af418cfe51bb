/* One of the parts that a run is split into. */
#pragma once

#include "core/diagnostic.h"

struct shard {
    unsigned index; /* from 1 */
    unsigned count;
};

/* Reads "I/N". NULL gives 1/1. */
bool shard_parse(const char *text, struct shard *shard, GError **error);
