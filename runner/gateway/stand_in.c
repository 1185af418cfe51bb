#include "runner/gateway/stand_in.h"

#include "core/json.h"
#include "core/json_pointer.h"

#include <string.h>

/* mellea's judges pass an answer that holds the word "yes". */
#define YES "Yes, that is so. This reply is from a stand-in."
/* mellea takes a bare answer for a verdict, and anything longer for a reason too: the two scenarios meet both. */
#define NO "no"
#define FINAL_TOOL "final_answer"
enum { DIMENSIONS = 8, DIMENSIONS_MAX = 8192 };

static struct value *embedding(const struct value *request)
{
    double asked = value_get_number(request, "dimensions", DIMENSIONS);
    struct value *vector = value_new_list();

    for (unsigned i = 0; i < CLAMP(asked, 1, DIMENSIONS_MAX); i++)
        value_append_take(vector, value_new_number(i == 0));
    return vector;
}

/* The JSON that the request asks for, or NULL if it asks for none. */
static struct value *json_answer(const struct value *request, bool yes)
{
    static const char *const places[] = {"/format", "/response_format/json_schema/schema", "/guided_json",
                                         "/structured_outputs/json"};
    bool asked = value_get_is(request, "format", "json") ||
                 value_get_is(value_get(request, "response_format"), "type", "json_object");
    struct value *answer = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(places) && !answer; i++) {
        const struct value *schema = json_pointer_follow(request, places[i], NULL);
        if (value_is(schema, VALUE_MAP)) {
            asked = true;
            answer = stand_in_json(schema, yes);
        }
    }
    if (asked && !answer) {
        answer = value_new_map();
        value_set_string(answer, "answer", yes ? "yes" : "no");
    }
    return answer;
}

static struct value *text_answer(enum scenario scenario, const struct value *request)
{
    bool yes = scenario != SCENARIO_REFUSING;
    g_autoptr(Value) json = json_answer(request, yes);
    g_autofree char *text = json ? json_print(json, JSON_COMPACT) : g_strdup(yes ? YES : NO);

    if (scenario == SCENARIO_TRUNCATED)
        *g_utf8_offset_to_pointer(text, g_utf8_strlen(text, -1) / 2) = '\0';
    return value_new_string(text);
}

/* Whether it is the tool by which mellea's ReAct loop ends. */
static bool is_final(const struct value *function)
{
    const struct value *parameters = value_get(value_get(function, "parameters"), "properties");

    return value_get_is(function, "name", FINAL_TOOL) && value_count(parameters) == 1 &&
           value_get(parameters, "answer");
}

/* Adds the user's tools to a map, by name. Returns whether the final one is offered too. */
static bool gather_tools(const struct value *request, struct value *tools)
{
    bool has_final = false;

    VALUE_EACH (tool, value_get(request, "tools")) {
        const struct value *function = value_get(tool, "function");
        if (is_final(function))
            has_final = true;
        else if (value_get_string(function, "name"))
            value_set(tools, value_get_string(function, "name"), value_get(function, "parameters"));
    }
    value_sort_keys(tools);
    return has_final;
}

static bool has_tool_result(const struct value *request)
{
    VALUE_EACH (message, value_get(request, "messages"))
        if (value_get_is(message, "role", "tool"))
            return true;
    return false;
}

static struct value *add_call(struct value *reply, const char *name)
{
    struct value *call = value_append_take(value_ensure(reply, "calls", VALUE_LIST), value_new_map());

    value_set_string(call, "tool", name);
    return call;
}

/* Every tool is called in one turn. A conversation then needs only show that a tool has answered, which it does on
 * every release and after compaction, and not which one. */
static void add_calls(struct value *reply, enum scenario scenario, bool call_tools, const struct value *request)
{
    g_autoptr(Value) tools = value_new_map();
    bool has_final = gather_tools(request, tools);
    const char *chosen = value_string(json_pointer_follow(request, "/tool_choice/function/name", NULL));

    VALUE_EACH (parameters, call_tools && !has_tool_result(request) ? tools : NULL) {
        const char *name = value_key_at(tools, parameters_index);
        if (chosen && strcmp(chosen, name) != 0)
            continue;
        g_autoptr(Value) arguments = stand_in_json(parameters, scenario != SCENARIO_REFUSING);
        struct value *call = add_call(reply, name);
        if (value_is(arguments, VALUE_MAP))
            value_set(call, "arguments", arguments);
    }
    if (has_final && !value_get(reply, "calls"))
        value_set_take(value_ensure(add_call(reply, FINAL_TOOL), "arguments", VALUE_MAP), "answer",
                       text_answer(scenario, NULL));
}

struct value *stand_in_reply(enum scenario scenario, bool call_tools, const struct endpoint *endpoint,
                             const struct value *request)
{
    struct value *reply = value_new_map();

    if (endpoint->task == TASK_EMBED) {
        value_set_take(reply, "embedding", embedding(request));
        return reply;
    }
    if (endpoint->task == TASK_CHAT && !value_get_is(request, "tool_choice", "none"))
        add_calls(reply, scenario, call_tools, request);
    if (!value_get(reply, "calls")) {
        value_set_take(reply, "text", text_answer(scenario, request));
        value_set_bool(reply, "truncated", scenario == SCENARIO_TRUNCATED);
    }
    return reply;
}

struct value *stand_in_failure(const struct endpoint *endpoint)
{
    struct value *reply = value_new_map();

    value_set_number(reply, "status", 500);
    value_set_take(reply, "body", protocol_error(endpoint->path, "the stand-in has stopped answering"));
    return reply;
}

struct value *stand_in_uncalled(const struct value *calls)
{
    g_autoptr(Value) tools = value_new_map();

    VALUE_EACH (call, calls)
        gather_tools(value_get(call, "request"), tools);
    VALUE_EACH (call, value_count(tools) ? calls : NULL) {
        g_autoptr(Value) replies = protocol_replies(value_get(call, "response"));
        VALUE_EACH (made, value_get(value_at(replies, 0), "calls"))
            value_remove(tools, value_get_string(made, "tool"));
    }
    return value_count(tools) ? value_keys(tools) : NULL;
}
