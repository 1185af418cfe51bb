#include "results/matrix.h"

static bool never(const void *)
{
    return false;
}

// clang-format off
SHAPE(matrix_column,
    MEMBER(matrix_column, spec, ALWAYS),
    MEMBER(matrix_column, mellea, NULLABLE),
    MEMBER(matrix_column, versions, NULLABLE),
    MEMBER(matrix_column, problem, NULLABLE),
    MEMBER(matrix_column, run, OMITTED, .shape = &run_result_shape, .applies = never));

SHAPE(matrix_cell,
    MEMBER(matrix_cell, outcome, REQUIRED, .words = outcome_names),
    MEMBER(matrix_cell, observed, OMITTED),
    MEMBER(matrix_cell, reason, OMITTED),
    MEMBER(matrix_cell, problem, OMITTED),
    MEMBER(matrix_cell, evidence, ALWAYS, .words = evidence_names),
    MEMBER(matrix_cell, rerun, OMITTED),
    MEMBER(matrix_cell, changed, ALWAYS));

SHAPE(matrix_row,
    MEMBER(matrix_row, entry, ALWAYS),
    MEMBER(matrix_row, id, REQUIRED),
    MEMBER(matrix_row, provider, ALWAYS),
    MEMBER(matrix_row, description, NULLABLE),
    MEMBER(matrix_row, changed, ALWAYS),
    MEMBER(matrix_row, cells, REQUIRED, .shape = &matrix_cell_shape, .has_gaps = true));

SHAPE(matrix_result,
    MEMBER(matrix_result, exit, REQUIRED),
    MEMBER(matrix_result, columns, REQUIRED, .shape = &matrix_column_shape),
    MEMBER(matrix_result, rows, REQUIRED, .shape = &matrix_row_shape));
// clang-format on
