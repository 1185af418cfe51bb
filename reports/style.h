/* What a piece of a report means to its reader. Each format shows that in its own way. */
#pragma once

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

/* The style of a verdict or an outcome. Any other word, and NULL, is faint. */
enum style style_of(const char *word);
