/* A finished cell as a row of promptfoo's JSON report. */
#pragma once

#include "runner/promptfoo/cell.h"

/* The row holds no secret. */
struct value *row_new(const struct cell *cell);
