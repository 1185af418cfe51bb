/* Finds in the KB document the statements that claims test, by their `says` and `correction.says`. */
#pragma once

#include "results/claim.h"
#include "runner/claims/fixture_set.h"
#include "runner/document/document.h"

/* Sets `line`, `says` and `lines` on a claim's result, and for a failure `quote`, `corrected` and `lacks`;
 * docs/reports.md describes them. `test` is the claim as written. `entry` may be NULL. */
void statement_locate(const struct document *document, const struct document_entry *entry, const struct value *test,
                      struct claim_result *result);

/* Whether the fixture seems to be about something else than `entry`, as after a renumbering: the entry makes none of
 * its statements, or another entry makes over twice as many. A fixture without `says` fits any entry. */
bool statement_misfit(const struct document *document, const struct document_entry *entry,
                      const struct fixture *fixture);
