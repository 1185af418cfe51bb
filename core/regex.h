/* JavaScript regular expressions: the door to PCRE2.
 *
 * A pattern means what it does in `new RegExp(pattern)`: it works on UTF-16 units, \w and \d are ASCII, `$` is the very
 * end, a lookbehind may have any length, and what only Perl knows, such as (?i) or a++, is a syntax error. */
#pragma once

#include "core/diagnostic.h"

/* What one search may spend. */
enum { REGEX_STEPS_MAX = 100 * 1000 * 1000, REGEX_MEMORY_KIB_MAX = 256 * 1024 };

enum regex_flag {
    REGEX_PLAIN = 0,
    REGEX_UNICODE = 1 << 0,     /* u: code points, \p{...} and \u{...} */
    REGEX_IGNORE_CASE = 1 << 1, /* i */
    REGEX_MULTILINE = 1 << 2,   /* m */
    REGEX_DOT_ALL = 1 << 3,     /* s */
};

/* The errors of regex_new(). */
#define REGEX_ERROR regex_error_quark()
GQuark regex_error_quark(void);
enum regex_error {
    REGEX_ERROR_SYNTAX,      /* JavaScript refuses it too */
    REGEX_ERROR_UNSUPPORTED, /* JavaScript may accept it */
};

typedef struct regex Regex;

struct regex *regex_new(const char *pattern, size_t length, unsigned flags, GError **error);
void regex_free(struct regex *regex);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Regex, regex_free)

/* Sets `*found` to whether the pattern matches anywhere in the text. Fails if a limit was reached first. */
bool regex_test(const struct regex *regex, const char *text, size_t length, bool *found, GError **error);

/* As JavaScript's replace(): the first match, or every one if `global`. The replacement may use $&, $1 to $9 and $$. */
GString *regex_replace(const struct regex *regex, const char *text, size_t length, const char *replacement, bool global,
                       GError **error);
