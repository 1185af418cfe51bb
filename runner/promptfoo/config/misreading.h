/* Finds tests that would run, and pass, but not as their author meant: a variable spelt another way than in the
 * templates, a sheet whose title was taken for its header, expectations that nothing checks. */
#pragma once

#include "runner/promptfoo/config/config.h"

/* `tests` are without the `defaults`. What is certain is an error, and what is only likely gets one warning. */
bool misreading_check(struct config *config, const struct value *prompts, const struct value *defaults,
                      const struct value *tests, GError **error);

/* For the reader of sheets. Under a title with no separator in it, a whole line is one cell, so a name may be a part.
 */
bool misreading_holds_name(const struct value *cell, const char *name);
bool misreading_is_expectation(const char *column);
bool misreading_fail_title(const struct value *row, GError **error);
bool misreading_fail_unchecked(const char *column, const struct value *row, GError **error);
