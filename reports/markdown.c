/* GitHub's Markdown, within the size of a pull request comment. What does not fit is left out from the least urgent
 * end, and counted. */
#include "core/text.h"
#include "reports/formats.h"
#include "reports/phrases.h"

#include <string.h>

enum {
    COMMENT_BYTES = 65536,
    CLOSING_BYTES = 2000,      /* kept free for closing lines, and for words that a workflow puts around the report */
    ENTRY_TABLE_BYTES = 20000, /* so that it cannot crowd out the findings */
    PROSE_COLUMNS = 300,
    NOTE_COLUMNS = 2000,
    CELL_COLUMNS = 120,
};

/* A word joiner after these keeps GitHub from seeing a mention, an issue, an emoji or a link. */
static bool starts_reference(const char *text)
{
    return *text == '@' || *text == '#' || (*text == ':' && text[1] != ' ' && text[1]) ||
           (*text == 'w' && g_str_has_prefix(text, "ww."));
}

static void append_prose(GString *out, const char *text)
{
    g_autofree char *line = text_one_line(text, strlen(text), PROSE_COLUMNS);

    /* A space at either end would undo the bold marks around it. */
    for (const char *c = g_strstrip(line); *c; c++) {
        if (strchr("\\`*_[]<>&|~$#!", *c))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *c);
        if (starts_reference(c))
            g_string_append(out, "&#8288;");
    }
}

/* Nothing has a meaning inside a code span but a run of backticks as long as its own, and in a table the bar. */
static void append_code(GString *out, const char *text, size_t length, size_t columns, bool in_table)
{
    g_autofree char *line = text_one_line(text, length, columns);
    size_t longest = 0;
    size_t run = 0;

    for (const char *c = line; *c; c++) {
        run = *c == '`' ? run + 1 : 0;
        longest = MAX(longest, run);
    }
    g_autofree char *fence = g_strnfill(longest + 1, '`');
    g_string_append_printf(out, "%s%s", fence, longest ? " " : "");
    for (const char *c = *line ? line : " "; *c; c++) {
        if (*c == '|' && in_table)
            g_string_append_c(out, '\\');
        g_string_append_c(out, *c);
    }
    g_string_append_printf(out, "%s%s", longest ? " " : "", fence);
}

static const char *sign(enum style style)
{
    static const char *const signs[] = {
        [STYLE_PLAIN] = "⚪", [STYLE_STRONG] = "⚪",  [STYLE_FAINT] = "⚪", [STYLE_GOOD] = "🟢",
        [STYLE_BAD] = "🔴",   [STYLE_WARNING] = "🟡", [STYLE_ERROR] = "🟣", [STYLE_NOTICE] = "🔵",
    };

    return signs[style];
}

/* Takes back what was appended since `start` if the text has outgrown the limit. */
static bool keep_if_it_fits(GString *out, size_t start, size_t limit)
{
    if (out->len <= limit)
        return true;
    g_string_truncate(out, start);
    return false;
}

static void append_left_out(GString *out, size_t count, const char *noun)
{
    if (count)
        g_string_append_printf(out, "\n*%zu more %s%s did not fit. The HTML report has everything.*\n", count, noun,
                               plural(count));
}

static void append_summary(GString *out, const struct view *view)
{
    g_string_append_printf(out, "## %s ", sign(view->style));
    append_prose(out, view->question->len ? view->question->str : view->title->str);
    g_string_append_printf(out, "%s %s\n\n", view->question->len ? "" : ":", view->answer);
    append_prose(out, view->reason->str);
    g_string_append(out, "\n\n");
    if (view->question->len) {
        append_prose(g_string_append(out, "- Run: "), view->title->str);
        append_prose(g_string_append(out, ". "), view->tally->str);
        g_string_append_c(out, '\n');
    }
    VALUE_EACH (fact, view->facts) {
        append_prose(g_string_append(out, "- "), value_key_at(view->facts, fact_index));
        append_prose(g_string_append(out, ": "), value_string(fact));
        g_string_append_c(out, '\n');
    }
    VALUE_EACH (command, view->commands) {
        append_prose(g_string_append(out, "- "), value_key_at(view->commands, command_index));
        append_code(g_string_append(out, ": "), value_string(command), value_string_length(command), NOTE_COLUMNS,
                    false);
        g_string_append_c(out, '\n');
    }
}

