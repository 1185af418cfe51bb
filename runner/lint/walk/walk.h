/* Reads a project in the order in which it would run, on abstract values. It takes both sides of a branch, and
 * follows calls and imports within the project. It knows Python and Pydantic, and leaves the rest to subject.h.
 *
 * Functions that give a value give &abstract_unknown where they cannot tell, and NULL only where they say so. */
#pragma once

#include "runner/lint/walk/abstract_value.h"
#include "runner/lint/walk/sources.h"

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
    AbstractValue *value;
};

struct arguments {
    const struct node *call; /* NULL where a function is read with no caller */
    bool open;               /* there may be others */
    size_t count;
    struct argument items[ARGUMENTS_MAX];
};

#define ARGUMENT_EACH(each, all)                                                                                       \
    for (const struct argument *(each) = (all)->items; (each) < (all)->items + (all)->count; (each)++)

/* What a test is taken to give on the path at hand. */
struct fact {
    const struct fact *outer;
    const struct node *test;
    bool truth;
};

/* A function or module that is being read. */
struct frame {
    const struct frame *caller;
    const struct node *call;
    const struct arguments *arguments;
    const struct fact *facts;
    AbstractValue *function;
    AbstractValue *scope;
    AbstractValue *class; /* whose body this is */
    struct fork *returns;
    struct fork *breaks;
    struct fork *continues;
    AbstractValue *result;
    AbstractValue *yielded;
    size_t started; /* the clock when it was entered */
    unsigned calls; /* how deep it is */
    bool skipped;   /* a branch was left out, since its test was known */
};

struct walk {
    struct memory *memory;
    struct sources *sources;
    GPtrArray *functions; /* struct abstract_value: each one of the listed files, as it was first defined */

    struct frame *frame;
    const void *program; /* calls made under two of these are not known to share a process */
    unsigned guards;
    bool dead;        /* this path has returned, jumped or raised */
    bool typing_only; /* under TYPE_CHECKING */
    unsigned depth;
    unsigned splits; /* how many facts are assumed */
    size_t clock;    /* counts nodes */
    size_t deadline; /* past this clock, calls are no longer followed */
    size_t gates;    /* counts what was read that depends on a version */
    size_t missing;  /* counts what was asked of the subject that it lacks */
    size_t notable;  /* counts what makes a loop worth a second reading */

    /* The rules' own. */
    const struct value *index;
    struct value *findings; /* by what makes two the same */
    struct value *uses;
    struct dry_run *dry_run; /* the one under way, or NULL */
};

#define ABSTRACT_NEW(walk, ...)                                                                                        \
    ((AbstractValue *)memory_copy((walk)->memory, &(AbstractValue){.kind = __VA_ARGS__}, sizeof(AbstractValue)))

/* walk.c */

/* Reads every listed file, and each function in them. */
void walk_project(struct walk *walk);
/* Reads a module's own statements. */
void walk_module(struct walk *walk, AbstractValue *module, const struct node *root);
bool walk_may_descend(const struct walk *walk);

/* statement.c */

/* Reads a statement or an expression. */
AbstractValue *walk_node(struct walk *walk, const struct node *node);
/* Reads an expression as if it stood in another scope. */
AbstractValue *walk_node_in(struct walk *walk, AbstractValue *scope, const struct node *node);
/* Ends the path at hand as one of the fork's, and starts the next. */
void walk_next_path(struct walk *walk, struct fork *fork);
/* Whether it plainly ends in an exception or an exit, as a die() does. */
bool walk_never_returns(AbstractValue *callee);

/* facts.c */

void facts_read_block(struct walk *walk, const struct node *block);
/* The truth of a test by the facts at hand. */
AbstractValue *facts_answer(const struct walk *walk, const struct node *test);

/* expression.c */

AbstractValue *walk_expression(struct walk *walk, const struct node *node);
/* Notes that a branch is left out. */
void walk_note_skip(struct walk *walk);
AbstractValue *text_join(struct walk *walk, AbstractValue *first, AbstractValue *second);

/* names.c */

AbstractValue *name_read(struct walk *walk, AbstractValue *scope, const char *name);
void name_write(struct walk *walk, const char *name, AbstractValue *value);
void name_declare_outer(struct walk *walk, const struct node *statement);
void name_assign(struct walk *walk, const struct node *target, AbstractValue *value);
/* `node` is the expression that reads it. */
AbstractValue *attribute_read(struct walk *walk, AbstractValue *owner, const char *name, const struct node *node,
                              bool called);

/* container.c */

