/* What opens below a claim's row: its probe, calls and differences. */
#include "reports/html/html.h"

#include "core/diff.h"
#include "core/json.h"
#include "reports/markup.h"
#include "reports/phrases.h"

#include <string.h>

enum { BLOCK_BYTES_MAX = 200 * 1000 };

static void append_block(GString *out, const char *title, const char *text, size_t length)
{
    /* A parser drops the first line end of a <pre>, so that one is ours. */
    markup_format(out, "<h4>%s</h4><pre>\n", title);
    markup_append(out, text, MIN(length, BLOCK_BYTES_MAX));
    if (length > BLOCK_BYTES_MAX)
        g_string_append_printf(out, "\n<i>and %zu more bytes, which the JSON report has</i>", length - BLOCK_BYTES_MAX);
    g_string_append(out, "</pre>");
}

void html_value_block(GString *out, const char *title, const struct value *item)
{
    if (value_is(item, VALUE_STRING)) {
        append_block(out, title, value_string(item), value_string_length(item));
    } else if (value_kind(item) != VALUE_NULL) {
        g_autofree char *json = json_print(item, JSON_PRETTY);
        append_block(out, title, json, strlen(json));
    }
}

static void start_line(GString *out, size_t depth)
{
    g_string_append_printf(out, "%s%*s", out->len ? "\n" : "", (int)(2 * depth), "");
}

static void outline_text(GString *out, const struct value *text, size_t depth)
{
    const char *end = value_string(text) + value_string_length(text);

    for (const char *line = value_string(text); line <= end;) {
        const char *line_end = memchr(line, '\n', end - line);
        size_t length = (line_end ? line_end : end) - line;

        start_line(out, depth);
        g_string_append_len(g_string_append(out, "│ "), line, length);
        line += length + 1;
    }
}

/* Like YAML, but a prompt always keeps its own lines, so that it can be read and compared by line. */
static void outline(GString *out, const struct value *self, size_t depth, bool continues_line)
{
    bool is_map = value_is(self, VALUE_MAP);

    if (value_string(self) && memchr(value_string(self), '\n', value_string_length(self))) {
        outline_text(out, self, depth);
        return;
    }
    if (!value_count(self)) {
        json_append(g_string_append_c(out, ' '), self, JSON_COMPACT);
        return;
    }
    VALUE_EACH (item, self) {
        if (continues_line && !item_index)
            g_string_append_c(out, ' ');
        else
            start_line(out, depth);
        g_string_append_printf(out, "%s%s", is_map ? value_key_at(self, item_index) : "", is_map ? ":" : "-");
        outline(out, item, depth + 1, !is_map);
    }
}

static void append_outline(GString *out, const char *title, const struct value *item)
{
    g_autoptr(GString) text = g_string_new(NULL);

    outline(text, item, 0, false);
    append_block(out, title, text->str, text->len);
}

/* The response's envelope holds times and ids that differ in every run, so its text stands for it where it has one. */
static const struct value *reply_of(const struct value *call)
{
    const struct value *response = value_get(call, "response");

    if (*text_of(call, "text"))
        return value_get(call, "text");
    if (value_get(response, "message"))
        return value_get(response, "message");
    return value_get(response, "choices") ? value_get(response, "choices") : response;
}

static GString *outline_evidence(const struct value *evidence)
{
    g_autoptr(Value) shown = value_new_map();
    GString *text = g_string_new(NULL);

    for (const char *const *key = (const char *[]){"output", "raised", "warnings", NULL}; *key; key++)
        if (value_get(evidence, *key))
            value_set(shown, *key, value_get(evidence, *key));
    VALUE_EACH (call, value_get(evidence, "calls")) {
        g_autofree char *name = g_strdup_printf("call %zu", call_index + 1);
        struct value *brief = value_ensure(shown, name, VALUE_MAP);

        value_set(brief, "request", value_get(call, "request"));
        value_set(brief, "status", value_get(call, "status"));
        value_set(brief, "reply", reply_of(call));
    }
    outline(text, shown, 0, false);
    return text;
}

static void append_diff_line(GString *out, const char *line, size_t length)
{
    const char *class = *line == '+' ? "good" : *line == '-' ? "bad" : *line == '@' ? "faint" : "";

    markup_format(out, "<span class=\"%s\">", class);
    markup_append(out, *line == '@' ? "⋯" : line, *line == '@' ? strlen("⋯") : length);
    g_string_append(out, "</span>");
}

static void append_evidence_diff(GString *out, const struct value *old_evidence, const struct value *evidence)
{
    g_autoptr(GString) before = g_string_append_c(outline_evidence(old_evidence), '\n');
    g_autoptr(GString) now = g_string_append_c(outline_evidence(evidence), '\n');
    g_autoptr(GString) diff = diff_unified(NULL, before->str, before->len, now->str, now->len);
    const char *end = diff->str + MIN(diff->len, BLOCK_BYTES_MAX);

    if (!diff->len)
        return;
    g_string_append(out, "<h4>Before against now</h4><pre class=\"diff\">");
    for (const char *line = diff->str; line < end;) {
        const char *line_end = memchr(line, '\n', end - line);
        size_t length = (line_end ? line_end : end) - line;

        append_diff_line(out, line, length);
        line += length + 1;
    }
    if (diff->len > BLOCK_BYTES_MAX)
        g_string_append(out, "<i>and more, which the JSON report has</i>");
    g_string_append(out, "</pre>");
}

static void append_call(GString *out, const struct value *call, size_t number)
{
    g_autofree char *request_title = g_strdup_printf("Request %zu to %s", number, text_of(call, "path"));
    g_autofree char *reply_title =
        g_strdup_printf("Reply %zu, status %.0f", number, value_get_number(call, "status", 0));

    g_string_append(out, "<div class=\"side-by-side\"><div>");
    append_outline(out, request_title, value_get(call, "request"));
    g_string_append(out, "</div><div>");
    html_value_block(out, reply_title, reply_of(call));
    g_string_append(out, "</div></div>");
}

void html_claim_details(GString *out, const char *kb, const struct claim_result *claim)
{
    const struct value *evidence = claim->details;
    const struct value *old_evidence = claim->before ? claim->before->details : NULL;
    g_autoptr(GPtrArray) notes = notes_new();
    g_autofree char *headline = claim_headline(claim);

    notes_add_format(notes, "outcome", "%s%s%s%s", headline, claim->quirk ? "; a quirk" : "",
                     claim->watch ? "; only watched" : "", claim->corrected ? "; the document has been corrected" : "");
    notes_add(notes, "evidence", evidence_names[claim->evidence]);
    notes_add_all(notes, kb, claim);
    html_notes(out, notes);
    html_plot(out, claim);
    if (old_evidence && evidence)
        append_evidence_diff(out, old_evidence, evidence);

    g_autofree char *probe_title = g_strconcat("Probe, at ", or_empty(claim->source), NULL);
    if (claim->probe)
        append_block(out, probe_title, claim->probe, strlen(claim->probe));
    html_value_block(out, "Output", value_get(evidence, "output"));
    html_value_block(out, "Raised", value_get(evidence, "raised"));
    if (value_count(value_get(evidence, "warnings")))
        html_value_block(out, "Warnings", value_get(evidence, "warnings"));
    VALUE_EACH (call, value_get(evidence, "calls"))
        append_call(out, call, call_index + 1);
    if (value_count(claim->samples))
        append_outline(out, "Samples", claim->samples);
}
