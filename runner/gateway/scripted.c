#include "runner/gateway/scripted.h"

#include "core/json.h"
#include "core/phrase.h"

#include <string.h>

/* Scripted replies carry fixed times and counts, so that evidence is the same on every run. */
#define CREATED_TEXT "2025-01-01T00:00:00Z"
enum { CREATED_S = 1735689600, TOKENS = 1 };

/* What one chunk, or one whole reply, says. */
struct piece {
    const struct value *reply;
    const char *text;
    size_t length;
    bool has_tool;
    bool last;
    const struct value *thinking;
};

struct performance {
    const struct endpoint *endpoint;
    const struct value *request;
    bool streamed;
    GString *body;
};

static bool calls_tools(const struct value *reply)
{
    return value_get(reply, "tool") || value_get(reply, "calls");
}

static struct piece whole_piece(const struct value *reply)
{
    const struct value *text = value_get(reply, "text");

    return (struct piece){reply, text ? value_string(text) : "", value_string_length(text), calls_tools(reply),
                          true,  value_get(reply, "thinking")};
}

static const char *finish_reason(const struct performance *show, const struct value *reply)
{
    if (calls_tools(reply) && show->endpoint->protocol == PROTOCOL_OPENAI)
        return "tool_calls";
    return value_get_bool(reply, "truncated") ? "length" : "stop";
}

static struct value *tool_call(const struct performance *show, const struct value *reply, size_t index)
{
    const struct value *given = value_get(reply, "arguments");
    g_autoptr(Value) arguments = given ? value_ref(given) : value_new_map();
    struct value *call = value_new_map();
    struct value *function = value_ensure(call, "function", VALUE_MAP);

    value_set(function, "name", value_get(reply, "tool"));
    if (show->endpoint->protocol == PROTOCOL_OLLAMA) {
        value_set(function, "arguments", arguments);
        return call;
    }
    value_set_take(function, "arguments", json_as_text(arguments));
    value_set_take(call, "id", value_new_format("call_scripted%.0zu", index));
    value_set_number(call, "index", index);
    value_set_string(call, "type", "function");
    return call;
}

static struct value *message(const struct performance *show, const struct piece *piece)
{
    struct value *result = value_new_map();

    value_set_string(result, "role", "assistant");
    value_set_take(result, "content", value_new_bytes(piece->text, piece->length));
    if (piece->thinking)
        value_set(result, show->endpoint->protocol == PROTOCOL_OLLAMA ? "thinking" : "reasoning_content",
                  piece->thinking);
    if (!piece->has_tool)
        return result;
    struct value *calls = value_ensure(result, "tool_calls", VALUE_LIST);
    if (value_get(piece->reply, "tool"))
        value_append_take(calls, tool_call(show, piece->reply, 0));
    VALUE_EACH (call, value_get(piece->reply, "calls"))
        value_append_take(calls, tool_call(show, call, call_index));
    return result;
}

static struct value *ollama_chunk(const struct performance *show, const struct piece *piece)
{
    struct value *chunk = value_new_map();

    value_set(chunk, "model", value_get(show->request, "model"));
    value_set_string(chunk, "created_at", CREATED_TEXT);
    if (show->endpoint->task == TASK_CHAT)
        value_set_take(chunk, "message", message(show, piece));
    else
        value_set_take(chunk, "response", value_new_bytes(piece->text, piece->length));
    if (piece->thinking && show->endpoint->task != TASK_CHAT)
        value_set(chunk, "thinking", piece->thinking);
    value_set_bool(chunk, "done", piece->last);
    if (piece->last) {
        value_set_string(chunk, "done_reason", finish_reason(show, piece->reply));
        value_set_number(chunk, "prompt_eval_count", TOKENS);
        value_set_number(chunk, "eval_count", TOKENS);
    }
    return chunk;
}

/* A reply or chunk with no choices yet. */
static struct value *openai_envelope(const struct performance *show, bool with_usage)
{
    const char *chat_object = show->streamed ? "chat.completion.chunk" : "chat.completion";
    struct value *envelope = value_new_map();

