/* Deep comparison that can say where two values differ. */
#pragma once

#include "core/value.h"

enum compare_rule {
    COMPARE_CANONICAL = 1 << 0,      /* canonically equivalent text is equal */
    COMPARE_SIGNED_ZERO = 1 << 1,    /* -0 is not 0 */
    COMPARE_PROPERTY_ORDER = 1 << 2, /* the order of keys counts in a map called "properties" */
    COMPARE_KEY_ORDER = 1 << 3,      /* it counts in the outermost map */
    COMPARE_EXACT_INTEGERS = 1 << 4, /* integers too large for a double are compared by their digits */
};

/* Returns NULL if they are equal. Otherwise the first difference, such as `at [0].role: "user", not "system"`. */
char *compare_values(const struct value *actual, const struct value *expected, unsigned rules);

/* The value as JSON on one line, cut short for a message. NULL gives "nothing". */
char *compare_show(const struct value *item);

/* See text_normalize(). A NULL form leaves the text as it is. */
struct value *compare_normalize(const struct value *text, const char *form);

/* value_equal(), as a hash table calls it. */
gboolean compare_equal(const void *a, const void *b);
