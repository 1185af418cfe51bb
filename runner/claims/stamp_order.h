/* Most stamps do not say when they were written. This machine's history may know. */
#pragma once

#include "results/run.h"
#include "runner/document/document.h"

/* Before a saved report is stamped, corrects each entry's `stamp`, by which stamp_document() tells whether the
 * document's is newer: one that a later run confirmed is, and a verdict that only earlier runs gave is not. */
void stamp_order_consult_history(struct run_result *report, const struct document *document);
