/* equals, and the types that search text. */
#include "assertions/cache.h"
#include "assertions/check.h"
#include "assertions/compare.h"
#include "assertions/fields.h"
#include "assertions/types.h"
#include "core/json.h"
#include "core/text.h"

#include <string.h>

enum { CONTEXT_BYTES = 40 };

static void check_equals(struct stilltrue_check *check);
static void check_contains(struct stilltrue_check *check);

/* promptfoo normalises only on request, and only for two types. */
static const char *normal_form(const struct stilltrue_check *check)
{
    const struct stilltrue_assertion_type *type = check->assertion->type;

    if (check->checklist->fixture)
        return "NFC";
    if (type->check != check_equals && type->check != check_contains)
        return NULL;
    const struct value *request = check_setting(check, "normalizeUnicode");
    return value_is_true(request) ? "NFC" : value_string(request);
}

static char *difference_by_promptfoo(struct stilltrue_check *check)
{
    const struct value *text = check_text(check);

    if (value_is_container(check->value) || value_is(check->value, VALUE_NULL)) {
        g_autoptr(Value) parsed = json_parse(value_string(text), value_string_length(text), NULL);

        return compare_values(parsed ? parsed : text, check->value, COMPARE_SIGNED_ZERO);
    }
    g_autoptr(Value) written = json_as_text(check->value);
    g_autoptr(Value) expected = compare_normalize(written, normal_form(check));
    g_autoptr(Value) actual = compare_normalize(text, normal_form(check));
    return compare_values(actual, expected, 0);
}

static void check_equals(struct stilltrue_check *check)
{
    g_autofree char *difference = check->checklist->fixture ? compare_values(check->subject, check->value,
                                                                             COMPARE_CANONICAL | COMPARE_EXACT_INTEGERS)
                                                            : difference_by_promptfoo(check);

    if (check_passes(check, !difference))
        return;
    g_autofree char *expected = compare_show(check->value);
    if (difference)
        check_reason(check, "Expected %s to be equal, but found %s", check_subject_name(check), difference);
    else
        check_expected(check, "equal %s, but it does", expected);
}

/* The form in which a needle and a text are compared. */
static struct value *prepare(const struct stilltrue_check *check, const struct value *text, bool lower)
{
    g_autoptr(Value) prepared = compare_normalize(text, normal_form(check));

    if (!lower)
        return g_steal_pointer(&prepared);
    g_autoptr(GString) lowered = text_lower(value_string(prepared), value_string_length(prepared));
    return value_new_bytes(lowered->str, lowered->len);
}

/* What a search looks through: the subject's text and, in a fixture, the strings inside it, which JSON would escape. */
struct haystack {
    struct value *whole;
    struct value *inner; /* a list, or NULL */
};

static void haystack_clear(struct haystack *haystack)
{
    value_unref(haystack->whole);
    value_unref(haystack->inner);
}

typedef struct haystack Haystack;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Haystack, haystack_clear)

static const struct value *haystack_at(const struct haystack *haystack, size_t index)
{
    return index == value_count(haystack->inner) ? haystack->whole : value_at(haystack->inner, index);
}

static void gather_strings(const struct stilltrue_check *check, struct value *strings, const struct value *item,
                           bool lower)
{
    if (value_is(item, VALUE_STRING))
        value_append_take(strings, prepare(check, item, lower));
    VALUE_EACH (member, item) {
        if (value_is(item, VALUE_MAP)) {
            g_autoptr(Value) key = value_new_string(value_key_at(item, member_index));

            gather_strings(check, strings, key, lower);
        }
        gather_strings(check, strings, member, lower);
    }
}

/* Returns false if there is nothing to search, which fails the check. */
static bool haystack_init(struct haystack *haystack, struct stilltrue_check *check, bool lower)
{
    bool fixture = check->checklist->fixture;

    /* This is what a probe gives that ends in a statement, or in a call that returns None. */
    if (fixture && check->assertion->negated && !check->assertion->steps && value_is(check->subject, VALUE_NULL)) {
        check_fail(check, "The output is None, so there is no text to search");
        return false;
    }
    haystack->whole = prepare(check, check_text(check), lower);
    if (fixture && value_is_container(check->subject)) {
        haystack->inner = value_new_list();
        gather_strings(check, haystack->inner, check->subject, lower);
    }
    return true;
}

