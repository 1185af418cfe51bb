/* baseline.json: the accepted outcome of each claim, and the text that each entry of a KB document had when it was
 * accepted. */
#pragma once

#include "results/run.h"
#include "runner/document/document.h"

typedef struct baseline {
    struct value *json;     /* the file; an empty map if there is none */
    struct run_result *run; /* its outcomes, as run_fixtures() gives them; NULL if there is no file */
} Baseline;

/* A file that is damaged or from a newer release is an error. */
struct baseline *baseline_load(const char *path, GError **error);
void baseline_free(struct baseline *baseline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Baseline, baseline_free)

/* The digests that were accepted with this document, by entry, or NULL if it never was. A document is known by its
 * title or by any entry that is unchanged, so that neither moving it nor renaming it hides an edit. */
const struct value *baseline_digests(const struct baseline *baseline, const struct document *document);

/* Merges a run into the file. `report` is the run as judged against that file: it says which claims are gone and
 * which entries ran whole. Refuses to leave outcomes of two versions of mellea side by side. `document` may be NULL. */
bool baseline_accept(const char *path, const struct run_result *run, const struct run_result *report,
                     const struct document *document, GError **error);
