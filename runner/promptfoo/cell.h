/* One case in one column: a trial with promptfoo's steps around it, which ends as a row of the report. */
#pragma once

#include "runner/promptfoo/plan.h"

/* What the cells of a run share. */
struct stage {
    struct plan *plan;
    struct filler *filler;
    struct route_options route;
    gint64 deadline_us;          /* of the whole run, or 0 */
    struct value *stored;        /* outputs kept by storeOutputAs */
    struct value *conversations; /* earlier turns, by column and conversationId */
    bool keeps_rows;             /* for a report, and not only for the totals */
    struct progress *progress;   /* or NULL */
};

struct cell_position {
    size_t test_index; /* promptfoo's testIdx, which counts each case and each repeat */
    size_t first_repeat_index;
    unsigned repeat;
    size_t column;
};

struct cell {
    struct trial trial;
    struct stage *stage;
    struct planned_test *planned;
    struct cell_position position;
    const struct column *column;
    const struct target *target; /* the provider that answers: that of the column, unless the test has its own */
    struct value *test;          /* with the case's variables */
    bool has_ended;
    struct value *row;

    /* Work in progress. */
    struct value *vars;
    struct value *prompt;
    struct value *test_for_provider;
    size_t next_step; /* the variable to load, or the transform to apply */
    struct event *pause;
};

/* Submits the cell's trial to the engine. */
struct cell *cell_start(struct stage *stage, struct planned_test *planned, const struct value *test,
                        struct cell_position position);
void cell_free(struct cell *cell);
