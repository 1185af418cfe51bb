/* Recorded model calls: one SQLite file, whose format docs/recordings.md describes. A recording is a map with a member
 * for each column but the checksum; see recording.h. */
#pragma once

#include "core/value.h"

typedef struct cassette Cassette;

/* A missing file is an empty cassette, and is made only when a reply is stored. Unless it is `writable`, no byte
 * changes. A damaged, empty, newer or LFS-pointer file is refused by name. */
struct cassette *cassette_open(const char *path, bool writable, GError **error);
/* Every route that uses it must have been closed. */
void cassette_free(struct cassette *cassette);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cassette, cassette_free)

const char *cassette_path(const struct cassette *cassette);
bool cassette_exists(const struct cassette *cassette);

/* The name of the model that was recorded last, or NULL. It lasts as long as the cassette. */
const char *cassette_model(struct cassette *cassette);
/* The digest that the model had when it was recorded last, which may be empty; or NULL if it never was. It lasts until
 * the next change. Both functions look at calls that came by route_url(), and this one also at those with a digest. */
const char *cassette_digest(struct cassette *cassette, const char *model);

/* Sets `*found` to the recording with the key, repeat and occurrence of `wanted`, or to NULL. */
bool cassette_find(struct cassette *cassette, const struct value *wanted, struct value **found, GError **error);
/* Whether that recording was stored since the cassette was opened. */
bool cassette_is_fresh(const struct cassette *cassette, const struct value *recording);
/* A recording with the key of `wanted`, or else the one whose request is most like it; NULL if there are none. */
struct value *cassette_nearest(struct cassette *cassette, const struct value *wanted);

/* Checks the whole file, and returns its recordings in an order that depends on their requests alone. */
struct value *cassette_read_all(struct cassette *cassette, GError **error);

/* Deletes the recordings of one list and stores those of the other, replacing any with the same id: all of that, or
 * none. Either list may be NULL. It returns once the change is on the disk. */
bool cassette_change(struct cassette *cassette, const struct value *deleted, const struct value *stored,
                     GError **error);
/* Stores replies as they come. In a burst they wait in the spool, and share a later commit. */
bool cassette_store(struct cassette *cassette, const struct value *recordings, GError **error);
/* Why an earlier change failed, or NULL. */
const char *cassette_failure(const struct cassette *cassette);
/* Makes the next change also delete what was recorded before that time. */
void cassette_expire(struct cassette *cassette, gint64 before_s);
/* Shrinks the file to what it holds. */
bool cassette_compact(struct cassette *cassette, GError **error);

/* From now on, notes each recording that is found in `used`, a set that frees its strings. NULL for none. */
void cassette_track_use(struct cassette *cassette, GHashTable *used);
bool cassette_was_used(const struct cassette *cassette, const struct value *recording, GHashTable *used);
