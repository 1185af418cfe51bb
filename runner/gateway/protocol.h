/* What the gateway knows of Ollama's and OpenAI's protocols: their paths, and how to read a reply. */
#pragma once

#include "core/value.h"

#define TYPE_JSON "application/json"
#define TYPE_JSON_LINES "application/x-ndjson"
#define TYPE_EVENTS "text/event-stream"

enum protocol { PROTOCOL_OLLAMA, PROTOCOL_OPENAI };
enum task { TASK_CHAT, TASK_COMPLETE, TASK_EMBED };

/* A path at which a model does work. No other is ever forwarded. */
struct endpoint {
    const char *path;
    enum protocol protocol;
    enum task task;
};

const struct endpoint *protocol_endpoint(const char *path);
bool protocol_wants_stream(const struct endpoint *endpoint, const struct value *request);

/* Answers a question about the server or its models, as if `model` (which may be NULL) were installed. Returns NULL
 * if the path is no such question. */
struct value *protocol_local_answer(const char *path, const char *model, int *status);

/* An error body as the clients of that path expect it. */
struct value *protocol_error(const char *path, const char *message);

bool protocol_is_stream(const char *content_type);

/* A body's JSON, or the list of a stream's chunks. NULL if it is neither. Broken bytes count as U+FFFD. */
struct value *protocol_decode(const char *content_type, const char *body, size_t length);

/* The text of a decoded reply, joined over its chunks and choices. */
struct value *protocol_text(const struct value *response);

/* What a decoded reply says, in a script's form: a list with {text, thinking, calls, truncated} for each choice. */
struct value *protocol_replies(const struct value *response);

/* The part of a decoded reply that reports a failure in spite of its status, as when the model crashed in mid-stream;
 * or NULL. */
const struct value *protocol_failure(const struct value *response);

/* How many of these bytes of a stream can be passed on: whole lines, up to the one that ends the reply. */
size_t protocol_passable_length(const char *bytes, size_t length);
