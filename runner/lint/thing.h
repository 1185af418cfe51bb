/* What an expression of the user's program may stand for, as far as reading can tell, and the memory that holds it.
 *
 * Things never change, and last as long as their memory. Whatever does change (a variable, an attribute, a session's
 * context) is a cell, named by an owner and a name. A fork follows several paths from one state and joins what each
 * left in the cells. */
#pragma once

#include "runner/lint/tree.h"

/* Each with the members that it uses. */
enum thing_kind {
    THING_UNKNOWN,
    THING_GATE,     /* unknown, and depends on which version is installed */
    THING_EXTERNAL, /* text: a dotted name from outside the project; vague if nothing imports it */
    THING_FOREIGN,  /* text: the external name whose call gave it */
    THING_METHOD,   /* text: its name; inner: an owner whose source is not in the project */
    THING_EITHER,   /* items: the possibilities */

    THING_NONE,
    THING_BOOL,     /* number */
    THING_NUMBER,   /* number; vague for "at least" */
    THING_TEXT,     /* text; vague if that is only the parts that are known */
    THING_SEQUENCE, /* items; vague if it has others, which are in a cell */
    THING_DICT,
    THING_TYPE, /* text: list, Optional and so on; items: what is in the brackets. For type(x), inner: x */

    THING_SCOPE,    /* scope: the one around it */
    THING_OUTER,    /* scope: where a global or nonlocal name lives */
    THING_MODULE,   /* text: its path; vague for a folder with no __init__.py. It is a scope too */
    THING_FUNCTION, /* node, scope; inner: the self that it is bound to */
    THING_PARTIAL,  /* inner, arguments */
    THING_CLASS,    /* node; scope: its body's; items: its bases */
    THING_INSTANCE, /* inner: its class */
    THING_SUPER,    /* inner: self; scope: the class to look beyond */

    THING_SESSION,     /* text: its backend, if known; inner: its model options */
    THING_CONTEXT,     /* one that keeps history. request: its last turn, if any; inner: the context before that */
    THING_STRATEGY,    /* inner: its requirements */
    THING_REQUIREMENT, /* inner: its validator, if any; node: where that is given */
    THING_WRAPPED,     /* inner: the function under simple_validate() */
    THING_VERDICT,     /* inner: the result in a ValidationResult */
    THING_STUB,        /* inner: the function under @generative */
    THING_THUNK,       /* request */
    THING_SAMPLING,    /* request */
    THING_MESSAGE,     /* request */
    THING_REPLY,       /* request. The model's text; vague once it is edited */
    THING_ARGUMENT,    /* request. The context that a raw validator is handed */
};

struct thing {
    enum thing_kind kind;
    bool vague;
    long number;
    const char *text;
    const struct node *node;
    const struct thing *inner;
    const struct thing *scope;
    const struct request *request;
    const struct arguments *arguments;
    size_t count;
    const struct thing *const *items;
};

extern const struct thing thing_unknown, thing_gate, thing_none, thing_true, thing_false;

/* Loops over the possibilities of a thing, of which NULL has none. */
#define THING_EACH(option, whole)                                                                                      \
    for (size_t option##_index = 0, option##_once = 1; option##_once; option##_once = 0)                               \
        for (const struct thing *option##_from = (whole), *(option);                                                   \
             ((option) = thing_option(option##_from, option##_index)); option##_index++)

const struct thing *thing_option(const struct thing *thing, size_t index);
/* The first possibility of that kind, or NULL. */
const struct thing *thing_find(const struct thing *thing, enum thing_kind kind);
/* Whether nothing is known about what it is. */
bool thing_is_opaque(const struct thing *thing);
/* The name of a class or function, the last part of an external name, or "". */
const char *thing_name(const struct thing *thing);
/* Whether it is an external name in that package, or the result of calling one. */
bool thing_is_from(const struct thing *thing, const char *package);
const struct thing *thing_bool(bool truth);
/* &thing_true, &thing_false or &thing_unknown. */
const struct thing *thing_truth(const struct thing *thing);

/* Whether `word` is one of the `words`, which have spaces between them. */
bool word_in(const char *word, const char *words);
/* Whether the text holds one of the lower-case `phrases`, which have "|" between them, in any case. */
bool text_mentions(const char *text, const char *phrases);

struct memory *memory_new(void);
void memory_free(struct memory *memory);
void *memory_copy(struct memory *memory, const void *bytes, size_t size);
const char *memory_format(struct memory *memory, const char *format, ...) G_GNUC_PRINTF(2, 3);

#define THING_NEW(memory, ...)                                                                                         \
    ((const struct thing *)memory_copy(memory, &(struct thing){.kind = __VA_ARGS__}, sizeof(struct thing)))

/* One or the other. Either may be NULL. */
const struct thing *thing_join(struct memory *memory, const struct thing *a, const struct thing *b);

/* NULL if the cell was never set. Names must last as long as the memory. */
const struct thing *memory_get(const struct memory *memory, const void *owner, const char *name);
void memory_set(struct memory *memory, const void *owner, const char *name, const struct thing *thing);
/* Sets it on every path. */
void memory_keep(struct memory *memory, const void *owner, const char *name, const struct thing *thing);

struct fork {
    struct memory *memory;
    size_t mark;
    size_t paths;
    GArray *changes;
};

struct fork fork_begin(struct memory *memory);
/* Takes the present state as the end of one path. */
void fork_record(struct fork *fork);
/* Goes back to the state in which the fork began. */
void fork_rewind(const struct fork *fork);
/* Ends the fork in the join of its paths. Returns whether there was one. */
bool fork_join(struct fork *fork);
/* Ends a fork that has no paths, and puts what was done since it began beyond any rewinding. */
void fork_commit(const struct fork *fork);
