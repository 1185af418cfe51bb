#include "runner/promptfoo/template/coerce.h"

#include "core/text.h"
#include "results/record.h"

#include <math.h>
#include <string.h>

bool coerce_is_present(const struct value *item)
{
    return value_kind(item) != VALUE_NULL;
}

bool coerce_truth(const struct value *item)
{
    if (value_is(item, VALUE_NUMBER))
        return value_number(item) != 0 && !isnan(value_number(item));
    return value_is_true(item) || value_string_length(item) || value_is_container(item);
}

static double parse_number(const char *text)
{
    const char *digits = text + (*text == '-' || *text == '+');
    bool is_hex = g_ascii_strncasecmp(text, "0x", 2) == 0;
    char *end;

    if (strcmp(digits, "Infinity") != 0 && !is_hex && digits[strspn(digits, "0123456789.eE+-")])
        return NAN;
    double number = g_ascii_strtod(text, &end);
    return *end ? NAN : number;
}

double coerce_number(const struct value *item)
{
    if (!item)
        return NAN;
    if (value_is(item, VALUE_NUMBER))
        return value_number(item);
    if (value_is(item, VALUE_NULL) || value_is(item, VALUE_BOOL))
        return value_is_true(item);
    g_autoptr(Value) text = coerce_text(item);
    g_autoptr(Value) trimmed = coerce_trim(value_string(text), value_string_length(text));
    return parse_number(value_string(trimmed));
}

void coerce_append_text(GString *out, const struct value *item)
{
    switch (value_kind(item)) {
    case VALUE_NULL:
        g_string_append(out, item ? "null" : "undefined");
        break;
    case VALUE_BOOL:
        g_string_append(out, value_is_true(item) ? "true" : "false");
        break;
    case VALUE_NUMBER:
        json_append_number(out, value_number(item));
        break;
    case VALUE_STRING:
        g_string_append_len(out, value_string(item), (gssize)value_string_length(item));
        break;
    case VALUE_LIST:
        VALUE_EACH (element, item) {
            if (element_index)
                g_string_append_c(out, ',');
            if (coerce_is_present(element))
                coerce_append_text(out, element);
        }
        break;
    case VALUE_MAP:
        g_string_append(out, "[object Object]");
        break;
    }
}

struct value *coerce_text(const struct value *item)
{
    if (value_is(item, VALUE_STRING))
        return value_ref(item);
    g_autoptr(GString) text = g_string_new(NULL);

    coerce_append_text(text, item);
    return value_new_bytes(text->str, text->len);
}

/* The number that a key spells, if an array could have it as an index, or else infinity. */
static double index_of_key(const char *key)
{
    guint64 index;
    bool is_index = g_ascii_isdigit(*key) && (*key != '0' || !key[1]) &&
                    g_ascii_string_to_unsigned(key, 10, 0, G_MAXUINT32 - 1, &index, NULL);

    return is_index ? (double)index : INFINITY;
}

static int compare_keys(const void *a, const void *b)
{
    return index_of_key(*(const char *const *)a) < index_of_key(*(const char *const *)b) ? -1 : 1;
}

struct value *coerce_key_order(const struct value *item)
{
    if (!value_is(item, VALUE_MAP))
        return value_ref(item);
    g_autoptr(GPtrArray) numbers = g_ptr_array_new();

    for (size_t i = 0; value_key_at(item, i); i++)
        if (isfinite(index_of_key(value_key_at(item, i))))
            g_ptr_array_add(numbers, (char *)value_key_at(item, i));
    if (!numbers->len)
        return value_ref(item);
    struct value *ordered = value_new_map();

    g_ptr_array_sort(numbers, compare_keys);
    EACH (const char, key, numbers)
        value_set(ordered, key, NULL);
    value_merge(ordered, item);
    return ordered;
}

static struct value *as_javascript_has_it(const struct value *item)
{
    struct value *copy = value_spelling(item) ? value_new_number(value_number(item)) : coerce_key_order(item);

    for (size_t i = 0; i < value_count(item); i++)
        value_update_take(&copy, i, as_javascript_has_it(value_at(copy, i)));
    return copy;
}

