/* What a piece of a report means to its reader. Each format shows that in its own way. */
#pragma once

#include "results/run.h"

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_GOOD,    /* holds, verified, pass */
    STYLE_BAD,     /* fails, regressed */
    STYLE_WARNING, /* disputed, inconclusive */
    STYLE_ERROR,   /* could not be run */
    STYLE_NOTICE,  /* resolved; a command to type */
};

enum style outcome_style(enum outcome outcome);
enum style verdict_style(enum verdict verdict);
