/* A run in a few lines: what was asked, and the answer. */
#pragma once

#include "core/value.h"
#include "reports/style.h"

typedef struct summary Summary;

struct summary {
    GString *title;     /* mellea 0.8.0 against 0.7.0 */
    GString *question;  /* Can we upgrade to mellea 0.8.0? It may be empty. */
    const char *answer; /* Not yet */
    enum style style;
    GString *reason;     /* 2 claims changed, in KB10. */
    GString *tally;      /* 10 entries: 6 verified, ... It may be empty. */
    struct value *facts; /* label to text: what else the reader should know of the run */
};

struct summary *summary_new(const struct value *report);
void summary_free(struct summary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summary, summary_free)
