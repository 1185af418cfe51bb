#include "runner/gateway/description.h"

#include "core/json.h"
#include "core/phrase.h"
#include "runner/gateway/call.h"
#include "runner/gateway/cassette.h"
#include "runner/gateway/forward.h"
#include "runner/gateway/protocol.h"
#include "runner/gateway/recording.h"
#include "runner/gateway/upstream.h"

#include <string.h>
#include <time.h>

/* mellea waits for 5 s, and then takes the server for one that has no version. */
enum { TIMEOUT_MS = 4000 };

#define NOT_FOUND "{\"error\":\"not found\"}"

struct question {
    struct route *route;
    struct client *client;
    char *path;
    struct secrets *secrets;
    struct value *recording; /* with the answer that stands so far */
    struct transfer *transfer;
};

static void answer(struct question *question)
{
    const struct value *body = value_get(question->recording, "reply");

    g_queue_remove(&question->route->questions, question);
    client_reply(question->client, (int)recording_integer(question->recording, "status"), TYPE_JSON, value_string(body),
                 value_string_length(body));
    value_unref(question->recording);
    secrets_free(question->secrets);
    g_free(question->path);
    g_free(question);
}

/* A fill that has nothing to record needs no server, so this counts only once a call goes to it. */
static void note_doubt(const struct question *question, const char *what)
{
    g_autofree char *doubt = g_strdup_printf(
        "the upstream was asked for %s, on which the client's requests depend, and %s", question->path, what);

    g_free(question->route->doubt);
    question->route->doubt = secrets_hide_text(question->secrets, doubt);
}

void description_drop(struct question *question)
{
    transfer_cancel(question->transfer);
    answer(question);
}

/* Refusals are all kept in one form, since an error page may differ each time. */
static void keep(struct question *question, const struct http_reply *reply)
{
    const struct route_options *options = &question->route->options;
    g_autoptr(Value) said = reply->status == 200 ? json_parse(reply->body, reply->body_length, NULL) : NULL;
    g_autoptr(GError) error = NULL;

    value_remove(said, "modelfile"); /* it names the server's folders */
    g_autoptr(Value) clean = secrets_hide(question->secrets, said);
    g_autofree char *text = said ? json_print(clean, JSON_COMPACT) : g_strdup(NOT_FOUND);
    if (value_get_is(question->recording, "reply", text))
        return;
    value_set_number(question->recording, "status", said ? 200 : 404);
    value_set_string(question->recording, "reply", text);
    value_set_number(question->recording, "recorded", time(NULL));

    g_autoptr(Value) recordings = value_new_list();
    value_append(recordings, question->recording);
    if (options->cassette && options->mode != MODE_LIVE &&
        !cassette_change(options->cassette, NULL, recordings, &error))
        route_note_problem(question->route, error->message);
}

static void receive(const struct http_reply *reply, void *data)
{
    struct question *question = data;

    /* Some servers answer 500 to any path that they do not know. */
    if (reply->problem || (upstream_is_busy(reply->status) && reply->status != 500))
        note_doubt(question, first_text(reply->problem, "was busy or failed"));
    else if (client_has_left(question->client))
        note_doubt(question, "answered after the client had stopped waiting");
    else
        keep(question, reply);
    answer(question);
}

/* The recording of this question, or else a new one with the gateway's own answer. */
static struct value *answer_so_far(struct route *route, const struct server_request *received, const GString *body)
{
    const struct route_options *options = &route->options;
    g_autofree char *path = g_strconcat("server:", received->path, NULL);
    g_autoptr(Value) recording = recording_new(received->method, path, body, options->model);
    g_autoptr(GError) error = NULL;
    struct value *found = NULL;
    int status;
    g_autoptr(Value) own = protocol_local_answer(received->path, options->model, &status);

    for (const char *const *zero = KEYS("repeat", "occurrence", "latency_us"); *zero; zero++)
        value_set_number(recording, *zero, 0);
    value_set_string(recording, "model", or_empty(options->model));
    value_set_string(recording, "content_type", TYPE_JSON);
    value_set_number(recording, "status", status);
    value_set_take(recording, "reply", json_as_text(own));
    if (options->cassette && options->mode != MODE_LIVE && !cassette_find(options->cassette, recording, &found, &error))
        route_note_problem(route, error->message);
    return found ? found : g_steal_pointer(&recording);
}

bool description_serve(struct route *route, struct client *client, const struct server_request *received)
{
    const struct route_options *options = &route->options;
    g_autofree char *asked = g_strjoin(" ", received->method, received->path, NULL);

    if (options->script || options->stand_in || received->body_length > REQUEST_BYTES_MAX ||
        !g_strv_contains(KEYS("GET /version", "GET /api/version", "POST /api/show"), asked))
        return false;
    struct question *question = g_new0(struct question, 1);
    *question = (struct question){route, client, g_strdup(received->path), .secrets = secrets_new()};
    g_autofree char *url = upstream_url(or_empty(options->upstream), received->path);
    g_auto(GStrv) headers = forward_headers(route, received, question->secrets);
    struct http_request request = {.method = received->method,
                                   .url = url,
                                   .headers = (const char *const *)headers,
                                   .body = received->body,
                                   .body_length = received->body_length,
                                   .timeout_ms = TIMEOUT_MS};

    secrets_add_all(question->secrets, options->secrets);
    secrets_add_request(question->secrets, url, request.headers);
    g_autoptr(GString) body = secrets_hide_bytes(question->secrets, received->body, received->body_length);
    secrets_add_shown(question->secrets, route->gateway->secrets);
    question->recording = answer_so_far(route, received, body);
    g_queue_push_tail(&route->questions, question);
    if (options->mode == MODE_REPLAY || !options->upstream)
        answer(question);
    else
        question->transfer = upstream_send(recorder_upstream(route->gateway->recorder), &request,
                                           (struct transfer_handlers){NULL, receive, question});
    return true;
}
