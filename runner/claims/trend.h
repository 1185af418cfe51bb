/* What the ledger shows over time: when verdicts and claims changed, and what else was different then. */
#pragma once

#include "runner/claims/history.h"

/* Returns the JSON that docs/versions.md describes, for one entry or, with NULL, for all. */
struct value *trend_describe(struct history *history, const char *entry, GError **error);
