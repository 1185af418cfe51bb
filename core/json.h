/* Strict JSON (RFC 8259): the door to cJSON.
 *
 * Reading accepts what JavaScript's JSON.parse() accepts: the last of two equal keys wins, and \u0000 is kept. Half a
 * surrogate pair becomes U+FFFD. Writing matches JSON.stringify(), except that an integer too large for a double
 * keeps the digits it was read with. Broken UTF-8 is written as U+FFFD. */
#pragma once

#include "core/value.h"

struct value *json_parse(const char *text, size_t length, GError **error);

/* What a string holds. NULL if that is not JSON, or the value is no string. */
struct value *json_from_text(const struct value *text);

/* Whether the text was refused for its depth or size, and so may be JSON all the same. */
bool json_error_is_limit(const GError *error);

/* Reads a file. Each value gets its place, and so does an error. */
struct value *json_load(const char *path, GError **error);

/* Reads a file with a value on each line into a list. Blank lines are skipped. */
struct value *json_load_lines(const char *path, GError **error);

enum json_style {
    JSON_COMPACT,
    JSON_PRETTY, /* two spaces a level */
};

void json_append(GString *out, const struct value *item, enum json_style style);
char *json_print(const struct value *item, enum json_style style);

/* Prints the value on standard output, as pretty JSON with a line end. */
void json_show(const struct value *item);

/* Appends the text as a JSON string, quotes included. */
void json_append_string(GString *out, const char *text, size_t length);

/* Appends a number as JavaScript's String() writes it, NaN and Infinity included. */
void json_append_number(GString *out, double number);

/* Returns a string as it is, and any other value as a string of compact JSON. */
struct value *json_as_text(const struct value *item);
