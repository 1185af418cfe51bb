/* Ollama's own protocols. */
#include "core/json.h"
#include "runner/providers/wire.h"

#define OPTION_KEYS                                                                                                    \
    "num_predict", "num_keep", "seed", "top_k", "top_p", "min_p", "typical_p", "repeat_last_n", "temperature",         \
        "repeat_penalty", "presence_penalty", "frequency_penalty", "stop", "num_ctx", "num_batch", "num_gpu",          \
        "main_gpu", "use_mmap", "num_thread", "draft_num_predict", "tfs_z", "penalize_newline", "mirostat",            \
        "mirostat_tau", "mirostat_eta"
#define CHAT_KEYS "think", "keep_alive", "format", "truncate"
#define COMPLETION_KEYS CHAT_KEYS, "suffix", "system", "template", "raw"
#define EMBEDDING_KEYS "keep_alive", "truncate", "dimensions"

static void write_settings(const struct model_call *call, struct value *body, const char *const *keys)
{
    const struct value *passthrough = value_get(call->config, "passthrough");
    struct value *options = value_new_map();

    wire_copy(options, call->config, KEYS(OPTION_KEYS));
    value_merge(options, value_get(passthrough, "options"));
    wire_copy(body, call->config, keys);
    value_merge(body, passthrough);
    value_set_take(body, "options", options);
}

/* Ollama wants a call's arguments as a map, where OpenAI has JSON text. */
static struct value *with_parsed_arguments(const struct value *call)
{
    const struct value *function = value_get(call, "function");
    const struct value *text = value_get(function, "arguments");
    g_autoptr(Value) parsed = json_from_text(text);
    struct value *copy = value_copy(call);

    if (value_is(parsed, VALUE_MAP))
        value_set(value_set_take(copy, "function", value_copy(function)), "arguments", parsed);
    return copy;
}

static bool write_chat(const struct model_call *call, struct value *body, struct value *, GError **error)
{
    g_autoptr(Value) messages = wire_messages(call->prompt, error);

    VALUE_EACH (message, messages) {
        struct value *copy = value_append_take(value_ensure(body, "messages", VALUE_LIST), value_copy(message));
        if (!value_is(value_get(message, "tool_calls"), VALUE_LIST))
            continue;
        struct value *calls = value_set_take(copy, "tool_calls", value_new_list());
        VALUE_EACH (tool_call, value_get(message, "tool_calls"))
            value_append_take(calls, with_parsed_arguments(tool_call));
    }
    write_settings(call, body, KEYS(CHAT_KEYS, "tools"));
    return messages != NULL;
}

static bool write_completion(const struct model_call *call, struct value *body, struct value *, GError **)
{
    value_set(body, "prompt", call->prompt);
    value_set_bool(body, "stream", false);
    write_settings(call, body, KEYS(COMPLETION_KEYS));
    return true;
}

static void collect_tool_calls(struct value *calls, const struct value *message)
{
    VALUE_EACH (call, value_get(message, "tool_calls")) {
        const struct value *function = value_get(call, "function");
        const struct value *arguments = wire_get(function, "arguments");
        struct value *entry = value_ensure(value_append_take(calls, value_new_map()), "function", VALUE_MAP);

        value_set(entry, "name", value_get(function, "name"));
        value_set_take(entry, "arguments", arguments ? json_as_text(arguments) : value_new_string("{}"));
    }
}

static struct value *output_of(const GString *text, const struct value *calls)
{
    g_autofree char *trimmed = g_strstrip(g_strdup(text->str));

    if (!value_count(calls))
        return value_new_bytes(text->str, text->len);
    if (!*trimmed)
        return value_ref(calls);
    struct value *both = value_new_map();

    value_set_take(both, "content", value_new_bytes(text->str, text->len));
    value_set(both, "tool_calls", calls);
    return both;
}

/* The last chunk need not be `done`: that is how Ollama ends a model that loops. */
static bool read_chunks(const struct model_call *call, const struct value *chunks, struct value *evidence)
{
    const struct value *last = value_at(chunks, value_count(chunks) - 1);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) thinking = g_string_new(NULL);
    g_autoptr(Value) calls = value_new_list();

    VALUE_EACH (chunk, chunks) {
        const struct value *message = value_get(chunk, "message");
        wire_append(text, "", message ? value_get(message, "content") : value_get(chunk, "response"));
        wire_append(thinking, "", value_get(message ? message : chunk, "thinking"));
        collect_tool_calls(calls, message);
    }
    if (!wire_is_answer(value_set_take(evidence, "output", output_of(text, calls))))
        return false;
    wire_show_thinking(evidence, call, thinking->str);
    wire_set_finish_reason(evidence, value_get_string(last, "done_reason"));
    if (value_get(last, "prompt_eval_count") || value_get(last, "eval_count"))
        wire_set_usage(evidence, value_get_number(last, "prompt_eval_count", 0),
                       value_get_number(last, "eval_count", 0));
    return true;
}

static bool write_embedding(const struct model_call *call, struct value *body, struct value *, GError **)
{
    value_set(body, "input", call->prompt);
    value_set_bool(body, "truncate", false);
    write_settings(call, body, KEYS(EMBEDDING_KEYS));
    return true;
}

static bool read_embedding(const struct model_call *, const struct value *reply, struct value *evidence)
{
    return wire_set_embedding(evidence, value_at(value_get(reply, "embeddings"), 0));
}

const struct protocol ollama_chat = {
    .name = "chat",
    .path = "/api/chat",
    .keys = KEYS(OPTION_KEYS, CHAT_KEYS, "tools", "passthrough"),
    .streams = true,
    .write = write_chat,
    .read = read_chunks,
};

const struct protocol ollama_completion = {
    .name = "completion",
    .path = "/api/generate",
    .keys = KEYS(OPTION_KEYS, COMPLETION_KEYS, "passthrough"),
    .streams = true,
    .write = write_completion,
    .read = read_chunks,
};

const struct protocol ollama_embedding = {
    .name = "embedding",
    .path = "/api/embed",
    .keys = KEYS(OPTION_KEYS, EMBEDDING_KEYS, "passthrough"),
    .embeds = true,
    .write = write_embedding,
    .read = read_embedding,
};
