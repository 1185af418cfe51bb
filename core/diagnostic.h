/* Errors that say what is wrong, where, and what to do next.
 *
 * The whole text is in the GError's message, so an error can be printed, or kept in a report, as it is. The fail
 * functions return false, for `return fail(error, ...)`. */
#pragma once

#include <glib.h>

/* A position in a user's file. Lines and columns count from 1, and 0 means unknown. */
struct place {
    const char *file; /* from g_intern_string(), or NULL */
    unsigned line;
    unsigned column;
};

#define fail(error, ...) fail_at(error, (struct place){}, __VA_ARGS__)

/* Like fail(), followed by the place and that line of the file with the word underlined. */
bool fail_at(GError **error, struct place place, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Adds a hint to an error that is already set. */
bool fail_hint(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Fails with "unknown WHAT 'NAME'" and a hint: the nearest of the NULL-terminated `known`, or else all of them. */
bool fail_unknown(GError **error, struct place place, const char *what, const char *name, const char *const *known);

/* Returns the word of the NULL-terminated `known` that `name` looks like a misspelling of, or NULL. */
const char *nearest_word(const char *name, const char *const *known);
