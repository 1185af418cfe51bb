#include "runner/providers/wire.h"

#include "core/json.h"
#include "core/yaml.h"

#include <math.h>
#include <string.h>

const struct value *wire_get(const struct value *map, const char *key)
{
    const struct value *member = value_get(map, key);

    return value_is(member, VALUE_NULL) ? NULL : member;
}

void wire_copy(struct value *to, const struct value *from, const char *const *keys)
{
    for (; keys && *keys; keys++)
        if (wire_get(from, *keys))
            value_set(to, *keys, value_get(from, *keys));
}

void wire_set_number(struct value *body, const struct model_call *call, const char *key, const char *variable,
                     double otherwise)
{
    const char *text = settings_getenv(call->settings, variable);
    char *end = NULL;
    double number = text ? g_ascii_strtod(text, &end) : otherwise;

    if (text && end == text)
        number = otherwise;
    if (wire_get(call->config, key))
        value_set(body, key, value_get(call->config, key));
    else if (!isnan(number))
        value_set_number(body, key, number);
}

static const char *skip_space(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

struct value *wire_messages(const struct value *prompt, GError **error)
{
    const char *text = value_string(prompt);
    const char *start = skip_space(text);
    bool is_yaml = g_str_has_prefix(start, "- role:");

    if (is_yaml || (*start == '[' && *skip_space(start + 1) == '{')) {
        g_autoptr(GError) cause = NULL;
        g_autoptr(Value) parsed = is_yaml ? yaml_parse(text, value_string_length(prompt), NULL, &cause)
                                          : json_parse(text, value_string_length(prompt), &cause);
        VALUE_EACH (message, parsed)
            if (value_get(message, "role"))
                return g_steal_pointer(&parsed);
        if (!parsed && (is_yaml || strstr(text, "\"role\""))) {
            fail(error, "the prompt looks like chat messages, but is not valid %s: %s", is_yaml ? "YAML" : "JSON",
                 cause->message);
            return NULL;
        }
    }
    struct value *messages = value_new_list();
    struct value *message = value_append_take(messages, value_new_map());

    value_set_string(message, "role", "user");
    value_set(message, "content", prompt);
    return messages;
}

/* Without a router's prefix, or that of a fine-tuned model. */
static const char *base_name(const char *model)
{
    const char *slash = strrchr(model, '/');
    const char *name = slash ? slash + 1 : model;

    return g_str_has_prefix(name, "ft:") ? name + strlen("ft:") : name;
}

int wire_gpt_version(const char *model)
{
    const char *name = base_name(model);

    /* One digit: gpt-35 is Azure's spelling of 3.5. */
    if (!g_str_has_prefix(name, "gpt-") || !g_ascii_isdigit(name[4]) || g_ascii_isdigit(name[5]))
        return 0;
    return GPT_VERSION(name[4] - '0', name[5] == '.' ? (int)MIN(g_ascii_strtoull(name + 6, NULL, 10), 999) : 0);
}

bool wire_is_reasoning_model(const char *model)
{
    const char *name = base_name(model);

    return wire_gpt_version(model) >= GPT_VERSION(5, 0) || (name[0] == 'o' && name[1] && strchr("134", name[1]));
}

int wire_claude_without_sampling(const char *model)
{
    const char *name = strstr(model, "claude-");

    /* Names from version 4 on are claude-FAMILY-MAJOR-MINOR. */
    if (!name || !g_ascii_isalpha(name[strlen("claude-")]))
        return 0;
    const char *version = name + strcspn(name, G_CSET_DIGITS);
    int major = *version && !g_ascii_isdigit(version[1]) ? *version - '0' : 0;

    if (major == 4 && version[1] && version[2] >= '7' && version[2] <= '9')
        return major;
    return major >= 5 ? major : 0;
}

void wire_set_finish_reason(struct value *evidence, const char *reason)
{
    static const char *const synonyms[][2] = {
        {"end_turn", "stop"},
        {"stop_sequence", "stop"},
        {"max_tokens", "length"},
        {"max_output_tokens", "length"},
        {"model_context_window_exceeded", "length"},
        {"function_call", "tool_calls"},
        {"tool_use", "tool_calls"},
        {"refusal", "content_filter"},
    };

    if (!reason || !*reason)
        return;
    g_autofree char *lower = g_ascii_strdown(reason, -1);

    value_set_string(evidence, "finishReason", lower);
    for (size_t i = 0; i < G_N_ELEMENTS(synonyms); i++)
        if (strcmp(lower, synonyms[i][0]) == 0)
            value_set_string(evidence, "finishReason", synonyms[i][1]);
}

struct value *wire_set_usage(struct value *evidence, double prompt, double completion)
{
    struct value *usage = value_ensure(evidence, "tokenUsage", VALUE_MAP);

    value_set_number(usage, "total", prompt + completion);
    value_set_number(usage, "prompt", prompt);
    value_set_number(usage, "completion", completion);
    value_set_number(usage, "numRequests", 1);
    return usage;
}

void wire_set_detail(struct value *usage, const char *name, const struct value *count)
{
    if (value_is(count, VALUE_NUMBER))
        value_set(value_ensure(usage, "completionDetails", VALUE_MAP), name, count);
}

static const struct value *either(const struct value *map, const char *key, const char *other)
{
    return value_get(map, value_get(map, key) ? key : other);
}

void wire_set_openai_usage(struct value *evidence, const struct value *usage)
{
    if (!value_count(usage))
        return;
    const struct value *input = either(usage, "prompt_tokens_details", "input_tokens_details");
    const struct value *output = either(usage, "completion_tokens_details", "output_tokens_details");
    struct value *counts = wire_set_usage(evidence, value_number(either(usage, "prompt_tokens", "input_tokens")),
                                          value_number(either(usage, "completion_tokens", "output_tokens")));

    if (value_is(value_get(usage, "total_tokens"), VALUE_NUMBER))
        value_set(counts, "total", value_get(usage, "total_tokens"));
    wire_set_detail(counts, "reasoning", value_get(output, "reasoning_tokens"));
    wire_set_detail(counts, "acceptedPrediction", value_get(output, "accepted_prediction_tokens"));
    wire_set_detail(counts, "rejectedPrediction", value_get(output, "rejected_prediction_tokens"));
    wire_set_detail(counts, "cacheReadInputTokens", value_get(input, "cached_tokens"));
}

bool wire_is_answer(const struct value *output)
{
    const char *text = value_string(output);

    VALUE_EACH (part, value_is(output, VALUE_LIST) ? output : NULL) {
        bool is_thought = value_get_bool(part, "thought") || value_get_is(part, "type", "reasoning") ||
                          value_get(part, "thinking") || value_get_is(part, "type", "redacted_thinking");
        if (!is_thought && wire_is_answer(value_get(part, "text") ? value_get(part, "text") : part))
            return true;
    }
    if (!text)
        return value_is(output, VALUE_MAP);
    /* A server that does not set reasoning apart leaves it in the text. */
    if (g_str_has_prefix(skip_space(text), "<think>"))
        text = strstr(text, "</think>") ? strstr(text, "</think>") + strlen("</think>") : NULL;
    return text && skip_space(text) < value_string(output) + value_string_length(output);
}

void wire_parse_output(struct value *evidence)
{
    const struct value *output = value_get(evidence, "output");
    struct value *parsed = json_from_text(output);

    if (parsed)
        value_set_take(evidence, "output", parsed);
}

bool wire_shows_thinking(const struct model_call *call)
{
    return !wire_get(call->config, "showThinking") || value_get_bool(call->config, "showThinking");
}

void wire_show_thinking(struct value *evidence, const struct model_call *call, const char *thinking)
{
    const struct value *output = value_get(evidence, "output");

    if (!thinking || !*thinking || !value_is(output, VALUE_STRING) || !wire_shows_thinking(call))
        return;
    g_autoptr(GString) text = g_string_new("Thinking: ");

    wire_append(g_string_append(text, thinking), "\n\n", output);
    value_set_take(evidence, "output", value_new_bytes(text->str, text->len));
}

bool wire_set_embedding(struct value *evidence, const struct value *vector)
{
    VALUE_EACH (number, vector)
        if (!value_is(number, VALUE_NUMBER))
            return false;
    value_set(evidence, "embedding", vector);
    return value_is(vector, VALUE_LIST) && value_count(vector);
}

void wire_append(GString *out, const char *separator, const struct value *text)
{
    if (!value_string_length(text))
        return;
    if (out->len)
        g_string_append(out, separator);
    g_string_append_len(out, value_string(text), (gssize)value_string_length(text));
}
