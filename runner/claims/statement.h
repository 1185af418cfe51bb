/* Finds in the KB document the statements that claims test, by their `says` and `correction.says`. In each function
 * `entry` may be NULL, and `test` is a claim as written. */
#pragma once

#include "results/claim.h"
#include "runner/claims/fixture_set.h"
#include "runner/document/document.h"

/* Sets the members of a result that come from the document, which docs/reports.md describes. Of those, `disputes` says
 * whether its outcome contradicts the entry. */
void statement_judge(const struct document *document, const struct document_entry *entry, const struct value *test,
                     struct claim_result *result);

/* The words of a statement that the entry makes and only tests of `skipped` locate, or NULL. */
const char *statement_left_untested(const struct document *document, const struct document_entry *entry,
                                    const GPtrArray *skipped, const GPtrArray *ran);
