/* What mellea does with what it is given, as the fixtures measure it. The mellea_*.c files answer
 * runner/lint/walk/subject.h with it, and tell the rules what they meet. */
#pragma once

#include "runner/lint/walk/subject.h"

/* Each with the members of an abstract value that it uses. */
enum subject_role : unsigned char {
    MELLEA_NOTHING,
    MELLEA_SESSION,     /* inner: its model options */
    MELLEA_CONTEXT,     /* one that keeps history. request: its last turn, if any; inner: the context before that */
    MELLEA_STRATEGY,    /* inner: its requirements */
    MELLEA_REQUIREMENT, /* inner: its validator, if any; node: where that is given */
    MELLEA_WRAPPED,     /* inner: the function under simple_validate() */
    MELLEA_VERDICT,     /* inner: the result in a ValidationResult */
    MELLEA_STUB,        /* inner: the function under @generative */
    MELLEA_THUNK,       /* request */
    MELLEA_SAMPLING,    /* request */
    MELLEA_MESSAGE,     /* request */
    MELLEA_REPLY,       /* request. The model's text; vague once it is edited */
    MELLEA_ARGUMENT,    /* request. The context that a raw validator is handed */
};

#define MELLEA_NEW(walk, ...) ABSTRACT_NEW(walk, ABSTRACT_SUBJECT, .role = __VA_ARGS__)

/* A call that asks the model. */
struct request {
    const struct node *call;
    const char *verb;      /* instruct, act, chat or query; "stub" for a @generative function */
    AbstractValue *schema; /* NULL without format= */
    AbstractValue *session;
    AbstractValue *requirements; /* any one of them, or NULL */
    const void *program;
    size_t clock;
    bool open;             /* it may have arguments that cannot be seen */
    bool requires_parsing; /* a requirement parses the reply, or may do so out of sight */
    bool is_dry_run;       /* it stands for whatever call a validator is tried on */
};

/* What came of calling a validator as mellea would. */
struct dry_run {
    AbstractValue *function; /* without simple_validate() */
    bool is_raw;
    const struct node *given;      /* where it is passed */
    const struct request *request; /* that it checks, or NULL where it is only declared */
    AbstractValue *result;
    const struct node *misuse;   /* where it takes a context for text, or text for a context */
    const struct node *unfilled; /* a parameter, behind a decorator, that gets no argument */
    const char *found_key;       /* a field's name that it looks for in the JSON text */
    const char *found_choice;    /* likewise, a part of every choice of a Literal */
    bool measures_json;
    bool reads_context;
    bool parses;
    bool raises;
};

/* The first possibility in that role, or NULL. */
AbstractValue *mellea_find(AbstractValue *value, enum subject_role role);

/* These give a truth. */
AbstractValue *mellea_has_attribute(struct walk *walk, AbstractValue *owner, const char *name);
AbstractValue *mellea_is_instance(AbstractValue *value, AbstractValue *classes);