    value_set_string(envelope, "id", "scripted");
    value_set_string(envelope, "object", show->endpoint->task == TASK_CHAT ? chat_object : "text_completion");
    value_set_number(envelope, "created", CREATED_S);
    value_set(envelope, "model", value_get(show->request, "model"));
    value_ensure(envelope, "choices", VALUE_LIST);
    if (with_usage) {
        struct value *usage = value_ensure(envelope, "usage", VALUE_MAP);
        value_set_number(usage, "prompt_tokens", TOKENS);
        value_set_number(usage, "completion_tokens", TOKENS);
        value_set_number(usage, "total_tokens", 2 * TOKENS);
    }
    return envelope;
}

static void add_choice(const struct performance *show, struct value *envelope, const struct piece *piece, size_t index)
{
    struct value *choice = value_append_take(value_ensure(envelope, "choices", VALUE_LIST), value_new_map());

    value_set_number(choice, "index", index);
    if (show->endpoint->task == TASK_CHAT)
        value_set_take(choice, show->streamed ? "delta" : "message", message(show, piece));
    else
        value_set_take(choice, "text", value_new_bytes(piece->text, piece->length));
    value_set_string(choice, "finish_reason", piece->last ? finish_reason(show, piece->reply) : NULL);
}

static void write_take(const struct performance *show, struct value *chunk)
{
    bool events = show->streamed && show->endpoint->protocol == PROTOCOL_OPENAI;

    g_string_append(show->body, events ? "data: " : "");
    json_append(show->body, chunk, JSON_COMPACT);
    g_string_append(show->body, events ? "\n\n" : "\n");
    value_unref(chunk);
}

static void write_piece(const struct performance *show, const struct piece *piece, size_t index)
{
    if (show->endpoint->protocol == PROTOCOL_OLLAMA) {
        write_take(show, ollama_chunk(show, piece));
        return;
    }
    struct value *chunk = openai_envelope(show, false);
    add_choice(show, chunk, piece, index);
    write_take(show, chunk);
}

/* A word a chunk, then an empty chunk with the reason for stopping. */
static void stream_reply(const struct performance *show, const struct value *reply, size_t index)
{
    struct piece whole = whole_piece(reply);
    const char *end = whole.text + whole.length;

    if (whole.thinking)
        write_piece(show, &(struct piece){reply, "", .thinking = whole.thinking}, index);
    for (const char *word = whole.text, *next; word < end; word = next) {
        next = memchr(word + 1, ' ', end - word - 1);
        next = next ? next : end;
        write_piece(show, &(struct piece){reply, word, next - word, false, false, NULL}, index);
    }
    if (whole.has_tool)
        write_piece(show, &(struct piece){reply, "", 0, true, false, NULL}, index);
    write_piece(show, &(struct piece){reply, "", 0, false, true, NULL}, index);
}

static void write_stream(const struct performance *show, const struct value *replies)
{
    VALUE_EACH (reply, replies)
        stream_reply(show, reply, reply_index);
    if (show->endpoint->protocol == PROTOCOL_OLLAMA)
        return;
    if (value_get_bool(value_get(show->request, "stream_options"), "include_usage"))
        write_take(show, openai_envelope(show, true));
    g_string_append(show->body, "data: [DONE]\n\n");
}

static struct value *generation(const struct performance *show, const struct value *replies)
{
    if (show->endpoint->protocol == PROTOCOL_OLLAMA) {
        struct piece piece = whole_piece(value_at(replies, 0));
        return ollama_chunk(show, &piece);
    }
    struct value *envelope = openai_envelope(show, true);
    VALUE_EACH (reply, replies) {
        struct piece piece = whole_piece(reply);
        add_choice(show, envelope, &piece, reply_index);
    }
    return envelope;
}

static struct value *embeddings(const struct performance *show, const struct value *replies)
{
    struct value *result = value_new_map();

