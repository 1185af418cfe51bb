/* Reads one fixture file into claims, refusing whatever could not be run or could not fail. */
#pragma once

#include "runner/claims/fixture_set.h"

/* Plugins that the fixture names are added to the table. The fixture's `name` is left for the suite to set. Claims
 * that are not to be `judged` need no assertions. */
struct fixture *fixture_load(const char *path, struct assertion_table *assertions, bool judged, GError **error);
void fixture_free(struct fixture *fixture);
