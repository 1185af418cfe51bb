/* Starting a project's fixtures. Nothing here replaces a file that is there. */
#pragma once

#include "reports/terminal/listings.h"

/* Copies the shipped fixtures of KB entries to `folder`, with their samples, the schema, and a baseline
 * of only those fixtures, but no recordings. With `kb`, only the entries that this document has are copied. With `all`,
 * our own document and the fixtures about mellea's manual are copied too. */
bool scaffold_copy(const char *folder, const char *kb, bool all, struct scaffold_counts *counts, GError **error);

/* Writes a fixture for the entry `typed`, such as KB14, whose one claim fails until it is filled in. Its description is
 * the entry's title in `kb`, which may be NULL. Returns its path. */
char *scaffold_entry(const char *folder, const char *typed, const char *kb, GError **error);
