/* Anthropic's Messages protocol. Prompts, tools and tool choices may be written as for OpenAI. */
#include "core/json.h"
#include "runner/providers/wire.h"

#include <math.h>
#include <string.h>

enum { ANSWER_TOKENS = 1024 };

static struct value *new_block(const char *type)
{
    struct value *block = value_new_map();

    value_set_string(block, "type", type);
    return block;
}

static void append_content(struct value *blocks, const struct value *content)
{
    if (value_is(content, VALUE_LIST)) {
        VALUE_EACH (block, content)
            value_append(blocks, block);
    } else if (value_kind(content) != VALUE_NULL) {
        value_set(value_append_take(blocks, new_block("text")), "text", content);
    }
}

/* Returns the message's list of blocks. */
static struct value *add_message(struct value *body, const char *role)
{
    struct value *message = value_append_take(value_ensure(body, "messages", VALUE_LIST), value_new_map());

    value_set_string(message, "role", role);
    return value_ensure(message, "content", VALUE_LIST);
}

static void append_tool_use(struct value *blocks, const struct value *call)
{
    const struct value *function = value_get(call, "function");
    const struct value *arguments = value_get(function, "arguments");
    struct value *block = value_append_take(blocks, new_block("tool_use"));
    struct value *parsed = json_from_text(arguments);

    value_set(block, "id", value_get(call, "id"));
    value_set(block, "name", value_get(function, "name"));
    value_set_take(block, "input", parsed ? parsed : value_ref(arguments));
}

static void write_chat(struct value *body, const struct value *messages)
{
    struct value *results = NULL; /* answers to tool calls that follow one another share a message */

    VALUE_EACH (message, messages) {
        const struct value *content = value_get(message, "content");
        const struct value *calls = value_get(message, "tool_calls");

        wire_copy(body, message, KEYS("thinking"));
        if (value_get_is(message, "role", "system") || value_get_is(message, "role", "developer")) {
            append_content(value_ensure(body, "system", VALUE_LIST), content);
        } else if (wire_get(message, "tool_call_id")) {
            results = results ? results : add_message(body, "user");
            struct value *block = value_append_take(results, new_block("tool_result"));
            value_set(block, "tool_use_id", value_get(message, "tool_call_id"));
            value_set_take(block, "content", value_is(content, VALUE_MAP) ? json_as_text(content) : value_ref(content));
        } else if (value_get_string(message, "role")) {
            struct value *blocks = add_message(body, value_get_string(message, "role"));
            if (!value_count(calls) || !value_string_is(content, ""))
                append_content(blocks, content);
            VALUE_EACH (call, calls)
                append_tool_use(blocks, call);
            results = NULL;
        }
    }
}

static void end_turn(struct value *body, const char *role, GString *text)
{
    g_autoptr(Value) content = value_new_bytes(text->str, text->len);

    if (text->len)
        append_content(add_message(body, role), content);
    g_string_truncate(text, 0);
}

/* As promptfoo reads plain text: lines are trimmed, blank ones dropped, and "system:", "user:" and "assistant:" at
 * the start of one give its role. */
static void write_transcript(struct value *body, const struct value *prompt)
{
    g_autofree char *valid = g_utf8_make_valid(value_string(prompt), (gssize)value_string_length(prompt));
    g_auto(GStrv) lines = g_strsplit(valid, "\n", -1);
    g_autoptr(GString) text = g_string_new(NULL);
    const char *role = "user";

    for (char **each = lines; *each; each++) {
        char *line = g_strstrip(*each);
        bool is_system = g_str_has_prefix(line, "system:");
        bool starts_turn = g_str_has_prefix(line, "user:") || g_str_has_prefix(line, "assistant:");
        g_autoptr(Value) said = value_new_string(is_system || starts_turn ? g_strchug(strchr(line, ':') + 1) : line);

        if (starts_turn) {
            end_turn(body, role, text);
            role = *line == 'u' ? "user" : "assistant";
        }
        if (is_system)
            append_content(value_ensure(body, "system", VALUE_LIST), said);
        else
            wire_append(text, "\n", said);
    }
    end_turn(body, role, text);
    if (!value_get(body, "messages"))
        append_content(add_message(body, "user"), prompt);
}

static struct value *convert_tool(const struct value *tool)
{
    const struct value *function = value_get(tool, "function");

    if (!function)
        return value_ref(tool);
    struct value *converted = value_new_map();

    wire_copy(converted, function, KEYS("name", "description"));
    if (wire_get(function, "parameters"))
        value_set(converted, "input_schema", value_get(function, "parameters"));
    else
        value_ensure(value_set_take(converted, "input_schema", new_block("object")), "properties", VALUE_MAP);
    return converted;
}

static struct value *convert_tool_choice(const struct value *choice)
{
    if (value_is(choice, VALUE_STRING))
        return new_block(value_string_is(choice, "required") ? "any" : value_string(choice));
    if (!value_get(choice, "function"))
        return value_ref(choice);
    struct value *converted = new_block("tool");

    wire_copy(converted, value_get(choice, "function"), KEYS("name"));
    return converted;
}

static void write_sampling(const struct model_call *call, struct value *body)
{
    int modern_version = wire_claude_without_sampling(call->model);

    /* These models choose their own budget. */
    if (modern_version && value_get_is(value_get(body, "thinking"), "type", "enabled"))
        value_set_take(body, "thinking", new_block("adaptive"));
    const struct value *thinking = value_get(body, "thinking");
    bool thinks = thinking ? !value_get_is(thinking, "type", "disabled") : modern_version >= 5;
    double budget = value_get_number(thinking, "budget_tokens", 0);

    wire_set_number(body, call, "max_tokens", "ANTHROPIC_MAX_TOKENS", thinks ? 2 * ANSWER_TOKENS : ANSWER_TOKENS);
    if (budget > 0 && value_get_number(body, "max_tokens", INFINITY) <= budget)
        value_set_number(body, "max_tokens", budget + ANSWER_TOKENS);
    if (modern_version)
        return;
    wire_copy(body, call->config, thinks ? KEYS("top_p") : KEYS("top_p", "top_k"));
    if (!thinks && !value_get(body, "top_p"))
        wire_set_number(body, call, "temperature", "ANTHROPIC_TEMPERATURE", 0);
}

