/* What an expression of the user's program may stand for, as far as reading can tell, and the memory that holds it.
 *
 * Values never change, and last as long as their memory. Whatever does change (a variable, an attribute) is a
 * cell, named by an owner and a name. A fork follows several paths from one state and joins what each left there. */
#pragma once

#include "runner/lint/walk/tree.h"

/* Each with the members that it uses. */
enum abstract_kind {
    ABSTRACT_UNKNOWN,
    ABSTRACT_GATE,     /* unknown, and depends on which version is installed */
    ABSTRACT_EXTERNAL, /* text: a dotted name from outside the project; vague if nothing imports it */
    ABSTRACT_FOREIGN,  /* text: the external name whose call gave it */
    ABSTRACT_METHOD,   /* text: its name; inner: an owner whose source is not in the project */
    ABSTRACT_EITHER,   /* items: the possibilities */

    ABSTRACT_NONE,
    ABSTRACT_BOOL,     /* number */
    ABSTRACT_NUMBER,   /* number; vague for "at least" */
    ABSTRACT_TEXT,     /* text; vague if that is only the parts that are known */
    ABSTRACT_SEQUENCE, /* items; vague if it has others, which are in a cell */
    ABSTRACT_DICT,
    ABSTRACT_TYPE, /* text: list, Optional and so on; items: what is in the brackets. For type(x), inner: x */

    ABSTRACT_SCOPE,    /* scope: the one around it */
    ABSTRACT_OUTER,    /* scope: where a global or nonlocal name lives */
    ABSTRACT_MODULE,   /* text: its path; vague for a folder with no __init__.py. It is a scope too */
    ABSTRACT_FUNCTION, /* node, scope; inner: the self that it is bound to */
    ABSTRACT_PARTIAL,  /* inner, arguments */
    ABSTRACT_CLASS,    /* node; scope: its body's; items: its bases */
    ABSTRACT_INSTANCE, /* inner: its class */
    ABSTRACT_SUPER,    /* inner: self; scope: the class to look beyond */

    ABSTRACT_SUBJECT, /* role: which object of the subject's (subject.h) */
};

enum subject_role : unsigned char;

typedef const struct abstract_value AbstractValue;

struct abstract_value {
    enum abstract_kind kind;
    enum subject_role role; /* 0 for any other kind */
    bool vague;
    long number;
    const char *text;
    const struct node *node;
    AbstractValue *inner;
    AbstractValue *scope;
    const struct request *request; /* the subject's own */
    const struct arguments *arguments;
    size_t count;
    AbstractValue *const *items;
};

extern AbstractValue abstract_unknown, abstract_gate, abstract_none, abstract_true, abstract_false;

/* Loops over the possibilities of a value, of which NULL has none. */
#define ABSTRACT_EACH(option, whole)                                                                                   \
    for (size_t option##_index = 0, option##_once = 1; option##_once; option##_once = 0)                               \
        for (AbstractValue *option##_from = (whole), *(option);                                                        \
             ((option) = abstract_option(option##_from, option##_index)); option##_index++)

AbstractValue *or_unknown(AbstractValue *value);
AbstractValue *abstract_option(AbstractValue *value, size_t index);
/* The first possibility of that kind, or NULL. */
AbstractValue *abstract_find(AbstractValue *value, enum abstract_kind kind);
/* Whether nothing is known about what it is. */
bool abstract_is_opaque(AbstractValue *value);
/* Whether it may be an annotation. */
bool abstract_is_type(AbstractValue *value);
/* The name of a class or function, the last part of an external name, or "". */
const char *abstract_name(AbstractValue *value);
/* Whether it is an external name in that package, or the result of calling one. */
bool abstract_is_from(AbstractValue *value, const char *package);
AbstractValue *abstract_bool(bool truth);
/* &abstract_true, &abstract_false or &abstract_unknown. */
AbstractValue *abstract_truth(AbstractValue *value);

/* Whether `word` is one of the `words`, which have spaces between them. */
bool word_in(const char *word, const char *words);
/* Whether the text holds one of the lower-case `phrases`, which have "|" between them, in any case. */
bool text_mentions(const char *text, const char *phrases);

struct memory *memory_new(void);
void memory_free(struct memory *memory);
void *memory_copy(struct memory *memory, const void *bytes, size_t size);
const char *memory_format(struct memory *memory, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* One or the other. Either may be NULL. */
AbstractValue *abstract_join(struct memory *memory, AbstractValue *a, AbstractValue *b);

/* NULL if the cell was never set. Names must last as long as the memory. */
AbstractValue *memory_get(const struct memory *memory, const void *owner, const char *name);
void memory_set(struct memory *memory, const void *owner, const char *name, AbstractValue *value);
/* Sets it on every path. */
void memory_keep(struct memory *memory, const void *owner, const char *name, AbstractValue *value);
/* Adds a possibility to the cell, on every path. */
void memory_gather(struct memory *memory, const void *owner, const char *name, AbstractValue *value);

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