AbstractValue *sequence_new(struct walk *walk, AbstractValue *const *items, size_t count);
/* One of unknown length. */
AbstractValue *sequence_of(struct walk *walk, AbstractValue *element);
AbstractValue *sequence_concatenate(struct walk *walk, AbstractValue *const *parts, size_t count);
/* Whether its items are all that it holds. */
bool sequence_is_exact(const struct walk *walk, AbstractValue *sequence);
/* Whether a loop over it can be read item by item. */
bool sequence_can_unroll(const struct walk *walk, AbstractValue *sequence);
/* What a loop over it gives. NULL if it is empty. */
AbstractValue *container_element(struct walk *walk, AbstractValue *container);
AbstractValue *container_read(struct walk *walk, AbstractValue *container, AbstractValue *key);
void container_write(struct walk *walk, AbstractValue *container, AbstractValue *key, AbstractValue *value);
/* Any of a dict's values. NULL if it is empty. */
AbstractValue *dict_values(struct walk *walk, AbstractValue *dict);
/* Adds a dict's members as keywords. */
void dict_spread(struct walk *walk, AbstractValue *dict, const struct node *node, struct arguments *arguments);
void dict_merge(struct walk *walk, AbstractValue *dict, AbstractValue *other);
AbstractValue *dict_of_keywords(struct walk *walk, const struct arguments *arguments);
AbstractValue *container_call(struct walk *walk, AbstractValue *container, const char *method,
                              const struct arguments *arguments);

/* call.c */

void arguments_add(struct arguments *arguments, const char *name, const struct node *node, AbstractValue *value);
/* By keyword or by position; either may be left out, as NULL or -1. NULL if it was not given. */
const struct argument *arguments_find(const struct arguments *arguments, const char *name, int position);
AbstractValue *arguments_get(const struct arguments *arguments, const char *name, int position);
/* The positional ones from `position` on, as a sequence. */
AbstractValue *arguments_from(struct walk *walk, const struct arguments *arguments, int position);
AbstractValue *call_read(struct walk *walk, const struct node *call);
AbstractValue *call_value(struct walk *walk, AbstractValue *callee, const struct arguments *arguments);
AbstractValue *call_with(struct walk *walk, AbstractValue *callee, const struct node *at, AbstractValue *argument);
AbstractValue *function_define(struct walk *walk, const struct node *node);
bool function_is_decorated(const struct node *function, const char *names);

/* class.c */

AbstractValue *class_define(struct walk *walk, const struct node *node);
/* A name of its body or of its bases', or NULL. */
AbstractValue *class_member(struct walk *walk, AbstractValue *class, const char *name);
/* Whether it derives from an external class with one of these names. */
bool class_extends(AbstractValue *class, const char *names);
AbstractValue *class_call(struct walk *walk, AbstractValue *class, const struct arguments *arguments);
/* An instance made with unknown arguments, the same one each time. */
AbstractValue *class_sample(struct walk *walk, AbstractValue *class);
/* An attribute of a class, an instance or super(); or NULL. */
AbstractValue *class_attribute(struct walk *walk, AbstractValue *owner, const char *name, const struct node *node);
/* What is known of a value from its annotation alone. */
AbstractValue *annotation_sample(struct walk *walk, AbstractValue *scope, const struct node *annotation);

/* module.c */

/* The module of a file, read if it has not been. */
AbstractValue *module_of(struct walk *walk, const struct source *source);
void module_import(struct walk *walk, const struct node *statement);
AbstractValue *module_named(struct walk *walk, const char *name, const struct node *at);
/* A name of a module of the project, with those that it imports by *; or NULL. */
AbstractValue *module_name(struct walk *walk, AbstractValue *module, const char *name);
/* A name or submodule of a module or external name. */
AbstractValue *module_attribute(struct walk *walk, AbstractValue *owner, const char *name, const struct node *at);

/* library.c */

/* A call of something that is not in the project. */
struct library_call {
    struct walk *walk;
    AbstractValue *callee;
    AbstractValue *owner; /* of a method, or else &abstract_unknown */
    const char *name;
    const struct arguments *arguments;
    AbstractValue *first;  /* &abstract_unknown if it was not given */
    AbstractValue *second; /* likewise */
};

/* The cell that holds how long a sequence is at least. */
#define LEAST_LENGTH "\1least"

/* `package` is "" for a built-in, and NULL for any owner. */
bool library_call_is(const struct library_call *call, const char *package, const char *names);
/* Notes that each argument is used as text. */
AbstractValue *library_use_as_text(const struct library_call *call);
AbstractValue *library_call(struct walk *walk, AbstractValue *callee, const struct arguments *arguments);
