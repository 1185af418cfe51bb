/* The page, from the answer at its top to the grid at its end. */
#include "reports/html/html.h"

#include "core/text.h"
#include "reports/formats.h"
#include "reports/markup.h"
#include "reports/phrases.h"

#include <string.h>

enum {
    PAGE_ROWS = 500, /* the others start hidden, which costs a browser no layout */
    SECTION_FINDINGS_MAX = 100,
    STRIP_CLAIMS_MAX = 120,
    PREVIEW_COLUMNS = 200,
    SHA256_BYTES = 32,
};

static const char style_sheet[] = {
#embed "report.css" suffix(, )
    0};

static const char script[] = {
#embed "report.js" suffix(, )
    0};

/* The policy lets the page run its own script and fetch nothing, whatever it holds. */
static void append_head(GString *out, const struct view *view)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[SHA256_BYTES];
    gsize length = sizeof digest;

    g_checksum_update(checksum, (const guchar *)script, -1);
    g_checksum_get_digest(checksum, digest, &length);
    g_autofree char *hash = g_base64_encode(digest, length);
    markup_format(out,
                  "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" "
                  "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<title>%s: %s</title>\n",
                  hash, view->answer, view->title->str);
    g_string_append_printf(out, "<style>\n%s</style>\n", style_sheet);
    g_string_append(out, "<noscript><style>.row[hidden] { display: block }</style></noscript>\n</head><body>\n");
}

static void append_banner(GString *out, const struct view *view)
{
    g_string_append(out, "<header><b>stilltrue</b><nav aria-label=\"Sections\">");
    if (view->entries)
        g_string_append(out, "<a href=\"#entries\">Entries</a>");
    EACH (const struct finding, finding, view->findings.list)
        if (findings_heading(view->findings.list, finding_index))
            g_string_append_printf(out, "<a href=\"#section-%d\">%s</a>", finding->section,
                                   findings_heading(view->findings.list, finding_index));
    markup_format(out, "<a href=\"#grid\">%ss</a></nav>", view->type->row_noun);
    g_string_append(out, "<button id=\"theme\" hidden>Light or dark</button></header>\n");
}

static void append_answer(GString *out, const struct view *view)
{
    markup_format(out, "<section id=\"answer\" class=\"%s\"><h1><span>%s</span> <b>%s</b></h1><p>%s</p><ul>",
                  html_class(view->style), view->question->len ? view->question->str : view->title->str, view->answer,
                  view->reason->str);
    if (view->question->len)
        markup_format(out, "<li>%s</li>", view->title->str);
    if (view->tally->len)
        markup_format(out, "<li>%s</li>", view->tally->str);
    VALUE_EACH (fact, view->facts)
        markup_format(out, "<li>%s: %s</li>", value_key_at(view->facts, fact_index), value_string(fact));
    VALUE_EACH (command, view->commands)
        markup_format(out, "<li>%s: <code>%s</code></li>", value_key_at(view->commands, command_index),
                      value_string(command));
    g_string_append(out, "</ul></section>\n");
}

static void append_strip(GString *out, const GPtrArray *claims)
{
    g_string_append(out, "<div class=\"strip\" aria-hidden=\"true\">");
    EACH (const struct claim_result, claim, claims->len <= STRIP_CLAIMS_MAX ? claims : NULL)
        markup_format(out, "<i class=\"%s%s\" title=\"%s\"></i>",
                      html_class(claim_fails_as_expected(claim) ? STYLE_FAINT : outcome_style(claim->outcome)),
                      claim_has_changed(claim) ? " changed" : "", claim->id);
    g_string_append(out, "</div>");
}

