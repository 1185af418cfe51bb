/* The one table of assertion types: the built-in rows, and those of plugins. */
#pragma once

#include "core/value.h"

typedef struct assertion_table AssertionTable;

struct assertion_table *assertion_table_new(void);
void assertion_table_free(struct assertion_table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AssertionTable, assertion_table_free)

/* Adds the types of a shared object. Loading the same file again does nothing. `place` is for errors. */
bool assertion_table_load_plugin(struct assertion_table *table, const char *path, struct place place, GError **error);
