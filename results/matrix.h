/* Claims by versions of mellea. docs/reports.md describes each member. */
#pragma once

#include "results/run.h"

struct matrix_column {
    struct record record;
    char *spec;
    char *mellea; /* NULL, with a problem, if it would not install or import */
    struct value *versions;
    char *problem;
    struct run_result *run; /* what the cells are made from; not in the JSON */
};

struct matrix_cell {
    struct record record;
    enum outcome outcome;
    char *observed;
    char *reason;
    char *problem;
    enum evidence evidence;
    char *rerun;
    bool changed; /* since the last cell before it that has an outcome */
};

struct matrix_row {
    struct record record;
    char *entry;
    char *id;
    char *provider;
    char *description;
    bool changed;
    GPtrArray *cells; /* struct matrix_cell, or NULL where nothing ran */
};

struct matrix_result {
    struct record record;
    enum exit_code exit;
    GPtrArray *columns;
    GPtrArray *rows; /* those that changed come first */
};

extern const struct shape matrix_column_shape, matrix_cell_shape, matrix_row_shape, matrix_result_shape;
