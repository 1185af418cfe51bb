/* The release or commit that brought each difference of a comparison. */
#pragma once

#include "runner/versions/bisect.h"
#include "runner/versions/comparison.h"

/* Compares the two ends that `bisect` names, and then runs as few of the versions between as it takes, or all with
 * its `every`. Each difference gets its `since` and `subject`, and the result its exit code. */
struct compare_result *cause_find(struct comparison *comparison, struct loop *loop, const struct bisect *bisect,
                                  GError **error);
