/* Writes verdicts and Last-validated dates into the KB document, and changes no other byte. */
#pragma once

#include "results/run.h"
#include "runner/document/document.h"

/* Call it before the run. Refuses the installed copy, and a file that cannot be written. */
bool stamp_check_writable(const struct document *document, GError **error);

/* Stamps from the report of `check` alone. The date is the day on which the run started.
 *
 * Left alone are entries that the report lacks, that have neither a fixture nor a Verdict, that were only partly
 * selected, and whose stamp may be newer than the run or is for a newer mellea. Nothing is written if the run was
 * interrupted, if an entry's `digest` is not what the document has now, if a stamp would not read back as one, or if
 * the file has changed since it was loaded.
 *
 * Prints a line on what it wrote or, with `dry_run`, only the diff. */
bool stamp_document(const struct document *document, const struct run_result *report, bool dry_run, GError **error);
