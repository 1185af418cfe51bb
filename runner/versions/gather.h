/* From what each program showed to the report, in which a difference stands once. For comparison.c. */
#pragma once

#include "runner/versions/trials.h"

/* Adds the programs, differences and noise of an array of finished struct program_trials. */
void trials_gather(const GPtrArray *all, struct compare_result *result);
