/* OpenAI's chat, completion and embedding protocols, which many servers speak, and Mistral's variant of chat. */
#include "runner/providers/openai.h"
#include "core/json.h"
#include "runner/providers/wire.h"

#include <math.h>
#include <string.h>

void openai_finish_request(const struct model_call *call, struct value *body, struct value *headers)
{
    const char *organization = value_get_string(call->config, "organization");

    if (!organization && strcmp(call->vendor->name, "openai") == 0)
        organization = settings_getenv(call->settings, "OPENAI_ORGANIZATION");
    if (organization && !value_get(headers, "openai-organization"))
        value_set_string(headers, "openai-organization", organization);
    wire_copy(body, call->config, call->vendor->body_keys);
    value_merge(body, value_get(call->config, "passthrough"));
}

double openai_default(const struct model_call *call, double number)
{
    return value_get_bool(call->config, "omitDefaults") ? NAN : number;
}

void openai_set_refusal(struct value *evidence, const struct value *text)
{
    value_set_take(evidence, "output", text ? value_ref(text) : value_new_string("Content filtered by provider"));
    value_set_bool(evidence, "isRefusal", true);
    value_set_bool(value_ensure(evidence, "guardrails", VALUE_MAP), "flagged", true);
}

/* Other vendors' models that count their output as OpenAI's reasoning models do, but still take a temperature. */
static bool reasons_with_temperature(const struct model_call *call)
{
    const char *model = call->model;

    if (strcmp(call->vendor->name, "groq") == 0)
        return strstr(model, "gpt-oss") || strstr(model, "qwen");
    return strcmp(call->vendor->name, "xai") == 0 && !strstr(model, "non-reasoning") &&
           (!g_str_has_prefix(model, "grok-2") && (!g_str_has_prefix(model, "grok-3") || strstr(model, "mini")));
}

static void write_sampling(const struct model_call *call, struct value *body)
{
    bool is_reasoning = wire_is_reasoning_model(call->model);
    bool is_gpt_6 = wire_gpt_version(call->model) >= GPT_VERSION(6, 0);
    bool skips_reasoning = is_gpt_6 && value_get_is(call->config, "reasoning_effort", "none");

    if (is_reasoning || reasons_with_temperature(call)) {
        if ((is_gpt_6 || !is_reasoning) && wire_get(call->config, "max_tokens"))
            value_set(body, "max_completion_tokens", value_get(call->config, "max_tokens"));
        wire_set_number(body, call, "max_completion_tokens", "OPENAI_MAX_COMPLETION_TOKENS", NAN);
    } else {
        wire_set_number(body, call, "max_tokens", "OPENAI_MAX_TOKENS",
                        call->vendor->sets_own_token_limit ? NAN : openai_default(call, 1024));
    }
    if (is_reasoning || reasons_with_temperature(call) || strstr(call->model, "gpt-oss"))
        wire_copy(body, call->config, KEYS("reasoning_effort"));
    if (wire_claude_without_sampling(call->model) || (is_gpt_6 && !skips_reasoning))
        return;
    if (!is_reasoning || skips_reasoning)
        wire_set_number(body, call, "temperature", "OPENAI_TEMPERATURE", openai_default(call, 0));
    wire_set_number(body, call, "top_p", "OPENAI_TOP_P", NAN);
}

static bool write_messages(const struct model_call *call, struct value *body, GError **error)
{
    struct value *messages = wire_messages(call->prompt, error);

    if (!messages)
        return false;
    value_set_take(body, "messages", messages);
    if (value_count(value_get(call->config, "tools")))
        wire_copy(body, call->config, KEYS("tools"));
    wire_copy(body, call->config, KEYS("tool_choice", "response_format", "stop", "metadata", "prompt_cache_key"));
    return true;
}

#define CHAT_KEYS_COPIED                                                                                               \
    "seed", "functions", "function_call", "tool_resources", "safety_identifier", "prompt_cache_options",               \
        "prompt_cache_retention", "service_tier", "user", "store"

