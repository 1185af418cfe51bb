/* Finds out which recordings a suite still uses, by replaying it. */
#pragma once

#include "runner/claims/run.h"

/* Replays the fixtures that have cassettes with each interpreter of the NULL-terminated `pythons`. Returns the set for
 * cassette_was_used(). Fails unless every claim that could use a recording ran to an outcome, since one that did not
 * may need any of them. */
GHashTable *usage_replay(struct loop *loop, const struct fixture_set *set, const struct run_options *options,
                         const char *const *pythons, GError **error);
