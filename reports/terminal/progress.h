/* How far a run has come, on standard error: a line that is redrawn on a terminal, and in a log a plain line now and
 * then, only if the run is long. */
#pragma once

#include <stddef.h>

struct progress *progress_new(const char *title, size_t total);

/* `doing` names what has just finished, and may be NULL. Cheap enough to call for every case. A NULL
 * progress shows nothing. */
void progress_advance(struct progress *progress, size_t count, const char *doing);

/* Erases the line. */
void progress_free(struct progress *progress);