static bool write_chat(const struct model_call *call, struct value *body, struct value *headers, GError **error)
{
    if (!write_messages(call, body, error))
        return false;
    write_sampling(call, body);
    wire_set_number(body, call, "presence_penalty", "OPENAI_PRESENCE_PENALTY", NAN);
    wire_set_number(body, call, "frequency_penalty", "OPENAI_FREQUENCY_PENALTY", NAN);
    wire_copy(body, call->config, KEYS(CHAT_KEYS_COPIED));
    if (wire_is_reasoning_model(call->model))
        wire_copy(body, call->config, wire_gpt_version(call->model) ? KEYS("verbosity") : KEYS("reasoning"));
    openai_finish_request(call, body, headers);
    return true;
}

/* Text, or the calls if there is no text, or the whole message if it has both. */
static const struct value *message_output(const struct vendor *vendor, const struct value *message)
{
    const struct value *content = wire_get(message, "content");
    const struct value *calls = wire_get(message, wire_get(message, "function_call") ? "function_call" : "tool_calls");

    if (!value_count(calls))
        return content;
    return content && !value_string_is(content, "") && !vendor->drops_text_beside_calls ? message : calls;
}

static const struct value *filled_text(const struct value *map, const char *key)
{
    return value_string_length(value_get(map, key)) ? value_get(map, key) : NULL;
}

static bool read_chat(const struct model_call *call, const struct value *reply, struct value *evidence)
{
    const struct value *choices = value_get(reply, "choices");
    const struct value *choice = value_at(choices, 0);
    const struct value *message = value_get(choice, "message");
    const struct value *refusal = filled_text(message, "refusal");
    const struct value *output = message_output(call->vendor, message);

    if (!value_is(message, VALUE_MAP) || wire_get(choice, "error") || value_get_is(choice, "finish_reason", "error"))
        return false;
    wire_set_openai_usage(evidence, value_get(reply, "usage"));
    wire_set_finish_reason(evidence, value_get_string(choice, "finish_reason"));
    if (refusal || value_get_is(evidence, "finishReason", "content_filter")) {
        openai_set_refusal(evidence, refusal ? refusal : filled_text(message, "content"));
        return true;
    }
    if (!wire_is_answer(output))
        return false;
    value_set(evidence, "output", output);
    if (value_get_is(value_get(call->config, "response_format"), "type", "json_schema"))
        wire_parse_output(evidence);
    wire_show_thinking(evidence, call, value_get_string(message, "reasoning"));
    wire_show_thinking(evidence, call, value_get_string(message, "reasoning_content"));
    VALUE_EACH (token, value_get(value_get(choice, "logprobs"), "content"))
        value_append(value_ensure(evidence, "logProbs", VALUE_LIST), value_get(token, "logprob"));
    value_set_bool(value_ensure(evidence, "guardrails", VALUE_MAP), "flagged", false);
    if (value_count(choices) > 1)
        value_set(value_ensure(evidence, "metadata", VALUE_MAP), "choices", choices);
    return true;
}

const struct protocol openai_chat = {
    .name = "chat",
    .path = "/chat/completions",
    .keys = KEYS(CHAT_KEYS_COPIED, OPENAI_KEYS, "max_tokens", "max_completion_tokens", "temperature", "top_p",
                 "presence_penalty", "frequency_penalty", "reasoning_effort", "reasoning", "verbosity", "tools",
                 "tool_choice", "response_format", "stop", "metadata", "prompt_cache_key"),
    .write = write_chat,
    .read = read_chat,
};

#define MISTRAL_KEYS_COPIED                                                                                            \
    "temperature", "frequency_penalty", "presence_penalty", "n", "safe_prompt", "prompt_mode", "reasoning_effort",     \
        "prediction", "guardrails", "parallel_tool_calls"

