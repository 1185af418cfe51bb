/* Finds JSON objects in prose, as loosely as promptfoo does: keys may be bare, // starts a comment, and closing braces
 * that are missing at the end of the text are supplied. */
#pragma once

#include "core/value.h"

/* Each unclosed brace is followed to the end of the text. This bounds the bytes that are read in vain. */
enum { LOOSE_JSON_WASTE_MAX = 32 << 20 };

/* Returns the outermost objects in order, up to `most` of them. Fails if the limit is reached. */
struct value *loose_json_objects(const struct value *text, size_t most, GError **error);
