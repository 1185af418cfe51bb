/* The page, from the answer at its top to the grid at its end. */
#include "reports/html/html.h"

#include "core/text.h"
#include "reports/findings.h"
#include "reports/formats.h"
#include "reports/markup.h"
#include "reports/phrases.h"
#include "reports/summary.h"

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
static void append_head(GString *out, const struct summary *summary)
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
                  hash, summary->answer, summary->title->str);
    g_string_append_printf(out, "<style>\n%s</style>\n", style_sheet);
    g_string_append(out, "<noscript><style>.row[hidden] { display: block }</style></noscript>\n</head><body>\n");
}

static void append_banner(GString *out, const struct value *report, const GPtrArray *findings, const struct grid *grid)
{
    g_string_append(out, "<header><b>stilltrue</b><nav aria-label=\"Sections\">");
    if (value_get(report, "entries"))
        g_string_append(out, "<a href=\"#entries\">Entries</a>");
    for (size_t i = 0; i < findings->len; i++)
        if (findings_heading(findings, i))
            g_string_append_printf(out, "<a href=\"#section-%d\">%s</a>",
                                   ((const struct finding *)findings->pdata[i])->section,
                                   findings_heading(findings, i));
    markup_format(out, "<a href=\"#grid\">%ss</a></nav>", grid->row_noun);
    g_string_append(out, "<button id=\"theme\" hidden>Light or dark</button></header>\n");
}

static void append_answer(GString *out, const struct summary *summary)
{
    markup_format(out, "<section id=\"answer\" class=\"%s\"><h1><span>%s</span> <b>%s</b></h1><p>%s</p><ul>",
                  html_class(summary->style), summary->question->len ? summary->question->str : summary->title->str,
                  summary->answer, summary->reason->str);
    if (summary->question->len)
        markup_format(out, "<li>%s</li>", summary->title->str);
    if (summary->tally->len)
        markup_format(out, "<li>%s</li>", summary->tally->str);
    VALUE_EACH (fact, summary->facts)
        markup_format(out, "<li>%s: %s</li>", value_key_at(summary->facts, fact_index), value_string(fact));
    g_string_append(out, "</ul></section>\n");
}

static void append_strip(GString *out, const struct value *claims)
{
    g_string_append(out, "<div class=\"strip\" aria-hidden=\"true\">");
    VALUE_EACH (claim, value_count(claims) <= STRIP_CLAIMS_MAX ? claims : NULL)
        markup_format(
            out, "<i class=\"%s%s\" title=\"%s\"></i>",
            html_class(json_claim_fails_as_expected(claim) ? STYLE_FAINT : style_of(text_of(claim, "outcome"))),
            json_claim_has_changed(claim) ? " changed" : "", text_of(claim, "id"));
    g_string_append(out, "</div>");
}

static void append_entry(GString *out, const struct value *entry)
{
    g_autofree char *counts = entry_counts(entry);
    g_autofree char *evidence = entry_evidence(entry);

    markup_format(out, "<tr><th scope=\"row\"><a href=\"#grid\" data-entry=\"%s\">%s</a></th><td>",
                  text_of(entry, "id"), text_of(entry, "id"));
    html_badge(out, text_of(entry, "verdict"));
    markup_format(out, "</td><td>%s<small>%s</small></td><td>", text_of(entry, "description"), text_of(entry, "why"));
    append_strip(out, value_get(entry, "claims"));
    markup_format(out, "<small>%s</small></td><td><small>%s</small></td></tr>\n", counts, evidence);
}

static void append_entries(GString *out, const struct value *report)
{
    g_autoptr(Value) entries = entries_by_urgency(report);

    g_string_append(out, "<section id=\"entries\"><h2>Entries</h2><div class=\"card\"><table><thead><tr><th>Entry</th>"
                         "<th>Verdict</th><th>Behaviour</th><th>Claims</th><th>Evidence</th></tr></thead><tbody>\n");
    VALUE_EACH (entry, entries)
        append_entry(out, entry);
    g_string_append(out, "</tbody></table></div></section>\n");
}

static void append_finding(GString *out, const struct finding *finding)
{
    markup_format(out, "<article class=\"card\"><h3>%s <span class=\"badge %s\">%s</span> <small>%s</small></h3>",
                  finding->subject->str, html_class(finding->style), finding->headline, finding->providers->str);
    if (*finding->description)
        markup_format(out, "<p>%s</p>", finding->description);
    if (finding->section == SECTION_EXPERIMENTS)
        html_plot(out, finding->claim);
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

    markup_format(out, "<span class=\"cell %s%s\"><b>%s%s</b>", html_class(style_of(cell->outcome)),
                  cell->changed ? " changed" : "", cell->changed ? "→ " : "", cell->outcome ? cell->outcome : "–");
    grid_append_cell_text(text, row, column);
    if (json_claim_fails_as_expected(cell->source))
        g_string_assign(text, "as expected");
    append_preview(out, text->str, text->len);
    g_string_append(out, "</span>");
}

