/* Finds JSON objects in prose, as loosely as promptfoo does: keys may be bare, // starts a comment, and closing braces
 * that are missing at the end of the text are supplied. */
#pragma once

#include "core/value.h"

/* Each unclosed brace is followed to the end of the text. This bounds the bytes read, all told. */
enum { LOOSE_JSON_WORK_MAX = 256 << 20 };

/* Returns the outermost objects, in order. Fails if the limit is reached. */
struct value *loose_json_objects(const struct value *text, GError **error);
