/* What in a report asks for the reader's attention, each thing once: a claim that does the same on two providers is
 * one finding, and so are errors with one cause. */
#pragma once

#include "reports/note.h"

/* In order of urgency. */
enum section {
    SECTION_CHANGES,
    SECTION_PLACES,
    SECTION_ERRORS,
    SECTION_PASS_RATES,
    SECTION_DISPUTES,
    SECTION_UNCOUNTED,
    SECTION_EXPERIMENTS,
};

struct finding {
    enum section section;
    GString *subject;   /* KB10 check-text-stays-hidden */
    GString *providers; /* ollama, openai */
    char *headline;     /* holds → fails */
    enum style style;
    const char *description;
    GArray *notes;
    size_t count;              /* how many claims or rows it stands for */
    size_t unnamed;            /* how many of those the subject only counts */
    const struct value *entry; /* of the first claim; NULL outside a check report */
    const struct value *claim;
};

/* Returns the findings, by section and then in the report's order. They borrow from the report. */
GPtrArray *findings_collect(const struct value *report);

/* The title to put above findings[index], or NULL if that is not the first of its section. */
const char *findings_heading(const GPtrArray *findings, size_t index);

/* How a claim compares with the baseline, in a few words. */
char *claim_headline(const struct value *claim);
