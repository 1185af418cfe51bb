/* CSV (RFC 4180) in which no cell is a formula. Each cell ends in a comma, until its row is ended. */
#pragma once

#include "core/value.h"

/* NULL is an empty cell. */
void spreadsheet_add(GString *out, const char *text);
void spreadsheet_add_value(GString *out, const struct value *item);
void spreadsheet_end_row(GString *out);
