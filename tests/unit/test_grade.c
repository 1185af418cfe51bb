/* Assertions as fixtures use them. promptfoo's dialect is tested through `eval`. */
#include "tests/unit/unit.h"

#include "assertions/grade.h"
#include "core/yaml.h"

#define RAISED "{raised: {type: KeyError, message: no such key, bases: [LookupError, Exception]}, calls: []}"
#define WARNED "{output: 1, warnings: [{type: A, message: one}, {type: B, message: two, bases: [Warning]}]}"
#define CALLS                                                                                                          \
    "{output: x, calls: [{path: /a, request: {text: \"one\\n\\\"two\\\"\", odd key: 1, n: [1, 2]}, status: 500},"      \
    "{path: /a, request: {n: [1, 2], odd key: 1, text: \"one\\n\\\"two\\\"\"}, status: 200},"                          \
    "{path: /a, request: {text: three, n: [3]}}]}"
#define SCHEMAS "{calls: [{request: {properties: {a: 1, b: 2}}}, {request: {properties: {b: 2, a: 1}}}]}"

static struct value *parse(const char *text)
{
    struct value *parsed = yaml_parse(text, strlen(text), NULL, NULL);

    if (!parsed)
        assert_string_equal(text, "YAML");
    return parsed;
}

static struct checklist *load(const struct assertion_table *table, const char *assertions, GError **error)
{
    g_autofree char *text = g_strdup_printf("[%s]", assertions);
    g_autoptr(Value) list = parse(text);

    return checklist_load(table, list, CHECKLIST_FIXTURE, ".", error);
}

static void keep_grade(struct value *grade, void *data)
{
    *(struct value **)data = grade;
}

/* Returns "pass", or "fail: REASON", or "error: REASON". */
static char *judge(const char *evidence_text, const char *assertions)
{
    g_autoptr(AssertionTable) table = assertion_table_new();
    g_autoptr(Value) evidence = parse(evidence_text);
    g_autoptr(Value) grade = NULL;
    g_autoptr(GError) error = NULL;
    struct checklist *checklist = load(table, assertions, &error);

    if (!checklist)
        return g_strconcat("refused: ", error->message, NULL);
    grade_start(checklist, &(struct grade_input){.evidence = evidence}, keep_grade, &grade);
    checklist_free(checklist);
    if (value_get_bool(grade, "pass"))
        return g_strdup("pass");
    return g_strconcat(value_get_bool(grade, "error") ? "error: " : "fail: ", value_get_string(grade, "reason"), NULL);
}

static void assert_rows(const char *const rows[][3], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_autofree char *outcome = judge(rows[i][0], rows[i][1]);

        if (!g_str_has_prefix(outcome, rows[i][2])) {
            print_error("%s\n", rows[i][1]);
            assert_string_equal(outcome, rows[i][2]);
        }
    }
}

TEST(equals_is_deep_and_keeps_kinds_apart)
{
    static const char *const rows[][3] = {
        {"output: {a: [1, null], b: x}", "{type: equals, value: {b: x, a: [1.0, null]}}", "pass"},
        {"output: {a: [1, 2]}", "{type: equals, value: {a: [1, 3]}}",
         "fail: Expected output to be equal, but found at .a[1]: 2, not 3"},
        {"output: {a: 1, b: null}", "{type: equals, value: {a: 1}}", "fail"},
        {"output: [1]", "{type: equals, value: [1, null]}", "fail"},
        {"output: '1'", "{type: equals, value: 1}", "fail: Expected output to be equal, but found \"1\", not 1"},
        {"output: true", "{type: equals, value: 1}", "fail"},
        {"output: true", "{type: equals, value: 'true'}", "fail"},
        {"output: '[1]'", "{type: equals, value: [1]}", "fail"},
        {"output: null", "{type: equals, value: null}", "pass"},
        {"output: 9007199254740993", "{type: equals, value: 9007199254740992}", "fail"},
        {"output: [\"e\\u0301\"]", "{type: equals, value: [é]}", "pass"},
        {"output: ﬁ", "{type: equals, value: fi}", "fail"},
        {"output: 1", "{type: not-equals, value: 1}", "fail: Expected output to not equal 1, but it does"},
    };

    assert_rows(rows, G_N_ELEMENTS(rows));
}

