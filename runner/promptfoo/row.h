/* A finished cell as a row of promptfoo's JSON report. */
#pragma once

#include "runner/promptfoo/cell.h"

/* The row holds no secret. */
struct value *row_new(const struct cell *cell);

/* Sets a member to `map`, or to an empty one if that is NULL. */
void row_set_map(struct value *row, const char *key, const struct value *map);
