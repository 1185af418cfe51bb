#include "runner/gateway/protocol.h"

#include "core/json.h"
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

static const struct {
    const char *path;
    int status;
    const char *body;
} fixed_answers[] = {
    {"", 200, "{}"},
    {"/", 200, "{}"},
    {"/api/ps", 200, "{\"models\": []}"},
    {"/api/pull", 200, "{\"status\": \"success\"}"},
    {"/api/show", 200, "{\"template\": \"\", \"details\": {}, \"model_info\": {}, \"capabilities\": [\"completion\"]}"},
    {"/api/version", 200, "{\"version\": \"0.0.0\"}"},
    /* A client asks this to find out whether the server is vLLM. */
    {"/version", 404, "{\"error\": \"not found\"}"},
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

static struct value *ollama_models(const char *model)
{
    struct value *answer = value_new_map();
    struct value *models = value_ensure(answer, "models", VALUE_LIST);

    if (model) {
        struct value *item = value_append_take(models, value_new_map());
        value_set_string(item, "name", model);
        value_set_string(item, "model", model);
    }
    return answer;
}

static struct value *openai_model(const char *model)
{
    struct value *item = value_new_map();

    value_set_string(item, "id", model);
    value_set_string(item, "object", "model");
    value_set_number(item, "created", 0);
    value_set_string(item, "owned_by", "library");
    return item;
}

static struct value *openai_models(const char *model)
{
    struct value *answer = value_new_map();

    value_set_string(answer, "object", "list");
    struct value *models = value_ensure(answer, "data", VALUE_LIST);
    if (model)
        value_append_take(models, openai_model(model));
    return answer;
}

struct value *protocol_local_answer(const char *path, const char *model, int *status)
{
    *status = 200;
    if (strcmp(path, "/api/tags") == 0)
        return ollama_models(model);
    if (strcmp(path, "/v1/models") == 0)
        return openai_models(model);
    if (g_str_has_prefix(path, "/v1/models/"))
        return openai_model(path + strlen("/v1/models/"));
    for (size_t i = 0; i < G_N_ELEMENTS(fixed_answers); i++) {
        if (strcmp(path, fixed_answers[i].path) == 0) {
            *status = fixed_answers[i].status;
            return json_parse(fixed_answers[i].body, strlen(fixed_answers[i].body), NULL);
        }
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

static void append_string(GString *text, const struct value *item)
{
    if (value_is(item, VALUE_STRING))
        g_string_append_len(text, value_string(item), value_string_length(item));
}

static void append_text(GString *text, const struct value *part)
{
    if (value_is(part, VALUE_LIST)) {
        VALUE_EACH (item, part)
            append_text(text, item);
    } else if (part) {
        append_string(text, value_get(value_get(part, "message"), "content"));
        append_string(text, value_get(value_get(part, "delta"), "content"));
        append_string(text, value_get(part, "response"));
        append_string(text, value_get(part, "text"));
        append_text(text, value_get(part, "choices"));
    }
}

struct value *protocol_text(const struct value *response)
{
    g_autoptr(GString) text = g_string_new(NULL);

    append_text(text, response);
    return value_new_bytes(text->str, text->len);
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