static void append_entry(GString *out, const struct entry_result *entry)
{
    g_autofree char *counts = entry_counts(entry);
    g_autofree char *evidence = entry_evidence(entry);

    markup_format(out, "<tr><th scope=\"row\"><a href=\"#grid\" data-entry=\"%s\">%s</a></th><td>", entry->id,
                  entry->id);
    markup_format(out, "<span class=\"badge %s\">%s</span>", html_class(verdict_style(entry->verdict)),
                  verdict_names[entry->verdict]);
    markup_format(out, "</td><td>%s<small>%s</small></td><td>", or_empty(entry->description), or_empty(entry->why));
    append_strip(out, entry->claims);
    markup_format(out, "<small>%s</small></td><td><small>%s</small></td></tr>\n", counts, evidence);
}

static void append_entries(GString *out, const struct view *view)
{
    g_autoptr(GPtrArray) entries = entries_by_urgency(view->entries);

    g_string_append(out, "<section id=\"entries\"><h2>Entries</h2><div class=\"card\"><table><thead><tr><th>Entry</th>"
                         "<th>Verdict</th><th>Behaviour</th><th>Claims</th><th>Evidence</th></tr></thead><tbody>\n");
    EACH (const struct entry_result, entry, entries)
        append_entry(out, entry);
    g_string_append(out, "</tbody></table></div></section>\n");
}

static void append_finding(GString *out, const struct finding *finding)
{
    markup_format(out, "<article class=\"card\"><h3>%s <span class=\"badge %s\">%s</span> <small>%s</small></h3>",
                  finding->subject->str, html_class(finding->style), finding->headline, finding->providers->str);
    if (*finding->description)
        markup_format(out, "<p>%s</p>", finding->description);
    if (finding->plotted)
        html_plot(out, finding->plotted);
    html_notes(out, finding->notes);
    g_string_append(out, "</article>\n");
}

static void append_findings(GString *out, const GPtrArray *findings)
{
    for (size_t first = 0, end; first < findings->len; first = end) {
        for (end = first + 1; end < findings->len && !findings_heading(findings, end);)
            end++;
        g_string_append_printf(out, "<section id=\"section-%d\"><h2>%s</h2>\n",
                               ((const struct finding *)findings->pdata[first])->section,
                               findings_heading(findings, first));
        for (size_t i = first; i < MIN(end, first + SECTION_FINDINGS_MAX); i++)
            append_finding(out, findings->pdata[i]);
        if (end - first > SECTION_FINDINGS_MAX)
            g_string_append_printf(out, "<p>There are %zu more. Every row is <a href=\"#grid\">in the grid</a>.</p>",
                                   end - first - SECTION_FINDINGS_MAX);
        g_string_append(out, "</section>\n");
    }
}

static void append_preview(GString *out, const char *text, size_t length)
{
    g_autofree char *line = text_one_line(text, length, PREVIEW_COLUMNS);

    if (length)
        markup_format(out, " <small>%s</small>", line);
}

static void append_cell(GString *out, const struct grid_row *row, size_t column)
{
    const struct grid_cell *cell = &row->cells[column];
    g_autoptr(GString) text = g_string_new(NULL);

    markup_format(out, "<span class=\"cell %s%s\"><b>%s%s</b>", html_class(cell->style),
                  cell->changed ? " changed" : "", cell->changed ? "→ " : "", cell->outcome ? cell->outcome : "–");
    grid_append_cell_text(text, row, column);
    if (cell->is_expected)
        g_string_assign(text, "as expected");
    append_preview(out, text->str, text->len);
    g_string_append(out, "</span>");
}

/* The words that the script offers as filters. */
static void append_tags(GString *out, const struct grid *grid, const struct grid_row *row)
{
    g_string_append(out, row->changed ? "changed " : "");
    g_string_append(out, row->disputes ? "disputed " : "");
    for (size_t i = grid->earlier_columns; i < grid->columns->len; i++)
        if (row->cells[i].outcome)
            markup_format(out, "%s ", row->cells[i].outcome);
}

