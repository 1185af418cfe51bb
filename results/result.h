/* What a command found, and its JSON report. */
#pragma once

#include "results/compare.h"
#include "results/matrix.h"

enum { REPORT_VERSION = 1 };

enum result_kind { RESULT_CHECK, RESULT_MATRIX, RESULT_EVAL, RESULT_COMPARE, RESULT_LINT };

/* The report's `command`, by kind. */
extern const char *const result_kind_names[];

/* One that is written out as an argument, such as &(struct result){RESULT_CHECK, .run = run}, only borrows. */
typedef struct result {
    enum result_kind kind;
    struct run_result *run;         /* of check */
    struct matrix_result *matrix;   /* of matrix */
    struct compare_result *compare; /* of compare, and of bisect with programs */
    struct value *json;             /* of eval and lint, whose shapes are others'; and of any that was read */
} Result;

/* Refuses JSON that is not a whole report of check, compare, matrix or eval, and a newer format. */
struct result *result_read(const struct value *json, GError **error);
struct result *result_load(const char *path, GError **error);
void result_free(struct result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Result, result_free)

struct value *result_write(const struct result *result);

enum exit_code result_exit_code(const struct result *result);
