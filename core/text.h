/* Unicode text: the door to utf8proc.
 *
 * Input is pointer plus length and may hold NUL or broken UTF-8. Broken bytes count as U+FFFD. */
#pragma once

#include <glib.h>

/* Returns the first place where `needle` occurs, or NULL. An empty needle occurs at the start. */
const char *text_find(const char *text, size_t length, const char *needle, size_t needle_length);

/* The start of the bytes' SHA-256, in hex: enough to tell that a text has changed. */
enum { TEXT_DIGEST_LENGTH = 16 };
char *text_digest(const char *text, size_t length);

/* Reads the code point at `*cursor`, which is before `end`, and moves past it. */
gunichar text_next(const char **cursor, const char *end);

/* Lower case as JavaScript's toLowerCase() gives it, whatever the locale. */
GString *text_lower(const char *text, size_t length);

/* Compatibility-normalised and case-folded, for look-ups that should ignore how a word was typed. */
GString *text_fold(const char *text, size_t length);

/* In the normal form "NFC", "NFD", "NFKC" or "NFKD". NULL if the text is ASCII, and so in that form already, or is not
 * valid UTF-8. */
GString *text_normalize(const char *text, size_t length, const char *form);

/* The UTF-16 units that JavaScript would see. */
guint16 *text_utf16(const char *text, size_t length, size_t *count);

/* Whether JavaScript's \s matches it. */
bool text_is_space(gunichar code);

/* Returns where the text starts, and shortens `*length`, as JavaScript's trim() would. */
const char *text_trim(const char *text, size_t *length);

/* The bytes of what the text starts with and nothing should cut: a word, an escape such as \x1b, or one character. */
size_t text_word_length(const char *text, size_t length);

/* Terminal columns. */
size_t text_width(const char *text, size_t length);

/* Safe to print: valid UTF-8, with control codes other than newline and tab written as escapes such as \x1b. */
char *text_printable(const char *text, size_t length);

/* Printable, on one line (a newline becomes \n), and cut with "…" to fit `columns`: between words, unless that would
 * leave nothing, or drop more than any real word. */
char *text_one_line(const char *text, size_t length, size_t columns);

/* The same, cut between any two characters. Baselines hold texts that were cut in this way. */
char *text_clip(const char *text, size_t length, size_t columns);

/* Appends `word` so that a POSIX shell reads it as one word. It is quoted only if it has to be. */
void text_append_shell_word(GString *command, const char *word);
