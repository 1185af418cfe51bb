/* A result in the terms that every format shares: a summary, findings and a grid. Each kind of result fills them in
 * through a struct view_type, which is a file of views/ and a row in view.c. */
#pragma once

#include "core/phrase.h"
#include "reports/findings.h"
#include "reports/grid.h"
#include "results/result.h"

typedef struct view View;
struct junit;
struct terminal;

/* It borrows from the result. */
struct view {
    const struct view_type *type;
    const struct result *result;
    enum exit_code exit;
    bool interrupted;
    GString *title;     /* mellea 0.8.0 against 0.7.0 */
    GString *question;  /* Does the KB still hold on mellea 0.8.0? It may be empty. */
    const char *answer; /* No */
    enum style style;
    GString *reason;        /* 2 claims changed, in KB10. */
    GString *tally;         /* 10 entries: 6 verified, ... It may be empty. */
    struct value *facts;    /* label to text: what else the reader should know of the run */
    struct value *commands; /* what for, to the command to type next */
    struct findings findings;

    /* Each of these may be NULL. */
    const GPtrArray *entries; /* struct entry_result. Where room is short, their table stands for the grid */
    const char *started;      /* in ISO 8601 */
    const char *mode;
    const struct value *versions;
};

struct view_type {
    const char *row_noun;  /* Claim */
    const char *good_verb; /* hold */
    const char *list_key;  /* of the list in the JSON whose items are the lines of JSON Lines */
    bool grid_is_optional; /* --no-table leaves it out */
    bool shows_last_text;  /* a wide terminal gives each row's last text a column */

    /* Fills in the summary and the findings, and returns the answer. */
    enum answer (*describe)(struct view *view);
    void (*fill_grid)(struct grid *grid, const struct result *result);
    void (*add_suites)(struct junit *junit, const struct view *view);
    void (*write_csv)(GString *out, const struct view *view);
    /* What opens below a row of the page. */
    void (*write_details)(GString *out, const struct view *view, const struct grid *grid, const struct grid_row *row);
    /* If set, it goes on from the end of a terminal's title to the summary, in place of the grid and the findings. */
    void (*print_body)(struct terminal *terminal, const struct result *result);
};

extern const struct view_type check_view, matrix_view, eval_view, compare_view;

const struct view_type *view_type_of(const struct result *result);

struct view *view_new(const struct result *result);
void view_free(struct view *view);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(View, view_free)
