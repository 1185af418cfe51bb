/* What `bisect` prints. */
#pragma once

#include "results/bisect.h"

void bisect_print(const struct bisect_result *result);
