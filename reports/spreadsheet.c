/* CSV (RFC 4180) in which no cell is a formula. An eval report has promptfoo's columns. */
#include "core/text.h"
#include "reports/formats.h"
#include "reports/grid.h"
#include "reports/phrases.h"

#include <csv.h>
#include <string.h>

static bool is_formula(const char *text)
{
    const char *start = text + strspn(text, " \t\n");
    bool is_negative_number = *text == '-' && text[1] && !text[1 + strspn(text + 1, G_CSET_DIGITS ".")];

    return *text == '\t' || (*start && strchr("=+-@", *start) && !is_negative_number);
}

/* Each cell ends in a comma, and end_row() makes a line end of the last. */
static void add_bytes(GString *out, const char *bytes, size_t length)
{
    g_autofree char *printable = text_printable(bytes, length);
    g_autofree char *guarded = is_formula(printable) ? g_strconcat("'", printable, NULL) : NULL;
    const char *text = guarded ? guarded : printable;

    if (strpbrk(text, ",;\"\n\t")) {
        size_t start = out->len;
        size_t size = csv_write(NULL, 0, text, strlen(text));
        csv_write(g_string_set_size(out, start + size)->str + start, size, text, strlen(text));
    } else {
        g_string_append(out, text);
    }
    g_string_append_c(out, ',');
}

static void add_text(GString *out, const char *text)
{
    add_bytes(out, text ? text : "", text ? strlen(text) : 0);
}

static void add_value(GString *out, const struct value *item)
{
    g_autoptr(GString) text = g_string_new(NULL);

    append_value_text(text, item);
    add_bytes(out, text->str, text->len);
}

static void add_score(GString *out, const struct value *score)
{
    if (value_is(score, VALUE_NUMBER))
        g_string_append_printf(out, "%.2f", value_number(score));
    g_string_append_c(out, ',');
}

static void end_row(GString *out)
{
    out->str[out->len - 1] = '\n';
}

static void write_check(GString *out, const struct value *report)
{
    static const char *const keys[] = {"id",       "provider", "outcome", "baseline", "change",     "evidence",
                                       "observed", "problem",  "line",    "source",   "description"};

    g_string_append(out, "entry,verdict,");
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        add_text(out, keys[i]);
    end_row(out);
    VALUE_EACH (entry, value_get(report, "entries")) {
        const struct value *claims = value_get(entry, "claims");

        /* An entry without claims still gets a row, for its verdict. */
        for (size_t row = 0; row < MAX(value_count(claims), 1); row++) {
            add_text(out, text_of(entry, "id"));
            add_text(out, text_of(entry, "verdict"));
            for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
                add_value(out, value_get(value_at(claims, row), keys[i]));
            end_row(out);
        }
    }
}

static void write_matrix(GString *out, const struct grid *grid)
{
    g_string_append(out, "entry,id,provider,changed,");
    for (size_t i = 0; i < grid->columns->len; i++) {
        g_autofree char *observed = g_strconcat(grid->columns->pdata[i], " observed", NULL);
        add_text(out, grid->columns->pdata[i]);
        add_text(out, observed);
    }
    end_row(out);
    for (size_t r = 0; r < grid->rows->len; r++) {
        const struct grid_row *row = grid->rows->pdata[r];

        add_text(out, row->entry);
        add_text(out, row->title);
        add_text(out, text_of(row->source, "provider"));
        add_text(out, row->changed ? "true" : "false");
        for (size_t i = 0; i < grid->columns->len; i++) {
            add_text(out, row->cells[i].outcome);
            add_value(out, row->cells[i].text);
        }
        end_row(out);
    }
}

/* The columns that depend on the rows. Both maps are used for their keys. */
struct eval_columns {
    bool description;
    struct value *vars;
    struct value *metrics;
};

static void write_eval_header(GString *out, const struct grid *grid, const struct eval_columns *columns)
{
    if (columns->description)
        add_text(out, "Description");
    VALUE_EACH (var, columns->vars)
        add_text(out, value_key_at(columns->vars, var_index));
    for (size_t i = 0; i < grid->columns->len; i++) {
        add_text(out, grid->columns->pdata[i]);
        g_string_append(out, "Status,Score,Named Scores,");
        VALUE_EACH (metric, columns->metrics) {
            g_autofree char *title = g_strconcat("Metric: ", value_key_at(columns->metrics, metric_index), NULL);
            add_text(out, title);
        }
        g_string_append(out, "Grader Reason,Comment,");
    }
    end_row(out);
}

static void write_eval_cell(GString *out, const struct grid_cell *cell, const struct value *metrics)
{
    const struct value *scores = value_get(cell->source, "namedScores");
    const struct value *grading = value_get(cell->source, "gradingResult");
    g_autofree char *status = g_ascii_strup(cell->outcome ? cell->outcome : "", -1);

    add_value(out, cell->text);
    add_text(out, status);
    add_score(out, value_get(cell->source, "score"));
    add_value(out, value_count(scores) ? scores : NULL);
    VALUE_EACH (metric, metrics)
        add_score(out, value_get(scores, value_key_at(metrics, metric_index)));
    add_value(out, cell->reason ? cell->reason : value_get(grading, "reason"));
    add_value(out, value_get(grading, "comment"));
}

static void add_keys(struct value *keys, const struct value *map)
{
    if (value_is(map, VALUE_MAP))
        value_merge(keys, map);
}

static void write_eval(GString *out, const struct value *report, const struct grid *grid)
{
    g_autoptr(Value) vars = value_new_map();
    g_autoptr(Value) metrics = value_new_map();
    struct eval_columns columns = {false, vars, metrics};

    VALUE_EACH (result, eval_rows(report)) {
        columns.description |= *text_of(value_get(result, "testCase"), "description") != '\0';
        add_keys(vars, value_get(result, "vars"));
        add_keys(metrics, value_get(result, "namedScores"));
    }
    columns.description |= !value_count(vars) && !grid->columns->len;
    value_sort_keys(metrics);
    write_eval_header(out, grid, &columns);
    for (size_t r = 0; r < grid->rows->len; r++) {
        const struct grid_row *row = grid->rows->pdata[r];

        if (columns.description)
            add_value(out, value_get(value_get(row->source, "testCase"), "description"));
        VALUE_EACH (var, vars)
            add_value(out, value_get(value_get(row->source, "vars"), value_key_at(vars, var_index)));
        for (size_t i = 0; i < grid->columns->len; i++)
            write_eval_cell(out, &row->cells[i], metrics);
        end_row(out);
    }
}

void format_csv(GString *out, const struct value *report)
{
    if (value_get_is(report, "command", "check")) {
        write_check(out, report);
        return;
    }
    g_autoptr(Grid) grid = grid_new(report);
    if (value_get_is(report, "command", "matrix"))
        write_matrix(out, grid);
    else
        write_eval(out, report, grid);
}
