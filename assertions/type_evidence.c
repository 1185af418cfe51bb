/* The types that look at what a probe did: its exception, its warnings and its calls to the model. */
#include "assertions/check.h"
#include "assertions/compare.h"
#include "assertions/path.h"
#include "assertions/types.h"
#include "core/text.h"

#include <math.h>
#include <string.h>

/* Other providers report none of this, and `not-raises` must not pass for that reason. */
static bool has_probe(struct stilltrue_check *check)
{
    if (check->checklist->fixture || check->assertion->steps || value_get(check->input->evidence, "calls"))
        return true;
    check_error(check, "'%s' needs a mellea provider", check->assertion->type->name);
    return false;
}

static bool is_of_type(const struct value *event, const char *name)
{
    VALUE_EACH (base, value_get(event, "bases"))
        if (value_string_is(base, name))
            return true;
    return value_get_is(event, "type", name);
}

/* An event is an exception or a warning. */
static bool is_expected(const struct stilltrue_check *check, const struct value *event)
{
    const struct value *part = check_setting(check, "message");
    const struct value *message = value_get(event, "message");

    if (!value_get(event, "type") || (check->value && !is_of_type(event, value_string(check->value))))
        return false;
    if (!part || !value_is(message, VALUE_STRING))
        return !part;
    g_autoptr(Value) normal_part = compare_normalize(part, "NFC");
    g_autoptr(Value) normal_message = compare_normalize(message, "NFC");
    return text_find(value_string(normal_message), value_string_length(normal_message), value_string(normal_part),
                     value_string_length(normal_part));
}

static void append_event(GString *out, const struct value *event)
{
    g_autofree char *message = compare_show(value_get(event, "message"));

    g_string_append_printf(out, "%s%s %s", out->len ? ", " : "", value_get_string(event, "type"), message);
}

static void explain_events(struct stilltrue_check *check, const struct value *events, const char *noun)
{
    enum { SHOWN_MAX = 3 };
    const struct value *part = check_setting(check, "message");
    g_autofree char *shown_part = part ? compare_show(part) : g_strdup("");
    g_autoptr(GString) actual = g_string_new(NULL);
    size_t shown = 0;

    VALUE_EACH (event, events)
        if ((!check->assertion->negated || is_expected(check, event)) && shown++ < SHOWN_MAX)
            append_event(actual, event);
    const char *article = check->value ? "" : "some ";
    check_reason(check, "Expected %s%s%s%s, but got %s%s", check->assertion->negated ? "no " : article,
                 check->value ? value_string(check->value) : noun, part ? " saying " : "", shown_part,
                 shown ? actual->str : "none", shown > SHOWN_MAX ? " and more" : "");
}

static void check_events(struct stilltrue_check *check)
{
    const char *noun = check_is_type(check, "raises") ? "exception" : "warning";
    g_autoptr(Value) events = value_is(check->subject, VALUE_LIST) ? value_ref(check->subject) : value_new_list();
    bool found = false;

    if (!has_probe(check))
        return;
    if (events != check->subject && value_kind(check->subject) != VALUE_NULL)
        value_append(events, check->subject);
    VALUE_EACH (event, events) {
        if (!value_get_string(event, "type")) {
            check_fail(check, "%s is no %s", check_subject_name(check), noun);
            return;
        }
        found |= is_expected(check, event);
    }
    if (!check_passes(check, found))
        explain_events(check, events, noun);
}

static void validate_event(struct stilltrue_check *check)
{
    const struct value *part = check_setting(check, "message");
    const char *name = value_string(check->value);

    /* Under `not-`, a name that no class can have would always pass. */
    if (name && (!*name || name[strcspn(name, " .:,()|")]))
        check_error(check, "the value of '%s' must be a class's bare name, such as ValueError; text goes in 'message'",
                    check->assertion->type->name);
    if (part && !value_string_length(part))
        check_error(check, "'message' must be text that is not empty");
}

static bool is_whole(const struct value *number)
{
    return value_is(number, VALUE_NUMBER) && isfinite(value_number(number)) &&
           value_number(number) == floor(value_number(number));
}

static void validate_call_count(struct stilltrue_check *check)
{
    if (!is_whole(check->value) || value_number(check->value) < 0)
        check_error(check, "the value of 'call-count' must be a whole number, 0 or more");
}

static void check_call_count(struct stilltrue_check *check)
{
    size_t count = value_count(check->subject);
    double expected = value_number(check->value);

    if (!has_probe(check))
        return;
    if (!value_is(check->subject, VALUE_LIST)) {
        check_fail(check, "%s is not a list", check_subject_name(check));
        return;
    }
    if (!check_passes(check, (double)count == expected))
        check_expected(check, "number %.0f, but got %zu", expected, count);
    value_unref(check->subject);
    check->subject = value_new_number((double)count);
}

