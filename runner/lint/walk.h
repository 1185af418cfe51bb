/* Reads a project in the order in which it would run, with things (thing.h) in the place of values. It takes both
 * sides of a branch, follows calls and imports within the project, and tells the rules what is done with mellea.
 *
 * Functions that give a thing give &thing_unknown where they cannot tell, and NULL only where they say so. */
#pragma once

#include "runner/lint/sources.h"
#include "runner/lint/thing.h"

/* What the code around a place would survive. */
enum guard {
    GUARD_JSON = 1 << 0,        /* JSONDecodeError */
    GUARD_PYDANTIC = 1 << 1,    /* ValidationError */
    GUARD_ATTRIBUTE = 1 << 2,   /* AttributeError, caught alone and so on purpose */
    GUARD_IMPORT = 1 << 3,      /* ImportError; or a version check stands in the way */
    GUARD_IMPORT_HERE = 1 << 4, /* the same by a catch-all, which says nothing about the functions that it calls */
};

enum { ARGUMENTS_MAX = 24, ITEMS_MAX = 64, UNROLLED_MAX = 16 };

struct argument {
    const char *name; /* NULL if it is positional */
    const struct node *node;
    const struct thing *thing;
};

struct arguments {
    const struct node *call; /* NULL where a function is read with no caller */
    bool open;               /* there may be others */
    size_t count;
    struct argument items[ARGUMENTS_MAX];
};

/* What a test is taken to give on the path at hand. */
struct fact {
    const struct fact *earlier;
    const struct node *test;
    bool truth;
};

/* A function or module that is being read. */
struct frame {
    const struct frame *caller;
    const struct node *call;
    const struct arguments *arguments;
    const struct fact *facts;
    const struct thing *function;
    const struct thing *scope;
    const struct thing *class; /* whose body this is */
    struct fork *returns;
    struct fork *breaks;
    struct fork *continues;
    const struct thing *result;
    const struct thing *yielded;
    size_t started; /* the clock when it was entered */
    unsigned calls; /* how deep it is */
    bool skipped;   /* a branch was left out, since its test was known */
};

struct walk {
    struct memory *memory;
    struct sources *sources;
    const struct value *index;
    struct value *findings; /* by what makes two the same */
    struct value *uses;
    GPtrArray *functions; /* struct thing: each one of the listed files, as it was first defined */

    struct frame *frame;
    struct validator_trial *trial; /* the validator that is being tried, or NULL */
    const void *program;           /* calls made under two of these are not known to share a process */
    unsigned guards;
    bool dead;        /* this path has returned, jumped or raised */
    bool typing_only; /* under TYPE_CHECKING */
    unsigned depth;
    unsigned splits; /* how many facts are assumed */
    size_t clock;    /* counts nodes */
    size_t deadline; /* past this clock, calls are no longer followed */
    size_t gates;    /* counts what was read that depends on a version */
    size_t missing;  /* counts what was asked of mellea that it lacks */
    size_t notable;  /* counts what makes a loop worth a second reading */
};

/* walk.c */

/* Reads every listed file, and each function in them. */
void walk_project(struct walk *walk);
/* Reads a module's own statements. */
void walk_module(struct walk *walk, const struct thing *module, const struct node *root);
bool walk_may_descend(const struct walk *walk);

/* statement.c */

/* Reads a statement or an expression. */
const struct thing *walk_node(struct walk *walk, const struct node *node);
/* Reads an expression as if it stood in another scope. */
const struct thing *walk_node_in(struct walk *walk, const struct thing *scope, const struct node *node);
/* Ends the path at hand as one of the fork's, and starts the next. */
void walk_next_path(struct walk *walk, struct fork *fork);
/* Whether it plainly ends in an exception or an exit, as a die() does. */
bool walk_never_returns(const struct thing *callee);
unsigned walk_guards_of(const struct thing *exceptions);

/* facts.c */

void facts_read_block(struct walk *walk, const struct node *block);
/* The truth of a test by the facts at hand. */
const struct thing *facts_answer(const struct walk *walk, const struct node *test);

/* expression.c */

const struct thing *walk_expression(struct walk *walk, const struct node *node);
/* Notes that a branch is left out. */
void walk_note_skip(struct walk *walk);
const struct thing *text_join(struct walk *walk, const struct thing *first, const struct thing *second);

