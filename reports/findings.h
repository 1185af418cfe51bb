/* What in a report asks for the reader's attention, each thing once: a claim that does the same on two providers is
 * one finding, and so are errors with one cause. */
#pragma once

#include "reports/note.h"

/* In order of urgency. */
enum section {
    SECTION_BREAKS,
    SECTION_DIFFERENCES,
    SECTION_CHANGES,
    SECTION_PLACES,
    SECTION_ERRORS,
    SECTION_PASS_RATES,
    SECTION_DISPUTES,
    SECTION_UNCOUNTED,
    SECTION_EXPERIMENTS,
    SECTION_NOISE, /* only the page lists these */
};

struct finding {
    enum section section;
    GString *subject;   /* KB10 check-text-stays-hidden */
    GString *providers; /* ollama, openai */
    char *headline;     /* holds → fails */
    enum style style;
    const char *description;
    GPtrArray *notes;
    size_t count;   /* how many claims or rows it stands for */
    size_t unnamed; /* how many of those the subject only counts */

    /* Where to mark it, if anywhere: a line of the KB, or else the fixture's FILE:LINE. */
    const char *document;
    unsigned line;
    const char *source;
    const struct claim_result *plotted; /* the claim whose experiment goes with it, or NULL */
};

struct findings {
    GPtrArray *list;   /* once finished, by section and then in the order of adding */
    GHashTable *known; /* what makes two findings the same, to the first of them */
};

void findings_init(struct findings *findings);
void findings_finish(struct findings *findings);
void findings_clear(struct findings *findings);

struct finding *findings_add(struct findings *findings, enum section section, enum style style);

/* Counts one more for the finding with this key. A count of 1 means that it is new, and has yet to be filled in. */
struct finding *findings_count(struct findings *findings, enum section section, enum style style, const char *key);

/* Errors have one cause if their first lines are the same. */
struct finding *findings_count_error(struct findings *findings, const char *subject, const char *problem);

/* The title to put above findings[index], or NULL if that is not the first of its section. */
const char *findings_heading(const GPtrArray *findings, size_t index);
