/* For `check --against`: the requests that differ between the two sides, which no assertion need have noticed. */
#pragma once

#include "runner/claims/run.h"

/* Sets `requests` on the claims of `new_run` whose requests differ from those in `old_run`. Each such claim is run
 * again on both interpreters, the old one first, as `compare` would, to tell a change from noise. */
bool request_changes_note(struct loop *loop, const struct fixture_set *set, const struct run_options *options,
                          const char *const pythons[2], const struct run_result *old_run, struct run_result *new_run,
                          GError **error);
