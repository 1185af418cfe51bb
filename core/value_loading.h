/* For the readers of files, whose values come in millions. */
#pragma once

#include "core/value.h"

/* In one text. A saved report has about 90 values for each test. In YAML, keys and aliases count too; in CSV, the cells
 * that a short row lacks. Rows are those of CSV and JSONL. */
enum {
    JSON_VALUES_MAX = 20 * 1000 * 1000,
    YAML_VALUES_MAX = 10 * 1000 * 1000,
    CSV_CELLS_MAX = 10 * 1000 * 1000,
    TABLE_ROWS_MAX = 1000 * 1000,
};

/* Like value_set_placed_take(), for a key from g_intern_string(), which is not copied. */
void value_set_interned_take(struct value *map, const char *key, struct place key_place, struct value *item);

/* Gives up the spare room of a list or map that is not shared yet. Returns it, perhaps moved. */
struct value *value_shrink_take(struct value *self);
