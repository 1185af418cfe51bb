#include "core/csv.h"

#include "core/file.h"
#include "core/value_loading.h"

#include <csv.h>
#include <string.h>

struct table {
    struct place place; /* of the row being read */
    struct value *cells;
    struct value *rows; /* lists of cells */
    bool is_blank;
    size_t cell_count; /* of the finished rows, with the cells that short ones will be given */
};

static bool check_size(const struct table *table, GError **error)
{
    struct place file = {.file = table->place.file};

    if (table->cell_count + value_count(table->cells) > CSV_CELLS_MAX)
        return fail_at(error, file, "this CSV has more than the limit of %d cells", CSV_CELLS_MAX);
    return value_count(table->rows) <= TABLE_ROWS_MAX + 1 ||
           fail_at(error, file, "this CSV has more than the limit of %d rows", TABLE_ROWS_MAX);
}

static void end_cell(void *text, size_t length, void *data)
{
    struct table *table = data;

    if (!check_size(table, NULL))
        return;
    struct value *cell = value_append_take(table->cells, value_set_place(value_new_bytes(text, length), table->place));

    table->is_blank &= strspn(value_string(cell), " \t") == length;
}

static void end_row(G_GNUC_UNUSED int terminator, void *data)
{
    struct table *table = data;

    if (!check_size(table, NULL))
        return;
    if (!table->is_blank && value_count(table->rows))
        table->cell_count += MAX(value_count(table->cells), value_count(value_at(table->rows, 0)));
    if (!table->is_blank)
        value_append(table->rows, value_set_place(table->cells, table->place));
    value_unref(table->cells);
    table->cells = value_new_list();
    table->is_blank = true;
    table->place.line = 0;
}

static int never_space(G_GNUC_UNUSED unsigned char c)
{
    return false;
}

/* Excel's way to name the separator: a first line "sep=;". */
static bool names_separator(const char *text)
{
    return g_str_has_prefix(text, "sep=") && text[strlen("sep=")] && text[strlen("sep=;")] == '\n';
}

/* A comma with a space after it gives way to any other separator: it is part of a name, as in "Town, state;Zip". */
static char separator_of(const char *text)
{
    if (names_separator(text))
        return text[strlen("sep=")];
    const char *header = text + strspn(text, " \t\n,;");
    bool quoted = false;
    char separator = ',';

    for (const char *c = header; *c && (quoted || *c != '\n'); c++) {
        quoted ^= *c == '"';
        if (!quoted && *c == ',' && c[1] != ' ')
            return ',';
        if (!quoted && (*c == ';' || *c == '\t'))
            separator = *c;
    }
    return separator;
}

/* A header typed as "a, b" says that the space after a separator is no part of a cell. */
static bool has_spaced_header(const char *text, char separator)
{
    bool is_spaced = false;

    for (const char *c = text; *c && *c != '\n' && *c != '"'; c++) {
        if (*c == separator && c[1] != ' ')
            return false;
        is_spaced |= *c == separator;
    }
    return is_spaced && separator != '\t';
}

/* The text goes in a line at a time, so that each row knows the line that it starts on. */
static bool split(const GString *text, struct table *table, GError **error)
{
    struct csv_parser parser;
    bool skips_line = names_separator(text->str);
    const char *line = text->str + (skips_line ? strlen("sep=;\n") : 0);
    bool valid = true;

    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL);
    csv_set_delim(&parser, separator_of(text->str));
    if (!has_spaced_header(line, separator_of(text->str)))
        csv_set_space_func(&parser, never_space);
    csv_set_blk_size(&parser, text->len + 1);
    for (unsigned number = 1 + skips_line; valid && *line && check_size(table, NULL); number++) {
        size_t length = strcspn(line, "\n");
        length += line[length] == '\n';
        table->place.line = table->place.line ? table->place.line : number;
        valid = csv_parse(&parser, line, length, end_cell, end_row, table) == length;
        line += length;
    }
    valid = valid && csv_fini(&parser, end_cell, end_row, table) == 0;
    csv_free(&parser);
    if (!check_size(table, error))
        return false;
    if (valid)
        return true;
    fail_at(error, table->place, "invalid CSV: a quote in this row is misplaced or never closed");
    return fail_hint(error, "put quotes around the whole cell, and write each quote inside it as \"\"");
}

static struct value *name_cells(const struct value *row, char **names, size_t name_count, GError **error)
{
    g_autoptr(Value) named = value_set_place(value_new_map(), value_place(row));

    for (size_t i = 0; i < MAX(name_count, value_count(row)); i++) {
        const struct value *cell = value_at(row, i);
        if (i >= name_count || !*names[i]) {
            if (value_string_length(cell) == 0)
                continue;
            fail_at(error, value_place(row), "cell %zu of this row is in a column that has no name", i + 1);
            fail_hint(
                error,
                "the first row must name every column, with no title above it; quote a cell that holds the separator");
            return NULL;
        }
        value_set_take(named, names[i],
                       cell ? value_ref(cell) : value_set_place(value_new_string(""), value_place(row)));
    }
    return g_steal_pointer(&named);
}

static struct value *name_rows(const struct value *rows, GError **error)
{
    const struct value *header = value_at(rows, 0);
    g_auto(GStrv) names = g_new0(char *, value_count(header) + 1);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(Value) list = value_set_place(value_new_list(), value_place(rows));

    VALUE_EACH (cell, header) {
        char *name = names[cell_index] = g_strstrip(g_strdup(value_string(cell)));
        if (*name && !g_hash_table_add(seen, name)) {
            fail_at(error, value_place(header), "two columns are named '%s'", name);
            return NULL;
        }
    }
    for (size_t i = 1; i < value_count(rows); i++) {
        struct value *named = name_cells(value_at(rows, i), names, value_count(header), error);
        if (!named)
            return NULL;
        value_append_take(list, named);
    }
    return g_steal_pointer(&list);
}

struct value *csv_load(const char *path, GError **error)
{
    g_autoptr(GString) text = file_read_text(path, error);

    if (!text)
        return NULL;
    g_autoptr(Value) rows = value_set_place(value_new_list(), (struct place){g_intern_string(path), 1, 0});
    struct table table = {{value_place(rows).file, 0, 0}, value_new_list(), rows, .is_blank = true};
    bool valid = split(text, &table, error);

    value_unref(table.cells);
    return valid ? name_rows(rows, error) : NULL;
}
