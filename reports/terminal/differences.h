/* A comparison of programs on a terminal, with two to four lines for a difference. */
#pragma once

#include "reports/terminal/terminal.h"
#include "results/result.h"

void differences_print(struct terminal *terminal, const struct result *result);
