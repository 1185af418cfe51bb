/* Tables as spreadsheets save them: the door to libcsv. */
#pragma once

#include "core/value.h"

/* Returns a list with a map for each row, from column name to the cell's text. Each has its line as its place.
 *
 * The first row that is not blank names the columns. The separator is a comma, or a semicolon or tab where that row
 * has no comma. Blank rows, and empty columns without a name, are skipped. A short row's last cells are empty. A
 * repeated name, a filled cell outside the named columns and a quote that is never closed are errors. Spaces around
 * a cell count, unless the header has one after each separator. */
struct value *csv_load(const char *path, GError **error);
