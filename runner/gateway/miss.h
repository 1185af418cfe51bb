/* Says why a request has no recording. */
#pragma once

#include "runner/gateway/cassette.h"

/* The first line stands alone; the rest shows how `wanted` differs from the nearest recording. `cassette` and
 * `record_command` may be NULL. */
char *miss_describe(struct cassette *cassette, const struct value *wanted, const char *record_command);