static bool write_mistral(const struct model_call *call, struct value *body, struct value *headers, GError **error)
{
    if (!write_messages(call, body, error))
        return false;
    wire_set_number(body, call, "top_p", NULL, 1);
    wire_set_number(body, call, "max_tokens", NULL, 1024);
    value_set(body, "random_seed", value_get(call->config, "random_seed"));
    wire_copy(body, call->config, KEYS(MISTRAL_KEYS_COPIED));
    openai_finish_request(call, body, headers);
    return true;
}

/* Its reasoning models answer in chunks, of which only some are text. */
static bool read_mistral(const struct model_call *call, const struct value *reply, struct value *evidence)
{
    g_autoptr(GString) text = g_string_new(NULL);

    if (!read_chat(call, reply, evidence))
        return false;
    if (value_is(value_get(evidence, "output"), VALUE_LIST))
        VALUE_EACH (chunk, value_get(evidence, "output"))
            wire_append(text, "", value_get(chunk, "text"));
    if (text->len)
        value_set_take(evidence, "output", value_new_bytes(text->str, text->len));
    return true;
}

const struct protocol mistral_chat = {
    .name = "chat",
    .path = "/chat/completions",
    .keys = KEYS(MISTRAL_KEYS_COPIED, OPENAI_KEYS, "top_p", "max_tokens", "random_seed", "tools", "tool_choice",
                 "response_format", "stop", "metadata", "prompt_cache_key"),
    .write = write_mistral,
    .read = read_mistral,
};

static bool write_completion(const struct model_call *call, struct value *body, struct value *headers, GError **error)
{
    const char *given = settings_getenv(call->settings, "OPENAI_STOP");
    struct value *stops =
        given ? json_parse(given, strlen(given), NULL) : value_new_strings(KEYS("<|im_end|>", "<|endoftext|>"));

    if (!stops)
        return fail(error, "OPENAI_STOP is not valid JSON");
    value_set_take(body, "stop", stops);
    value_set(body, "prompt", call->prompt);
    wire_set_number(body, call, "max_tokens", "OPENAI_MAX_TOKENS", 1024);
    wire_set_number(body, call, "temperature", "OPENAI_TEMPERATURE", 0);
    wire_set_number(body, call, "top_p", "OPENAI_TOP_P", 1);
    wire_set_number(body, call, "presence_penalty", "OPENAI_PRESENCE_PENALTY", 0);
    wire_set_number(body, call, "frequency_penalty", "OPENAI_FREQUENCY_PENALTY", 0);
    wire_set_number(body, call, "best_of", "OPENAI_BEST_OF", 1);
    wire_copy(body, call->config, KEYS("seed", "stop"));
    openai_finish_request(call, body, headers);
    return true;
}

static bool read_completion(const struct model_call *, const struct value *reply, struct value *evidence)
{
    const struct value *choice = value_at(value_get(reply, "choices"), 0);

    value_set(evidence, "output", value_get(choice, "text"));
    wire_set_openai_usage(evidence, value_get(reply, "usage"));
    wire_set_finish_reason(evidence, value_get_string(choice, "finish_reason"));
    return value_get_string(choice, "text") && wire_is_answer(value_get(choice, "text"));
}

const struct protocol openai_completion = {
    .name = "completion",
    .path = "/completions",
    .keys = KEYS(OPENAI_KEYS, "max_tokens", "temperature", "top_p", "presence_penalty", "frequency_penalty", "best_of",
                 "seed", "stop"),
    .write = write_completion,
    .read = read_completion,
};

static bool write_embedding(const struct model_call *call, struct value *body, struct value *headers, GError **)
{
    value_set(body, "input", call->prompt);
    openai_finish_request(call, body, headers);
    return true;
}

static bool read_embedding(const struct model_call *, const struct value *reply, struct value *evidence)
{
    wire_set_openai_usage(evidence, value_get(reply, "usage"));
    return wire_set_embedding(evidence, value_get(value_at(value_get(reply, "data"), 0), "embedding"));
}

const struct protocol openai_embedding = {
    .name = "embedding",
    .path = "/embeddings",
    .keys = KEYS(OPENAI_KEYS),
    .embeds = true,
    .write = write_embedding,
    .read = read_embedding,
};
