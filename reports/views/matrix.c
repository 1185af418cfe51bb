#include "reports/html/html.h"
#include "reports/junit.h"
#include "reports/phrases.h"
#include "reports/spreadsheet.h"

static const char *version_at(const struct view *view, size_t index)
{
    const GPtrArray *columns = view->result->matrix->columns;

    return index < columns->len ? or_empty(((const struct matrix_column *)columns->pdata[index])->mellea) : "";
}

static char *describe_step(const struct matrix_cell *before, const struct matrix_cell *now, const char *version)
{
    if (before->outcome != now->outcome)
        return g_strdup_printf("%s → %s in %s", outcome_names[before->outcome], outcome_names[now->outcome], version);
    return g_strdup_printf("still %s in %s, %s", outcome_names[now->outcome], version,
                           now->changed ? "for another reason" : "in other words");
}

static void add_change(struct view *view, const struct matrix_row *row, size_t from, size_t to)
{
    const struct matrix_cell *before = row->cells->pdata[from];
    const struct matrix_cell *now = row->cells->pdata[to];
    g_autofree char *headline = describe_step(before, now, version_at(view, to));
    g_autofree char *subject = g_strdup_printf("%s %s", or_empty(row->entry), row->id);
    g_autoptr(GPtrArray) notes = notes_new();

    notes_add_comparison(notes, version_at(view, from), before->observed, version_at(view, to), now->observed);
    /* Claims of one entry that were only reworded, and in the same way, are one finding. */
    const struct note *last = notes->pdata[notes->len - 1];
    g_autofree char *key =
        !now->changed && last->lists_marks
            ? g_strjoin("\n", or_empty(row->entry), headline, last->text->str, NULL)
            : g_strjoin("\n", subject, headline, or_empty(before->observed), or_empty(now->observed), NULL);
    struct finding *finding =
        findings_count(&view->findings, now->changed ? SECTION_CHANGES : SECTION_UNCOUNTED, STYLE_WARNING, key);

    if (finding->count == 1) {
        g_string_assign(finding->subject, subject);
        finding->headline = g_steal_pointer(&headline);
        finding->description = or_empty(row->description);
        g_ptr_array_extend_and_steal(finding->notes, g_steal_pointer(&notes));
        notes_add_rerun(finding->notes, now->changed ? now->rerun : NULL);
    }
    if (g_str_equal(finding->subject->str, subject))
        append_phrase(finding->providers, "%s", provider_backend(row->provider));
    else
        finding->unnamed++;
}

static void find_in_row(struct view *view, const struct matrix_row *row)
{
    const struct matrix_cell *last = NULL;
    size_t last_index = 0;

    EACH (const struct matrix_cell, cell, row->cells) {
        if (cell && cell->outcome == OUTCOME_ERROR) {
            g_autofree char *subject =
                g_strdup_printf("%s %s on %s", or_empty(row->entry), row->id, version_at(view, cell_index));
            findings_count_error(&view->findings, subject, first_text(cell->problem, cell->observed));
        } else if (cell && (cell->outcome != OUTCOME_SKIPPED || cell->changed)) {
            if (last && (cell->changed || !g_str_equal(or_empty(last->observed), or_empty(cell->observed))))
                add_change(view, row, last_index, cell_index);
            last = cell->outcome == OUTCOME_SKIPPED ? NULL : cell;
            last_index = cell_index;
        }
    }
}

static enum answer describe(struct view *view)
{
    const struct matrix_result *matrix = view->result->matrix;
    unsigned rows = matrix->rows->len;
    struct matrix_totals totals;
    enum answer answer = matrix_answer(matrix, &totals);

    g_string_printf(view->title, "%u claim%s on %u version%s of mellea", rows, plural(rows), matrix->columns->len,
                    plural(matrix->columns->len));
    g_string_assign(view->question, "Do the versions behave alike?");
    append_phrase(view->reason, "%u of %u claim%s changed", totals.changed, rows, plural(rows));
    if (totals.errors)
        append_phrase(view->reason, "%u run%s ended in an error", totals.errors, plural(totals.errors));
    if (totals.missing)
        append_phrase(view->reason, "%u version%s could not be run", totals.missing, plural(totals.missing));
    g_string_append_c(view->reason, '.');
    EACH (const struct matrix_column, column, matrix->columns)
        if (column->problem)
            findings_count_error(&view->findings, or_empty(column->spec), column->problem);
    EACH (const struct matrix_row, row, matrix->rows)
        find_in_row(view, row);
    return answer;
}

static void fill_grid(struct grid *grid, const struct result *result)
{
    EACH (const struct matrix_column, column, result->matrix->columns)
        g_ptr_array_add(grid->columns, g_strdup(first_text(column->mellea, column->spec)));
    EACH (const struct matrix_row, claim, result->matrix->rows) {
        struct grid_row *row = grid_add_row_take(grid, or_empty(claim->entry), g_strdup(claim->id), claim);

        row->provider = claim->provider;
        row->description = claim->description;
        row->changed = claim->changed;
        EACH (const struct matrix_cell, cell, claim->cells)
            if (cell && cell_index < grid->columns->len)
                row->cells[cell_index] = grid_claim_cell(grid, cell->outcome, cell->observed, cell->changed);
    }
}

static void write_csv(GString *out, const struct view *view)
{
    g_autoptr(Grid) grid = grid_new(view->result);

    g_string_append(out, "entry,id,provider,changed,");
    EACH (const char, title, grid->columns) {
        g_autofree char *observed = g_strconcat(title, " observed", NULL);
        spreadsheet_add(out, title);
        spreadsheet_add(out, observed);
    }
    spreadsheet_end_row(out);
    EACH (const struct grid_row, row, grid->rows) {
        spreadsheet_add(out, row->entry);
        spreadsheet_add(out, row->title);
        spreadsheet_add(out, row->provider);
        spreadsheet_add(out, row->changed ? "true" : "false");
        for (size_t i = 0; i < grid->columns->len; i++) {
            spreadsheet_add(out, row->cells[i].outcome);
            spreadsheet_add_value(out, row->cells[i].text);
        }
        spreadsheet_end_row(out);
    }
}

static void write_details(GString *out, const struct view *, const struct grid *grid, const struct grid_row *row)
{
    g_autoptr(GPtrArray) notes = notes_new();

    EACH (const char, title, grid->columns)
        notes_add_value(notes, title, row->cells[title_index].text);
    html_notes(out, notes);
}

const struct view_type matrix_view = {
    .row_noun = "Claim",
    .good_verb = "hold",
    .list_key = "rows",
    .shows_last_text = true,
    .describe = describe,
    .fill_grid = fill_grid,
    .add_suites = junit_add_columns,
    .write_csv = write_csv,
    .write_details = write_details,
};
