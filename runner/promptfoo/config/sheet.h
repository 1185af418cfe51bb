/* Tests as rows of a CSV file. */
#pragma once

#include "assertions/table.h"

/* With its number, the description of a row that gives none. */
#define SHEET_ROW_NAME "Row #"

/* Returns a test for each row. A column is a variable, unless its name is __expected (perhaps numbered),
 * __description, __prefix, __suffix, __threshold, __metric, __metadata:KEY or __config:COLUMN:threshold. */
struct value *sheet_load_tests(const char *path, const struct assertion_table *types, GError **error);

/* Splits at commas and trims each item. `\,` is a comma. */
struct value *sheet_split_list(const char *text);
