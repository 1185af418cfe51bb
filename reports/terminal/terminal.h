/* Text for a terminal or a log. On a terminal it is coloured, unless NO_COLOR is set, and wrapped to the width. In a
 * log nothing is coloured, wrapped or cut. Any text may be passed: control codes are shown as escapes, and nothing can
 * pose as a command of GitHub Actions.
 *
 *     g_autoptr(Terminal) terminal = terminal_new(stdout);
 *     terminal_format(terminal, STYLE_STRONG, "%zu entries\n", count);
 */
#pragma once

#include "reports/style.h"

#include <glib.h>
#include <stdio.h>

typedef struct terminal Terminal;

/* What is written reaches the stream in terminal_free(). */
struct terminal *terminal_new(FILE *stream);
/* A log that is appended to `out`. */
struct terminal *terminal_new_for_text(GString *out);
void terminal_free(struct terminal *terminal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Terminal, terminal_free)

/* The width of the terminal that the stream leads to, or 0 for a log. */
size_t terminal_measure(FILE *stream);
size_t terminal_columns(const struct terminal *terminal);

/* Sets the column at which text starts, on this line and on those that follow. */
void terminal_indent(struct terminal *terminal, size_t column);

void terminal_write(struct terminal *terminal, enum style style, const char *text, size_t length);
void terminal_format(struct terminal *terminal, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Never wraps, so that a command can be copied. */
void terminal_write_unbroken(struct terminal *terminal, enum style style, const char *text, size_t length);

/* How many bytes of printable text go on a line of `columns`: whole words if possible, and at least one character. */
size_t terminal_fit(const char *text, size_t length, size_t columns);

bool terminal_in_github_actions(void);
