/* A small shell that outlives us if we are killed, and then ends what the user's code had started. The system does
 * that much for our own children, but not for theirs. */
#pragma once

#include "runner/process/process.h"

/* The shell starts with the first process that is watched. */
struct orphan_reaper *orphan_reaper_new(struct loop *loop);
void orphan_reaper_free(struct orphan_reaper *orphan_reaper);

/* Like process_start() and process_free(), with the child's group watched in between. */
struct process *orphan_reaper_start_process(struct orphan_reaper *orphan_reaper, const struct process_options *options,
                                            GError **error);
void orphan_reaper_free_process(struct orphan_reaper *orphan_reaper, struct process *process);
