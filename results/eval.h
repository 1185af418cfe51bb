/* What we ask of an eval's JSON report, whose shape is promptfoo's. */
#pragma once

#include "core/value.h"

/* The numbers are promptfoo's `failureReason`. */
enum test_outcome { TEST_PASS, TEST_FAIL, TEST_ERROR };

extern const char *const test_outcome_names[];

const struct value *eval_rows(const struct value *report);

/* The sum over all columns of one of their `metrics`, such as testPassCount. */
double eval_total(const struct value *report, const char *metric);
/* Whether rows passed although not one assertion was checked. */
bool eval_asserted_nothing(const struct value *report);

enum test_outcome eval_row_outcome(const struct value *row);

/* Why a row did not pass, or NULL. */
const struct value *eval_row_reason(const struct value *row);

/* The test's description, or else its vars, or else its number. */
char *eval_row_title(const struct value *row);
