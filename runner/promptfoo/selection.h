/* The --filter-* settings. */
#pragma once

#include "runner/promptfoo/redactor.h"

/* The prompts or the providers' descriptions whose id or label matches the pattern under `key`. Without that setting,
 * all of them. None is an error. */
struct value *selection_by_name(const struct value *items, const struct value *settings, const char *key,
                                GError **error);

/* The tests that all the filters let through, in their order. None is an error. */
struct value *selection_of_tests(const struct value *tests, const struct value *defaults, const struct value *settings,
                                 const struct config *config, GError **error);