TEST(searches_see_through_json_escapes_and_composition)
{
    static const char *const rows[][3] = {
        {CALLS, "{type: not-contains, at: calls, value: \"one\\n\\\"two\"}", "fail: Expected calls to not contain"},
        {CALLS, "{type: not-icontains-any, at: calls, value: [zzz, \"ONE\\n\"]}", "fail"},
        {CALLS, "{type: not-regex, at: calls, value: 'one\\s\"'}", "fail"},
        {CALLS, "{type: contains-all, at: calls, value: ['\"n\":[3]', \"one\\n\"]}", "pass"},
        {CALLS, "{type: contains-all, at: calls, value: [three, four]}", "fail: Expected calls to contain \"four\""},
        {"output: {'a\"b': 1}", "{type: not-contains, value: 'a\"b'}", "fail"},
        {"output: \"cafe\\u0301\"", "{type: not-contains, value: café}", "fail"},
        {"output: \"E\\u0301\"", "{type: icontains, value: é}", "pass"},
        {"output: \"e\\u0301x\"", "{type: starts-with, value: é}, {type: regex, value: ^é}", "pass"},
        {"output: \"a\\0b\"", "{type: not-contains, value: b}", "fail"},
        {"output: abc", "{type: starts-with, value: b}",
         "fail: Expected output to start with \"b\", but it is \"abc\""},
        {"output: '{{x}}'", "{type: contains, value: '{{x}}'}", "pass"},
        {"output: null", "{type: not-contains, value: x}", "fail: The output is None"},

    };

    assert_rows(rows, G_N_ELEMENTS(rows));
}

TEST(a_path_that_selects_nothing_fails_under_not_too)
{
    static const char *const rows[][3] = {
        {CALLS, "{type: equals, at: 'calls[-1].request.text', value: three}", "pass"},
        {CALLS, "{type: equals, at: 'calls[0].request[\"odd key\"]', value: 1}", "pass"},
        {CALLS, "{type: equals, at: 'calls[*].request.n[*]', value: [1, 2, 1, 2, 3]}", "pass"},
        {CALLS, "{type: not-contains, at: 'calls[3]', value: z}", "fail: calls[3] selects nothing: calls has 3 items"},
        {CALLS, "{type: not-contains, at: 'calls[-4]', value: z}", "fail"},
        {CALLS, "{type: not-equals, at: 'calls[*].status', value: z}",
         "fail: calls[*].status selects nothing: calls[2] has no 'status'"},
        {CALLS, "{type: not-equals, at: output.a, value: z}", "fail: output.a selects nothing: output is text"},
        {CALLS, "{type: not-equals, at: 'calls[0][0]', value: z}", "fail"},
        {RAISED, "{type: not-contains, at: 'calls[*]', value: z}", "fail: calls[*] selects nothing: calls has 0 items"},
        {RAISED, "{type: not-contains, value: z}", "fail: There is no output: the probe raised KeyError"},
        {CALLS, "{type: not-raises, at: raised}", "fail"},
    };

    assert_rows(rows, G_N_ELEMENTS(rows));
}

