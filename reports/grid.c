#include "reports/grid.h"

#include "core/text.h"
#include "reports/phrases.h"
#include "reports/view.h"

/* A reason that holds an output longer than this is quoting it, and not using its words by chance. */
enum { SURELY_QUOTED_BYTES = 7 };

static void row_free(void *row)
{
    g_free(((struct grid_row *)row)->title);
    g_free(row);
}

struct grid_row *grid_add_row_take(struct grid *grid, const char *entry, char *title, const void *source)
{
    struct grid_row *row = g_malloc(sizeof *row + grid->columns->len * sizeof row->cells[0]);

    *row = (struct grid_row){.entry = entry, .title = title, .source = source};
    for (size_t i = 0; i < grid->columns->len; i++)
        row->cells[i] = (struct grid_cell){.style = STYLE_FAINT};
    g_ptr_array_add(grid->rows, row);
    return row;
}

struct grid_cell grid_claim_cell(struct grid *grid, enum outcome outcome, const char *observed, bool changed)
{
    return (struct grid_cell){outcome == OUTCOME_NONE ? NULL : outcome_names[outcome], outcome_style(outcome),
                              outcome_standing(outcome, changed), changed,
                              .text = value_append_take(grid->texts, value_new_string(observed))};
}

static int compare_changed(const void *a, const void *b)
{
    return (*(struct grid_row *const *)b)->changed - (*(struct grid_row *const *)a)->changed;
}

struct grid *grid_new(const struct result *result)
{
    struct grid *grid = g_new(struct grid, 1);

    *grid = (struct grid){g_ptr_array_new_with_free_func(g_free), 0, g_ptr_array_new_with_free_func(row_free),
                          value_new_list()};
    view_type_of(result)->fill_grid(grid, result);
    g_ptr_array_sort(grid->rows, compare_changed);
    return grid;
}

void grid_free(struct grid *grid)
{
    value_unref(grid->texts);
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
    return *row->entry ? g_strdup_printf("%s %s (%s)", row->entry, row->title, provider_backend(row->provider))
                       : g_strdup(row->title);
}

static bool is_trouble(const struct grid *grid, const struct grid_row *row)
{
    for (size_t i = 0; i < grid->columns->len; i++)
        if (row->cells[i].standing == STANDING_FAILED || row->cells[i].standing == STANDING_ERROR)
            return true;
    return row->changed;
}

static int compare_trouble(const void *a, const void *b, void *grid)
{
    return is_trouble(grid, *(struct grid_row *const *)b) - is_trouble(grid, *(struct grid_row *const *)a);
}

void grid_put_trouble_first(struct grid *grid)
{
    g_ptr_array_sort_with_data(grid->rows, compare_trouble, grid);
}
