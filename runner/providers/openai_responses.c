/* OpenAI's Responses protocol. */
#include "core/json.h"
#include "runner/providers/openai.h"
#include "runner/providers/wire.h"

#include <math.h>

/* A tool or a tool choice written for the chat protocol keeps its fields one level deeper. */
static struct value *flat_tool(const struct value *tool)
{
    struct value *flat = value_copy(tool);

    if (value_get(tool, "function")) {
        value_merge(flat, value_get(tool, "function"));
        value_remove(flat, "function");
    }
    return flat;
}

static void write_format(const struct value *config, struct value *text)
{
    const struct value *wanted = value_get(config, "response_format");
    const struct value *details = value_get(wanted, "json_schema");
    const char *type = value_get_string(wanted, "type");
    struct value *format = value_ensure(text, "format", VALUE_MAP);

    value_set_string(format, "type", type ? type : "text");
    if (value_get_is(wanted, "type", "json_schema")) {
        value_set_string(format, "name", "response_schema");
        wire_copy(format, details ? details : wanted, KEYS("name", "schema"));
        value_set_bool(format, "strict", true);
    }
}

static struct value *input_part(const struct value *part, bool is_assistant)
{
    const struct value *image = value_get(part, "image_url");
    struct value *converted = value_copy(part);

    if (value_get_is(part, "type", "text")) {
        value_set_string(converted, "type", is_assistant ? "output_text" : "input_text");
    } else if (value_get_is(part, "type", "image_url")) {
        value_set_string(converted, "type", "input_image");
        value_set(converted, "image_url", value_is(image, VALUE_MAP) ? value_get(image, "url") : image);
        wire_copy(converted, image, KEYS("detail"));
    }
    return converted;
}

static void write_input(const struct value *prompt, struct value *body)
{
    g_autoptr(Value) items = json_from_text(prompt);

    if (!value_is(items, VALUE_LIST) || !value_is(value_at(items, 0), VALUE_MAP)) {
        value_set(body, "input", prompt);
        return;
    }
    VALUE_EACH (item, items) {
        struct value *copy = value_append_take(value_ensure(body, "input", VALUE_LIST), value_copy(item));
        if (!value_is(value_get(item, "content"), VALUE_LIST))
            continue;
        struct value *parts = value_set_take(copy, "content", value_new_list());
        VALUE_EACH (part, value_get(item, "content"))
            value_append_take(parts, input_part(part, value_get_is(item, "role", "assistant")));
    }
}

static void write_sampling(const struct model_call *call, struct value *body)
{
    const struct value *effort = wire_get(call->config, "reasoning_effort");

    if (!wire_is_reasoning_model(call->model)) {
        wire_set_number(body, call, "max_output_tokens", "OPENAI_MAX_TOKENS", openai_default(call, 1024));
        wire_set_number(body, call, "temperature", "OPENAI_TEMPERATURE", openai_default(call, 0));
        wire_set_number(body, call, "top_p", "OPENAI_TOP_P", NAN);
        return;
    }
    wire_set_number(body, call, "max_output_tokens", "OPENAI_MAX_COMPLETION_TOKENS", NAN);
    if (effort)
        value_set(value_ensure(body, "reasoning", VALUE_MAP), "effort", effort);
    if (value_count(value_get(call->config, "reasoning")))
        value_merge(value_ensure(body, "reasoning", VALUE_MAP), value_get(call->config, "reasoning"));
    wire_copy(value_ensure(body, "text", VALUE_MAP), call->config, KEYS("verbosity"));
}

#define KEYS_COPIED                                                                                                    \
    "instructions", "max_tool_calls", "include", "previous_response_id", "truncation", "metadata", "store", "user",    \
        "parallel_tool_calls", "safety_identifier", "service_tier", "prompt_cache_key", "prompt_cache_options",        \
        "prompt_cache_retention"

static bool write_request(const struct model_call *call, struct value *body, struct value *headers, GError **)
{
    write_input(call->prompt, body);
    write_format(call->config, value_ensure(body, "text", VALUE_MAP));
    write_sampling(call, body);
    VALUE_EACH (tool, value_get(call->config, "tools"))
        value_append_take(value_ensure(body, "tools", VALUE_LIST), flat_tool(tool));
    if (wire_get(call->config, "tool_choice"))
        value_set_take(body, "tool_choice", flat_tool(value_get(call->config, "tool_choice")));
    wire_copy(body, call->config, KEYS(KEYS_COPIED));
    openai_finish_request(call, body, headers);
    return true;
}

static struct value *item_text(const struct value *item)
{
    g_autoptr(GString) text = g_string_new(NULL);

    if (value_get_is(item, "type", "function_call"))
        return json_as_text(item);
    if (value_get_is(item, "type", "message"))
        VALUE_EACH (part, value_get(item, "content"))
            wire_append(text, "", value_get(part, "text"));
    VALUE_EACH (part, value_get(item, "summary"))
        wire_append(text, "\n", value_get(part, "text"));
    if (text->len && value_get_is(item, "type", "reasoning"))
        g_string_prepend(text, "Reasoning: ");
    return value_new_bytes(text->str, text->len);
}

static const struct value *find_refusal(const struct value *items)
{
    VALUE_EACH (item, items)
        VALUE_EACH (part, value_get(item, "content"))
            if (wire_get(part, "refusal"))
                return value_get(part, "refusal");
    return NULL;
}

static bool read_reply(const struct model_call *call, const struct value *reply, struct value *evidence)
{
    const struct value *items = value_get(reply, "output");
    const struct value *refusal = find_refusal(items);
    g_autoptr(GString) output = g_string_new(NULL);
    bool has_answer = refusal;

    VALUE_EACH (item, items) {
        g_autoptr(Value) text = item_text(item);
        bool is_thought = value_get_is(item, "type", "reasoning");
        has_answer |= !is_thought && wire_is_answer(text);
        if (wire_shows_thinking(call) || !is_thought)
            wire_append(output, "\n", text);
    }
    value_set_take(evidence, "output", value_new_bytes(output->str, output->len));
    if (refusal)
        openai_set_refusal(evidence, refusal);
    else if (value_get_is(value_get(call->config, "response_format"), "type", "json_schema"))
        wire_parse_output(evidence);
    wire_set_openai_usage(evidence, value_get(reply, "usage"));
    wire_set_finish_reason(evidence, value_get_string(value_get(reply, "incomplete_details"), "reason"));
    return has_answer && !value_get_is(reply, "status", "failed");
}

const struct protocol openai_responses = {
    .name = "responses",
    .path = "/responses",
    .keys = KEYS(KEYS_COPIED, OPENAI_KEYS, "max_output_tokens", "temperature", "top_p", "reasoning", "reasoning_effort",
                 "verbosity", "tools", "tool_choice", "response_format"),
    .write = write_request,
    .read = read_reply,
};
