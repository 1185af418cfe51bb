#include "runner/document/edits.h"

#include "core/file.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct edit {
    struct span span;
    char *replacement;
};

static void edit_clear(void *edit)
{
    g_free(((struct edit *)edit)->replacement);
}

GArray *edits_new(void)
{
    GArray *edits = g_array_new(false, false, sizeof(struct edit));

    g_array_set_clear_func(edits, edit_clear);
    return edits;
}

void edits_add(GArray *edits, struct span span, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    struct edit edit = {span, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_array_append_val(edits, edit);
}

static int compare_edits(const void *a, const void *b)
{
    size_t first = ((const struct edit *)a)->span.start;
    size_t second = ((const struct edit *)b)->span.start;

    return (first > second) - (first < second);
}

static GString *convert(const GString *text, const char *to, const char *from)
{
    size_t length = 0;
    g_autofree char *converted = g_convert(text->str, text->len, to, from, NULL, &length, NULL);

    return g_string_new_len(converted, length);
}

/* Moves over `count` bytes of the text, in which CR LF is one, noting the last line end that it passes. */
static const char *advance(const char *source, size_t count, const char **line_end)
{
    for (; count; count--, source++) {
        if (source[0] == '\r' && source[1] == '\n') {
            *line_end = "\r\n";
            source++;
        } else if (source[0] == '\n') {
            *line_end = "\n";
        }
    }
    return source;
}

static GString *apply_to_utf8(const GArray *edits, const char *source)
{
    GString *out = g_string_new(g_str_has_prefix(source, BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : "");
    const char *line_end = file_line_end(source);
    size_t offset = 0;

    source += out->len;
    for (size_t i = 0; i < edits->len; i++) {
        const struct edit *edit = &g_array_index(edits, struct edit, i);
        const char *start = advance(source, edit->span.start - offset, &line_end);
        g_autoptr(GString) replacement = g_string_new(edit->replacement);

        g_string_replace(replacement, "\n", line_end, 0);
        g_string_append_len(out, source, start - source);
        g_string_append(out, replacement->str);
        source = advance(start, edit->span.end - edit->span.start, &line_end);
        offset = edit->span.end;
    }
    return g_string_append(out, source);
}

GString *edits_apply(GArray *edits, const GString *bytes)
{
    bool little = g_str_has_prefix(bytes->str, "\xFF\xFE");

    g_array_sort(edits, compare_edits);
    if (!little && !g_str_has_prefix(bytes->str, "\xFE\xFF"))
        return apply_to_utf8(edits, bytes->str);

    const char *encoding = little ? "UTF-16LE" : "UTF-16BE";
    g_autoptr(GString) source = convert(bytes, "UTF-8", encoding);
    g_autoptr(GString) edited = apply_to_utf8(edits, source->str);
    return convert(edited, encoding, "UTF-8");
}
