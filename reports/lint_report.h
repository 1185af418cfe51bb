/* Renders the JSON report of `lint` (docs/lint.md). */
#pragma once

#include "core/value.h"

/* FILE:LINE:COLUMN */
char *lint_place_name(const struct value *place);

/* On standard output. */
void lint_report_print(const struct value *report);

/* As SARIF 2.1.0. */
struct value *lint_report_as_sarif(const struct value *report);
