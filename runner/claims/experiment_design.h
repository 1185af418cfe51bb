/* An experiment as its fixture describes it. For the experiment*.c files only. */
#pragma once

#include "runner/claims/experiment.h"

enum { ARMS_MAX = 2, SAMPLES_MAX = 10 * 1000 };

/* The pointers are borrowed from the test, and may be NULL. An experiment without `arms` has one empty arm. */
struct arm {
    const char *name;
    const struct value *vars;
    const struct value *probe;
};

struct experiment {
    enum experiment_kind kind;
    struct value *samples; /* a list of distinct maps, never empty */
    struct value *seeds;   /* a number for each sample */
    struct arm arms[ARMS_MAX];
    size_t arm_count;
    double min_rate;
    double max_rate;
    bool rehearse; /* first find out, without a model, whether the arms send the same requests */
};
