/* A result as rows by columns: claims by version, or tests by prompt and provider. */
#pragma once

#include "reports/style.h"
#include "results/answer.h"
#include "results/result.h"

typedef struct grid Grid;

struct grid_cell {
    const char *outcome; /* its name; NULL where nothing ran */
    enum style style;
    enum standing standing;
    bool changed;
    bool is_expected;           /* a failure that is known and agreed */
    const struct value *text;   /* what was observed, or the output */
    const struct value *reason; /* why a test did not pass */
    double seconds;
    const void *source; /* for the view that made it */
};

struct grid_row {
    const char *entry; /* "" for a test */
    char *title;
    const char *provider; /* of a claim, as is the description; either may be NULL */
    const char *description;
    size_t number; /* of a test, from 1 */
    bool changed;
    bool disputes;
    const void *source;
    struct grid_cell cells[];
};

struct grid {
    GPtrArray *columns;     /* their titles */
    size_t earlier_columns; /* how many of the first show another run, for comparison */
    GPtrArray *rows;        /* claims that changed come first; otherwise in the result's order */
    struct value *texts;    /* a list of those that the result holds in another form */
};

/* The grid borrows from the result. */
struct grid *grid_new(const struct result *result);
void grid_free(struct grid *grid);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grid, grid_free)

/* For a view, once it has added the columns. */
struct grid_row *grid_add_row_take(struct grid *grid, const char *entry, char *title, const void *source);
struct grid_cell grid_claim_cell(struct grid *grid, enum outcome outcome, const char *observed, bool changed);

/* Appends what a cell says besides its outcome. A claim's value is given only where it tells something: in a row that
 * changed, at first and after each change. */
void grid_append_cell_text(GString *out, const struct grid_row *row, size_t column);

/* Such as "KB6 message (ollama)". */
char *grid_row_name(const struct grid_row *row);

/* For a format that may not have room for every row. Trouble is a change, a failed test or an error. */
void grid_put_trouble_first(struct grid *grid);
