/* Finds a project's Python files and has them parsed, by a worker on each core. */
#pragma once

#include "runner/lint/walk/tree.h"
#include "runner/process/loop.h"

typedef struct sources Sources;

/* Lists the files, and those in the folders, of the NULL-terminated `paths`. Fails if a path is missing or there is no
 * Python file. */
struct sources *sources_find(const char *const *paths, GError **error);
void sources_free(struct sources *sources);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Sources, sources_free)

/* Starts to parse every listed file, in order. One that does not parse is no error: its answer has a `problem`. */
bool sources_parse(struct sources *sources, struct loop *loop, const char *python, GError **error);
/* Returns once the file has its answer, or sources_check() fails. */
void sources_wait(struct sources *sources, const struct source *source);

/* Of struct source: the listed files in order, then those that sources_open() added. */
const GPtrArray *sources_all(const struct sources *sources);

/* The file at an absolute path, parsed now if it was not listed. NULL if there is none. */
const struct source *sources_open(struct sources *sources, const char *path);

bool folder_has(const char *folder, const char *name);

/* Fails if a parser died, or the loop was interrupted. */
bool sources_check(const struct sources *sources, GError **error);
