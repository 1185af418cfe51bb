/* All that the walk knows of its subject, the library whose use is checked: what it asks about it, and what it tells
 * it. The answers, for mellea, are in rules/. Where one may be NULL, that means that Python's usual rules apply. */
#pragma once

#include "runner/lint/walk/walk.h"

extern const char subject_package[];

/* The dotted name of a folder inside the subject's own package, whose relative imports are the subject's; or NULL. */
char *subject_module_at(const char *folder);
void subject_note_import(struct walk *walk, AbstractValue *module, const struct node *at);
bool subject_module_has(const struct walk *walk, const char *module, const char *name);
/* The dotted name under which a name of an external module is defined. */
const char *subject_resolve(struct walk *walk, const char *module, const char *name, const struct node *at);

/* These five may give NULL. */
AbstractValue *subject_call(struct walk *walk, AbstractValue *callee, const struct arguments *arguments);
AbstractValue *subject_library_call(const struct library_call *call);
AbstractValue *subject_attribute(struct walk *walk, AbstractValue *owner, const char *name, const struct node *node,
                                 bool called);
AbstractValue *subject_subscript(struct walk *walk, AbstractValue *owner, AbstractValue *key, const struct node *node);
/* The truth of the comparison, without any "not" in it. */
AbstractValue *subject_compare(struct walk *walk, const struct node *node, AbstractValue *left, AbstractValue *right);

/* What is known of a value whose annotation is this external name; or NULL. */
AbstractValue *subject_sample(struct walk *walk, AbstractValue *type);
/* Whether such a sample says more than the `return` statements of the function that is annotated. */
bool subject_prefers_sample(AbstractValue *sample);
AbstractValue *subject_truth(AbstractValue *value);
/* What str() gives. */
AbstractValue *subject_as_text(struct walk *walk, AbstractValue *value);
/* 0 if nothing is known. */
long subject_least_length(struct walk *walk, AbstractValue *value);
/* Whether it may be a result, which makes a method that reads it worth a second reading. */
bool subject_is_result(AbstractValue *value);

void subject_note_text_use(struct walk *walk, AbstractValue *value, const struct node *node);
void subject_note_attribute_write(struct walk *walk, AbstractValue *owners, const struct node *target,
                                  AbstractValue *value);
void subject_note_unknown_call(const struct library_call *call);
/* A parameter of the function that is being entered gets no argument, and has no default. */
void subject_note_unfilled(struct walk *walk, const struct node *parameter);
void subject_note_raise(struct walk *walk);
/* A class or function, at the top of a listed file, that nothing in sight uses. */
void subject_note_unused(struct walk *walk, AbstractValue *definition);
