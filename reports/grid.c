#include "reports/grid.h"

#include "core/text.h"
#include "reports/phrases.h"

/* A reason that holds an output longer than this is quoting it, and not using its words by chance. */
enum { SURELY_QUOTED_BYTES = 7 };

static void row_free(void *row)
{
    g_free(((struct grid_row *)row)->title);
    g_free(row);
}

static struct grid_row *add_row_take(struct grid *grid, const char *entry, char *title, const struct value *source)
{
    struct grid_row *row = g_malloc0(sizeof *row + grid->columns->len * sizeof row->cells[0]);

    row->entry = entry;
    row->title = title;
    row->backend = claim_backend(source);
    row->source = source;
    g_ptr_array_add(grid->rows, row);
    return row;
}

static struct grid_cell claim_cell(const struct value *claim, bool changed)
{
    return (struct grid_cell){value_get_string(claim, "outcome"), value_get(claim, "observed"), NULL, changed, claim};
}

static void fill_check(struct grid *grid, const struct value *report)
{
    const struct value *against = value_get(report, "against");

    if (value_is(against, VALUE_MAP))
        g_ptr_array_add(grid->columns, g_strconcat(text_of(against, "mellea"), " (baseline)", NULL));
    g_ptr_array_add(grid->columns, g_strconcat(text_of(report, "mellea"), " (now)", NULL));
    VALUE_EACH (entry, value_get(report, "entries")) {
        VALUE_EACH (claim, value_get(entry, "claims")) {
            struct grid_row *row = add_row_take(grid, text_of(entry, "id"), g_strdup(text_of(claim, "id")), claim);

            row->changed = json_claim_has_changed(claim);
            row->cells[0] = claim_cell(value_get(claim, "before"), false);
            row->cells[0].outcome = value_get_string(claim, "baseline");
            row->cells[grid->columns->len - 1] = claim_cell(claim, row->changed);
        }
    }
}

static void fill_matrix(struct grid *grid, const struct value *report)
{
    VALUE_EACH (column, value_get(report, "columns"))
        g_ptr_array_add(grid->columns, g_strdup(text_of(column, *text_of(column, "mellea") ? "mellea" : "spec")));
    VALUE_EACH (claim, value_get(report, "rows")) {
        struct grid_row *row = add_row_take(grid, text_of(claim, "entry"), g_strdup(text_of(claim, "id")), claim);

        row->changed = value_get_bool(claim, "changed");
        for (size_t i = 0; i < grid->columns->len; i++) {
            const struct value *cell = value_at(value_get(claim, "cells"), i);
            row->cells[i] = claim_cell(cell, value_get_bool(cell, "changed"));
        }
    }
}

/* The rows of one test follow each other. */
static void fill_eval(struct grid *grid, const struct value *report)
{
    struct grid_row *row = NULL;

    grid->row_noun = "Test";
    VALUE_EACH (prompt, value_get(value_get(report, "results"), "prompts"))
        g_ptr_array_add(grid->columns, eval_prompt_title(prompt));
    VALUE_EACH (result, eval_rows(report)) {
        double column = value_get_number(result, "promptIdx", -1);

        if (column < 0 || column >= grid->columns->len)
            continue;
        if (!row || row->cells[(size_t)column].outcome ||
            value_get_number(row->source, "testIdx", 0) != value_get_number(result, "testIdx", 0))
            row = add_row_take(grid, "", eval_row_title(result), result);
        row->cells[(size_t)column] = (struct grid_cell){test_outcome_names[eval_row_outcome(result)],
                                                        value_get(value_get(result, "response"), "output"),
                                                        eval_row_reason(result), false, result};
    }
}

static int compare_changed(const void *a, const void *b)
{
    return (*(struct grid_row *const *)b)->changed - (*(struct grid_row *const *)a)->changed;
}

struct grid *grid_new(const struct value *report)
{
    struct grid *grid = g_new(struct grid, 1);

    *grid = (struct grid){"Claim", g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(row_free)};
    if (value_get_is(report, "command", "eval"))
        fill_eval(grid, report);
    else if (value_get_is(report, "command", "matrix"))
        fill_matrix(grid, report);
    else
        fill_check(grid, report);
    g_ptr_array_sort(grid->rows, compare_changed);
    return grid;
}

void grid_free(struct grid *grid)
{
    if (!grid)
        return;
    g_ptr_array_unref(grid->columns);
    g_ptr_array_unref(grid->rows);
    g_free(grid);
}

void grid_append_cell_text(GString *out, const struct grid_row *row, size_t column)
{
    const struct grid_cell *cell = &row->cells[column];
    bool is_repeat = column && !cell->changed && value_equal(cell->text, cell[-1].text);

    if (*row->entry && (!row->changed || is_repeat))
        return;
    append_value_text(out, cell->reason);
    if (value_string(cell->reason) && value_string_length(cell->text) > SURELY_QUOTED_BYTES &&
        text_find(value_string(cell->reason), value_string_length(cell->reason), value_string(cell->text),
                  value_string_length(cell->text)))
        return;
    if (cell->reason && value_kind(cell->text) != VALUE_NULL)
        g_string_append(out, " · Output: ");
    append_value_text(out, cell->text);
}

char *grid_row_name(const struct grid_row *row)
{
    return *row->entry ? g_strdup_printf("%s %s (%s)", row->entry, row->title, row->backend) : g_strdup(row->title);
}

bool grid_row_is_trouble(const struct grid *grid, const struct grid_row *row)
{
    for (size_t i = 0; i < grid->columns->len; i++)
        if (g_strcmp0(row->cells[i].outcome, "fail") == 0 || g_strcmp0(row->cells[i].outcome, "error") == 0)
            return true;
    return row->changed;
}

static int compare_trouble(const void *a, const void *b, void *grid)
{
    return grid_row_is_trouble(grid, *(struct grid_row *const *)b) -
           grid_row_is_trouble(grid, *(struct grid_row *const *)a);
}

void grid_put_trouble_first(struct grid *grid)
{
    g_ptr_array_sort_with_data(grid->rows, compare_trouble, grid);
}