static struct value *other_path(struct stilltrue_check *check)
{
    g_autoptr(GError) error = NULL;
    /* A copy has no place: the caller adds it. */
    g_autoptr(Value) text = value_new_string(value_string(check->value));
    struct value *steps = path_parse(text, checklist_evidence_keys(check->checklist), &error);

    if (!steps)
        check_error(check, "%s", error->message);
    return steps;
}

static void validate_same_request(struct stilltrue_check *check)
{
    const struct value *first = value_at(check->value, 0);
    const struct value *second = value_at(check->value, 1);
    bool by_path = value_is(check->value, VALUE_STRING);

    if (by_path ? !check->assertion->steps : value_count(check->value) != 2 || !is_whole(first) || !is_whole(second)) {
        check_error(check, "'same-request' needs two call indexes, such as [0, 1], or a path in both 'at' and 'value'");
        return;
    }
    g_autoptr(Value) steps = by_path ? other_path(check) : NULL;
    if (by_path ? value_equal(steps, check->assertion->steps) : value_equal(first, second))
        check_error(check, "'same-request' compares a request with itself, so it would check nothing");
}

enum { REQUEST_RULES = COMPARE_PROPERTY_ORDER | COMPARE_EXACT_INTEGERS };

static void decide_same(struct stilltrue_check *check, const char *both, const char *difference)
{
    if (check_passes(check, !difference))
        return;
    if (difference)
        check_reason(check, "Expected %s to be the same, but found %s", both, difference);
    else
        check_reason(check, "Expected %s to differ, but they are the same", both);
}

static void compare_paths(struct stilltrue_check *check)
{
    g_autoptr(Value) steps = other_path(check);
    g_autofree char *why = NULL;
    g_autoptr(Value) other = path_select(steps, check->input->evidence, &why);

    if (!other) {
        check_fail(check, "%s selects nothing: %s", value_string(check->value), why);
        return;
    }
    bool are_properties = value_string_is(value_at(steps, value_count(steps) - 1), "properties");
    g_autofree char *both = g_strdup_printf("%s and %s", check_subject_name(check), value_string(check->value));
    g_autofree char *difference =
        compare_values(check->subject, other, REQUEST_RULES | (are_properties ? COMPARE_KEY_ORDER : 0));
    decide_same(check, both, difference);
}

/* Of a call, where it went and what it sent. With `at:`, the items may be parts of requests instead. */
static struct value *request_of(const struct value *item)
{
    if (!value_get(item, "request"))
        return value_ref(item);
    struct value *request = value_new_map();
    value_set(request, "path", value_get(item, "path"));
    value_set(request, "request", value_get(item, "request"));
    return request;
}

static void compare_calls(struct stilltrue_check *check)
{
    size_t first;
    size_t second;

    if (!path_resolve_index(check->subject, value_number(value_at(check->value, 0)), &first) ||
        !path_resolve_index(check->subject, value_number(value_at(check->value, 1)), &second) || first == second) {
        g_autofree char *indexes = compare_show(check->value);

        check_fail(check, "%s does not select two of %s, which number %zu", indexes, check_subject_name(check),
                   value_count(check->subject));
        return;
    }
    g_autoptr(Value) one = request_of(value_at(check->subject, first));
    g_autoptr(Value) other = request_of(value_at(check->subject, second));
    g_autofree char *both = g_strdup_printf("requests %zu and %zu", first, second);
    g_autofree char *difference = compare_values(one, other, REQUEST_RULES);
    decide_same(check, both, difference);
}

static void check_same_request(struct stilltrue_check *check)
{
    if (value_is(check->value, VALUE_STRING))
        compare_paths(check);
    else if (has_probe(check))
        compare_calls(check);
}

const struct stilltrue_assertion_type evidence_types[] = {
    {
        .abi = STILLTRUE_ABI,
        .name = "raises",
        .summary = "the probe raised an exception of this class, with `message` in its text",
        .value_kinds = STILLTRUE_TEXT | STILLTRUE_ABSENT,
        .keys = KEYS("message"),
        .default_at = "raised",
        .validate = validate_event,
        .check = check_events,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "warns",
        .summary = "the probe gave a warning of this class, with `message` in its text",
        .value_kinds = STILLTRUE_TEXT | STILLTRUE_ABSENT,
        .keys = KEYS("message"),
        .default_at = "warnings",
        .validate = validate_event,
        .check = check_events,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "call-count",
        .summary = "the model was called this many times",
        .value_kinds = STILLTRUE_NUMBER,
        .default_at = "calls",
        .validate = validate_call_count,
        .check = check_call_count,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "same-request",
        .summary = "two calls, or two parts of the evidence, are the same",
        .value_kinds = STILLTRUE_LIST | STILLTRUE_TEXT,
        .default_at = "calls",
        .validate = validate_same_request,
        .check = check_same_request,
    },
    {0},
};