static void write_headers(const struct value *config, struct value *headers)
{
    g_autoptr(GString) features = g_string_new(NULL);
    g_autoptr(Value) structured = value_new_string("structured-outputs-2025-11-13");
    bool is_structured = wire_get(config, "output_format") != NULL;

    VALUE_EACH (feature, value_get(config, "beta"))
        wire_append(features, ",", feature);
    wire_append(features, ",", value_get(headers, "anthropic-beta"));
    VALUE_EACH (tool, value_get(config, "tools"))
        is_structured |= value_get_bool(tool, "strict");
    if (is_structured && !strstr(features->str, value_string(structured)))
        wire_append(features, ",", structured);
    if (features->len)
        value_set_string(headers, "anthropic-beta", features->str);
    if (!value_get(headers, "anthropic-version"))
        value_set_string(headers, "anthropic-version", "2023-06-01");
}

#define KEYS_COPIED "cache_control", "service_tier", "stop_sequences", "metadata", "thinking"

static bool write_request(const struct model_call *call, struct value *body, struct value *headers, GError **error)
{
    const struct value *config = call->config;
    g_autoptr(Value) messages = wire_messages(call->prompt, error);

    if (!messages)
        return false;
    if (value_get(value_at(messages, 0), "content") == call->prompt)
        write_transcript(body, call->prompt);
    else
        write_chat(body, messages);
    value_set_bool(body, "stream", false);
    wire_copy(body, config, KEYS(KEYS_COPIED));
    write_sampling(call, body);
    VALUE_EACH (tool, value_get(config, "tools"))
        value_append_take(value_ensure(body, "tools", VALUE_LIST), convert_tool(tool));
    if (wire_get(config, "tool_choice"))
        value_set_take(body, "tool_choice", convert_tool_choice(value_get(config, "tool_choice")));
    if (wire_get(config, "output_format"))
        value_set(value_ensure(body, "output_config", VALUE_MAP), "format", value_get(config, "output_format"));
    if (wire_get(config, "effort"))
        wire_copy(value_ensure(body, "output_config", VALUE_MAP), config, KEYS("effort"));
    value_merge(body, value_get(config, "extra_body"));
    write_headers(config, headers);
    return true;
}

/* NULL for a block that the output leaves out. */
static struct value *block_text(const struct value *block, bool shows_thinking)
{
    const char *thinking = value_get_string(block, "thinking");
    const char *signature = value_get_string(block, "signature");

    if (value_get_is(block, "type", "tool_use"))
        return json_as_text(block);
    if (shows_thinking && thinking && *thinking)
        return value_new_format("Thinking: %s\nSignature: %s", thinking, signature ? signature : "");
    if (shows_thinking && value_get_is(block, "type", "redacted_thinking") && value_get_string(block, "data"))
        return value_new_format("Redacted Thinking: %s", value_get_string(block, "data"));
    return value_get_is(block, "type", "text") ? value_ref(value_get(block, "text")) : NULL;
}

static void read_usage(const struct value *usage, struct value *evidence)
{
    const struct value *read = value_get(usage, "cache_read_input_tokens");
    const struct value *written = value_get(usage, "cache_creation_input_tokens");
    double prompt = value_get_number(usage, "input_tokens", 0) + value_number(read) + value_number(written);
    struct value *counts = wire_set_usage(evidence, prompt, value_get_number(usage, "output_tokens", 0));

    wire_set_detail(counts, "cacheReadInputTokens", read);
    wire_set_detail(counts, "cacheCreationInputTokens", written);
}

static bool read_reply(const struct model_call *call, const struct value *reply, struct value *evidence)
{
    const struct value *blocks = value_get(reply, "content");
    bool is_structured = value_get_is(value_get(call->config, "output_format"), "type", "json_schema");
    g_autoptr(GString) output = g_string_new(NULL);
    bool follows_text = false;

    VALUE_EACH (block, blocks) {
        g_autoptr(Value) text = block_text(block, wire_shows_thinking(call) && !is_structured);
        bool is_text = value_get_is(block, "type", "text");
        wire_append(output, is_text && follows_text ? "" : "\n\n", text);
        follows_text = is_text;
    }
    value_set_take(evidence, "output", value_new_bytes(output->str, output->len));
    if (is_structured)
        wire_parse_output(evidence);
    if (wire_get(reply, "usage"))
        read_usage(value_get(reply, "usage"), evidence);
    wire_set_finish_reason(evidence, value_get_string(reply, "stop_reason"));
    if (value_get_is(reply, "stop_reason", "refusal"))
        value_set_bool(value_ensure(evidence, "guardrails", VALUE_MAP), "flagged", true);
    /* A paused turn is half an answer. */
    return (wire_is_answer(blocks) || value_get(evidence, "guardrails")) &&
           !value_get_is(reply, "stop_reason", "pause_turn");
}

const struct protocol anthropic_messages = {
    .name = "messages",
    .path = "/v1/messages",
    .keys = KEYS(KEYS_COPIED, "max_tokens", "temperature", "top_p", "top_k", "tools", "tool_choice", "output_format",
                 "effort", "extra_body", "beta", "stream"),
    .write = write_request,
    .read = read_reply,
};
