#include "runner/claims/doubt.h"

#include "core/json.h"

#include <string.h>

/* Whether `matches` is true of an assertion's result, in a set or not. Returns the first such result. */
static const struct value *find_result(const struct value *grade, bool (*matches)(const struct value *result))
{
    VALUE_EACH (result, value_get(grade, "componentResults")) {
        bool is_set = value_get_is(value_get(result, "assertion"), "type", "assert-set");
        const struct value *found = is_set ? find_result(result, matches) : matches(result) ? result : NULL;
        if (found)
            return found;
    }
    return NULL;
}

static const char *setting(const struct value *result, const char *key)
{
    return value_get_string(value_get(result, "assertion"), key);
}

static bool is_of_type(const struct value *result, const char *type)
{
    return g_str_equal(setting(result, "type"), type);
}

/* These types look at what the probe did, where an empty list is an answer. */
static bool is_about_events(const struct value *result)
{
    const char *type = setting(result, "type");

    return g_str_has_suffix(type, "raises") || g_str_has_suffix(type, "warns") || g_str_has_suffix(type, "call-count");
}

static bool reads_output(const struct value *result)
{
    if (setting(result, "at"))
        return g_str_has_prefix(setting(result, "at"), "output");
    return !is_about_events(result) && !g_str_has_suffix(setting(result, "type"), "same-request");
}

static bool names_message(const struct value *result)
{
    return is_of_type(result, "raises") && setting(result, "message");
}

static bool counts_calls(const struct value *result)
{
    return is_of_type(result, "call-count") && (!setting(result, "at") || g_str_equal(setting(result, "at"), "calls"));
}

static bool is_empty(const struct value *item)
{
    VALUE_EACH (member, item)
        if (value_is(item, VALUE_MAP) || !is_empty(member))
            return false;
    return !value_is(item, VALUE_NUMBER) && !value_is(item, VALUE_BOOL) && !value_string_length(item);
}

/* Nothing has no property, and meets any condition on its items. Only `equals` can mean that it is nothing. */
static bool looked_at_nothing(const struct value *result)
{
    const struct value *observed = value_get(result, "observed");
    bool is_none = g_str_has_prefix(setting(result, "type"), "not-") && value_string_is(observed, "None");

    return !is_of_type(result, "equals") && !is_about_events(result) && (is_none || is_empty(observed));
}

/* Returns the class of Python's own that a negated assertion seems to mean and misspells, or NULL. */
static const char *class_meant(const struct value *result)
{
    static const char *const classes[] = {
        "DeprecationWarning", "PendingDeprecationWarning", "FutureWarning", "UserWarning", "RuntimeWarning", NULL};
    const char *name = is_of_type(result, "not-warns") ? setting(result, "value") : NULL;

    return name && !g_strv_contains(classes, name) ? nearest_word(name, classes) : NULL;
}

static bool misspells_class(const struct value *result)
{
    return class_meant(result) != NULL;
}

static bool passes_any_score(const struct value *result)
{
    bool is_distance = g_str_has_suffix(setting(result, "type"), "levenshtein") ||
                       g_str_has_suffix(setting(result, "type"), "euclidean");

    return !is_distance && value_get_number(value_get(result, "assertion"), "threshold", 1) <= 0;
}

static const char *noted(const struct trial *trial, const char *key)
{
    return value_get_string(value_get(trial->evidence, "doubts"), key);
}

static char *describe_unused_reply(const struct trial *trial)
{
    size_t calls = value_count(trial->log.calls);
    bool counted = find_result(trial->grade, counts_calls);

    VALUE_EACH (reply, trial->log.unused) {
        bool is_spare = value_get_is(reply, "times", "any");
        /* The right number of calls does not show that a `when` which never matched was meant not to. */
        if (is_spare ? calls || counted : counted && !value_get(reply, "when"))
            continue;
        return g_strdup_printf(
            "scripted reply %g was left unused after %zu call%s to the model\n  hint: %s",
            value_get_number(reply, "number", 0), calls, calls == 1 ? "" : "s",
            calls && value_get(reply, "when")
                ? "mend its 'when', remove it, or give it 'times: any'"
                : "remove it, or assert 'call-count', which also fails when another mellea makes fewer calls");
    }
    return NULL;
}

/* promptfoo would fill it in. Here it is text, which a negated assertion never finds. */
static char *describe_template(const struct value *assertions, const struct value *vars)
{
    VALUE_EACH (assertion, value_count(vars) ? assertions : NULL) {
        g_autofree char *text = json_print(assertion, JSON_COMPACT);

        for (const char *at = text; strstr(text, "\"not-") && (at = strstr(at, "{{")); at++) {
            const char *start = at + 2 + strspn(at + 2, " ");
            g_autofree char *name = g_strndup(start, strcspn(start, " |}.["));

            if (value_get(vars, name))
                return g_strdup_printf(
                    "an assertion has {{%s}}, which a fixture does not fill in\n"
                    "  hint: use vars['%s'] in the probe or, if the braces are meant, rename the var",
                    name, name);
        }
    }
    return NULL;
}

char *doubt_about_failure(const struct trial *trial)
{
    if (noted(trial, "missing"))
        return g_strdup(noted(trial, "missing"));
    return find_result(trial->grade, reads_output) ? g_strdup(noted(trial, "no-output")) : NULL;
}

char *doubt_about_probe(const struct trial *trial)
{
    if (noted(trial, "claim"))
        return g_strdup(noted(trial, "claim"));
    return find_result(trial->grade, reads_output) ? g_strdup(noted(trial, "output")) : NULL;
}

char *doubt_about_success(const struct trial *trial)
{
    const char *unnamed = noted(trial, "missing") ? noted(trial, "missing") : noted(trial, "exception");
    const struct value *result;
    char *doubt;

    if (unnamed && !find_result(trial->grade, names_message))
        return g_strdup(unnamed);
    if ((doubt = doubt_about_probe(trial)) || (doubt = describe_unused_reply(trial)) ||
        (doubt = describe_template(value_get(trial->test, "assert"), trial->vars)))
        return doubt;
    if ((result = find_result(trial->grade, looked_at_nothing)))
        return g_strdup_printf(
            "'%s' had nothing to look at: %s is null or empty\n"
            "  hint: point it at the result or, if empty is what is meant, assert that with 'equals'",
            setting(result, "type"), setting(result, "at") ? setting(result, "at") : "the output");
    if ((result = find_result(trial->grade, misspells_class)))
        return g_strdup_printf("'not-warns' names %s, which nothing would warn of\n  hint: did you mean '%s'?",
                               setting(result, "value"), class_meant(result));
    if ((result = find_result(trial->grade, passes_any_score)))
        return g_strdup_printf("'%s' has a threshold that any score meets\n  hint: give it one above 0",
                               setting(result, "type"));
    return NULL;
}
