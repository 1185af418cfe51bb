/* The report for a terminal or a log. The answer comes last, where the eye rests when a run ends. */
#include "core/text.h"
#include "reports/formats.h"
#include "reports/phrases.h"
#include "reports/report.h"
#include "reports/terminal/table.h"

#include <stdint.h>
#include <string.h>

enum { FINDING_INDENT = 2, NOTE_INDENT = 4, ERROR_CAUSES_MAX = 10, WIDE_COLUMNS = 160 };

static void end_line(struct terminal *terminal)
{
    terminal_write(terminal, STYLE_PLAIN, "\n", 1);
    terminal_indent(terminal, 0);
}

static void add_entry_in_brief(struct table *table, const struct entry_result *entry, const char *counts,
                               const char *evidence)
{
    const char *parts[] = {or_empty(entry->why), counts, evidence};
    g_autoptr(GString) line = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (*parts[i])
            g_string_append_printf(line, "%s%s", line->len ? " · " : "", parts[i]);
    table_add(table, *parts[0] ? STYLE_PLAIN : STYLE_FAINT, line->str);
}

static bool is_wide(const struct terminal *terminal)
{
    return !terminal_columns(terminal) || terminal_columns(terminal) >= WIDE_COLUMNS;
}

static void print_entries(struct terminal *terminal, const GPtrArray *entries)
{
    g_autoptr(Table) table = table_new(is_wide(terminal) ? 5 : 3);

    EACH (const struct entry_result, entry, entries) {
        g_autofree char *counts = entry_counts(entry);
        g_autofree char *evidence = entry_evidence(entry);

        table_add(table, STYLE_STRONG, entry->id);
        table_add(table, verdict_style(entry->verdict), verdict_names[entry->verdict]);
        if (!is_wide(terminal)) {
            add_entry_in_brief(table, entry, counts, evidence);
            continue;
        }
        table_add(table, STYLE_PLAIN, counts);
        table_add(table, STYLE_FAINT, evidence);
        table_add(table, *or_empty(entry->why) ? STYLE_PLAIN : STYLE_FAINT, first_text(entry->why, entry->description));
    }
    table_print(table, terminal);
}

/* A claim's observed values are too long for a cell, and follow the table instead. */
static void add_cell(struct table *table, const struct grid_row *row, size_t column)
{
    const struct grid_cell *cell = &row->cells[column];
    const char *outcome = cell->outcome ? cell->outcome : "-";

    if (*row->entry) {
        table_add_format(table, cell->style, "%s%s", cell->changed ? "→ " : "", outcome);
        return;
    }
    g_autofree char *capitals = g_ascii_strup(outcome, -1);
    g_autoptr(GString) text = g_string_new(NULL);
    grid_append_cell_text(text, row, column);
    table_add_labelled(table, cell->style, capitals, text->str, text->len);
}

static void add_last_observed(struct table *table, const struct grid *grid, const struct grid_row *row, size_t columns)
{
    const struct value *text = NULL;

    for (size_t i = 0; i < grid->columns->len; i++)
        text = value_string_length(row->cells[i].text) ? row->cells[i].text : text;
    g_autofree char *line = text ? text_one_line(value_string(text), value_string_length(text), columns) : NULL;
    table_add(table, STYLE_FAINT, line);
}

static void print_grid(struct terminal *terminal, const struct view *view)
{
    g_autoptr(Grid) grid = grid_new(view->result);
    size_t width = terminal_columns(terminal);
    bool shows_observed = view->type->shows_last_text && is_wide(terminal);
    g_autoptr(Table) table = table_new(grid->columns->len + 1 + shows_observed);

    table_add(table, STYLE_STRONG, view->type->row_noun);
    for (size_t i = 0; i < grid->columns->len; i++)
        table_add(table, STYLE_STRONG, grid->columns->pdata[i]);
    if (shows_observed)
        table_add(table, STYLE_STRONG, "Last observed");
    EACH (const struct grid_row, row, grid->rows) {
        g_autofree char *name = grid_row_name(row);

        table_add(table, row->changed ? STYLE_STRONG : STYLE_PLAIN, name);
        for (size_t i = 0; i < grid->columns->len; i++)
            add_cell(table, row, i);
        if (shows_observed)
            add_last_observed(table, grid, row, width ? width / 4 : SIZE_MAX);
    }
    table_print(table, terminal);
}

static void write_stretch(void *terminal, enum style style, const char *text, size_t length)
{
    terminal_write(terminal, style, text, length);
}

