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

/* promptfoo normalises only on request, and only for two types. */
static const char *normal_form(const struct stilltrue_check *check)
{
    if (check->checklist->fixture)
        return "NFC";
    if (!check_is_type(check, "equals") && !check_is_type(check, "contains"))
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
static struct value *prepare(const struct stilltrue_check *check, const struct value *text)
{
    g_autoptr(Value) prepared = compare_normalize(text, normal_form(check));

    if (!g_str_has_prefix(check->assertion->type->name, "icontains"))
        return g_steal_pointer(&prepared);
    g_autoptr(GString) lowered = text_lower(value_string(prepared), value_string_length(prepared));
    return value_new_bytes(lowered->str, lowered->len);
}

static void gather_strings(const struct stilltrue_check *check, struct value *strings, const struct value *item)
{
    if (value_is(item, VALUE_STRING))
        value_append_take(strings, prepare(check, item));
    VALUE_EACH (member, item) {
        if (value_is(item, VALUE_MAP)) {
            g_autoptr(Value) key = value_new_string(value_key_at(item, member_index));

            gather_strings(check, strings, key);
        }
        gather_strings(check, strings, member);
    }
}

/* What a search looks through: in a fixture the strings inside the subject, which JSON would escape, and then its text.
 * Returns NULL if there is nothing to search, which fails the check. */
static struct value *haystack_of(struct stilltrue_check *check)
{
    bool fixture = check->checklist->fixture;

    /* This is what a probe gives that ends in a statement, or in a call that returns None. */
    if (fixture && check->assertion->negated && !check->assertion->steps && value_is(check->subject, VALUE_NULL)) {
        check_fail(check, "The output is None, so there is no text to search");
        return NULL;
    }
    struct value *haystack = value_new_list();

    if (fixture && value_is_container(check->subject))
        gather_strings(check, haystack, check->subject);
    value_append_take(haystack, prepare(check, check_text(check)));
    return haystack;
}

struct hit {
    const struct value *text; /* NULL if there is none */
    const char *start;
};

static struct hit find(const struct stilltrue_check *check, const struct value *haystack, const struct value *needle)
{
    g_autoptr(Value) written = json_as_text(needle);
    g_autoptr(Value) wanted = prepare(check, written);

    VALUE_EACH (text, haystack) {
        const char *start =
            text_find(value_string(text), value_string_length(text), value_string(wanted), value_string_length(wanted));

        if (start)
            return (struct hit){text, start};
    }
    return (struct hit){0};
}

static void decide_search(struct stilltrue_check *check, const char *verb, const struct value *needle, struct hit hit)
{
    if (!hit.text || !check->assertion->negated) {
        check_decide(check, hit.text, verb, needle);
        return;
    }
    const char *text = value_string(hit.text);
    const char *start =
        hit.start - text > CONTEXT_BYTES ? g_utf8_find_prev_char(text, hit.start - CONTEXT_BYTES) : NULL;
    size_t skipped = start ? start - text : 0;
    g_autoptr(Value) rest = value_new_bytes(text + skipped, value_string_length(hit.text) - skipped);
    g_autofree char *expected = compare_show(needle);
    g_autofree char *actual = compare_show(rest);

    check_passes(check, true);
    check_expected(check, "%s %s, but it has %s%s", verb, expected, skipped ? "…" : "", actual);
}

static void search_one(struct stilltrue_check *check)
{
    g_autoptr(Value) haystack = haystack_of(check);

    if (haystack)
        decide_search(check, "contain", check->value, find(check, haystack, check->value));
}

static void search_any(struct stilltrue_check *check)
{
    g_autoptr(Value) needles = fields_of(check->value);
    g_autoptr(Value) haystack = haystack_of(check);
    struct hit hit = {0};

    if (!haystack)
        return;
    for (size_t i = 0; i < value_count(needles) && !hit.text; i++)
        hit = find(check, haystack, value_at(needles, i));
    decide_search(check, "contain any of", needles, hit);
}

static void search_all(struct stilltrue_check *check)
{
    g_autoptr(Value) needles = fields_of(check->value);
    g_autoptr(Value) haystack = haystack_of(check);

    if (!haystack)
        return;
    VALUE_EACH (needle, needles) {
        if (!find(check, haystack, needle).text) {
            check_decide(check, false, "contain", needle);
            return;
        }
    }
    check_decide(check, true, "contain all of", needles);
}

static void check_starts_with(struct stilltrue_check *check)
{
    g_autoptr(Value) prefix = prepare(check, check->value);
    size_t length = value_string_length(prefix);
    g_autoptr(Value) haystack = haystack_of(check);
    bool found = false;

    if (!haystack)
        return;
    VALUE_EACH (text, haystack)
        found |= value_string_length(text) >= length && memcmp(value_string(text), value_string(prefix), length) == 0;
    check_decide(check, found, "start with", check->value);
}

/* Returns NULL if the pattern is unusable, which decides the check. */
static const struct regex *compile(struct stilltrue_check *check)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Value) pattern = prepare(check, check->value);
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
    g_autoptr(Value) haystack = regex ? haystack_of(check) : NULL;
    bool found = false;

    if (!haystack)
        return;
    VALUE_EACH (text, haystack) {
        if (!found && !regex_test(regex, value_string(text), value_string_length(text), &found, &error)) {
            check_error(check, "%s", error->message);
            return;
        }
    }
    check_decide(check, found, "match", check->value);
}

