#include "runner/gateway/protocol.h"

#include "core/json.h"
#include "core/phrase.h"
#include "core/text.h"

#include <string.h>

static const struct endpoint endpoints[] = {
    {"/api/chat", PROTOCOL_OLLAMA, TASK_CHAT},
    {"/api/generate", PROTOCOL_OLLAMA, TASK_COMPLETE},
    {"/api/embed", PROTOCOL_OLLAMA, TASK_EMBED},
    {"/api/embeddings", PROTOCOL_OLLAMA, TASK_EMBED},
    {"/v1/chat/completions", PROTOCOL_OPENAI, TASK_CHAT},
    {"/v1/completions", PROTOCOL_OPENAI, TASK_COMPLETE},
    {"/v1/embeddings", PROTOCOL_OPENAI, TASK_EMBED},
};

#define MODEL_PATH "/v1/models/"
#define OPENAI_MODEL "{\"id\": $model, \"object\": \"model\", \"created\": 0, \"owned_by\": \"library\"}"

static const struct {
    const char *path;
    int status;
    const char *body;
    const char *item; /* of a list of models, if there is a model */
} local_answers[] = {
    {"/api/tags", 200, .body = "{\"models\": [$item]}", .item = "{\"name\": $model, \"model\": $model}"},
    {"/v1/models", 200, .body = "{\"object\": \"list\", \"data\": [$item]}", .item = OPENAI_MODEL},
    {MODEL_PATH, 200, .body = OPENAI_MODEL},
    {"", 200, .body = "{}"},
    {"/", 200, .body = "{}"},
    {"/api/ps", 200, .body = "{\"models\": []}"},
    {"/api/pull", 200, .body = "{\"status\": \"success\"}"},
    {"/api/show", 200,
     .body = "{\"template\": \"\", \"details\": {}, \"model_info\": {}, \"capabilities\": [\"completion\"]}"},
    {"/api/version", 200, .body = "{\"version\": \"0.0.0\"}"},
    /* A client asks this to find out whether the server is vLLM. */
    {"/version", 404, .body = "{\"error\": \"not found\"}"},
};

const struct endpoint *protocol_endpoint(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(endpoints); i++)
        if (strcmp(endpoints[i].path, path) == 0)
            return &endpoints[i];
    return NULL;
}

bool protocol_wants_stream(const struct endpoint *endpoint, const struct value *request)
{
    const struct value *stream = value_get(request, "stream");

    if (endpoint->task == TASK_EMBED)
        return false;
    return value_is(stream, VALUE_BOOL) ? value_is_true(stream) : endpoint->protocol == PROTOCOL_OLLAMA;
}

struct value *protocol_local_answer(const char *path, const char *model, int *status)
{
    bool names_model = g_str_has_prefix(path, MODEL_PATH);
    g_autoptr(Value) name = value_new_string(names_model ? path + strlen(MODEL_PATH) : model);
    g_autofree char *quoted = json_print(name, JSON_COMPACT);

    for (size_t i = 0; i < G_N_ELEMENTS(local_answers); i++) {
        if (strcmp(names_model ? MODEL_PATH : path, local_answers[i].path) != 0)
            continue;
        g_autoptr(GString) body = g_string_new(local_answers[i].body);
        g_string_replace(body, "$item", model ? or_empty(local_answers[i].item) : "", 1);
        g_string_replace(body, "$model", quoted, 0);
        *status = local_answers[i].status;
        return json_parse(body->str, body->len, NULL);
    }
    return NULL;
}

struct value *protocol_error(const char *path, const char *message)
{
    struct value *body = value_new_map();

    if (g_str_has_prefix(path, "/v1/")) {
        struct value *error = value_ensure(body, "error", VALUE_MAP);
        value_set_string(error, "message", message);
        value_set_string(error, "type", "api_error");
    } else {
        value_set_string(body, "error", message);
    }
    return body;
}

static bool has_type(const char *content_type, const char *type)
{
    return content_type && g_ascii_strncasecmp(content_type, type, strlen(type)) == 0;
}

bool protocol_is_stream(const char *content_type)
{
    return has_type(content_type, TYPE_EVENTS) || has_type(content_type, TYPE_JSON_LINES);
}

/* Moves the JSON that has gathered in `pending`, if any, to the list. */
static bool take_chunk(struct value *chunks, GString *pending)
{
    const char *text = g_strstrip(pending->str);
    bool is_chunk = *text && strcmp(text, "[DONE]") != 0;
    struct value *chunk = is_chunk ? json_parse(text, strlen(text), NULL) : NULL;

    g_string_truncate(pending, 0);
    if (chunk)
        value_append_take(chunks, chunk);
    return chunk || !is_chunk;
}

/* A chunk is a line, or in server-sent events the `data:` lines up to a blank one. */
static struct value *decode_stream(const char *text, bool events)
{
    g_autoptr(Value) chunks = value_new_list();
    g_autoptr(GString) pending = g_string_new(NULL);

    while (*text) {
        size_t length = strcspn(text, "\n");
        bool blank = length == 0 || *text == '\r';

        if (!events)
            g_string_append_len(pending, text, length);
        else if (strncmp(text, "data:", 5) == 0)
            g_string_append_c(g_string_append_len(pending, text + 5, length - 5), '\n');
        if ((!events || blank) && !take_chunk(chunks, pending))
            return NULL;
        text += length + (text[length] == '\n');
    }
    return take_chunk(chunks, pending) ? g_steal_pointer(&chunks) : NULL;
}

struct value *protocol_decode(const char *content_type, const char *body, size_t length)
{
    g_autofree char *text = g_utf8_make_valid(length ? body : "", length);