static void print_finding(struct terminal *terminal, const struct finding *finding)
{
    terminal_indent(terminal, FINDING_INDENT);
    terminal_format(terminal, STYLE_STRONG, "%s", finding->subject->str);
    if (finding->providers->len)
        terminal_format(terminal, STYLE_FAINT, " (%s)", finding->providers->str);
    if (finding->section != SECTION_DISPUTES)
        terminal_format(terminal, finding->style, " %s", finding->headline);
    end_line(terminal);
    if (*finding->description) {
        terminal_indent(terminal, NOTE_INDENT);
        terminal_format(terminal, STYLE_PLAIN, "%s", finding->description);
        end_line(terminal);
    }
    EACH (const struct note, note, finding->notes) {
        terminal_indent(terminal, NOTE_INDENT);
        terminal_format(terminal, STYLE_FAINT, "%s ", note->label);
        terminal_indent(terminal, NOTE_INDENT + NOTE_LABEL_COLUMNS);
        if (note->is_command)
            terminal_write_unbroken(terminal, STYLE_NOTICE, note->text->str, note->text->len);
        else
            note_each_stretch(note, write_stretch, terminal);
        end_line(terminal);
    }
    end_line(terminal);
}

static void print_section(struct terminal *terminal, const GPtrArray *findings, enum section section)
{
    size_t printed = 0;
    size_t left_out = 0;

    EACH (const struct finding, finding, findings) {
        if (finding->section != section)
            continue;
        if (!printed)
            terminal_format(terminal, STYLE_STRONG, "%s\n", findings_heading(findings, finding_index));
        if (++printed > ERROR_CAUSES_MAX && section == SECTION_ERRORS)
            left_out += finding->count;
        else
            print_finding(terminal, finding);
    }
    if (left_out)
        terminal_format(terminal, STYLE_FAINT, "  and %zu more error%s; -o report.html lists them all\n\n", left_out,
                        plural(left_out));
}

static void print_summary(struct terminal *terminal, const struct view *view)
{
    VALUE_EACH (fact, view->facts)
        terminal_format(terminal, STYLE_PLAIN, "%s: %s\n", value_key_at(view->facts, fact_index), value_string(fact));
    if (view->tally->len)
        terminal_format(terminal, STYLE_PLAIN, "%s\n", view->tally->str);
    if (view->question->len)
        terminal_format(terminal, STYLE_STRONG, "%s ", view->question->str);
    terminal_format(terminal, view->style, "%s.", view->answer);
    terminal_format(terminal, STYLE_PLAIN, " %s\n", view->reason->str);
    VALUE_EACH (command, view->commands) {
        terminal_format(terminal, STYLE_PLAIN, "%s:\n  ", value_key_at(view->commands, command_index));
        terminal_write_unbroken(terminal, STYLE_NOTICE, value_string(command), value_string_length(command));
        end_line(terminal);
    }
}

static void format_console(struct terminal *terminal, const struct result *result, bool table)
{
    /* What is old news comes first, so that it is what scrolls away. */
    static const enum section order[] = {SECTION_DISPUTES, SECTION_EXPERIMENTS, SECTION_UNCOUNTED, SECTION_PASS_RATES,
                                         SECTION_ERRORS,   SECTION_CHANGES,     SECTION_PLACES};
    g_autoptr(View) view = view_new(result);
    bool is_brief = view->type->grid_is_optional && !table;

    if (view->type->print_body) {
        terminal_format(terminal, STYLE_STRONG, "%s", view->title->str);
        view->type->print_body(terminal, result);
        print_summary(terminal, view);
        return;
    }
    if (!is_brief)
        terminal_format(terminal, STYLE_STRONG, "%s\n\n", view->title->str);
    if (!is_brief && !view->entries) {
        print_grid(terminal, view);
        end_line(terminal);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        print_section(terminal, view->findings.list, order[i]);
    if (view->entries && view->entries->len) {
        print_entries(terminal, view->entries);
        end_line(terminal);
    }
    print_summary(terminal, view);
}

void format_text(GString *out, const struct result *result)
{
    g_autoptr(Terminal) log = terminal_new_for_text(out);

    format_console(log, result, true);
}

void report_print(const struct result *result, bool table)
{
    g_autoptr(Result) hidden = report_without_secrets(result);

    result = hidden ? hidden : result;
    if (terminal_in_github_actions()) {
        g_autoptr(GString) annotations = g_string_new(NULL);
        format_annotations(annotations, result);
        fputs(annotations->str, stdout);
    }
    g_autoptr(Terminal) terminal = terminal_new(stdout);
    format_console(terminal, result, table);
}