static void append_entries(GString *out, const struct view *view)
{
    g_autoptr(GPtrArray) entries = entries_by_urgency(view->entries);
    size_t shown = 0;

    g_string_append(out, "\n| Entry | Verdict | Claims | Evidence | Why |\n|---|---|---|---|---|\n");
    EACH (const struct entry_result, entry, entries) {
        g_autofree char *counts = entry_counts(entry);
        g_autofree char *evidence = entry_evidence(entry);
        size_t start = out->len;

        append_prose(g_string_append(out, "| **"), entry->id);
        append_prose(g_string_append(out, "** "), or_empty(entry->description));
        g_string_append_printf(out, " | %s&nbsp;", sign(verdict_style(entry->verdict)));
        append_prose(out, verdict_names[entry->verdict]);
        g_string_append_printf(out, " | %s | %s | ", counts, evidence);
        append_prose(out, or_empty(entry->why));
        g_string_append(out, " |\n");
        if (!keep_if_it_fits(out, start, ENTRY_TABLE_BYTES))
            break;
        shown++;
    }
    append_left_out(out, entries->len - shown, "row");
}

static void append_finding(GString *out, const struct finding *finding)
{
    g_string_append_printf(out, "\n%s **", sign(finding->style));
    append_prose(out, finding->subject->str);
    g_string_append(out, "** ");
    if (finding->providers->len) {
        append_prose(g_string_append_c(out, '('), finding->providers->str);
        g_string_append(out, ") ");
    }
    append_prose(out, finding->headline);
    if (*finding->description)
        append_prose(g_string_append(out, ": "), finding->description);
    g_string_append(out, "\n\n");
    EACH (const struct note, note, finding->notes) {
        append_prose(g_string_append(out, "- "), note->label);
        append_code(g_string_append(out, ": "), note->text->str, note->text->len, NOTE_COLUMNS, false);
        g_string_append_c(out, '\n');
    }
}

static void append_findings(GString *out, const struct view *view)
{
    const GPtrArray *findings = view->findings.list;
    bool is_folded = false;
    size_t shown = 0, count = 0;

    EACH (const struct finding, finding, findings)
        count += finding->section != SECTION_NOISE;
    for (; shown < count; shown++) {
        const struct finding *finding = findings->pdata[shown];
        const char *heading = findings_heading(findings, shown);
        bool folds = finding->section >= SECTION_DISPUTES;
        size_t start = out->len;

        if (heading && folds)
            g_string_append_printf(out, "%s\n<details><summary>%s</summary>\n", is_folded ? "\n</details>\n" : "",
                                   heading);
        else if (heading)
            g_string_append_printf(out, "\n### %s\n", heading);
        append_finding(out, finding);
        if (!keep_if_it_fits(out, start, COMMENT_BYTES - CLOSING_BYTES))
            break;
        is_folded = folds;
    }
    if (is_folded)
        g_string_append(out, "\n</details>\n");
    append_left_out(out, count - shown, "finding");
}

static void append_row(GString *out, const struct grid *grid, const struct grid_row *row)
{
    g_autofree char *name = grid_row_name(row);
    g_autoptr(GString) text = g_string_new(NULL);

    append_prose(g_string_append(out, "| "), name);
    for (size_t i = 0; i < grid->columns->len; i++) {
        const struct grid_cell *cell = &row->cells[i];

        g_string_append(out, " | ");
        if (!cell->outcome)
            continue;
        g_string_append_printf(out, "%s%s&nbsp;", cell->changed ? "→ " : "", sign(cell->style));
        append_prose(out, cell->outcome);
        grid_append_cell_text(g_string_truncate(text, 0), row, i);
        if (text->len)
            append_code(g_string_append_c(out, ' '), text->str, text->len, CELL_COLUMNS, true);
    }
    g_string_append(out, " |\n");
}

static void append_grid(GString *out, const struct view *view)
{
    g_autoptr(Grid) grid = grid_new(view->result);
    size_t start = out->len;
    size_t shown = 0;

    grid_put_trouble_first(grid);
    g_string_append_printf(out, "\n| %s", view->type->row_noun);
    for (size_t i = 0; i < grid->columns->len; i++)
        append_prose(g_string_append(out, " | "), grid->columns->pdata[i]);
    g_string_append(out, " |\n|---|");
    for (size_t i = 0; i < grid->columns->len; i++)
        g_string_append(out, "---|");
    g_string_append_c(out, '\n');
    for (; shown < grid->rows->len; shown++) {
        append_row(out, grid, grid->rows->pdata[shown]);
        if (out->len > COMMENT_BYTES - CLOSING_BYTES)
            break;
        start = out->len;
    }
    g_string_truncate(out, start);
    append_left_out(out, grid->rows->len - shown, "row");
}

void format_markdown(GString *out, const struct result *result)
{
    g_autoptr(View) view = view_new(result);

    append_summary(out, view);
    if (view->entries)
        append_entries(out, view);
    append_findings(out, view);
    if (!view->entries)
        append_grid(out, view);
}
