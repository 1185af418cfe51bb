/* Rewrites a JavaScript pattern as one that means the same to PCRE2. Private to regex.c. */
#pragma once

#include "core/regex.h"

/* Returns the new pattern, in ASCII.
 *
 * If `lookbehinds` is given, the body of each lookbehind is appended to it as a pattern of its own (a char *), inner
 * ones first. Callout number N then stands for "a match of the Nth of them, counted from 1, ends here". */
char *regex_translate(const char *pattern, size_t length, unsigned flags, GPtrArray *lookbehinds, GError **error);
