/* One rendering of a template, as its filters, methods and tests see it. NULL stands for `undefined` throughout. */
#pragma once

#include "runner/promptfoo/template/template_tree.h"

enum { CALL_ARGUMENTS_MAX = 16 };

struct rendering;

/* Returns the text, or its pieces as templates_render_pieces() has them; or NULL with the error. */
struct value *template_run(const struct node *root, const struct value *vars, const struct value *env, bool in_pieces,
                           GError **error);

/* Keeps the first error, which ends the rendering. Returns NULL. */
struct value *rendering_fail(struct rendering *rendering, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Counts work against the limit. Both return false once the rendering has failed. */
bool rendering_spend(struct rendering *rendering, double steps);
bool rendering_fits(struct rendering *rendering, double bytes);

/* The use of a filter, a method or a test. */
struct template_call {
    struct rendering *rendering;
    const char *name;
    const struct value *input;
    const struct value *arguments[CALL_ARGUMENTS_MAX];
    size_t count;
    const struct value *keywords; /* the map of named arguments, which is also the last argument */
    bool has_regex;               /* the first argument is a regular expression: a list of its source and flags */
};

/* A row in a table of filters or methods. The last row is empty. */
struct template_function {
    const char *name;
    struct value *(*apply)(const struct template_call *call);
};

extern const struct template_function text_filters[];
extern const struct template_function text_methods[];
extern const struct template_function data_filters[];
extern const struct template_function list_methods[];
extern const struct template_function number_methods[];

const struct template_function *template_find(const struct template_function *table, const char *name);

/* `input is NAME(operand)`. */
bool template_test(struct rendering *rendering, const char *name, const struct value *input,
                   const struct value *operand);

/* The items that a loop would see: those of a list, or the characters of a text. Anything else has none. */
struct value *template_items(struct rendering *rendering, const struct value *source);

/* A position as slice() reads one: from the end if negative, and within `length`. */
size_t template_position(const struct value *argument, size_t length, size_t otherwise);
