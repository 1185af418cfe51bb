/* Azure's variant of OpenAI's protocols: the deployment is in the path, and the defaults differ. */
#include "runner/providers/openai.h"
#include "runner/providers/wire.h"

#include <math.h>

#define KEYS_COPIED                                                                                                    \
    "seed", "functions", "function_call", "tools", "tool_choice", "response_format", "stop", "data_sources",           \
        "prompt_cache_key"

static bool reasons(const struct model_call *call)
{
    const char *named = value_get_string(call->config, "modelName");

    return value_get_bool(call->config, "isReasoningModel") || value_get_bool(call->config, "o1") ||
           g_regex_match_simple("(^|-)(o[134]|gpt-[56])|deepseek[-_]r1|(phi-4|grok).*reasoning",
                                named ? named : call->model, G_REGEX_CASELESS, 0);
}

static void write_sampling(const struct model_call *call, struct value *body)
{
    bool has_own_defaults = wire_gpt_version(call->model) >= GPT_VERSION(6, 0);
    double most = value_get_number(call->config, "max_tokens", has_own_defaults ? NAN : openai_default(call, 1024));

    if (reasons(call)) {
        if (!has_own_defaults && !value_get_bool(call->config, "omitDefaults"))
            value_set_string(body, "reasoning_effort", "medium");
        wire_copy(body, call->config, KEYS("reasoning_effort"));
        wire_set_number(body, call, "max_completion_tokens", "OPENAI_MAX_COMPLETION_TOKENS", most);
    } else {
        wire_set_number(body, call, "max_tokens", "OPENAI_MAX_TOKENS", most);
        wire_set_number(body, call, "temperature", "OPENAI_TEMPERATURE", openai_default(call, 0));
    }
    wire_set_number(body, call, "top_p", "OPENAI_TOP_P", has_own_defaults ? NAN : openai_default(call, 1));
    wire_set_number(body, call, "presence_penalty", "OPENAI_PRESENCE_PENALTY", openai_default(call, 0));
    wire_set_number(body, call, "frequency_penalty", "OPENAI_FREQUENCY_PENALTY", openai_default(call, 0));
}

static bool write_chat(const struct model_call *call, struct value *body, struct value *headers, GError **error)
{
    g_autoptr(Value) written = wire_messages(call->prompt, error);
    const struct value *system_prompt = wire_get(call->config, "systemPrompt");
    struct value *messages = value_ensure(body, "messages", VALUE_LIST);
    bool replaces = system_prompt != NULL;

    if (wire_get(call->config, "dataSources"))
        return written && fail(error, "`dataSources` is not supported; use `data_sources`");
    if (system_prompt) {
        struct value *message = value_append_take(messages, value_new_map());
        value_set_string(message, "role", "system");
        value_set(message, "content", system_prompt);
    }
    VALUE_EACH (message, written) {
        if (replaces && value_get_is(message, "role", "system"))
            replaces = false;
        else
            value_append(messages, message);
    }
    write_sampling(call, body);
    wire_copy(body, call->config, KEYS(KEYS_COPIED));
    openai_finish_request(call, body, headers);
    return written != NULL;
}

static bool read_chat(const struct model_call *call, const struct value *reply, struct value *evidence)
{
    if (!openai_chat.read(call, reply, evidence))
        return false;
    if (value_get_is(value_get(call->config, "response_format"), "type", "json_object"))
        wire_parse_output(evidence);
    return true;
}

const struct protocol azure_chat = {
    .name = "chat",
    .path = "/chat/completions",
    .keys = KEYS(KEYS_COPIED, OPENAI_KEYS, "modelName", "isReasoningModel", "o1", "systemPrompt", "max_tokens",
                 "max_completion_tokens", "reasoning_effort", "temperature", "top_p", "presence_penalty",
                 "frequency_penalty"),
    .write = write_chat,
    .read = read_chat,
};

char *azure_path(const struct protocol *protocol, const char *model, const struct value *config)
{
    const char *version = value_get_string(config, "apiVersion");

    if (g_strcmp0(version, "v1") == 0)
        return g_strconcat("/openai/v1", protocol->path, NULL);
    return g_strdup_printf("/openai/deployments/%s%s?api-version=%s", model, protocol->path,
                           version ? version : "2024-12-01-preview");
}