static void validate_needle(struct stilltrue_check *check)
{
    if (value_string_is(check->value, ""))
        check_error(check, "the value of '%s' is empty, so it would check nothing", check->assertion->type->name);
}

static void validate_needles(struct stilltrue_check *check)
{
    const char *name = check->assertion->type->name;
    g_autoptr(Value) needles = fields_of(check->value);

    validate_needle(check);
    if (!needles)
        check_error(check, "the value of '%s' has a misplaced or unclosed quote", name);
    if (!value_count(needles))
        check_error(check, "the list of '%s' is empty, so it would check nothing", name);
    VALUE_EACH (needle, needles) {
        bool is_plain = value_is(needle, VALUE_STRING) || value_is(needle, VALUE_NUMBER);

        if (value_string_is(needle, "") || (check->checklist->fixture && !is_plain))
            check_error(check, "each item of '%s' must be a number, or text that is not empty", name);
    }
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

#define SEARCH(NAME, VALUE_KINDS, VALIDATE, CHECK, SUMMARY)                                                            \
    {                                                                                                                  \
        .abi = STILLTRUE_ABI,                                                                                          \
        .name = (NAME),                                                                                                \
        .summary = (SUMMARY),                                                                                          \
        .value_kinds = (VALUE_KINDS),                                                                                  \
        .validate = (VALIDATE),                                                                                        \
        .check = (CHECK),                                                                                              \
    }

const struct stilltrue_assertion_type text_types[] = {
    {
        .abi = STILLTRUE_ABI,
        .name = "equals",
        .summary = "the output is the value; lists and maps are compared deeply",
        .value_kinds = ANY_VALUE,
        .check = check_equals,
    },
    SEARCH("contains", NEEDLE, validate_needle, search_one, "the output has the text in it"),
    SEARCH("icontains", NEEDLE, validate_needle, search_one, "the output has the text in it, in any letter case"),
    SEARCH("contains-any", NEEDLES, validate_needles, search_any, "the output has at least one of the texts in it"),
    SEARCH("icontains-any", NEEDLES, validate_needles, search_any,
           "the output has at least one of the texts in it, in any letter case"),
    SEARCH("contains-all", NEEDLES, validate_needles, search_all, "the output has all of the texts in it"),
    SEARCH("icontains-all", NEEDLES, validate_needles, search_all,
           "the output has all of the texts in it, in any letter case"),
    SEARCH("starts-with", STILLTRUE_TEXT, validate_needle, check_starts_with, "the output begins with the text"),
    SEARCH("regex", STILLTRUE_TEXT, validate_regex, check_regex,
           "a JavaScript regular expression matches somewhere in the output"),
    {0},
};