/* The words that the script offers as filters. */
static void append_tags(GString *out, const struct value *report, const struct grid *grid, const struct grid_row *row)
{
    size_t first = value_get_is(report, "command", "check") ? grid->columns->len - 1 : 0;

    g_string_append(out, row->changed ? "changed " : "");
    g_string_append(out, value_get_bool(row->source, "disputes") ? "disputed " : "");
    for (size_t i = first; i < grid->columns->len; i++)
        if (row->cells[i].outcome)
            markup_format(out, "%s ", row->cells[i].outcome);
}

static void append_row(GString *out, const struct value *report, const struct grid *grid, size_t index)
{
    const struct grid_row *row = grid->rows->pdata[index];
    g_autofree char *title = text_one_line(row->title, strlen(row->title), PREVIEW_COLUMNS);

    markup_format(out, "<details class=\"row\"%s data-entry=\"%s\" data-tags=\"", index < PAGE_ROWS ? "" : " hidden",
                  row->entry);
    append_tags(out, report, grid, row);
    if (*row->entry)
        markup_format(out, "\"><summary><span class=\"name\"><b>%s</b> %s <i>%s</i> <small>%s</small></span>",
                      row->entry, title, row->backend, text_of(row->source, "description"));
    else
        markup_format(out, "\"><summary><span class=\"name\">%s</span>", title);
    for (size_t i = 0; i < grid->columns->len; i++)
        append_cell(out, row, i);
    g_string_append(out, "</summary><div class=\"details\">");
    html_row_details(out, report, grid, row);
    g_string_append(out, "</div></details>\n");
}

static void append_column_title(GString *out, const struct grid *grid, size_t column)
{
    size_t good = 0;
    size_t ran = 0;

    for (size_t i = 0; i < grid->rows->len; i++) {
        const char *outcome = ((const struct grid_row *)grid->rows->pdata[i])->cells[column].outcome;
        ran += style_of(outcome) != STYLE_FAINT;
        good += style_of(outcome) == STYLE_GOOD;
    }
    g_autofree char *title =
        text_one_line(grid->columns->pdata[column], strlen(grid->columns->pdata[column]), PREVIEW_COLUMNS);
    markup_format(out, "<span>%s", title);
    g_string_append_printf(out, " <small>%zu of %zu %s</small></span>", good, ran,
                           strcmp(grid->row_noun, "Test") == 0 ? "pass" : "hold");
}

static void append_grid(GString *out, const struct value *report, const struct grid *grid)
{
    markup_format(out,
                  "<section id=\"grid\"><h2>%ss</h2><form id=\"filter\" role=\"search\" hidden>"
                  "<input type=\"search\" name=\"words\" aria-label=\"Filter\" placeholder=\"Filter (press /)\">"
                  "<select name=\"entry\" aria-label=\"Entry\"><option value=\"\">Every entry</option></select>"
                  "<select name=\"tag\" aria-label=\"Outcome\"><option value=\"\">Every outcome</option></select>"
                  "<output name=\"count\" aria-live=\"polite\"></output></form>",
                  grid->row_noun);
    g_string_append_printf(out, "<div class=\"card\"><div id=\"rows\" style=\"--columns: %u\" data-page=\"%d\">",
                           MAX(grid->columns->len, 1), PAGE_ROWS);
    markup_format(out, "<div class=\"titles\"><span>%s</span>", grid->row_noun);
    for (size_t i = 0; i < grid->columns->len; i++)
        append_column_title(out, grid, i);
    g_string_append(out, "</div>\n");
    for (size_t i = 0; i < grid->rows->len; i++)
        append_row(out, report, grid, i);
    g_string_append(out, "</div></div><button id=\"more\" hidden>Show more</button></section>\n");
}

static void append_footer(GString *out, const struct value *report)
{
    const struct value *versions = value_get(report, "versions");
    g_autoptr(GString) facts = g_string_new(report_started(report));

    if (*text_of(report, "mode"))
        append_phrase(facts, "mode %s", text_of(report, "mode"));
    VALUE_EACH (version, value_is(versions, VALUE_MAP) ? versions : NULL)
        if (value_string(version))
            append_phrase(facts, "%s %s", value_key_at(versions, version_index), value_string(version));
    append_phrase(facts, "exit code %.0f", value_get_number(report, "exit", 0));
    markup_format(out, "<footer>%s</footer>\n", facts->str);
}

void format_html(GString *out, const struct value *report)
{
    g_autoptr(Summary) summary = summary_new(report);
    g_autoptr(GPtrArray) findings = findings_collect(report);
    g_autoptr(Grid) grid = grid_new(report);

    append_head(out, summary);
    append_banner(out, report, findings, grid);
    g_string_append(out, "<main>\n");
    append_answer(out, summary);
    if (value_get(report, "entries"))
        append_entries(out, report);
    append_findings(out, findings);
    append_grid(out, report, grid);
    g_string_append(out, "</main>\n");
    append_footer(out, report);
    g_string_append_printf(out, "<script>%s</script>\n</body></html>\n", script);
}
