/* Recorded model calls: one SQLite file. */
#pragma once

#include "core/value.h"

/* A missing file is an empty cassette, and is made only when a reply is stored. Unless it is `writable`, no byte
 * changes. A damaged, empty, newer or LFS-pointer file is refused by name. */
struct cassette *cassette_open(const char *path, bool writable, GError **error);
void cassette_free(struct cassette *cassette);

/* The name of the model that was recorded last, or NULL. It lasts as long as the cassette. */
const char *cassette_model(struct cassette *cassette);

/* From now on, notes each recording that is replayed in `used`, a set that frees its strings. NULL for none. */
void cassette_track_use(struct cassette *cassette, GHashTable *used);
