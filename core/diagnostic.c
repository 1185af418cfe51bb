#include "core/diagnostic.h"

#include "core/file.h"
#include "core/text.h"

#include <string.h>

enum { EXCERPT_BYTES_MAX = 240, WORD_BYTES_MAX = 64, LISTED_WORDS_MAX = 16 };

static void append_excerpt(GString *message, struct place place)
{
    g_autoptr(GString) text = g_file_test(place.file, G_FILE_TEST_IS_REGULAR) ? file_read_text(place.file, NULL) : NULL;
    const char *start = text ? text->str : NULL;

    for (unsigned line = 1; start && line < place.line; line++) {
        start = strchr(start, '\n');
        start = start ? start + 1 : NULL;
    }
    size_t length = start ? strcspn(start, "\n") : 0;
    if (length == 0 || length > EXCERPT_BYTES_MAX)
        return;

    g_autofree char *line = g_strdelimit(g_strndup(start, length), "\t", ' ');
    g_autofree char *shown = text_printable(line, length);
    g_autofree char *number = g_strdup_printf("%u", place.line);
    g_string_append_printf(message, "\n  %s | %s", number, shown);
    if (place.column == 0 || place.column > (unsigned)g_utf8_strlen(line, -1))
        return;

    const char *word = g_utf8_offset_to_pointer(line, place.column - 1);
    size_t width = MAX(text_width(word, strcspn(word, " ,:]}")), 1);
    g_autofree char *marks = g_strnfill(width, '^');
    g_string_append_printf(message, "\n  %*s | %*s%s", (int)strlen(number), "", (int)text_width(line, word - line), "",
                           marks);
}

bool fail_at(GError **error, struct place place, const char *format, ...)
{
    if (!error)
        return false;
    g_autoptr(GString) message = g_string_new(NULL);
    va_list arguments;

    va_start(arguments, format);
    g_string_append_vprintf(message, format, arguments);
    va_end(arguments);
    if (place.file)
        g_string_append_printf(message, "\n  %s", place.file);
    if (place.file && place.line) {
        g_string_append_printf(message, ":%u", place.line);
        if (place.column)
            g_string_append_printf(message, ":%u", place.column);
        append_excerpt(message, place);
    }
    g_set_error_literal(error, g_quark_from_static_string("stilltrue"), 0, message->str);
    return false;
}

bool fail_hint(GError **error, const char *format, ...)
{
    if (!error || !*error)
        return false;
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *hint = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *message = (*error)->message;
    (*error)->message = g_strconcat(message, "\n  hint: ", hint, NULL);
    return false;
}

bool fail_unknown(GError **error, struct place place, const char *what, const char *name, const char *const *known)
{
    const char *nearest = nearest_word(name, known);

    fail_at(error, place, "unknown %s '%s'", what, name);
    if (nearest)
        return fail_hint(error, "did you mean '%s'?", nearest);
    if (!known[0] || g_strv_length((char **)known) > LISTED_WORDS_MAX)
        return false;
    g_autofree char *all = g_strjoinv(", ", (char **)known);
    return fail_hint(error, "use one of: %s", all);
}

/* Edits between two short words, ignoring case. Swapping two neighbours is one edit. */
static size_t typing_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    unsigned char cost[WORD_BYTES_MAX + 1][WORD_BYTES_MAX + 1];

    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int best = cost[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]));
            best = MIN(best, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

const char *nearest_word(const char *name, const char *const *known)
{
    size_t length = strlen(name);
    size_t best = length < 6 ? 2 : 3;
    const char *nearest = NULL;

    for (; *known && length <= WORD_BYTES_MAX; known++) {
        size_t distance = typing_distance(name, length, *known, MIN(strlen(*known), WORD_BYTES_MAX));
        if (distance < best) {
            best = distance;
            nearest = *known;
        }
    }
    return nearest;
}
