/* A Python file's syntax, as runner/lint/walk/syntax_worker.py reduces it.
 *
 * The worker writes one record a line, children before their parent: the kind's number, the line, the column in
 * bytes, the number of children and the text, with spaces between. It refuses very deep nesting, so a walk may
 * recurse. `await`, expression statements and the braces of f-strings leave no node. */
#pragma once

#include "core/value.h"

/* Each with its text, if it has one, and its [children]. The worker lists them in the same order. */
enum node_kind {
    NODE_ABSENT,
    NODE_BLOCK,         /* [items...] */
    NODE_OTHER,         /* a name that it binds [parts...] */
    NODE_NAME,          /* name */
    NODE_ATTRIBUTE,     /* name [owner] */
    NODE_TEXT,          /* content, with CR for a line break */
    NODE_CONSTANT,      /* True, False, None or digits */
    NODE_FORMATTED,     /* [parts...] */
    NODE_CALL,          /* [callee, arguments..., keywords...] */
    NODE_KEYWORD,       /* name, empty for ** [value] */
    NODE_STARRED,       /* [value] */
    NODE_SUBSCRIPT,     /* [owner, index] */
    NODE_SEQUENCE,      /* [items...] */
    NODE_DICT,          /* [keys, values] */
    NODE_COMPREHENSION, /* [loops, element] */
    NODE_LOGICAL,       /* And or Or [operands...] */
    NODE_BINARY,        /* ast's name of the operator [left, right] */
    NODE_UNARY,         /* operator [operand] */
    NODE_COMPARE,       /* first operator [operands...] */
    NODE_YIELD,         /* [value] */
    NODE_FUNCTION,      /* name, empty for a lambda [parameters, decorators, body, returns] */
    NODE_ASYNC_FUNCTION,
    NODE_PARAMETER, /* name [annotation, default] */
    NODE_KEYWORD_PARAMETER,
    NODE_REST_PARAMETER,
    NODE_KEYWORDS_PARAMETER,
    NODE_CLASS,     /* name [bases, decorators, body] */
    NODE_ASSIGN,    /* [value, targets...] */
    NODE_ANNOTATED, /* [value, target, annotation] */
    NODE_AUGMENTED, /* operator [value, target] */
    NODE_GLOBAL,    /* Global or Nonlocal [names...] */
    NODE_RETURN,    /* [value] */
    NODE_RAISE,     /* [exception] */
    NODE_ASSERT,    /* [test, message] */
    NODE_JUMP,      /* Break or Continue */
    NODE_IF,        /* statement or expression [test, then, else] */
    NODE_LOOP,      /* [target, absent for `while`; iterable or test; body; else] */
    NODE_WITH,      /* [assignments, body] */
    NODE_TRY,       /* [body, handlers, else, finally] */
    NODE_HANDLER,   /* name [type, body] */
    NODE_MATCH,     /* [subject, cases] */
    NODE_IMPORT,    /* [aliases...] */
    NODE_FROM,      /* module, with leading dots [aliases...] */
    NODE_ALIAS,     /* name [its name here, if another] */
};

enum { NODE_KINDS = NODE_ALIAS + 1 };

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
