#include "reports/terminal/table.h"

#include "core/text.h"

#include <stdint.h>
#include <string.h>

enum {
    GAP = 2,
    NARROWEST = 14, /* a wider column is not narrowed below this */
    CELL_LINES_MAX = 6,
    LOG_PADDING_MAX = 60, /* so that one long cell does not lengthen every row of a log */
};

struct cell {
    char *text;
    size_t length;
    size_t styled; /* how many bytes of the text have the style */
    enum style style;
};

struct table {
    size_t columns;
    size_t *widths;
    GArray *cells;
};

/* A column of one of the tables that are printed. */
struct slot {
    size_t column;
    size_t width;
    size_t printed; /* bytes of the current row's cell */
};

static void cell_clear(void *cell)
{
    g_free(((struct cell *)cell)->text);
}

struct table *table_new(size_t columns)
{
    struct table *table = g_new(struct table, 1);

    *table = (struct table){columns, g_new0(size_t, columns), g_array_new(false, false, sizeof(struct cell))};
    g_array_set_clear_func(table->cells, cell_clear);
    return table;
}

void table_free(struct table *table)
{
    g_array_unref(table->cells);
    g_free(table->widths);
    g_free(table);
}

static void add_take(struct table *table, enum style style, char *text, size_t styled)
{
    struct cell cell = {text, strlen(text), styled, style};
    size_t *width = &table->widths[table->cells->len % table->columns];
    size_t cell_width = text_width(text, cell.length);

    *width = MAX(*width, cell_width);
    g_array_append_val(table->cells, cell);
}

void table_add(struct table *table, enum style style, const char *text)
{
    add_take(table, style, text ? text_one_line(text, strlen(text), SIZE_MAX) : g_strdup(""), SIZE_MAX);
}

void table_add_format(struct table *table, enum style style, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    table_add(table, style, text);
}

void table_add_labelled(struct table *table, enum style style, const char *label, const char *text, size_t length)
{
    g_autofree char *start = text_one_line(label, strlen(label), SIZE_MAX);
    g_autofree char *rest = text_one_line(text ? text : "", length, SIZE_MAX);

    add_take(table, style, g_strconcat(start, length ? " " : "", rest, NULL), strlen(start));
}

struct table *table_new_titled(const char *const *titles)
{
    struct table *table = table_new(g_strv_length((char **)titles));

    for (; *titles; titles++)
        table_add(table, STYLE_FAINT, *titles);
    return table;
}

static size_t total_width(const struct slot *slots, size_t count, size_t widest)
{
    size_t total = 0;

    for (size_t i = 0; i < count; i++)
        total += (i ? GAP : 0) + MIN(slots[i].width, widest);
    return total;
}

/* Prints the cell's next line. Returns whether it has more. */
static bool print_cell_line(struct terminal *terminal, const struct cell *cell, struct slot *slot, bool last_line)
{
    const char *text = cell->text + slot->printed;
    size_t left = cell->length - slot->printed;
    size_t count = terminal_columns(terminal) ? terminal_fit(text, left, slot->width) : left;
    bool cut = last_line && count < left;

    if (cut)
        count = terminal_fit(text, left, slot->width - 1);
    size_t styled = MIN(count, cell->styled - MIN(cell->styled, slot->printed));
    terminal_write_unbroken(terminal, cell->style, text, styled);
    terminal_write_unbroken(terminal, STYLE_PLAIN, text + styled, count - styled);
    if (cut)
        terminal_write_unbroken(terminal, STYLE_FAINT, "…", strlen("…"));
    slot->printed += count + (text[count] == ' ');
    return !cut && slot->printed < cell->length;
}

static void print_row(struct terminal *terminal, const struct cell *cells, struct slot *slots, size_t count)
{
    bool more = true;

    for (size_t i = 0; i < count; i++)
        slots[i].printed = 0;
    for (size_t line = 1; more; line++) {
        size_t start = 0;
        more = false;
        for (size_t i = 0; i < count; i++) {
            const struct cell *cell = &cells[slots[i].column];
            size_t needed = terminal_columns(terminal) ? 0 : text_width(cell->text, cell->length);

            terminal_indent(terminal, start);
            more |= print_cell_line(terminal, cell, &slots[i], line == CELL_LINES_MAX);
            start += MAX(slots[i].width, needed) + GAP;
        }
        terminal_write(terminal, STYLE_PLAIN, "\n", 1);
    }
    terminal_indent(terminal, 0);
}

void table_print(const struct table *table, struct terminal *terminal)
{
    size_t columns = terminal_columns(terminal);
    g_autofree struct slot *slots = g_new(struct slot, table->columns);
    size_t next = 1;

    do {
        size_t count = 1;
        if (next > 1)
            terminal_write(terminal, STYLE_PLAIN, "\n", 1);
        slots[0] = (struct slot){.width = table->widths[0]};
        for (; next < table->columns; next++) {
            slots[count] = (struct slot){.column = next, .width = table->widths[next]};
            if (!slots[count].width)
                continue;
            if (columns && count > 1 && total_width(slots, count + 1, NARROWEST) > columns)
                break;
            count++;
        }
        size_t widest = columns ? columns : LOG_PADDING_MAX;
        while (columns && widest > 2 && total_width(slots, count, widest) > columns)
            widest--;
        for (size_t i = 0; i < count; i++)
            slots[i].width = MIN(slots[i].width, widest);
        for (size_t first = 0; first + table->columns <= table->cells->len; first += table->columns)
            print_row(terminal, &g_array_index(table->cells, struct cell, first), slots, count);
    } while (next < table->columns);
}
