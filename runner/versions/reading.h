/* Words that a run read off the machine: the time, a duration, an address in memory. For text_change.c. */
#pragma once

#include "runner/versions/text_change.h"
#include "runner/versions/word_list.h"

/* A time counts only if it fell within the run, and a duration only if it is no longer than the run was. */
bool word_is_reading(const struct word *word, struct run_time time, bool durations);