TEST(exceptions_and_warnings_match_by_class_and_message)
{
    static const char *const rows[][3] = {
        {RAISED, "{type: raises}, {type: raises, value: LookupError, message: such}", "pass"},
        {RAISED, "{type: raises, value: Key}", "fail: Expected Key, but got KeyError \"no such key\""},
        {RAISED, "{type: raises, value: KeyError, message: Such}", "fail: Expected KeyError saying \"Such\""},
        {RAISED, "{type: not-raises}", "fail: Expected no exception, but got KeyError"},
        {WARNED, "{type: raises}", "fail: Expected some exception, but got none"},
        {WARNED, "{type: not-raises}, {type: warns, value: Warning, message: two}", "pass"},
        {WARNED, "{type: warns, value: A, message: two}", "fail"},
        {WARNED, "{type: not-warns, value: B}", "fail: Expected no B, but got B \"two\""},
        {WARNED, "{type: warns, at: 'warnings[0]', value: B}", "fail"},
        {WARNED, "{type: not-warns, at: output}", "fail: output is no warning"},
    };

    assert_rows(rows, G_N_ELEMENTS(rows));
}

TEST(calls_are_counted_and_compared)
{
    static const char *const rows[][3] = {
        {CALLS, "{type: call-count, value: 3}, {type: call-count, at: 'calls[0].request.n', value: 2}", "pass"},
        {RAISED, "{type: call-count, value: 1}", "fail: Expected calls to number 1, but got 0"},
        {CALLS, "{type: not-call-count, at: output, value: 1}", "fail: output is not a list"},
        {CALLS, "{type: same-request, value: [0, 1]}, {type: not-same-request, value: [0, -1]}", "pass"},
        {CALLS, "{type: same-request, value: [1, 2]}", "fail: Expected requests 1 and 2 to be the same, but found at"},
        {CALLS, "{type: not-same-request, value: [0, 3]}", "fail: [0,3] does not select two of calls"},
        {CALLS, "{type: same-request, value: [2, -1]}", "fail"},
        {CALLS, "{type: same-request, at: 'calls[0].request.n', value: 'calls[1].request.n'}", "pass"},
        {CALLS, "{type: not-same-request, at: 'calls[0].status', value: 'calls[2].status'}", "fail"},
        {SCHEMAS, "{type: same-request, value: [0, 1]}", "fail"},
        {SCHEMAS, "{type: same-request, at: 'calls[0].request.properties', value: 'calls[1].request.properties'}",
         "fail"},
    };

    assert_rows(rows, G_N_ELEMENTS(rows));
}

TEST(nothing_excuses_a_failure)
{
    static const char *const rows[][3] = {
        {"output: a", "{type: equals, value: b, weight: 0}, {type: equals, value: a}", "fail"},
        {"output: a", "{type: assert-set, threshold: 0, assert: [{type: equals, value: b}]}", "fail"},
        {"output: a", "{type: not-latency, threshold: 1}", "error: the latency is not known"},
        {"output: null", "{type: is-json}", "fail"},
        {"output: '1 x'", "{type: is-json}", "fail: Expected output to be JSON"},
        {"output: {a: 1}", "{type: is-json, value: {required: [b]}}", "fail"},
    };

    assert_rows(rows, G_N_ELEMENTS(rows));
}

TEST(a_search_that_is_slow_from_every_start_is_an_error)
{
    g_autofree char *word = g_strnfill(100000, 'a');
    g_autofree char *evidence = g_strdup_printf("output: %s", word);
    g_autofree char *outcome = judge(evidence, "{type: not-regex, value: '\\w+\\s'}");

    assert_contains(outcome, "error: the regular expression gave up");
}

TEST(only_a_raises_on_the_exception_expects_one)
{
    g_autoptr(AssertionTable) table = assertion_table_new();
    static const char *const rows[] = {"{type: assert-set, assert: [{type: raises}]}", "{type: not-raises}",
                                       "{type: raises, at: warnings}"};

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        struct checklist *checklist = load(table, rows[i], NULL);

        assert_int_equal(checklist_expects_exception(checklist), i == 0);
        checklist_free(checklist);
    }
}

TEST(json_too_deep_to_read_is_an_error)
{
    g_autofree char *opened = g_strnfill(300, '[');
    g_autofree char *closed = g_strnfill(300, ']');
    g_autofree char *evidence = g_strdup_printf("output: '%s%s'", opened, closed);
    g_autofree char *outcome = judge(evidence, "{type: not-is-json}");

    assert_contains(outcome, "error: ");
}

