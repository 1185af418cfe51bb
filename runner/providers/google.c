/* Google's Gemini API, with a key from AI Studio. */
#include "core/json.h"
#include "runner/providers/wire.h"

#include <string.h>

#define SAMPLING_KEYS "temperature", "topP", "topK"
#define GENERATION_KEYS SAMPLING_KEYS, "stopSequences", "maxOutputTokens"
#define BODY_KEYS "safetySettings", "toolConfig", "tools", "service_tier"
#define EMBEDDING_KEYS "taskType", "outputDimensionality", "title"

/* No word of prose is this long, so such a line is a variable that was read from a sound or a video. */
enum { BARE_MEDIA_BYTES_MIN = 1000 };

static void add_text(struct value *parts, const char *text, size_t length)
{
    value_set_take(value_append_take(parts, value_new_map()), "text", value_new_bytes(text, length));
}

static bool is_base64(const char *text, const char *end)
{
    return text + strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/=") == end;
}

/* The part for a line that is a data URL, or NULL. */
static struct value *media_part(const char *line, const char *end)
{
    const char *mark = g_str_has_prefix(line, "data:") ? g_strstr_len(line, end - line, ";base64,") : NULL;
    const char *type = line + strlen("data:");

    if (!mark || !is_base64(mark + strlen(";base64,"), end))
        return NULL;
    struct value *part = value_new_map();
    struct value *media = value_ensure(part, "inlineData", VALUE_MAP);
    const char *data = mark + strlen(";base64,");

    value_set_take(media, "mimeType", value_new_bytes(type, mark - type));
    value_set_take(media, "data", value_new_bytes(data, end - data));
    return part;
}

static bool add_text_and_media(struct value *parts, const struct value *text, GError **error)
{
    const char *unsent = value_string(text);
    const char *last = unsent + value_string_length(text);

    for (const char *line = unsent, *end; line < last; line = end + 1) {
        end = line + strcspn(line, "\n");
        if (end - line >= BARE_MEDIA_BYTES_MIN && is_base64(line, end))
            return fail(error, "media for Gemini must be a data URL; bare base64 is not supported");
        struct value *media = media_part(line, end);
        if (!media)
            continue;
        if (line > unsent + 1)
            add_text(parts, unsent, line - 1 - unsent);
        value_append_take(parts, media);
        unsent = end + 1;
    }
    if (unsent < last || unsent == value_string(text))
        add_text(parts, unsent, last - unsent);
    return true;
}

/* A message has Gemini's `parts`, or OpenAI's `content`. */
static bool add_parts(struct value *parts, const struct value *message, GError **error)
{
    const struct value *content = value_get(message, value_get(message, "parts") ? "parts" : "content");

    if (value_get(message, "tool_calls") || value_get_is(message, "role", "tool"))
        return fail(error, "tool calls in OpenAI's form are not supported for Gemini; write them as `parts`");
    if (!value_is(content, VALUE_LIST))
        return value_string(content) ? add_text_and_media(parts, content, error)
                                     : fail(error, "a message for Gemini needs `parts`, or text as its `content`");
    VALUE_EACH (part, content) {
        const struct value *text = value_string(part) ? part : value_get(part, "text");
        if (!value_string(text))
            value_append(parts, part);
        else if (!add_text_and_media(parts, text, error))
            return false;
    }
    return true;
}

/* A prompt may also be a whole request, or a list of contents that name no role. */
static struct value *messages_of(const struct value *prompt, struct value *instructions, GError **error)
{
    g_autoptr(Value) parsed = json_from_text(prompt);

    if (value_get(value_at(parsed, 0), "parts") && value_is(parsed, VALUE_LIST))
        return g_steal_pointer(&parsed);
    if (!value_get(parsed, "system_instruction"))
        return wire_messages(prompt, error);
    VALUE_EACH (part, value_get(value_get(parsed, "system_instruction"), "parts"))
        value_append(instructions, part);
    return value_get(parsed, "contents") ? value_ref(value_get(parsed, "contents")) : value_new_list();
}

static bool write_contents(const struct model_call *call, struct value *body, GError **error)
{
    const struct value *configured = wire_get(call->config, "systemInstruction");
    g_autoptr(Value) instructions = value_new_list();
    struct value *contents = value_ensure(body, "contents", VALUE_LIST);

    if (value_string(configured))
        add_text(instructions, value_string(configured), value_string_length(configured));
    else if (configured && !add_parts(instructions, configured, error))
        return false;
    g_autoptr(Value) messages = messages_of(call->prompt, instructions, error);
    VALUE_EACH (message, messages) {
        bool instructs = value_get_is(message, "role", "system") || value_get_is(message, "role", "developer");
        struct value *content = instructs ? NULL : value_append_take(contents, value_new_map());

        if (content)
            wire_copy(content, message, KEYS("role"));
        if (value_get_is(message, "role", "assistant") && !value_get_bool(call->config, "useAssistantRole"))
            value_set_string(content, "role", "model");
        if (!add_parts(content ? value_ensure(content, "parts", VALUE_LIST) : instructions, message, error))
            return false;
    }
    if (!value_count(instructions))
        return messages != NULL;
    bool has_contents = value_count(contents);
    struct value *holder = has_contents ? value_ensure(body, "system_instruction", VALUE_MAP)
                                        : value_append_take(contents, value_new_map());
    if (!has_contents)
        value_set_string(holder, "role", "user");
    value_set(holder, "parts", instructions);
    return messages != NULL;
}

