/* The arithmetic of derived metrics: numbers, names, + - * / % ^, brackets, and min, max, mean, sum, pow, sqrt, abs,
 * exp, log, round, floor and ceil. */
#pragma once

#include "core/value.h"

/* Fails at the text if it holds anything else. */
bool formula_check(const struct value *text, GError **error);

/* Names are members of `scores`. As in promptfoo, a formula with a name that is not there gives 0. */
double formula_evaluate(const struct value *text, const struct value *scores);
