/* A report as rows by columns: claims by version for `check` and `matrix`, tests by prompt and provider for `eval`. */
#pragma once

#include "core/value.h"

typedef struct grid Grid;

struct grid_cell {
    const char *outcome;        /* NULL where nothing ran */
    const struct value *text;   /* what was observed, or the output */
    const struct value *reason; /* why a test did not pass */
    bool changed;
    const struct value *source; /* the claim, the matrix's cell or the eval's row */
};

struct grid_row {
    const char *entry; /* "" for a test */
    char *title;
    const char *backend; /* "" for a test */
    bool changed;
    const struct value *source; /* the claim, the matrix's row, or the first of the test's rows */
    struct grid_cell cells[];
};

struct grid {
    const char *row_noun; /* "Claim" or "Test" */
    GPtrArray *columns;   /* their titles */
    GPtrArray *rows;      /* claims that changed come first; otherwise in the report's order */
};

/* The grid borrows from the report. */
struct grid *grid_new(const struct value *report);
void grid_free(struct grid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grid, grid_free)

/* Appends what a cell says besides its outcome. A claim's value is given only where it tells something: in a row that
 * changed, at first and after each change. */
void grid_append_cell_text(GString *out, const struct grid_row *row, size_t column);

/* Such as "KB6 message (ollama)". */
char *grid_row_name(const struct grid_row *row);

/* Whether a reader would look for the row: a claim that changed, or anything with a failed test or an error. */
bool grid_row_is_trouble(const struct grid *grid, const struct grid_row *row);

/* For a format that may not have room for every row. */
void grid_put_trouble_first(struct grid *grid);