static void append_row(GString *out, const struct view *view, const struct grid *grid, size_t index)
{
    const struct grid_row *row = grid->rows->pdata[index];
    g_autofree char *title = text_one_line(row->title, strlen(row->title), PREVIEW_COLUMNS);

    markup_format(out, "<details class=\"row\"%s data-entry=\"%s\" data-tags=\"", index < PAGE_ROWS ? "" : " hidden",
                  row->entry);
    append_tags(out, grid, row);
    if (*row->entry)
        markup_format(out, "\"><summary><span class=\"name\"><b>%s</b> %s <i>%s</i> <small>%s</small></span>",
                      row->entry, title, provider_backend(row->provider), or_empty(row->description));
    else
        markup_format(out, "\"><summary><span class=\"name\">%s</span>", title);
    for (size_t i = 0; i < grid->columns->len; i++)
        append_cell(out, row, i);
    g_string_append(out, "</summary><div class=\"details\">");
    view->type->write_details(out, view, grid, row);
    g_string_append(out, "</div></details>\n");
}

static void append_column_title(GString *out, const struct view *view, const struct grid *grid, size_t column)
{
    size_t good = 0;
    size_t ran = 0;

    EACH (const struct grid_row, row, grid->rows) {
        ran += row->cells[column].style != STYLE_FAINT;
        good += row->cells[column].style == STYLE_GOOD;
    }
    g_autofree char *title =
        text_one_line(grid->columns->pdata[column], strlen(grid->columns->pdata[column]), PREVIEW_COLUMNS);
    markup_format(out, "<span>%s", title);
    g_string_append_printf(out, " <small>%zu of %zu %s</small></span>", good, ran, view->type->good_verb);
}

static void append_grid(GString *out, const struct view *view, const struct grid *grid)
{
    markup_format(out,
                  "<section id=\"grid\"><h2>%ss</h2><form id=\"filter\" role=\"search\" hidden>"
                  "<input type=\"search\" name=\"words\" aria-label=\"Filter\" placeholder=\"Filter (press /)\">"
                  "<select name=\"entry\" aria-label=\"Entry\"><option value=\"\">Every entry</option></select>"
                  "<select name=\"tag\" aria-label=\"Outcome\"><option value=\"\">Every outcome</option></select>"
                  "<output name=\"count\" aria-live=\"polite\"></output></form>",
                  view->type->row_noun);
    g_string_append_printf(out, "<div class=\"card\"><div id=\"rows\" style=\"--columns: %u\" data-page=\"%d\">",
                           MAX(grid->columns->len, 1), PAGE_ROWS);
    markup_format(out, "<div class=\"titles\"><span>%s</span>", view->type->row_noun);
    for (size_t i = 0; i < grid->columns->len; i++)
        append_column_title(out, view, grid, i);
    g_string_append(out, "</div>\n");
    for (size_t i = 0; i < grid->rows->len; i++)
        append_row(out, view, grid, i);
    g_string_append(out, "</div></div><button id=\"more\" hidden>Show more</button></section>\n");
}

static void append_footer(GString *out, const struct view *view)
{
    const struct value *versions = view->versions;
    g_autoptr(GString) facts = g_string_new(view->started);

    if (view->mode)
        append_phrase(facts, "mode %s", view->mode);
    VALUE_EACH (version, value_is(versions, VALUE_MAP) ? versions : NULL)
        if (value_string(version))
            append_phrase(facts, "%s %s", value_key_at(versions, version_index), value_string(version));
    append_phrase(facts, "exit code %u", view->exit);
    markup_format(out, "<footer>%s</footer>\n", facts->str);
}

void format_html(GString *out, const struct result *result)
{
    g_autoptr(View) view = view_new(result);
    g_autoptr(Grid) grid = grid_new(view->result);

    append_head(out, view);
    append_banner(out, view);
    g_string_append(out, "<main>\n");
    append_answer(out, view);
    if (view->entries)
        append_entries(out, view);
    append_findings(out, view->findings.list);
    append_grid(out, view, grid);
    g_string_append(out, "</main>\n");
    append_footer(out, view);
    g_string_append_printf(out, "<script>%s</script>\n</body></html>\n", script);
}
