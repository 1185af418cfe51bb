/* A Python file's syntax, as runner/lint/syntax_worker.py reduces it.
 *
 * The worker writes one record a line, children before their parent: the kind's letter, then the line, the column in
 * bytes, the number of children and the text, with spaces between. It refuses very deep nesting, so a walk may
 * recurse. `await`, expression statements and the braces of f-strings leave no node. */
#pragma once

#include "core/value.h"

/* Each with its text, if it has one, and its [children]. */
enum node_kind {
    NODE_ABSENT = '_',
    NODE_BLOCK = 'B',         /* [items...] */
    NODE_OTHER = 'o',         /* a name that it binds [parts...] */
    NODE_NAME = 'n',          /* name */
    NODE_ATTRIBUTE = 'a',     /* name [owner] */
    NODE_TEXT = 's',          /* content, with CR for a line break */
    NODE_CONSTANT = 'c',      /* True, False, None or digits */
    NODE_FORMATTED = 'j',     /* [parts...] */
    NODE_CALL = 'C',          /* [callee, arguments..., keywords...] */
    NODE_KEYWORD = 'k',       /* name, empty for ** [value] */
    NODE_STARRED = '*',       /* [value] */
    NODE_SUBSCRIPT = '[',     /* [owner, index] */
    NODE_SEQUENCE = '(',      /* [items...] */
    NODE_DICT = '{',          /* [keys, values] */
    NODE_COMPREHENSION = 'G', /* [loops, element] */
    NODE_LOGICAL = '&',       /* And or Or [operands...] */
    NODE_BINARY = 'b',        /* ast's name of the operator [left, right] */
    NODE_UNARY = '-',         /* operator [operand] */
    NODE_COMPARE = '<',       /* first operator [operands...] */
    NODE_YIELD = 'y',         /* [value] */
    NODE_FUNCTION = 'F',      /* name, empty for a lambda [parameters, decorators, body, returns] */
    NODE_ASYNC_FUNCTION = 'A',
    NODE_PARAMETER = 'p', /* name [annotation, default] */
    NODE_KEYWORD_PARAMETER = 'q',
    NODE_REST_PARAMETER = 'v',
    NODE_KEYWORDS_PARAMETER = 'w',
    NODE_CLASS = 'K',     /* name [bases, decorators, body] */
    NODE_ASSIGN = '=',    /* [value, targets...] */
    NODE_ANNOTATED = ':', /* [value, target, annotation] */
    NODE_AUGMENTED = '+', /* operator [value, target] */
    NODE_GLOBAL = 'g',    /* Global or Nonlocal [names...] */
    NODE_RETURN = 'R',    /* [value] */
    NODE_RAISE = 'X',     /* [exception] */
    NODE_ASSERT = '!',    /* [test, message] */
    NODE_JUMP = 'J',      /* Break or Continue */
    NODE_IF = 'I',        /* statement or expression [test, then, else] */
    NODE_LOOP = 'L',      /* [target, absent for `while`; iterable or test; body; else] */
    NODE_WITH = 'W',      /* [assignments, body] */
    NODE_TRY = 'T',       /* [body, handlers, else, finally] */
    NODE_HANDLER = 'E',   /* name [type, body] */
    NODE_MATCH = 'M',     /* [subject, cases] */
    NODE_IMPORT = 'i',    /* [aliases...] */
    NODE_FROM = 'f',      /* module, with leading dots [aliases...] */
    NODE_ALIAS = 'l',     /* name [its name here, if another] */
};

/* The children of a function or class. */
enum { PART_PARAMETERS, PART_BASES = PART_PARAMETERS, PART_DECORATORS, PART_BODY, PART_RETURNS };

struct node {
    enum node_kind kind;
    unsigned line;
    unsigned byte_column;
    unsigned count;
    const char *text;
    const struct node *children;
    const struct source *source;
};

#define NODE_EACH(child, parent)                                                                                       \
    for (const struct node *(child) = (parent)->children; (child) < (parent)->children + (parent)->count; (child)++)

struct source {
    char *path;      /* as shown */
    char *real_path; /* absolute, with links resolved */
    bool listed;     /* to be linted, and not only imported by a file that is */
    /* The worker's answer without the tree, or NULL until it has come. */
    struct value *answer;
    const struct node *root; /* NULL if the file does not parse */
    char *records;
    struct node *nodes;
};

void source_read_answer(struct source *source, const struct value *answer);
void source_free(struct source *source);

/* From 1, in characters. */
unsigned node_column(const struct node *node);

/* Whether the node, or any below it, passes the test. */
bool node_any(const struct node *node, bool (*test)(const struct node *node));
