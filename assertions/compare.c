#include "assertions/compare.h"

#include "assertions/path.h"
#include "core/json.h"
#include "core/text.h"

#include <math.h>
#include <string.h>

enum { SHOWN_COLUMNS = 120, SHOWN_BYTES = 16 * SHOWN_COLUMNS, CONTEXT_BYTES = 30 };

/* The path is built backwards, while returning, so that equal values cost no text. */
struct difference {
    GString *path;
    char *what;
};

static char *show_text_from(const struct value *text, size_t start)
{
    g_autoptr(GString) quoted = g_string_new(start ? "…" : "");

    json_append_string(quoted, value_string(text) + start, MIN(value_string_length(text) - start, SHOWN_BYTES));
    return text_one_line(quoted->str, quoted->len, SHOWN_COLUMNS);
}

char *compare_show(const struct value *item)
{
    if (!item)
        return g_strdup("nothing");
    if (value_is(item, VALUE_STRING))
        return show_text_from(item, 0);
    g_autofree char *json = json_print(item, JSON_COMPACT);
    return text_one_line(json, strlen(json), SHOWN_COLUMNS);
}

struct value *compare_normalize(const struct value *text, const char *form)
{
    g_autoptr(GString) normal = form ? text_normalize(value_string(text), value_string_length(text), form) : NULL;

    return normal ? value_new_bytes(normal->str, normal->len) : value_ref(text);
}

/* Where to start showing two texts, so that their first difference is in sight. */
static size_t start_of_difference(const struct value *actual, const struct value *expected)
{
    const char *a = value_string(actual);
    const char *b = value_string(expected);
    size_t most = MIN(value_string_length(actual), value_string_length(expected));
    size_t same = 0;

    while (same < most && a[same] == b[same])
        same++;
    if (same < 2 * CONTEXT_BYTES)
        return 0;
    const char *start = g_utf8_find_prev_char(a, a + same - CONTEXT_BYTES);
    return start ? start - a : 0;
}

static bool differ(struct difference *difference, const struct value *actual, const struct value *expected)
{
    size_t start = start_of_difference(actual, expected);
    g_autofree char *got = start ? show_text_from(actual, start) : compare_show(actual);
    g_autofree char *wanted = start ? show_text_from(expected, start) : compare_show(expected);

    difference->what = g_strdup_printf("%s, not %s", got, wanted);
    difference->path = g_string_new(NULL);
    return false;
}

static bool same_texts(const struct value *a, const struct value *b, unsigned rules)
{
    if (value_equal(a, b))
        return true;
    if (!(rules & COMPARE_CANONICAL))
        return false;
    g_autoptr(Value) normal_a = compare_normalize(a, "NFC");
    g_autoptr(Value) normal_b = compare_normalize(b, "NFC");
    return value_equal(normal_a, normal_b);
}

static bool is_spelled_integer(const struct value *number)
{
    const char *spelling = value_spelling(number);

    return spelling && !spelling[strspn(spelling, "-" G_CSET_DIGITS)];
}

static bool same_numbers(const struct value *a, const struct value *b, unsigned rules)
{
    double x = value_number(a);
    double y = value_number(b);

    if (x != y || ((rules & COMPARE_SIGNED_ZERO) && !signbit(x) != !signbit(y)))
        return false;
    if ((rules & COMPARE_EXACT_INTEGERS) && fabs(x) >= 0x1p53 && is_spelled_integer(a) && is_spelled_integer(b))
        return strcmp(value_spelling(a), value_spelling(b)) == 0;
    return true;
}

static bool same(struct difference *difference, const struct value *actual, const struct value *expected,
                 unsigned rules);

static bool same_items(struct difference *difference, const struct value *actual, const struct value *expected,
                       unsigned rules)
{
    for (size_t i = 0; i < MAX(value_count(actual), value_count(expected)); i++) {
        if (!same(difference, value_at(actual, i), value_at(expected, i), rules & ~COMPARE_KEY_ORDER)) {
            path_prepend_step(difference->path, NULL, i);
            return false;
        }
    }
    return true;
}

static bool same_member(struct difference *difference, const struct value *actual, const struct value *expected,
                        const char *key, unsigned rules)
{
    rules &= ~COMPARE_KEY_ORDER;
    if ((rules & COMPARE_PROPERTY_ORDER) && strcmp(key, "properties") == 0)
        rules |= COMPARE_KEY_ORDER;
    if (same(difference, value_get(actual, key), value_get(expected, key), rules))
        return true;
    path_prepend_step(difference->path, key, 0);
    return false;
}

static bool same_members(struct difference *difference, const struct value *actual, const struct value *expected,
                         unsigned rules)
{
    for (size_t i = 0; i < value_count(expected); i++)
        if (!same_member(difference, actual, expected, value_key_at(expected, i), rules))
            return false;
    for (size_t i = 0; i < value_count(actual); i++)
        if (!value_get(expected, value_key_at(actual, i)))
            return same_member(difference, actual, expected, value_key_at(actual, i), rules);
    if (!(rules & COMPARE_KEY_ORDER))
        return true;
    g_autoptr(Value) actual_order = value_keys(actual);
    g_autoptr(Value) expected_order = value_keys(expected);
    return value_equal(actual_order, expected_order) || differ(difference, actual_order, expected_order);
}

static bool same(struct difference *difference, const struct value *actual, const struct value *expected,
                 unsigned rules)
{
    if (!actual || !value_is(expected, value_kind(actual)))
        return differ(difference, actual, expected);
    switch (value_kind(actual)) {
    case VALUE_LIST:
        return same_items(difference, actual, expected, rules);
    case VALUE_MAP:
        return same_members(difference, actual, expected, rules);
    case VALUE_STRING:
        return same_texts(actual, expected, rules) || differ(difference, actual, expected);
    case VALUE_NUMBER:
        return same_numbers(actual, expected, rules) || differ(difference, actual, expected);
    case VALUE_NULL:
    case VALUE_BOOL:
        break;
    }
    return value_equal(actual, expected) || differ(difference, actual, expected);
}

char *compare_values(const struct value *actual, const struct value *expected, unsigned rules)
{
    struct difference difference = {0};

    if (same(&difference, actual, expected, rules))
        return NULL;
    g_autoptr(GString) path = difference.path;
    g_autofree char *what = difference.what;
    return path->len ? g_strdup_printf("at %s: %s", path->str, what) : g_steal_pointer(&what);
}

gboolean compare_equal(const void *a, const void *b)
{
    return value_equal(a, b);
}
