/* Tables that fit the terminal. The widest columns are narrowed first; their cells wrap, and are cut after a few lines.
 * Columns that still do not fit go into a second table, beside the first column again. In a log a row is one line,
 * and nothing is cut.
 *
 *     g_autoptr(Table) table = table_new_titled(KEYS("Entry", "Verdict"));
 *     table_add(table, STYLE_STRONG, id);
 *     table_add(table, verdict_style(verdict), verdict_names[verdict]);
 *     table_print(table, terminal);
 */
#pragma once

#include "reports/terminal/terminal.h"

typedef struct table Table;

struct table *table_new(size_t columns);
/* With a first row of the NULL-terminated `titles`. */
struct table *table_new_titled(const char *const *titles);
void table_free(struct table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* Fills the next cell; a row ends when it is full. NULL is an empty cell, and a column of empty cells is left out. */
void table_add(struct table *table, enum style style, const char *text);
void table_add_format(struct table *table, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Fills the next cell with `label` in that style, followed by plain text. */
void table_add_labelled(struct table *table, enum style style, const char *label, const char *text, size_t length);

void table_print(const struct table *table, struct terminal *terminal);
