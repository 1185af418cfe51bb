/* baseline.json: the accepted outcome of each claim, in the shape of a run (runner/claims/run.h), and the text that
 * each entry of a KB document had when it was accepted. */
#pragma once

#include "runner/claims/fixture_set.h"
#include "runner/document/document.h"

/* A missing file gives an empty map. One that is damaged or from a newer release is an error. */
struct value *baseline_load(const char *path, GError **error);

/* The digests that were accepted with this document, by entry, or NULL if it never was. A document is known by its
 * title or by any entry that is unchanged, so that neither moving it nor renaming it hides an edit. */
const struct value *baseline_digests(const struct value *baseline, const struct document *document);

/* Merges a run into the file. `report` is the run as judged against that file: it says which claims are gone and
 * which entries ran whole. Refuses to leave outcomes of two versions of mellea side by side. `document` may be NULL. */
bool baseline_accept(const char *path, const struct value *run, const struct value *report,
                     const struct document *document, GError **error);
