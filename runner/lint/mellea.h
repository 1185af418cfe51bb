/* What mellea does with what it is given, as the fixtures measure it. */
#pragma once

#include "runner/lint/walk.h"

/* A call that asks the model. */
struct request {
    const struct node *call;
    const char *verb;           /* instruct, act, chat or query; "stub" for a @generative function */
    const struct thing *schema; /* NULL without format= */
    const struct thing *session;
    const struct thing *requirements; /* any one of them, or NULL */
    const void *program;
    size_t clock;
    bool open;             /* it may have arguments that cannot be seen */
    bool requires_parsing; /* a requirement parses the reply, or may do so out of sight */
    bool is_trial;         /* it stands for whatever call a validator is tried on */
};

/* What came of calling a validator as mellea would. */
struct validator_trial {
    const struct thing *function; /* without simple_validate() */
    bool is_raw;
    const struct node *given;      /* where it is passed */
    const struct request *request; /* that it checks, or NULL where it is only declared */
    const struct thing *result;
    const struct node *misuse;   /* where it takes a context for text, or text for a context */
    const struct node *unfilled; /* a parameter, behind a decorator, that gets no argument */
    const char *found_key;       /* a field's name that it looks for in the JSON text */
    const char *found_choice;    /* likewise, a part of every choice of a Literal */
    bool measures_json;
    bool reads_context;
    bool parses;
    bool raises;
};

/* mellea.c */

/* The result, or NULL if the callee is nothing of mellea's. */
const struct thing *mellea_call(struct walk *walk, const struct thing *callee, const struct arguments *arguments);
const struct thing *mellea_requirement(struct walk *walk, const struct thing *validator, const struct node *given);

/* reply.c: things that have a request. */

/* NULL for a method. */
const struct thing *mellea_attribute(struct walk *walk, const struct thing *owner, const char *name,
                                     const struct node *node, bool called);
const struct thing *mellea_subscript(struct walk *walk, const struct thing *owner, const struct thing *key,
                                     const struct node *node);
/* What str() gives. */
const struct thing *mellea_as_text(struct walk *walk, const struct thing *thing);
void mellea_note_text_use(struct walk *walk, const struct thing *thing, const struct node *node);
/* The least length of a reply that a validator is handed, and 0 for anything else. */
long mellea_reply_length(struct walk *walk, const struct thing *thing);

/* These give a truth. */
const struct thing *mellea_has_attribute(struct walk *walk, const struct thing *owner, const char *name);
const struct thing *mellea_is_instance(const struct thing *thing, const struct thing *classes);
const struct thing *mellea_reply_contains(struct walk *walk, const struct thing *reply, const struct thing *part);
