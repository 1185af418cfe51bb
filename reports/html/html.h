/* The parts of the HTML report, for html.c and the views. The page is whole without its script, which only filters and
 * pages it. */
#pragma once

#include "reports/view.h"

/* The CSS class that gives an element the style's colours. */
const char *html_class(enum style style);

/* A description list of notes (note.h). */
void html_notes(GString *out, const GPtrArray *notes);

/* The claim's experiment as an interval plot, if it has one. */
void html_plot(GString *out, const struct claim_result *claim);

/* A text or JSON under a title, or nothing for null. */
void html_value_block(GString *out, const char *title, const struct value *item);

/* What opens below a claim's row. */
void html_claim_details(GString *out, const char *kb, const struct claim_result *claim);