    value_set(result, "model", value_get(show->request, "model"));
    VALUE_EACH (reply, replies) {
        const struct value *vector = value_get(reply, "embedding");
        if (show->endpoint->protocol == PROTOCOL_OPENAI) {
            struct value *item = value_append_take(value_ensure(result, "data", VALUE_LIST), value_new_map());
            value_set_string(result, "object", "list");
            value_set_string(item, "object", "embedding");
            value_set_number(item, "index", reply_index);
            value_set(item, "embedding", vector);
        } else if (strcmp(show->endpoint->path, "/api/embed") == 0) {
            value_append(value_ensure(result, "embeddings", VALUE_LIST), vector);
        } else {
            value_set(result, "embedding", vector);
        }
    }
    return result;
}

static const char *mismatch(const struct endpoint *endpoint, const struct value *reply)
{
    bool is_embedding = value_get(reply, "embedding") != NULL;

    if (endpoint->task == TASK_EMBED)
        return is_embedding ? NULL : "an embedding was asked for, but the next scripted reply is not one";
    if (is_embedding)
        return "text was asked for, but the next scripted reply is an embedding";
    if (endpoint->task == TASK_COMPLETE && value_get(reply, "tool"))
        return "the next scripted reply is a tool call, which only a chat request can get";
    return NULL;
}

/* A `body` is sent as it is, in place of an error with the text. */
static struct scripted_answer failure(const struct performance *show, int status, const char *text,
                                      const struct value *body)
{
    g_autoptr(Value) made = protocol_error(show->endpoint->path, text);

    append_value_text(show->body, body ? body : made);
    return (struct scripted_answer){status, TYPE_JSON, show->body, false, NULL};
}

struct scripted_answer scripted_answer(const struct value *script, GArray *uses, const struct endpoint *endpoint,
                                       const struct value *request)
{
    struct performance show = {endpoint, request, protocol_wants_stream(endpoint, request), g_string_new(NULL)};
    const struct value *batch = value_get(request, endpoint->task == TASK_EMBED ? "input" : "prompt");
    g_autoptr(Value) subjects = value_new_list();
    g_autoptr(Value) replies = value_new_list();
    g_autoptr(GArray) own_uses = g_array_new(false, true, sizeof(unsigned));
    struct scripted_answer answer = {200, TYPE_JSON, show.body, false, NULL};

    /* Each reply is matched against a prompt of a batch, or else against the whole request. */
    value_append_flat(subjects,
                      value_is(batch, VALUE_LIST) && value_is(value_at(batch, 0), VALUE_STRING) ? batch : request);
    VALUE_EACH (subject, subjects) {
        const struct value *reply = script_next(script, subject, uses ? uses : own_uses);
        if (value_get(reply, "status"))
            return failure(&show, (int)value_get_number(reply, "status", 0), "a scripted failure",
                           value_get(reply, "body"));
        const char *problem = reply ? mismatch(endpoint, reply) : NULL;
        if (!reply || problem) {
            answer = failure(&show, 500, problem ? problem : "the scripted replies have run out", NULL);
            answer.overrun = !reply;
            answer.problem = problem;
            return answer;
        }
        value_append(replies, reply);
    }
    if (show.streamed) {
        answer.content_type = endpoint->protocol == PROTOCOL_OPENAI ? TYPE_EVENTS : TYPE_JSON_LINES;
        write_stream(&show, replies);
    } else {
        write_take(&show, endpoint->task == TASK_EMBED ? embeddings(&show, replies) : generation(&show, replies));
    }
    return answer;
}

struct scripted_answer scripted_repeat(const struct value *response, const struct endpoint *endpoint)
{
    struct performance show = {endpoint, NULL, value_is(response, VALUE_LIST), g_string_new(NULL)};
    bool events = show.streamed && endpoint->protocol == PROTOCOL_OPENAI;
    g_autoptr(Value) chunks = value_new_list();

    value_append_flat(chunks, response);
    VALUE_EACH (chunk, chunks)
        write_take(&show, value_ref(chunk));
    g_string_append(show.body, events ? "data: [DONE]\n\n" : "");
    return (struct scripted_answer){200,
                                    events          ? TYPE_EVENTS
                                    : show.streamed ? TYPE_JSON_LINES
                                                    : TYPE_JSON,
                                    .body = show.body};
}