    if (protocol_is_stream(content_type))
        return decode_stream(text, has_type(content_type, TYPE_EVENTS));
    return json_parse(text, strlen(text), NULL);
}

static void append_text(GString *text, const struct value *part)
{
    const struct value *pieces[] = {value_get(value_get(part, "message"), "content"),
                                    value_get(value_get(part, "delta"), "content"), value_get(part, "response"),
                                    value_get(part, "text")};

    for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++)
        g_string_append_len(text, value_string(pieces[i]), value_string_length(pieces[i]));
    if (value_is(part, VALUE_LIST))
        VALUE_EACH (item, part)
            append_text(text, item);
    else if (part)
        append_text(text, value_get(part, "choices"));
}

struct value *protocol_text(const struct value *response)
{
    g_autoptr(GString) text = g_string_new(NULL);

    append_text(text, response);
    return value_new_bytes(text->str, text->len);
}

/* A stream gives a text in pieces, which gather in a list until the end. */
static void add_piece(struct value *map, const char *key, const struct value *piece)
{
    if (value_string_length(piece))
        value_append(value_ensure(map, key, VALUE_LIST), piece);
}

static void join_pieces(struct value *map, const char *key)
{
    g_autoptr(GString) text = g_string_new(NULL);

    VALUE_EACH (piece, value_get(map, key))
        g_string_append_len(text, value_string(piece), value_string_length(piece));
    if (value_is(value_get(map, key), VALUE_LIST))
        value_set_take(map, key, value_new_bytes(text->str, text->len));
}

/* The item of a list that is being built which a part's `index` names, or else the one at `otherwise`; a new one if
 * there is none there. */
static struct value *slot_for(struct value *list, const struct value *part, size_t otherwise)
{
    double index = value_get_number(part, "index", otherwise);

    if (index >= 0 && index < value_count(list))
        return (struct value *)value_at(list, (size_t)index);
    return value_append_take(list, value_new_map());
}

static void gather_choice(struct value *reply, const struct value *choice)
{
    const struct value *message = value_get(choice, value_get(choice, "delta") ? "delta" : "message");

    add_piece(reply, "text", value_get(message, "content"));
    add_piece(reply, "text", value_get(choice, value_get(choice, "response") ? "response" : "text"));
    add_piece(reply, "thinking", value_get(message ? message : choice, "thinking"));
    add_piece(reply, "thinking",
              value_get(message, value_get(message, "reasoning") ? "reasoning" : "reasoning_content"));
    if (value_get_is(choice, "done_reason", "length") || value_get_is(choice, "finish_reason", "length"))
        value_set_bool(reply, "truncated", true);
    VALUE_EACH (part, value_get(message, "tool_calls")) {
        const struct value *function = value_get(part, "function"), *arguments = value_get(function, "arguments");
        struct value *call = slot_for(value_ensure(reply, "calls", VALUE_LIST), part, G_MAXSIZE);
        g_autoptr(Value) text = arguments ? json_as_text(arguments) : NULL;

        value_ensure(call, "tool", VALUE_LIST);
        add_piece(call, "tool", value_get(function, "name"));
        add_piece(call, "arguments", text);
    }
}

static void finish_reply(struct value *reply)
{
    join_pieces(reply, "text");
    join_pieces(reply, "thinking");
    VALUE_EACH (each, value_get(reply, "calls")) {
        struct value *call = (struct value *)each;

        join_pieces(call, "tool");
        join_pieces(call, "arguments");
        const struct value *text = value_get(call, "arguments");
        struct value *arguments = text ? json_parse(value_string(text), value_string_length(text), NULL) : NULL;
        if (arguments)
            value_set_take(call, "arguments", arguments);
    }
}

struct value *protocol_replies(const struct value *response)
{
    g_autoptr(Value) chunks = value_new_list();
    struct value *replies = value_new_list();

    value_append_flat(chunks, response);
    VALUE_EACH (chunk, chunks) {
        if (!value_get(chunk, "choices"))
            gather_choice(slot_for(replies, NULL, 0), chunk);
        VALUE_EACH (choice, value_get(chunk, "choices"))
            gather_choice(slot_for(replies, choice, choice_index), choice);
    }
    VALUE_EACH (reply, replies)
        finish_reply((struct value *)reply);
    return replies;
}

static bool chunk_reports_failure(const struct value *chunk)
{
    const struct value *error = value_get(chunk, "error");

    /* On /v1, Ollama turns a crash into a chunk that names no model. Azure opens a sound stream with such a chunk, but
     * leaves its `object` empty too. */
    if (value_get_is(chunk, "model", "") && value_string_length(value_get(chunk, "object")))
        return true;
    return value_string_length(error) || value_count(error) || value_is_true(error);
}

const struct value *protocol_failure(const struct value *response)
{
    if (!value_is(response, VALUE_LIST))
        return chunk_reports_failure(response) ? response : NULL;
    VALUE_EACH (chunk, response)
        if (chunk_reports_failure(chunk))
            return chunk;
    return NULL;
}

static bool ends_reply(const char *line, size_t length)
{
    static const char *const marks[] = {"data: [DONE]", "data:[DONE]", "\"done\":true", "\"done\": true"};

    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        const char *found = text_find(line, length, marks[i], strlen(marks[i]));
        if (found && (found == line || *marks[i] == '"'))
            return true;
    }
    return false;
}

size_t protocol_passable_length(const char *bytes, size_t length)
{
    const char *line = bytes;

    for (const char *end; (end = memchr(line, '\n', bytes + length - line)); line = end + 1)
        if (ends_reply(line, end - line))
            break;
    return line - bytes;
}