struct hit {
    const struct value *text; /* NULL if there is none */
    const char *start;
};

static struct hit find(const struct stilltrue_check *check, const struct haystack *haystack, const struct value *needle,
                       bool lower)
{
    g_autoptr(Value) written = json_as_text(needle);
    g_autoptr(Value) wanted = prepare(check, written, lower);
    const struct value *text;

    for (size_t i = 0; (text = haystack_at(haystack, i)); i++) {
        const char *start =
            text_find(value_string(text), value_string_length(text), value_string(wanted), value_string_length(wanted));

        if (start)
            return (struct hit){text, start};
    }
    return (struct hit){0};
}

static void explain_hit(struct stilltrue_check *check, const char *verb, const struct value *needle, struct hit hit)
{
    const char *text = value_string(hit.text);
    const char *start =
        hit.start - text > CONTEXT_BYTES ? g_utf8_find_prev_char(text, hit.start - CONTEXT_BYTES) : NULL;
    size_t skipped = start ? start - text : 0;
    g_autoptr(Value) rest = value_new_bytes(text + skipped, value_string_length(hit.text) - skipped);
    g_autofree char *expected = compare_show(needle);
    g_autofree char *actual = compare_show(rest);

    check_expected(check, "%s %s, but it has %s%s", verb, expected, skipped ? "…" : "", actual);
}

static void decide_search(struct stilltrue_check *check, const char *verb, const struct value *needle, struct hit hit)
{
    if (hit.text && check->assertion->negated) {
        check_passes(check, true);
        explain_hit(check, verb, needle, hit);
    } else {
        check_decide(check, hit.text, verb, needle);
    }
}

static void search_one(struct stilltrue_check *check, bool lower)
{
    g_auto(Haystack) haystack = {0};

    if (haystack_init(&haystack, check, lower))
        decide_search(check, "contain", check->value, find(check, &haystack, check->value, lower));
}

static void search_any(struct stilltrue_check *check, bool lower)
{
    g_autoptr(Value) needles = fields_of(check->value);
    g_auto(Haystack) haystack = {0};
    struct hit hit = {0};

    if (!haystack_init(&haystack, check, lower))
        return;
    for (size_t i = 0; i < value_count(needles) && !hit.text; i++)
        hit = find(check, &haystack, value_at(needles, i), lower);
    decide_search(check, "contain any of", needles, hit);
}

static void search_all(struct stilltrue_check *check, bool lower)
{
    g_autoptr(Value) needles = fields_of(check->value);
    g_auto(Haystack) haystack = {0};

    if (!haystack_init(&haystack, check, lower))
        return;
    VALUE_EACH (needle, needles) {
        if (!find(check, &haystack, needle, lower).text) {
            check_decide(check, false, "contain", needle);
            return;
        }
    }
    check_decide(check, true, "contain all of", needles);
}

static void check_contains(struct stilltrue_check *check)
{
    search_one(check, false);
}

static void check_icontains(struct stilltrue_check *check)
{
    search_one(check, true);
}

static void check_contains_any(struct stilltrue_check *check)
{
    search_any(check, false);
}

static void check_icontains_any(struct stilltrue_check *check)
{
    search_any(check, true);
}

static void check_contains_all(struct stilltrue_check *check)
{
    search_all(check, false);
}

static void check_icontains_all(struct stilltrue_check *check)
{
    search_all(check, true);
}

static void check_starts_with(struct stilltrue_check *check)
{
    g_autoptr(Value) prefix = prepare(check, check->value, false);
    size_t length = value_string_length(prefix);
    g_auto(Haystack) haystack = {0};
    const struct value *text;
    bool found = false;

    if (!haystack_init(&haystack, check, false))
        return;
    for (size_t i = 0; !found && (text = haystack_at(&haystack, i)); i++)
        found = value_string_length(text) >= length && memcmp(value_string(text), value_string(prefix), length) == 0;
    check_decide(check, found, "start with", check->value);
}