static bool write_generation(const struct model_call *call, struct value *generation, GError **error)
{
    const struct value *schema = wire_get(call->config, "responseSchema");

    wire_copy(generation, call->config, KEYS(GENERATION_KEYS));
    value_merge(generation, value_get(call->config, "generationConfig"));
    /* These take no sampling. */
    if (g_regex_match_simple("^gemini-(4-|3\\.[678]-flash|3\\.5-flash-lite|flash(-lite)?-latest$)", call->model, 0, 0))
        for (const char *const *key = KEYS(SAMPLING_KEYS, "candidateCount", "presencePenalty", "frequencyPenalty");
             *key; key++)
            value_remove(generation, *key);
    if (!schema)
        return true;
    g_autoptr(Value) parsed = value_string(schema) ? json_from_text(schema) : value_ref(schema);
    value_set(generation, "response_schema", parsed);
    value_set_string(generation, "response_mime_type", "application/json");
    return parsed || fail(error, "responseSchema is not valid JSON");
}

static bool write_content(const struct model_call *call, struct value *body, struct value *, GError **error)
{
    if (wire_get(call->config, "tool_choice"))
        return fail(error, "`tool_choice` is not supported for Gemini; use `toolConfig`");
    VALUE_EACH (tool, value_get(call->config, "tools"))
        if (value_get(tool, "function"))
            return fail(error, "tools in OpenAI's form are not supported for Gemini; use `functionDeclarations`");
    value_remove(body, "model");
    if (!write_contents(call, body, error) ||
        !write_generation(call, value_ensure(body, "generationConfig", VALUE_MAP), error))
        return false;
    wire_copy(body, call->config, KEYS(BODY_KEYS));
    value_merge(body, value_get(call->config, "passthrough"));
    return true;
}

static void read_usage(const struct value *counts, struct value *evidence)
{
    if (!value_count(counts))
        return;
    struct value *usage = wire_set_usage(evidence,
                                         value_get_number(counts, "promptTokenCount", 0) +
                                             value_get_number(counts, "toolUsePromptTokenCount", 0),
                                         value_get_number(counts, "candidatesTokenCount", 0));

    value_set_number(usage, "total", value_get_number(counts, "totalTokenCount", value_get_number(usage, "total", 0)));
    wire_set_detail(usage, "reasoning", value_get(counts, "thoughtsTokenCount"));
}

/* The output is the text, or the parts themselves if one of them is something else, such as a call. */
static bool read_content(const struct model_call *, const struct value *reply, struct value *evidence)
{
    const struct value *candidate = value_at(value_get(reply, "candidates"), 0);
    const struct value *parts = value_get(value_get(candidate, "content"), "parts");
    const char *reason = value_get_string(candidate, "finishReason");
    g_autoptr(GString) text = g_string_new(NULL);
    bool is_text = true;

    if (reason && g_strv_contains(KEYS("SAFETY", "RECITATION", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII"), reason))
        return false;
    VALUE_EACH (part, parts) {
        is_text &= value_get_string(part, "text") != NULL;
        wire_append(text, "", value_get(part, "text"));
    }
    value_set_take(evidence, "output", is_text ? value_new_bytes(text->str, text->len) : value_ref(parts));
    wire_set_finish_reason(evidence, reason);
    read_usage(value_get(reply, "usageMetadata"), evidence);
    return wire_is_answer(parts);
}

const struct protocol google_chat = {
    .name = "chat",
    .path = ":generateContent",
    .keys = KEYS(GENERATION_KEYS, BODY_KEYS, "generationConfig", "systemInstruction", "responseSchema",
                 "useAssistantRole", "passthrough"),
    .write = write_content,
    .read = read_content,
};

static bool write_embedding(const struct model_call *call, struct value *body, struct value *, GError **)
{
    value_remove(body, "model");
    add_text(value_ensure(value_ensure(body, "content", VALUE_MAP), "parts", VALUE_LIST), value_string(call->prompt),
             value_string_length(call->prompt));
    wire_copy(body, call->config, KEYS(EMBEDDING_KEYS));
    return true;
}

static bool read_embedding(const struct model_call *, const struct value *reply, struct value *evidence)
{
    return wire_set_embedding(evidence, value_get(value_get(reply, "embedding"), "values"));
}

const struct protocol google_embedding = {
    .name = "embedding",
    .path = ":embedContent",
    .keys = KEYS(EMBEDDING_KEYS),
    .embeds = true,
    .write = write_embedding,
    .read = read_embedding,
};

char *google_path(const struct protocol *protocol, const char *model, const struct value *config)
{
    const char *version = value_get_string(config, "apiVersion");

    return g_strdup_printf("/%s/models/%s%s", version ? version : "v1beta", model, protocol->path);
}
