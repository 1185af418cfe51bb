#include "reports/word_diff.h"

#include "core/diff.h"
#include "core/text.h"

#include <string.h>

enum { JOINED_GAP_BYTES = 2 }; /* differences this close together read as one */

GArray *word_diff(const GString *old, const GString *new)
{
    g_autoptr(GArray) pieces = diff_words(old->str, old->len, new->str, new->len);
    GArray *replacements = g_array_new(false, false, sizeof(struct replacement));
    struct mark removed = {}, added = {};

    for (size_t i = 0; i < pieces->len; i++) {
        const struct diff_piece *piece = &g_array_index(pieces, struct diff_piece, i);
        bool is_last = i + 1 == pieces->len;
        bool is_gap = piece->kind == DIFF_SAME && (piece->length > JOINED_GAP_BYTES || !i || is_last);

        if (!is_gap) {
            removed.length += piece->kind == DIFF_ADDED ? 0 : piece->length;
            added.length += piece->kind == DIFF_REMOVED ? 0 : piece->length;
        }
        if ((is_gap || is_last) && removed.length + added.length)
            g_array_append_vals(replacements, &(struct replacement){removed, added}, 1);
        if (is_gap) {
            removed = (struct mark){removed.start + removed.length + piece->length, 0};
            added = (struct mark){added.start + added.length + piece->length, 0};
        }
    }
    return replacements;
}

static bool is_invisible(gunichar code)
{
    return text_is_space(code) || g_unichar_type(code) == G_UNICODE_FORMAT;
}

/* What a reader sees of a text. */
static char *ink_of(const char *text, size_t length)
{
    g_autofree char *printable = text_printable(text, length);
    GString *ink = g_string_new(NULL);

    for (const char *at = printable; *at; at = g_utf8_next_char(at))
        if (!is_invisible(g_utf8_get_char(at)))
            g_string_append_unichar(ink, g_utf8_get_char(at));
    return g_string_free(ink, false);
}

static char *spell(const char *text, size_t length, bool reveal)
{
    g_autoptr(GString) line = g_string_new(NULL);

    for (const char *end = text + length; text < end;) {
        gunichar code = text_next(&text, end);

        if (code == '\n' || code == '\t')
            g_string_append(line, code == '\n' ? "⏎" : "⇥");
        else if (reveal && (code == ' ' || code == '\\'))
            g_string_append(line, code == ' ' ? "␣" : "\\\\");
        else if (reveal && is_invisible(code))
            g_string_append_printf(line, "\\u%04x", code);
        else
            g_string_append_unichar(line, code);
    }
    return text_printable(line->str, line->len);
}

/* The bytes of the whole words that fit, and of at least one. */
static size_t fitting(const char *text, size_t length, size_t columns)
{
    size_t done = 0, width = 0;

    while (done < length) {
        size_t word = text_word_length(text + done, length - done);
        width += MAX(text_width(text + done, word), 1);
        if (done && width > columns)
            break;
        done += word;
    }
    return done;
}

static char *spell_start(const char *text, size_t kept, size_t length, bool reveal)
{
    g_autofree char *start = spell(text, kept, reveal);

    return g_strconcat(start, kept < length ? "…" : "", NULL);
}

/* The two sides start with different words, so what is kept of them differs. */
struct shown_replacement replacement_show(const struct replacement *replacement, const GString *old, const GString *new,
                                          size_t columns)
{
    const char *removed = old->str + replacement->removed.start, *added = new->str + replacement->added.start;
    size_t removed_length = replacement->removed.length, added_length = replacement->added.length;
    size_t removed_kept = fitting(removed, removed_length, columns - MIN(added_length, columns / 2));
    size_t added_kept = fitting(added, added_length, columns - MIN(removed_length, columns / 2));
    g_autofree char *removed_ink = ink_of(removed, removed_kept), *added_ink = ink_of(added, added_kept);
    bool reveal = strcmp(removed_ink, added_ink) == 0;

    return (struct shown_replacement){spell_start(removed, removed_kept, removed_length, reveal),
                                      spell_start(added, added_kept, added_length, reveal), reveal};
}

void shown_replacement_clear(struct shown_replacement *shown)
{
    g_free(shown->removed);
    g_free(shown->added);
}

char *word_diff_context(const char *text, size_t length, size_t head, size_t tail)
{
    size_t kept = head ? fitting(text, length, head) : 0, resumed = kept;

    while (length - resumed > tail)
        resumed += text_word_length(text + resumed, length - resumed);
    g_autofree char *start = spell_start(text, kept, resumed, false),
                    *end = spell(text + resumed, length - resumed, false);
    return g_strconcat(start, end, NULL);
}