TEST(mistakes_are_refused_when_loading)
{
    static const char *const rows[][2] = {
        {"{type: contians, value: a}", "did you mean 'contains'?"},
        {"{type: zebra}", "`stilltrue assertions` lists the types"},
        {"{type: not-is-sql}", "promptfoo's assertion type 'is-sql' is not supported"},
        {"{value: a}", "needs a 'type'"},
        {"contains", "an assertion must be a map"},
        {"{type: contains, vaule: a}", "did you mean 'value'?"},
        {"{type: contains, value: a, message: b}", "unknown key 'message'"},
        {"{type: contains}", "'contains' needs a value"},
        {"{type: contains, value: [a]}", "must be a number or text, not a list"},
        {"{type: is-refusal, value: a}", "takes no value"},
        {"{type: contains, value: ''}", "would check nothing"},
        {"{type: starts-with, value: ''}", "would check nothing"},
        {"{type: regex, value: ''}", "would check nothing"},
        {"{type: contains-all, value: []}", "would check nothing"},
        {"{type: contains-any, value: [a, '']}", "text that is not empty"},
        {"{type: contains-any, value: '\"a'}", "unclosed quote"},
        {"{type: not-regex, value: '(?i)a'}", "invalid regular expression"},
        {"{type: regex, value: '(?i:a)'}", "not supported: flags on a group"},
        {"{type: contains, value: a, at: 'calls[x]'}", "malformed path"},
        {"{type: contains, value: a, at: 'calls..a'}", "malformed path"},
        {"{type: contains, value: a, at: 'calls[\"a'}", "malformed path"},
        {"{type: contains, value: a, at: ''}", "malformed path"},
        {"{type: contains, value: a, at: 'call[0]'}", "did you mean 'calls'?"},
        {"{type: contains, value: a, weight: .nan}", "finite"},
        {"{type: contains, value: 'file://absent.txt'}", "there is no file"},
        {"{type: python, value: 'file://absent.py'}", "there is no Python or JavaScript file absent.py"},
        {"{type: not-raises, value: builtins.KeyError}", "bare name"},
        {"{type: warns, message: ''}", "'message' must be text"},
        {"{type: call-count, value: 1.5}", "whole number"},
        {"{type: same-request, value: [0]}", "two call indexes"},
        {"{type: same-request, value: 'calls[0]'}", "two call indexes"},
        {"{type: same-request, value: [1, 1]}", "with itself"},
        {"{type: same-request, at: 'calls[0]', value: 'calls[0]'}", "with itself"},
        {"{type: same-request, at: 'calls[0]', value: 'calls['}", "malformed path"},
        {"{type: assert-set, assert: []}", "needs assertions"},
        {"{type: is-json, value: {colour: red}}", "unknown schema keyword"},
        {"{type: is-json, value: {items: {$ref: '#', maxItems: 1}}}", "no effect beside a $ref"},
        {"{type: finish-reason, value: stop}", "needs 'at'"},
        {"{type: llm-rubric}", "needs a rubric"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *outcome = judge("{}", rows[i][0]);

        assert_contains(outcome, "refused: ");
        assert_contains(outcome, rows[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equals_is_deep_and_keeps_kinds_apart),
        cmocka_unit_test(searches_see_through_json_escapes_and_composition),
        cmocka_unit_test(a_path_that_selects_nothing_fails_under_not_too),
        cmocka_unit_test(exceptions_and_warnings_match_by_class_and_message),
        cmocka_unit_test(calls_are_counted_and_compared),
        cmocka_unit_test(nothing_excuses_a_failure),
        cmocka_unit_test(a_search_that_is_slow_from_every_start_is_an_error),
        cmocka_unit_test(only_a_raises_on_the_exception_expects_one),
        cmocka_unit_test(json_too_deep_to_read_is_an_error),
        cmocka_unit_test(mistakes_are_refused_when_loading),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
