#define _GNU_SOURCE /* memmem */
#include "core/text.h"

#include <string.h>
#include <utf8proc.h>

enum { REPLACEMENT = 0xFFFD, DOTTED_CAPITAL_I = 0x130, CAPITAL_SIGMA = 0x3A3, FINAL_SIGMA = 0x3C2 };

const char *text_find(const char *text, size_t length, const char *needle, size_t needle_length)
{
    return memmem(text, length, needle, needle_length);
}

gunichar text_next(const char **cursor, const char *end)
{
    utf8proc_int32_t code;
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)*cursor, end - *cursor, &code);

    *cursor += size > 0 ? size : 1;
    return size > 0 ? (gunichar)code : REPLACEMENT;
}

static bool is_cased(gunichar code)
{
    utf8proc_category_t category = utf8proc_category(code);

    return category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LL || category == UTF8PROC_CATEGORY_LT;
}

GString *text_lower(const char *text, size_t length)
{
    GString *lower = g_string_sized_new(length);
    const char *end = text + length;
    gunichar previous = 0;

    while (text < end) {
        gunichar code = (unsigned char)*text < 0x80 ? (gunichar)*text++ : text_next(&text, end);

        if (code < 0x80)
            g_string_append_c(lower, g_ascii_tolower(code));
        else if (code == DOTTED_CAPITAL_I)
            g_string_append(lower, "i\u0307");
        else if (code == CAPITAL_SIGMA && is_cased(previous) &&
                 !(text < end && is_cased(text_next(&(const char *){text}, end))))
            g_string_append_unichar(lower, FINAL_SIGMA);
        else
            g_string_append_unichar(lower, utf8proc_tolower(code));
        previous = code;
    }
    return lower;
}

GString *text_fold(const char *text, size_t length)
{
    g_autofree char *valid = g_utf8_make_valid(text, length);
    char *mapped = (char *)utf8proc_NFKC_Casefold((const utf8proc_uint8_t *)valid);
    GString *folded = g_string_new(mapped);

    free(mapped);
    return folded;
}

GString *text_normalize(const char *text, size_t length, const char *form)
{
    int options =
        (strchr(form, 'D') ? UTF8PROC_DECOMPOSE : UTF8PROC_COMPOSE) | (strchr(form, 'K') ? UTF8PROC_COMPAT : 0);
    size_t ascii = 0;
    utf8proc_uint8_t *mapped;

    while (ascii < length && (unsigned char)text[ascii] < 0x80)
        ascii++;
    if (ascii == length)
        return NULL;
    utf8proc_ssize_t size = utf8proc_map((const utf8proc_uint8_t *)text, length, &mapped, options);
    GString *normal = size < 0 ? NULL : g_string_new_len((char *)mapped, size);
    free(mapped);
    return normal;
}

guint16 *text_utf16(const char *text, size_t length, size_t *count)
{
    guint16 *units = g_new(guint16, length + 1);

    *count = 0;
    for (const char *end = text + length; text < end;) {
        gunichar code = (unsigned char)*text < 0x80 ? (gunichar)*text++ : text_next(&text, end);

        if (code > 0xFFFF) {
            units[(*count)++] = 0xD800 + ((code - 0x10000) >> 10);
            code = 0xDC00 + (code & 0x3FF);
        }
        units[(*count)++] = code;
    }
    return units;
}

bool text_is_space(gunichar code)
{
    return (code >= '\t' && code <= '\r') || code == 0x2028 || code == 0x2029 || code == 0xFEFF ||
           utf8proc_category(code) == UTF8PROC_CATEGORY_ZS;
}

const char *text_trim(const char *text, size_t *length)
{
    const char *start = text;
    const char *stop = text;

    for (const char *at = text, *end = text + *length; at < end;) {
        bool leading = start == at;

        if (!text_is_space(text_next(&at, end)))
            stop = at;
        else if (leading)
            start = stop = at;
    }
    *length = stop - start;
    return start;
}

size_t text_width(const char *text, size_t length)
{
    size_t width = 0;

    for (const char *end = text + length; text < end;)
        width += utf8proc_charwidth(text_next(&text, end));
    return width;
}

/* Bidirectional overrides can make a terminal show other text than was written. */
static bool is_control(gunichar code)
{
    return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x202A && code <= 0x202E) ||
           (code >= 0x2066 && code <= 0x2069);
}

static void append_printable(GString *out, gunichar code)
{
    if (code == '\n' || code == '\t' || code == '\r')
        g_string_append(out, code == '\n' ? "\\n" : code == '\t' ? "\\t" : "\\r");
    else if (is_control(code))
        g_string_append_printf(out, code < 0x100 ? "\\x%02x" : "\\u%04x", code);
    else
        g_string_append_unichar(out, code);
}

char *text_printable(const char *text, size_t length)
{
    GString *out = g_string_sized_new(length);

    for (const char *end = text + length; text < end;) {
        if (*text == '\n' || *text == '\t')
            g_string_append_c(out, *text++);
        else
            append_printable(out, text_next(&text, end));
    }
    return g_string_free(out, false);
}

/* From U+2000 to U+9FFF come punctuation, symbols and the scripts that put no spaces between words. */
static bool is_word_byte(unsigned char byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || (byte >= 0x80 && (byte < 0xE2 || byte > 0xE9));
}

size_t text_word_length(const char *text, size_t length)
{
    const char *at = text, *end = text + length;

    if (*at == '\\' && length > 1 && g_ascii_isgraph(at[1])) {
        size_t digits = at[1] == 'x' ? 2 : at[1] == 'u' ? 4 : at[1] == 'U' ? 8 : 0;
        for (at += 2; digits && at < end && g_ascii_isxdigit(*at); digits--)
            at++;
        return at - text;
    }
    while (at < end && is_word_byte(*at))
        at++;
    if (at == text)
        text_next(&at, end);
    return at - text;
}

char *text_one_line(const char *text, size_t length, size_t columns)
{
    enum { WORD_BYTES_MAX = 60 };
    g_autofree char *clipped = text_clip(text, length, columns);

    if (!g_str_has_suffix(clipped, "…"))
        return g_steal_pointer(&clipped);
    /* With what follows the cut, it shows whether the last word is whole. */
    g_autofree char *longer = text_clip(text, length, MAX(columns, columns + strlen("\\U0010ffff…")));
    size_t kept = 0, most = strlen(clipped) - strlen("…"), known = strlen(longer);

    for (size_t word; kept < most && kept + (word = text_word_length(longer + kept, known - kept)) <= most;)
        kept += word;
    return g_strdup_printf("%.*s…", (int)(kept && most - kept <= WORD_BYTES_MAX ? kept : most), clipped);
}

char *text_clip(const char *text, size_t length, size_t columns)
{
    GString *out = g_string_new(NULL);
    size_t width = 0;
    size_t cut = 0;

    for (const char *end = text + length; text < end;) {
        size_t start = out->len;

        append_printable(out, text_next(&text, end));
        width += text_width(out->str + start, out->len - start);
        if (width > columns) {
            g_string_append(g_string_truncate(out, cut), "…");
            break;
        }
        if (width < columns)
            cut = out->len;
    }
    return g_string_free(out, false);
}

void text_append_shell_word(GString *command, const char *word)
{
    bool plain = *word && !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=.,:/@")];
    g_autofree char *quoted = plain ? NULL : g_shell_quote(word);

    if (command->len)
        g_string_append_c(command, ' ');
    g_string_append(command, plain ? word : quoted);
}

char *text_digest(const char *text, size_t length)
{
    char *digest = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)text, length);

    digest[TEXT_DIGEST_LENGTH] = '\0';
    return digest;
}