/* Returns NULL if the pattern is unusable, which decides the check. */
static const struct regex *compile(struct stilltrue_check *check)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Value) pattern = prepare(check, check->value, false);
    const struct regex *regex = assertion_cache_regex(check->checklist->cache, pattern, &error);

    if (g_error_matches(error, REGEX_ERROR, REGEX_ERROR_SYNTAX))
        check_broken(check, "invalid regular expression: %s", error->message);
    else if (error)
        check_error(check, "this regular expression is not supported: %s", error->message);
    return regex;
}

static void check_regex(struct stilltrue_check *check)
{
    const struct regex *regex = compile(check);
    g_autoptr(GError) error = NULL;
    g_auto(Haystack) haystack = {0};
    const struct value *text;
    bool found = false;

    if (!regex || !haystack_init(&haystack, check, false))
        return;
    for (size_t i = 0; !found && (text = haystack_at(&haystack, i)); i++) {
        if (!regex_test(regex, value_string(text), value_string_length(text), &found, &error)) {
            check_error(check, "%s", error->message);
            return;
        }
    }
    check_decide(check, found, "match", check->value);
}

static bool is_empty_text(const struct value *item)
{
    return value_is(item, VALUE_STRING) && !value_string_length(item);
}

static void validate_needle(struct stilltrue_check *check)
{
    if (is_empty_text(check->value))
        check_error(check, "the value of '%s' is empty, so it would check nothing", check->assertion->type->name);
}

static void validate_needles(struct stilltrue_check *check)
{
    const char *name = check->assertion->type->name;
    g_autoptr(Value) needles = fields_of(check->value);

    validate_needle(check);
    if (!needles)
        check_error(check, "the value of '%s' has a misplaced or unclosed quote", name);
    if (!check->checklist->fixture)
        return;
    if (!value_count(needles))
        check_error(check, "the list of '%s' is empty, so it would check nothing", name);
    VALUE_EACH (needle, needles)
        if (is_empty_text(needle) || !(value_is(needle, VALUE_STRING) || value_is(needle, VALUE_NUMBER)))
            check_error(check, "each item of '%s' must be a number, or text that is not empty", name);
}

static void validate_regex(struct stilltrue_check *check)
{
    validate_needle(check);
    if (check->checklist->fixture)
        compile(check);
}

enum {
    ANY_VALUE = STILLTRUE_NULL | STILLTRUE_BOOL | STILLTRUE_NUMBER | STILLTRUE_TEXT | STILLTRUE_LIST | STILLTRUE_MAP,
    NEEDLE = STILLTRUE_TEXT | STILLTRUE_NUMBER,
    NEEDLES = STILLTRUE_TEXT | STILLTRUE_LIST,
};

const struct stilltrue_assertion_type text_types[] = {
    {
        .abi = STILLTRUE_ABI,
        .name = "equals",
        .summary = "the output is the value; lists and maps are compared deeply",
        .value_kinds = ANY_VALUE,
        .check = check_equals,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "contains",
        .summary = "the output has the text in it",
        .value_kinds = NEEDLE,
        .validate = validate_needle,
        .check = check_contains,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "icontains",
        .summary = "the output has the text in it, in any letter case",
        .value_kinds = NEEDLE,
        .validate = validate_needle,
        .check = check_icontains,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "contains-any",
        .summary = "the output has at least one of the texts in it",
        .value_kinds = NEEDLES,
        .validate = validate_needles,
        .check = check_contains_any,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "icontains-any",
        .summary = "the output has at least one of the texts in it, in any letter case",
        .value_kinds = NEEDLES,
        .validate = validate_needles,
        .check = check_icontains_any,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "contains-all",
        .summary = "the output has all of the texts in it",
        .value_kinds = NEEDLES,
        .validate = validate_needles,
        .check = check_contains_all,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "icontains-all",
        .summary = "the output has all of the texts in it, in any letter case",
        .value_kinds = NEEDLES,
        .validate = validate_needles,
        .check = check_icontains_all,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "starts-with",
        .summary = "the output begins with the text",
        .value_kinds = STILLTRUE_TEXT,
        .validate = validate_needle,
        .check = check_starts_with,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "regex",
        .summary = "a JavaScript regular expression matches somewhere in the output",
        .value_kinds = STILLTRUE_TEXT,
        .validate = validate_regex,
        .check = check_regex,
    },
    {0},
};
