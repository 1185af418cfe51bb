/* Splits a template into text, and the tokens of its tags. */
#pragma once

#include "core/value.h"

enum token_kind {
    TOKEN_END,     /* of the template, or after an error */
    TOKEN_TEXT,    /* what lies between tags, raw blocks included */
    TOKEN_MARK,    /* an operator, a bracket, or one of {{ }} {% %} */
    TOKEN_NAME,    /* keywords too */
    TOKEN_LITERAL, /* a string, a number, true, false or none */
    TOKEN_REGEX,   /* the value is a list of the source and the flags */
};

struct scanner {
    enum token_kind kind;
    struct value *token;
    GError *error; /* the first one */

    const char *text;
    const char *cursor;
    const char *end;
    bool in_tag;
    unsigned depth; /* of the rule that the parser is in */
};

/* Reads a token. Before the first, set `text`, `cursor` and `end`. The text has a NUL after it. */
void scanner_advance(struct scanner *scanner);

/* Whether the token is this mark or name. scanner_accept() also moves past it, and scanner_expect() insists. */
bool scanner_at(const struct scanner *scanner, const char *word);
bool scanner_accept(struct scanner *scanner, const char *word);
void scanner_expect(struct scanner *scanner, const char *word);

/* Keeps the first error, with its line in the template. Only TOKEN_END follows. */
void scanner_fail(struct scanner *scanner, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Fails with "expected WHAT, found" and the token. */
void scanner_fail_expecting(struct scanner *scanner, const char *what);
