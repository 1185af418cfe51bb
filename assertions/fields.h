/* Values that are a list, or a list written as text: a, b, "c, d". */
#pragma once

#include "core/value.h"

/* Returns a list as it is, and splits text at its commas. Blanks around a field and empty fields are dropped. Inside
 * double quotes, "" and \" stand for a quote and \\ for a backslash. Returns NULL if the quotes are malformed. */
struct value *fields_of(const struct value *written);
