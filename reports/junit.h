/* What a view adds to a JUnit report. */
#pragma once

#include "reports/view.h"

struct junit_case {
    const char *name;
    enum standing standing;
    const char *message;
    const GPtrArray *notes; /* or NULL */
    double seconds;
};

/* The cases that follow belong to this suite. */
void junit_start_suite(struct junit *junit, const char *name);
void junit_add_case(struct junit *junit, struct junit_case test);

/* A suite for each column of the grid. */
void junit_add_columns(struct junit *junit, const struct view *view);
