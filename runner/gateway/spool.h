/* Replies that wait for a cassette's next commit, in files beside it, so that a killed recorder loses none.
 *
 * A recorder holds a lock on the file that it writes. One without a lock was left by a kill, and the next recorder
 * takes it over. docs/recordings.md gives the format. */
#pragma once

#include "core/value.h"

struct spool;

/* Appends to the list `found` what the cassette's files hold: for a writer those that it takes over, else all. */
struct spool *spool_open(const char *cassette_path, bool writable, struct value *found);
/* The files stay. */
void spool_free(struct spool *spool);

/* Returns false if they could not all be written. */
bool spool_append(struct spool *spool, const struct value *recordings);
/* Removes the files that were written or taken over, once their recordings are committed. */
void spool_remove(struct spool *spool);