/* names.c */

const struct thing *name_read(struct walk *walk, const struct thing *scope, const char *name);
void name_write(struct walk *walk, const char *name, const struct thing *thing);
void name_declare_outer(struct walk *walk, const struct node *statement);
void name_assign(struct walk *walk, const struct node *target, const struct thing *thing);
/* `node` is the expression that reads it. */
const struct thing *attribute_read(struct walk *walk, const struct thing *owner, const char *name,
                                   const struct node *node, bool called);

/* container.c */

const struct thing *sequence_new(struct walk *walk, const struct thing *const *items, size_t count);
/* One of unknown length. */
const struct thing *sequence_of(struct walk *walk, const struct thing *element);
const struct thing *sequence_concatenate(struct walk *walk, const struct thing *const *parts, size_t count);
/* Whether its items are all that it holds. */
bool sequence_is_exact(const struct walk *walk, const struct thing *sequence);
/* Whether a loop over it can be read item by item. */
bool sequence_can_unroll(const struct walk *walk, const struct thing *sequence);
/* What a loop over it gives. NULL if it is empty. */
const struct thing *container_element(struct walk *walk, const struct thing *container);
const struct thing *container_read(struct walk *walk, const struct thing *container, const struct thing *key);
void container_write(struct walk *walk, const struct thing *container, const struct thing *key,
                     const struct thing *thing);
/* Any of a dict's values. NULL if it is empty. */
const struct thing *dict_values(struct walk *walk, const struct thing *dict);
/* Adds a dict's members as keywords. */
void dict_spread(struct walk *walk, const struct thing *dict, const struct node *node, struct arguments *arguments);
void dict_merge(struct walk *walk, const struct thing *dict, const struct thing *other);
const struct thing *dict_of_keywords(struct walk *walk, const struct arguments *arguments);
const struct thing *container_call(struct walk *walk, const struct thing *container, const char *method,
                                   const struct arguments *arguments);

/* call.c */

void arguments_add(struct arguments *arguments, const char *name, const struct node *node, const struct thing *thing);
/* By keyword or by position; either may be left out, as NULL or -1. NULL if it was not given. */
const struct argument *arguments_find(const struct arguments *arguments, const char *name, int position);
const struct thing *arguments_get(const struct arguments *arguments, const char *name, int position);
const struct thing *call_read(struct walk *walk, const struct node *call);
const struct thing *call_thing(struct walk *walk, const struct thing *callee, const struct arguments *arguments);
const struct thing *call_with(struct walk *walk, const struct thing *callee, const struct node *at,
                              const struct thing *argument);
const struct thing *function_define(struct walk *walk, const struct node *node);
bool function_is_decorated(const struct node *function, const char *names);

/* class.c */

const struct thing *class_define(struct walk *walk, const struct node *node);
/* A name of its body or of its bases', or NULL. */
const struct thing *class_member(struct walk *walk, const struct thing *class, const char *name);
/* Whether it derives from an external class with one of these names. */
bool class_extends(const struct thing *class, const char *names);
const struct thing *class_call(struct walk *walk, const struct thing *class, const struct arguments *arguments);
/* An instance made with unknown arguments, the same one each time. */
const struct thing *class_sample(struct walk *walk, const struct thing *class);
/* An attribute of a class, an instance or super(); or NULL. */
const struct thing *class_attribute(struct walk *walk, const struct thing *owner, const char *name,
                                    const struct node *node);
/* What is known of a value from its annotation alone. */
const struct thing *annotation_sample(struct walk *walk, const struct thing *scope, const struct node *annotation);

/* module.c */

/* The module of a file, read if it has not been. */
const struct thing *module_of(struct walk *walk, const struct source *source);
void module_import(struct walk *walk, const struct node *statement);
const struct thing *module_named(struct walk *walk, const char *name, const struct node *at);
/* A name of a module of the project, with those that it imports by *; or NULL. */
const struct thing *module_name(struct walk *walk, const struct thing *module, const char *name);
/* A name or submodule of a module or external name. */
const struct thing *module_attribute(struct walk *walk, const struct thing *owner, const char *name,
                                     const struct node *at);

/* library.c */

/* A call of something that is not in the project. */
const struct thing *library_call(struct walk *walk, const struct thing *callee, const struct arguments *arguments);
