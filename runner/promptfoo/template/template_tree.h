/* The syntax tree of a template, and its parser. */
#pragma once

#include "core/value.h"

/* The comment on each kind lists its `name`, if it has one, and then its children. */
enum node_kind {
    NODE_LITERAL,    /* the value is the `name` */
    NODE_VARIABLE,   /* name */
    NODE_REGEX,      /* list of the source and the flags */
    NODE_LIST,       /* items */
    NODE_MAP,        /* pairs */
    NODE_KEYWORDS,   /* pairs: the named arguments of a call, always its last child */
    NODE_PAIR,       /* key; value */
    NODE_GROUP,      /* the expression in brackets */
    NODE_MEMBER,     /* container, key */
    NODE_CALL,       /* function; arguments */
    NODE_METHOD,     /* method; object, arguments */
    NODE_FILTER,     /* filter; input, arguments */
    NODE_TEST,       /* test; input, arguments */
    NODE_UNARY,      /* operator; operand */
    NODE_BINARY,     /* operator; left, right */
    NODE_CHOICE,     /* condition, if true, if false: `if`, as a tag or inline */
    NODE_BLOCK,      /* parts, whose texts are joined */
    NODE_FOR,        /* list of names; source, body, else */
    NODE_SET,        /* list of names; value */
    NODE_MACRO,      /* macro; body, parameters: variables, then keywords */
    NODE_CALL_BLOCK, /* call, the macro that is its `caller` */
};

struct node {
    enum node_kind kind;
    struct value *name;
    GPtrArray *children;
    unsigned height;
};

/* Returns a block. */
struct node *template_parse(const char *text, size_t length, GError **error);
void node_free(struct node *node);

/* NULL past the last. */
const struct node *node_child(const struct node *node, size_t index);
