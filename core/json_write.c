#include "core/json.h"
#include "core/secrets.h"

#include "core/text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXACT_INTEGER_MAX 9007199254740992.0

static void append_escape(GString *out, unsigned char c)
{
    static const char plain[] = "\"\\\b\f\n\r\t";
    const char *found = c ? strchr(plain, c) : NULL;

    if (found)
        g_string_append_c(g_string_append_c(out, '\\'), "\"\\bfnrt"[found - plain]);
    else
        g_string_append_printf(out, "\\u%04x", c);
}

static void append_quoted(GString *out, const char *text, size_t length, bool is_key)
{
    const char *end = text + length;

    g_string_append_c(out, '"');
    while (text < end) {
        const char *run = text;
        while (text < end && (signed char)*text >= 0x20 && *text != '"' && *text != '\\')
            text++;
        g_string_append_len(out, run, text - run);
        if (text == end)
            break;
        if (is_key && g_str_has_prefix(text, HIDDEN_NUL)) {
            append_escape(out, 0);
            text += 2;
        } else if ((unsigned char)*text < 0x80) {
            append_escape(out, *text++);
        } else {
            g_string_append_unichar(out, text_next(&text, end));
        }
    }
    g_string_append_c(out, '"');
}

void json_append_string(GString *out, const char *text, size_t length)
{
    append_quoted(out, text, length, false);
}

static void append_integer(GString *out, guint64 number)
{
    if (number >= 10)
        append_integer(out, number / 10);
    g_string_append_c(out, '0' + number % 10);
}

/* Finds the fewest digits that read back as `number`. Returns how many of them stand before the point. */
static int shortest_digits(double number, char digits[static G_ASCII_DTOSTR_BUF_SIZE])
{
    for (int precision = isnormal(number) ? 14 : 1; precision <= 16; precision++) {
        char format[8];
        g_snprintf(format, sizeof format, "%%.%de", precision);
        if (g_ascii_strtod(g_ascii_formatd(digits, G_ASCII_DTOSTR_BUF_SIZE, format, number), NULL) == number)
            break;
    }
    size_t count = strcspn(digits, "e") - 1;
    int point = (int)strtol(digits + count + 2, NULL, 10) + 1;

    memmove(digits + 1, digits + 2, count - 1);
    while (count > 1 && digits[count - 1] == '0')
        count--;
    digits[count] = '\0';
    return point;
}

static void append_fraction(GString *out, double number)
{
    static const char zeros[] = "000000000000000000000";
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    int point = shortest_digits(number, digits);
    int count = (int)strlen(digits);

    if (point > 21 || point <= -6)
        g_string_append_printf(out, "%c%s%se%+d", digits[0], count > 1 ? "." : "", digits + 1, point - 1);
    else if (point <= 0)
        g_string_append_printf(out, "0.%.*s%s", -point, zeros, digits);
    else if (point >= count)
        g_string_append_printf(out, "%s%.*s", digits, point - count, zeros);
    else
        g_string_append_printf(out, "%.*s.%s", point, digits, digits + point);
}

void json_append_number(GString *out, double number)
{
    if (number < 0)
        g_string_append_c(out, '-');
    number = fabs(number);
    if (!isfinite(number))
        g_string_append(out, isnan(number) ? "NaN" : "Infinity");
    else if (number <= EXACT_INTEGER_MAX && number == floor(number))
        append_integer(out, (guint64)number);
    else
        append_fraction(out, number);
}

static void append_number_value(GString *out, const struct value *item)
{
    double number = value_number(item);
    const char *spelling = fabs(number) >= EXACT_INTEGER_MAX ? value_spelling(item) : NULL;
    const char *digits = spelling ? spelling + (*spelling == '-') : NULL;

    if (digits && *digits != '0' && !digits[strspn(digits, G_CSET_DIGITS)])
        g_string_append(out, spelling);
    else if (isfinite(number))
        json_append_number(out, number);
    else
        g_string_append(out, "null");
}

static void append_line_break(GString *out, enum json_style style, size_t depth)
{
    if (style != JSON_PRETTY)
        return;
    size_t start = g_string_append_c(out, '\n')->len;
    memset(g_string_set_size(out, start + 2 * depth)->str + start, ' ', 2 * depth);
}

static void append_value(GString *out, const struct value *self, enum json_style style, size_t depth)
{
    switch (value_kind(self)) {
    case VALUE_NULL:
        g_string_append(out, "null");
        return;
    case VALUE_BOOL:
        g_string_append(out, value_is_true(self) ? "true" : "false");
        return;
    case VALUE_NUMBER:
        append_number_value(out, self);
        return;
    case VALUE_STRING:
        json_append_string(out, value_string(self), value_string_length(self));
        return;
    case VALUE_LIST:
    case VALUE_MAP:
        break;
    }
    bool is_map = value_is(self, VALUE_MAP);

    g_string_append_c(out, is_map ? '{' : '[');
    VALUE_EACH (item, self) {
        if (item_index)
            g_string_append_c(out, ',');
        append_line_break(out, style, depth + 1);
        if (is_map) {
            const char *key = value_key_at(self, item_index);
            append_quoted(out, key, strlen(key), true);
            g_string_append_len(out, ": ", style == JSON_PRETTY ? 2 : 1);
        }
        append_value(out, item, style, depth + 1);
    }
    if (value_count(self))
        append_line_break(out, style, depth);
    g_string_append_c(out, is_map ? '}' : ']');
}

void json_append(GString *out, const struct value *item, enum json_style style)
{
    append_value(out, item, style, 0);
}

char *json_print(const struct value *item, enum json_style style)
{
    GString *out = g_string_new(NULL);

    json_append(out, item, style);
    return g_string_free(out, false);
}

struct value *json_as_text(const struct value *item)
{
    if (value_is(item, VALUE_STRING))
        return value_ref(item);
    g_autofree char *text = json_print(item, JSON_COMPACT);
    return value_set_place(value_new_string(text), value_place(item));
}

void json_show(const struct value *item)
{
    g_autoptr(Value) hidden = secrets_hide_report(item);
    g_autofree char *text = json_print(hidden, JSON_PRETTY);

    puts(text);
}
