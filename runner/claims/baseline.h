/* baseline.json: the accepted outcome of each claim, and for each entry the claims and texts that were accepted
 * together. docs/check.md describes the file. */
#pragma once

#include "results/run.h"
#include "runner/claims/fixture_set.h"

typedef struct baseline {
    struct value *json;     /* the file; an empty map if there is none */
    struct run_result *run; /* its outcomes, as run_fixtures() gives them; NULL if there is no file */
} Baseline;

/* A file that is damaged or from a newer release is an error. */
struct baseline *baseline_load(const char *path, GError **error);
void baseline_free(struct baseline *baseline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Baseline, baseline_free)

/* How an entry stands with what was accepted. */
enum review {
    REVIEW_ACCEPTED,
    REVIEW_NEVER,
    REVIEW_OTHER_CLAIMS,
    REVIEW_OTHER_TEXT,
};

/* `text` is the digest of the entry's text, or NULL where there is none. Its document may have any path. */
enum review baseline_review(const struct baseline *baseline, const struct fixture *fixture, const char *text);

/* Merges a run into the file. `report` is the run as judged against that file: it says which claims are gone and
 * which entries ran whole. Refuses to leave outcomes of two versions of mellea side by side. */
bool baseline_accept(const char *path, const struct fixture_set *set, const struct run_result *report, GError **error);
