/* javascript and python: the user's code judges, and we read what it returns. */
#include "assertions/check.h"
#include "assertions/compare.h"
#include "assertions/script_request.h"
#include "assertions/types.h"
#include "core/json.h"

#include <math.h>

static void explain(struct stilltrue_check *check, const struct value *returned)
{
    g_autofree char *actual = compare_show(returned);
    g_autofree char *code = compare_show(check_setting(check, "value"));

    check_reason(check, "Expected %s to %s, but it returned %s", code, check->assertion->negated ? "fail" : "pass",
                 actual);
}

static void keep_detail(struct stilltrue_check *check, const char *key, const struct value *item, enum value_kind kind)
{
    if (!value_is(item, kind))
        return;
    if (!check->details)
        check->details = value_new_map();
    value_set(check->details, key, item);
}

static const struct value *get_either(const struct value *map, const char *key, const char *python_key)
{
    const struct value *item = value_get(map, key);

    return item || !python_key ? item : value_get(map, python_key);
}

/* Returns false if the map is not {pass, score, reason}. */
static bool decide_by_result(struct stilltrue_check *check, const struct value *result, bool python)
{
    const struct value *pass = get_either(result, "pass", python ? "pass_" : NULL);
    const struct value *score = value_get(result, "score");
    const char *reason = value_get_string(result, "reason");
    const struct value *named = get_either(result, "namedScores", python ? "named_scores" : NULL);

    if (!value_is(pass, VALUE_BOOL) || !value_is(score, VALUE_NUMBER) || !reason)
        return false;
    /* promptfoo holds only Python's results to the threshold. */
    bool too_low = (python || check->checklist->fixture) && value_number(score) < check_threshold(check, -INFINITY);
    check_passes(check, value_is_true(pass) && !too_low);
    check->score = value_number(score);
    if (too_low)
        check_reason(check, "Score %g is below the threshold: %s", check->score, reason);
    else if (*reason)
        check_reason(check, "%s", reason);
    else
        explain(check, result);
    keep_detail(check, "namedScores", named, VALUE_MAP);
    keep_detail(check, "metadata", value_get(result, "metadata"), VALUE_MAP);
    keep_detail(check, "componentResults", get_either(result, "componentResults", python ? "component_results" : NULL),
                VALUE_LIST);
    return true;
}

static void decide(struct stilltrue_check *check, const struct value *returned, bool python)
{
    double score = value_number(returned);

    if (value_is(returned, VALUE_BOOL)) {
        if (!check_passes(check, value_is_true(returned)))
            explain(check, returned);
    } else if (value_is(returned, VALUE_NUMBER)) {
        if (!check_passes(check, check_setting(check, "threshold") ? score >= check_threshold(check, 0) : score > 0))
            explain(check, returned);
        check->score = score;
    } else if (!decide_by_result(check, returned, python)) {
        g_autofree char *actual = compare_show(returned);

        check_broken(check, "A script must return true, false, a number or {pass, score, reason}, not %s", actual);
    }
}

/* Python's answer may be text that spells one of the others. */
static struct value *read_python_text(const struct value *returned)
{
    const char *text = value_string(returned);
    char *end;
    double number = g_ascii_strtod(text, &end);

    if (g_ascii_strcasecmp(text, "true") == 0 || g_ascii_strcasecmp(text, "false") == 0)
        return value_new_bool(g_ascii_tolower(*text) == 't');
    if (end != text && isfinite(number))
        return value_new_number(number);
    struct value *result = *text == '{' ? json_parse(text, value_string_length(returned), NULL) : NULL;
    return result ? result : value_ref(returned);
}

static void on_returned(struct stilltrue_check *check, const struct value *answer)
{
    const struct value *returned = value_get(answer, "value");
    bool python = check_is_type(check, "python");
    g_autoptr(Value) read = python && value_string(returned) ? read_python_text(returned) : value_ref(returned);

    if (value_get(answer, "thrown"))
        check_broken(check, "The script threw: %s", value_get_string(answer, "thrown"));
    else
        decide(check, read, python);
}

static void check_script(struct stilltrue_check *check)
{
    const struct assertion *assertion = check->assertion;
    g_autoptr(Value) context = check_script_context(check);
    g_autoptr(Value) request = assertion->value_script ? value_ref(assertion->value_script)
                                                       : script_request_for_code(assertion->type->name, check->value);

    check_run_script(check, request, check->subject, context, on_returned);
}

const struct stilltrue_assertion_type script_types[] = {
    {
        .abi = STILLTRUE_ABI,
        .name = "javascript",
        .summary = "JavaScript, inline or from a file, returns true, a score or a result",
        .value_kinds = STILLTRUE_TEXT,
        .keys = KEYS("threshold", "config"),
        .check = check_script,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "python",
        .summary = "Python, inline or from a file, returns True, a score or a result",
        .value_kinds = STILLTRUE_TEXT,
        .keys = KEYS("threshold", "config"),
        .check = check_script,
    },
    {0},
};
