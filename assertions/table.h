/* The one table of assertion types: the built-in rows, and those of plugins. */
#pragma once

#include "assertions/stilltrue_plugin.h"
#include "core/value.h"

typedef struct assertion_table AssertionTable;

struct assertion_table *assertion_table_new(void);
void assertion_table_free(struct assertion_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AssertionTable, assertion_table_free)

/* Adds the types of a shared object. Loading the same file again does nothing. `place` is for errors. */
bool assertion_table_load_plugin(struct assertion_table *table, const char *path, struct place place, GError **error);

/* Whether promptfoo has such a type and the table has not. */
bool assertion_table_lacks(const struct assertion_table *table, const char *name);

/* Fails if there is no such type, with a hint, or saying that it is one of promptfoo's that we lack. */
const struct stilltrue_assertion_type *assertion_table_find(const struct assertion_table *table, const char *name,
                                                            struct place place, GError **error);

/* The rows in order, then NULL. */
const struct stilltrue_assertion_type *assertion_table_at(const struct assertion_table *table, size_t index);

/* What all the checklists of this table share. */
struct assertion_cache *assertion_table_cache(const struct assertion_table *table);
