/* Pieces of sentences. */
#pragma once

#include "core/value.h"

const char *or_empty(const char *text);

/* The first that is neither NULL nor empty, or "". */
const char *first_text(const char *text, const char *otherwise);

/* The member's text, or "" if it has none. */
const char *text_of(const struct value *map, const char *key);

/* "s", unless the count is 1. */
const char *plural(size_t count);

/* Appends to a list of phrases, after ", " unless it is the first. */
void append_phrase(GString *list, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Appends a string as it is, any other value as JSON, and nothing for null. */
void append_value_text(GString *out, const struct value *item);
