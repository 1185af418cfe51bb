/* The index of an installed mellea: its modules, their names and its reserved parameter names (docs/lint.md). */
#pragma once

#include "core/value.h"
#include "runner/process/loop.h"

enum { INDEX_VERSION = 1 };

typedef struct indexer Indexer;

/* Starts to index the mellea that `python` imports, so that other work can go on meanwhile. */
struct indexer *indexer_start(struct loop *loop, const char *python, GError **error);
/* Waits for the index. */
struct value *indexer_finish(struct indexer *indexer, GError **error);
void indexer_free(struct indexer *indexer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Indexer, indexer_free)

/* The names of a module, or NULL. */
const struct value *index_module(const struct value *index, const char *module);

/* What a name of a module stands for, through any re-exports; or NULL. */
const struct value *index_definition(const struct value *index, const char *module, const char *name);

/* The module to import `name` from: the one with the shortest path that defines or exports it. NULL if none does. */
const char *index_home_of(const struct value *index, const char *name);

/* Whether an entry of a module is meant to be imported from there: it is defined there, or re-exported. */
bool index_entry_is_offered(const struct value *entry);

/* What `before` has and `now` lacks or has changed: a list of {change: removed|moved|changed, name, to, detail}. */
struct value *index_compare(const struct value *before, const struct value *now);
