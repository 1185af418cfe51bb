/* What the formats say of a comparison of programs, in the same words. */
#pragma once

#include "reports/view.h"

/* Such as "a.py, b.py and 3 more", with at most `named` of the list's texts. */
char *names_in_brief(const struct value *names, size_t named);

/* Such as "refusing, failing; with borrowed replies". */
char *difference_scenarios(const struct difference *difference);

/* Such as "0.8.0", or a commit and its title. Empty if bisect has not said. */
char *difference_cause(const struct difference *difference);

/* Whether the summary leaves out something that `old` and `new` show. */
bool difference_needs_texts(const struct difference *difference);

/* The programs that could not be compared: a map from a problem's first line to {problem, rerun, programs}. */
struct value *programs_by_problem(const struct compare_result *result);
