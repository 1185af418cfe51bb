/* The types that look at a model's tool calls. */
#include "assertions/cache.h"
#include "assertions/check.h"
#include "assertions/compare.h"
#include "assertions/fields.h"
#include "assertions/types.h"
#include "core/json.h"

#include <string.h>

static const struct value *member_or_whole(const struct value *map, const char *key)
{
    return value_get(map, key) ? value_get(map, key) : map;
}

/* OpenAI's, Google's and Anthropic's ways to write a call. */
static const char *called_name(const struct value *call)
{
    return value_get_string(member_or_whole(call, value_get(call, "function") ? "function" : "functionCall"), "name");
}

/* `names` is a map, used as a set. Returns whether the text is JSON. */
static bool gather_names_from_json(struct value *names, const char *text, size_t length)
{
    g_autoptr(Value) parsed = json_parse(text, length, NULL);
    const struct value *calls = member_or_whole(parsed, "tool_calls");

    if (value_is(calls, VALUE_LIST)) {
        VALUE_EACH (call, calls)
            if (called_name(call))
                value_set_bool(names, called_name(call), true);
    } else if ((value_get_is(calls, "type", "tool_use") || value_get(calls, "functionCall")) && called_name(calls)) {
        value_set_bool(names, called_name(calls), true);
    }
    return parsed;
}

static struct value *called_names(const struct value *text)
{
    struct value *names = value_new_map();

    if (gather_names_from_json(names, value_string(text), value_string_length(text)))
        return names;
    /* Anthropic's replies mix prose with a line of JSON for each call. */
    g_auto(GStrv) lines = g_strsplit(value_string(text), "\n", -1);
    for (size_t i = 0; lines[i]; i++)
        gather_names_from_json(names, lines[i], strlen(lines[i]));
    return names;
}

static void validate_names(struct stilltrue_check *check)
{
    g_autoptr(Value) names = fields_of(check->value);

    if (!value_count(names))
        check_error(check, "'tool-call-f1' needs the name of at least one tool");
    check_validate_texts(check);
}

static void check_tool_call_f1(struct stilltrue_check *check)
{
    g_autoptr(Value) called = called_names(check_text(check));
    g_autoptr(Value) listed = fields_of(check->value);
    g_autoptr(Value) wanted = value_new_map();
    double threshold = check_threshold(check, 1);
    double shared = 0;

    VALUE_EACH (name, listed) {
        shared += value_get(called, value_string(name)) && !value_get(wanted, value_string(name));
        value_set_bool(wanted, value_string(name), true);
    }
    double score = 2 * shared / (double)(value_count(called) + value_count(wanted));
    if (!check_passes(check, score >= threshold)) {
        g_autofree char *expected = compare_show(listed);
        g_autofree char *actual = compare_show(check->subject);

        check_expected(check, "call %s with an F1 of %g, but it has %.3f: %s", expected, threshold, score, actual);
    }
    check->score = score;
}

/* Returns NULL if the provider has no usable tools, which decides the check. */
static struct value *provider_tools(struct stilltrue_check *check, const char *key)
{
    const struct value *written = value_get(value_get(check->input->provider, "config"), key);
    g_autoptr(GError) error = NULL;
    const struct value *listed = checklist_resolve_file(check->checklist, written, &error);
    g_autoptr(Value) tools = value_new_list();

    for (size_t i = 0; i < value_count(listed) && !error; i++) {
        const struct value *tool = checklist_resolve_file(check->checklist, value_at(listed, i), &error);

        value_append_flat(tools, tool);
    }
    if (error)
        check_error(check, "%s", error->message);
    else if (!value_count(tools))
        check_broken(check, "The provider's config has no list of %s to check the calls against", key);
    else
        return g_steal_pointer(&tools);
    return NULL;
}

static const struct value *find_function(const struct value *tools, const char *name)
{
    VALUE_EACH (tool, tools) {
        const struct value *function = member_or_whole(tool, "function");
        if (value_get_is(function, "name", name))
            return function;
    }
    return NULL;
}

/* Returns what is wrong with the call, or NULL. */
static char *fault_of_call(struct stilltrue_check *check, const struct value *tools, const struct value *call)
{
    const char *name = value_get_string(call, "name");
    const struct value *text = value_get(call, "arguments");
    const struct value *function = find_function(tools, name);
    g_autoptr(Value) arguments = json_parse(value_string(text), value_string_length(text), NULL);
    g_autoptr(GError) error = NULL;
    g_autofree char *mismatch = NULL;

    if (!function)
        return g_strdup_printf("there is no tool '%s'", name);
    if (!arguments)
        return g_strdup_printf("the arguments of '%s' are not JSON", name);
    if (!value_get(function, "parameters"))
        return NULL;
    const struct schema *schema =
        assertion_cache_schema(check->checklist->cache, value_get(function, "parameters"), &error);
    if (!schema || !schema_validate(schema, SCHEMA_SIBLINGS_APPLIED, arguments, &mismatch, &error))
        check_error(check, "in the tool '%s', %s", name, error->message);
    return mismatch ? g_strdup_printf("in the call of '%s', %s", name, mismatch) : NULL;
}

static bool is_function_call(const struct value *call)
{
    return value_get_string(call, "name") && value_get_string(call, "arguments");
}

static void check_valid_tools_call(struct stilltrue_check *check)
{
    const struct value *calls = member_or_whole(check->subject, "tool_calls");
    g_autofree char *fault = NULL;
    bool are_calls = value_is(calls, VALUE_LIST) && value_count(calls);

    VALUE_EACH (call, calls)
        are_calls &= is_function_call(value_get(call, "function"));
    if (!are_calls) {
        check_decide(check, false, "be a list of tool calls", NULL);
        return;
    }
    g_autoptr(Value) tools = provider_tools(check, "tools");
    if (!tools)
        return;
    for (size_t i = 0; i < value_count(calls) && !fault; i++)
        fault = fault_of_call(check, tools, value_get(value_at(calls, i), "function"));
    if (!check_passes(check, !fault))
        check_expected(check, "be valid tool calls, but %s", fault ? fault : "it is");
}

static void check_valid_function_call(struct stilltrue_check *check)
{
    const struct value *call = member_or_whole(check->subject, "function_call");

    if (value_get(value_at(call, 0), "functionCall")) {
        check_error(check, "checking Gemini's calls against its tools is not supported");
        return;
    }
    g_autoptr(Value) functions = provider_tools(check, "functions");
    if (!functions)
        return;
    g_autofree char *fault = is_function_call(call) ? fault_of_call(check, functions, call) : g_strdup("it is no call");
    if (!check_passes(check, !fault))
        check_expected(check, "be a valid function call, but %s", fault ? fault : "it is");
}

const struct stilltrue_assertion_type tool_types[] = {
    {
        .abi = STILLTRUE_ABI,
        .name = "tool-call-f1",
        .summary = "the tools that were called are the named ones, with an F1 of `threshold` (1)",
        .value_kinds = STILLTRUE_TEXT | STILLTRUE_LIST,
        .keys = KEYS("threshold"),
        .validate = validate_names,
        .check = check_tool_call_f1,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "is-valid-openai-tools-call",
        .summary = "the output is tool calls that fit the `tools` of the provider's config",
        .check = check_valid_tools_call,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "is-valid-function-call",
        .summary = "the output is a call that fits the `functions` of the provider's config",
        .check = check_valid_function_call,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "is-valid-openai-function-call",
        .summary = "another name for is-valid-function-call",
        .check = check_valid_function_call,
    },
    {0},
};
