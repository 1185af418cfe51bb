/* What differs when programs run on two environments. docs/compare.md describes each member. */
#pragma once

#include "core/exit_code.h"
#include "results/record.h"

/* What answers a program's calls. The first four are the stand-in's. */
enum scenario : unsigned {
    SCENARIO_NONE,
    SCENARIO_AGREEABLE,
    SCENARIO_REFUSING,
    SCENARIO_TRUNCATED,
    SCENARIO_FAILING,
    SCENARIO_SCRIPTED,
    SCENARIO_RECORDED,
};

enum program_outcome : unsigned { PROGRAM_ERROR, PROGRAM_SAME, PROGRAM_DIFFERS, PROGRAM_BREAKS };

/* In order of urgency. */
enum difference_kind : unsigned {
    DIFFERENCE_RAISED,
    DIFFERENCE_EXIT,
    DIFFERENCE_REQUEST,
    DIFFERENCE_CALLS,
    DIFFERENCE_OUTPUT,
    DIFFERENCE_WARNING,
};

/* By value, as the JSON has them. */
extern const char *const scenario_names[], *const program_outcome_names[], *const difference_kind_names[];

struct compare_side {
    struct record record;
    char *spec; /* as it was asked for */
    char *mellea;
    struct value *versions; /* of Python and of every installed package, by name */
    char *note;             /* such as that the project's own pin was overridden, or NULL */
};

struct program_result {
    struct record record;
    char *id;
    enum program_outcome result;
    char *problem;          /* why it could not be compared */
    unsigned calls;         /* to the model, in its first run on the old side */
    unsigned borrowed;      /* replies that the new side got from the old side's recordings, for changed requests */
    struct value *refused;  /* the hosts that it tried to reach, or NULL */
    struct value *uncalled; /* the names of the tools that it offered and the stand-in did not call, or NULL */
    char *rerun;
};

struct difference {
    struct record record;
    char *id;
    enum difference_kind kind;
    bool breaks;   /* a program ran before, and now does not */
    char *summary; /* one line, of at most about 200 characters */
    char *field;   /* such as "model", "messages[].content" or "stdout" */
    char *old;     /* the smallest excerpts that show it, with context; NULL where that side has nothing */
    char *new;
    char *at;                /* FILE:LINE in the user's code, or NULL */
    struct value *programs;  /* a list of ids */
    struct value *scenarios; /* a list of names */
    bool borrowed;           /* it showed in a run with borrowed replies */
    bool accepted;
    char *since;   /* from bisect: the release or commit that brought it, or several of them; else NULL */
    char *subject; /* that commit's title, or NULL */
    char *rerun;
};

struct compare_result {
    struct record record;
    enum exit_code exit;
    unsigned runs;
    char *started;
    double seconds;
    bool interrupted;
    struct compare_side *old;
    struct compare_side *new;
    GPtrArray *programs;    /* struct program_result, in the order given */
    GPtrArray *differences; /* struct difference: breaks first, then by kind, then those of most programs */
    GPtrArray *noise;       /* struct difference: what was set aside, since it also differs between runs of one side */
    char *accepted_file;    /* where --accept keeps ids */
    bool accepted;          /* this run wrote that file */
    bool show_noise;        /* the terminal lists `noise`. It is not in the JSON */
};

extern const struct shape compare_side_shape, program_result_shape, difference_shape, compare_result_shape;
