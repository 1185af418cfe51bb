/* Adds finished checks up into a grade, by promptfoo's arithmetic. */
#pragma once

#include "assertions/check.h"

/* `checks` has one for each assertion of the checklist. See grade.h for the result. */
struct value *tally_grade(const struct checklist *checklist, const struct grade_input *input,
                          struct stilltrue_check *checks);

/* Adds a provider's token counts to `tokensUsed` in the map `*totals`, which is made if it is NULL. */
void tally_add_tokens(struct value **totals, const struct value *usage);
