/* A claim's outcome, for those who compare more than two runs. */
#pragma once

#include "core/value.h"

/* Whether a result says anything about mellea: it is there, and is neither an error nor skipped. */
static inline bool outcome_is_known(const struct value *result)
{
    return result && !value_get_is(result, "outcome", "error") && !value_get_is(result, "outcome", "skipped");
}
