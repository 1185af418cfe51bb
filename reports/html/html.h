/* The parts of the HTML report, for html.c. The page is whole without its script, which only filters and pages it. */
#pragma once

#include "reports/grid.h"
#include "reports/style.h"

/* The CSS class that gives an element the style's colours. */
const char *html_class(enum style style);

void html_badge(GString *out, const char *word);

/* A description list of notes (note.h). */
void html_notes(GString *out, const GArray *notes);

/* The claim's experiment as an interval plot, if it has one. */
void html_plot(GString *out, const struct value *claim);

/* What opens below a row of the grid. */
void html_row_details(GString *out, const struct value *report, const struct grid *grid, const struct grid_row *row);