char *coerce_json(const struct value *item, enum json_style style)
{
    g_autoptr(Value) plain = as_javascript_has_it(item);

    return json_print(plain, style);
}

bool coerce_identical(const struct value *a, const struct value *b)
{
    return value_is_container(a) ? a == b : value_equal(a, b);
}

static bool acts_as_text(const struct value *item)
{
    return value_is(item, VALUE_STRING) || value_is_container(item);
}

double coerce_compare(const struct value *a, const struct value *b)
{
    if (!acts_as_text(a) || !acts_as_text(b)) {
        double left = coerce_number(a);
        double right = coerce_number(b);
        return left == right ? 0 : left - right;
    }
    g_autoptr(Value) left = coerce_text(a);
    g_autoptr(Value) right = coerce_text(b);
    size_t left_length = value_string_length(left);
    size_t right_length = value_string_length(right);
    int order = memcmp(value_string(left), value_string(right), MIN(left_length, right_length));
    return order ? order : (double)left_length - (double)right_length;
}

bool coerce_equal(const struct value *a, const struct value *b)
{
    if (!coerce_is_present(a) || !coerce_is_present(b))
        return coerce_is_present(a) == coerce_is_present(b);
    return value_is_container(a) && value_is_container(b) ? a == b : coerce_compare(a, b) == 0;
}

struct value *coerce_add(const struct value *a, const struct value *b)
{
    if (!acts_as_text(a) && !acts_as_text(b))
        return value_new_number(coerce_number(a) + coerce_number(b));
    g_autoptr(GString) text = g_string_new(NULL);

    coerce_append_text(text, a);
    coerce_append_text(text, b);
    return value_new_bytes(text->str, text->len);
}

struct value *coerce_member(const struct value *container, const struct value *key)
{
    g_autoptr(Value) name = coerce_text(key);
    bool is_text = value_is(container, VALUE_STRING);
    guint64 index;

    if (!is_text && !value_is(container, VALUE_LIST))
        return value_ref(value_get(container, value_string(name)));
    size_t length = coerce_size(container);
    if (value_string_is(name, "length"))
        return value_new_number((double)length);
    if (!g_ascii_string_to_unsigned(value_string(name), 10, 0, G_MAXUINT32, &index, NULL) || index >= length)
        return NULL;
    return is_text ? coerce_substring(container, index, index + 1) : value_ref(value_at(container, index));
}

size_t coerce_length(const char *text, size_t length)
{
    size_t units = 0;

    for (const char *end = text + length; text < end;)
        units += text_next(&text, end) > 0xFFFF ? 2 : 1;
    return units;
}

size_t coerce_size(const struct value *item)
{
    return value_string(item) ? coerce_length(value_string(item), value_string_length(item)) : value_count(item);
}

struct value *coerce_substring(const struct value *text, size_t from, size_t to)
{
    g_autoptr(GString) part = g_string_new(NULL);
    const char *cursor = value_string(text);
    const char *end = cursor + value_string_length(text);

    for (size_t position = 0; from < to && position < to && cursor < end;) {
        gunichar character = text_next(&cursor, end);
        size_t next = position + (character > 0xFFFF ? 2 : 1);
        if (next > from)
            g_string_append_unichar(part, position >= from && next <= to ? character : 0xFFFD);
        position = next;
    }
    return value_new_bytes(part->str, part->len);
}

const char *coerce_skip_space(const char *start, const char *end)
{
    for (const char *next = start; start < end && text_is_space(text_next(&next, end));)
        start = next;
    return start;
}

const char *coerce_skip_space_back(const char *start, const char *end)
{
    while (end > start) {
        const char *last = g_utf8_find_prev_char(start, end);
        const char *cursor = last;
        if (!last || !text_is_space(text_next(&cursor, end)) || cursor != end)
            break;
        end = last;
    }
    return end;
}

struct value *coerce_trim(const char *text, size_t length)
{
    const char *start = coerce_skip_space(text, text + length);

    return value_new_bytes(start, coerce_skip_space_back(start, text + length) - start);
}
