/* A small shell that outlives us if we are killed, and then ends what the user's code had started. The system does
 * that much for our own children, but not for theirs. */
#pragma once

#include "runner/workers/process.h"

/* The shell starts with the first process that is watched. */
struct warden *warden_new(struct loop *loop);
void warden_free(struct warden *warden);

/* Like process_start() and process_free(), with the child's group watched in between. */
struct process *warden_start_process(struct warden *warden, const struct process_options *options, GError **error);
void warden_free_process(struct warden *warden, struct process *process);
