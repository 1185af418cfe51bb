/* How JavaScript converts and compares values, which templates and configs inherit. NULL stands for `undefined`. */
#pragma once

#include "core/json.h"

bool coerce_truth(const struct value *item);
double coerce_number(const struct value *item);
/* Whether it is neither undefined nor null. */
bool coerce_is_present(const struct value *item);

/* String(item): a list is its items between commas, and a map is "[object Object]". */
void coerce_append_text(GString *out, const struct value *item);
struct value *coerce_text(const struct value *item);

/* A map with its keys in the order that JavaScript goes through them: whole numbers first, from the least. Anything
 * else is just referenced. */
struct value *coerce_key_order(const struct value *item);

/* JSON.stringify(item): unlike json_print(), it rounds an integer that is too large for a double. */
char *coerce_json(const struct value *item, enum json_style style);

/* == and ===. Lists and maps equal only themselves. */
bool coerce_equal(const struct value *a, const struct value *b);
bool coerce_identical(const struct value *a, const struct value *b);

/* Negative, zero or positive as < and > see it; NaN if neither side is the greater and they are not equal. */
double coerce_compare(const struct value *a, const struct value *b);

/* a + b. */
struct value *coerce_add(const struct value *a, const struct value *b);

/* container[key], `length` included. */
struct value *coerce_member(const struct value *container, const struct value *key);

/* Text is measured and cut in UTF-16 units. Half a character becomes U+FFFD. */
size_t coerce_length(const char *text, size_t length);
size_t coerce_size(const struct value *item); /* that of a text, or the count of a list or map */
struct value *coerce_substring(const struct value *text, size_t from, size_t to);

/* Moves the ends inwards past what JavaScript counts as white space. */
const char *coerce_skip_space(const char *start, const char *end);
const char *coerce_skip_space_back(const char *start, const char *end);
struct value *coerce_trim(const char *text, size_t length);
