#include "runner/gateway/call.h"

#include "core/json.h"
#include "core/phrase.h"
#include "core/text.h"
#include "runner/gateway/borrow.h"
#include "runner/gateway/forward.h"
#include "runner/gateway/identity.h"
#include "runner/gateway/miss.h"
#include "runner/gateway/protocol.h"
#include "runner/gateway/recording.h"
#include "runner/gateway/scrub.h"

#include <math.h>
#include <string.h>
#include <time.h>

enum { SHOWN_REPLY_COLUMNS = 300, STATUS_NO_REPLY = 502 };

/* What the calls of a gateway share. */
struct recorder {
    struct upstream *upstream;
    struct identities *identities;
    GHashTable *flights; /* the recordings being made. A call that wants one of them waits, then replays it */
    GQueue waiting;      /* calls that wait for a flight or an identity */
    GQueue unsaved;      /* calls whose replies wait for the next commit, and are delivered only after it */
    struct event *commit;
};

struct call {
    struct route *route;
    struct recorder *recorder;
    struct value *recording; /* the request, and in time its reply */
    char *former_key;        /* under which an older cassette may have it; or NULL */
    struct secrets *secrets;
    struct http_request request; /* as it goes upstream; borrowed at first, and copied if the call has to wait */
    GStrv headers;
    GStringChunk *texts;

    /* The asker is a client of route_url(), or else a caller of route_send(). */
    struct client *client;
    struct value *log_entry;
    size_t read_length;   /* how much of a stream has been passed on */
    size_t passed_length; /* and how long that was once scrubbed */
    void (*done)(const struct http_reply *reply, void *data);
    void *data;

    char *flight;
    struct transfer *transfer;
    GQueue *queue; /* the recorder's queue that it is in, or NULL */
    struct event *wake;
    gint64 identity_since_us; /* no older word on the model's identity will do */
    bool asked_identity;
    bool answered;
    bool committed;
    char *storage_problem;
};

static void advance(struct call *call);

static const char *member(const struct call *call, const char *name)
{
    return value_get_string(call->recording, name);
}

static bool is_recording(const struct call *call)
{
    const struct route_options *options = &call->route->options;

    return options->cassette && (options->mode == MODE_FILL || options->mode == MODE_RECORD);
}

/* Waiting and waking. A call is always woken from the loop, so that no callback runs inside another call's work. */

static void resume(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *data)
{
    advance(data);
}

static void join(struct call *call, GQueue *queue)
{
    call->queue = queue;
    g_queue_push_tail(queue, call);
}

static void leave_queue(struct call *call)
{
    if (call->queue)
        g_queue_remove(call->queue, call);
    call->queue = NULL;
}

static void wake(struct call *call)
{
    leave_queue(call);
    if (!call->wake)
        call->wake = evtimer_new(loop_base(call->route->gateway->loop), resume, call);
    event_active(call->wake, EV_TIMEOUT, 0);
}

static void wake_waiting(void *data)
{
    struct recorder *recorder = data;

    while (recorder->waiting.head)
        wake(recorder->waiting.head->data);
}

/* Stores, in one transaction, every finished reply that belongs in the cassette. */
static void commit_to(struct recorder *recorder, struct cassette *cassette)
{
    g_autoptr(Value) recordings = value_new_list();
    g_autoptr(GPtrArray) calls = g_ptr_array_new();
    g_autoptr(GError) error = NULL;

    for (GList *link = recorder->unsaved.head; link; link = link->next) {
        struct call *call = link->data;
        if (call->route->options.cassette != cassette)
            continue;
        if (call->route->options.max_age_s)
            cassette_expire(cassette, time(NULL) - call->route->options.max_age_s);
        value_append(recordings, call->recording);
        g_ptr_array_add(calls, call);
    }
    cassette_store(cassette, recordings, &error);
    EACH (struct call, call, calls) {
        call->committed = true;
        /* A reply that has been paid for is no less good for a cache that is full. */
        call->storage_problem = error && !call->route->options.max_age_s ? g_strdup(error->message) : NULL;
        wake(call);
    }
}

static void commit(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *data)
{
    struct recorder *recorder = data;

    for (const struct call *first; (first = g_queue_peek_head(&recorder->unsaved));)
        commit_to(recorder, first->route->options.cassette);
}

struct recorder *recorder_new(struct loop *loop)
{
    struct recorder *recorder = g_new0(struct recorder, 1);

    recorder->upstream = upstream_new(loop);
    recorder->identities = identities_new(recorder->upstream, wake_waiting, recorder);
    recorder->flights = g_hash_table_new(g_str_hash, g_str_equal);
    recorder->commit = evtimer_new(loop_base(loop), commit, recorder);
    return recorder;
}

void recorder_free(struct recorder *recorder)
{
    identities_free(recorder->identities);
    upstream_free(recorder->upstream);
    g_hash_table_unref(recorder->flights);
    event_free(recorder->commit);
    g_free(recorder);
}

struct upstream *recorder_upstream(const struct recorder *recorder)
{
    return recorder->upstream;
}

/* Ending a call. */

/* After this the call no longer touches its route, which its asker may then close. */
static void detach(struct call *call)
{
    g_queue_remove(&call->route->calls, call);
    leave_queue(call);
    g_clear_pointer(&call->transfer, transfer_cancel);
    g_clear_pointer(&call->wake, event_free);
    if (call->flight) {
        g_hash_table_remove(call->recorder->flights, call->flight);
        wake_waiting(call->recorder);
    }
}

static void call_free(struct call *call)
{
    value_unref(call->recording);
    secrets_free(call->secrets);
    g_strfreev(call->headers);
    g_clear_pointer(&call->texts, g_string_chunk_free);
    g_free(call->flight);
    g_free(call->former_key);
    g_free(call->storage_problem);
    g_free(call);
}

static void answer_client(struct call *call, const struct http_reply *reply)
{
    if (reply->problem) {
        if (call->passed_length)
            client_end(call->client, false);
        else
            client_refuse(call->client, member(call, "path"), STATUS_NO_REPLY, reply->problem);
        return;
    }
    route_log_reply(call->log_entry, reply->status, reply->content_type, reply->body, reply->body_length);
    if (call->passed_length) {
        client_write(call->client, reply->body + call->passed_length, reply->body_length - call->passed_length);
        client_end(call->client, true);
        return;
    }
    if (client_has_left(call->client))
        route_note_problem(call->route, "the client stopped waiting before the model had answered");
    client_reply(call->client, reply->status, reply->content_type, reply->body, reply->body_length);
}

static void finish(struct call *call, const struct http_reply *reply)
{
    detach(call);
    if (call->client)
        answer_client(call, reply);
    else
        call->done(reply, call->data);
    call_free(call);
}

/* Ends a call that gave no recording, so that the next attempt takes its place in the count. */
static void finish_failed(struct call *call, const struct http_reply *reply)
{
    route_return_occurrence(call->route, call->recording);
    finish(call, reply);
}

G_GNUC_PRINTF(2, 3)
static void fail_call(struct call *call, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *problem = secrets_hide_text(call->secrets, text);
    route_note_problem(call->route, problem);
    finish_failed(call, &(struct http_reply){.problem = problem});
}

static void fail_upstream(struct call *call, const char *what)
{
    g_autofree char *url = secrets_hide_url(call->secrets, call->request.url);

    fail_call(call, "the upstream %s %s", url, what);
}

static struct http_reply reply_of(const struct value *recording, bool replayed)
{
    const struct value *body = value_get(recording, "reply");

    return (struct http_reply){
        .status = (int)recording_integer(recording, "status"),
        .content_type = value_get_string(recording, "content_type"),
        .body = value_string(body),
        .body_length = value_string_length(body),
        .digest = value_get_string(recording, "digest"),
        .replayed = replayed,
        .latency_ms = value_get_number(recording, "latency_us", 0) / 1000,
    };
}

static void deliver(struct call *call, const struct value *recording, bool replayed)
{
    struct http_reply reply = reply_of(recording, replayed);

    route_log_source(call->route, recording, !replayed || cassette_is_fresh(call->route->options.cassette, recording));
    finish(call, &reply);
}

void call_drop(struct call *call)
{
    if (call->queue == &call->recorder->unsaved)
        commit_to(call->recorder, call->route->options.cassette);
    route_note_problem(call->route, call->storage_problem);
    if (call->client) {
        fail_call(call, "the case ended while the model was still answering %s", member(call, "path"));
        return;
    }
    detach(call);
    call_free(call);
}

/* Asking the upstream. */

/* Passes a stream on as it comes. Its last line waits for the commit, since a client may leave on seeing it. */
static bool pass_on(const struct http_reply *so_far, void *data)
{
    struct call *call = data;

    if (!protocol_is_stream(so_far->content_type))
        return false;
    size_t length = protocol_passable_length(so_far->body + call->read_length, so_far->body_length - call->read_length);
    g_autoptr(GString) lines = secrets_hide_bytes(call->secrets, so_far->body + call->read_length, length);

    if (length && !call->read_length)
        client_begin(call->client, so_far->status, so_far->content_type);
    if (length)
        client_write(call->client, lines->str, lines->len);
    call->read_length += length;
    call->passed_length += lines->len;
    return call->read_length > 0;
}

/* Why a reply is no answer from a model, or NULL if it is one. */
static char *fault_of(const struct call *call, const struct http_reply *reply)
{
    bool succeeded = reply->status / 100 == 2;
    bool must_decode = call->client || g_str_has_prefix(reply->content_type, TYPE_JSON);
    g_autoptr(Value) response =
        succeeded ? protocol_decode(reply->content_type, reply->body, reply->body_length) : NULL;
    bool is_empty = !response || (call->client && value_count(response) == 0);
    const struct value *failure = protocol_failure(response);

    if (succeeded && !failure && !(must_decode && is_empty))
        return NULL;
    g_autoptr(Value) text = failure ? json_as_text(failure) : value_new_bytes(reply->body, reply->body_length);
    g_autofree char *shown = text_one_line(value_string(text), value_string_length(text), SHOWN_REPLY_COLUMNS);
    if (!succeeded)
        return g_strdup_printf("answered with status %d: %s", reply->status, shown);
    return g_strconcat(failure ? "failed while answering: " : "sent no model's reply: ", shown, NULL);
}

static void keep_reply(struct call *call, const struct http_reply *reply)
{
    g_autoptr(GString) body = secrets_hide_bytes(call->secrets, reply->body, reply->body_length);
    g_autofree char *content_type = secrets_hide_text(call->secrets, reply->content_type);

    value_set_number(call->recording, "status", reply->status);
    value_set_string(call->recording, "content_type", content_type);
    value_set_take(call->recording, "reply", value_new_bytes(body->str, body->len));
    value_set_number(call->recording, "latency_us", round(reply->latency_ms * 1000));
    value_set_number(call->recording, "recorded", time(NULL));
}

/* The model's identity, or NULL if the call has to wait for it, or has ended. */
static const struct identity *await_identity(struct call *call)
{
    const struct identity *identity =
        identities_get(call->recorder->identities, call->client ? call->route->options.upstream : call->request.ollama,
                       call->request.headers, member(call, "model"), call->identity_since_us);
    bool failed_earlier = identity && identity->problem && !call->asked_identity;

    call->asked_identity = true;
    if (failed_earlier) {
        call->identity_since_us = g_get_monotonic_time();
        return await_identity(call);
    }
    if (identity && !identity->problem)
        return identity;
    if (identity)
        fail_upstream(call, identity->problem);
    else
        join(call, &call->recorder->waiting);
    return NULL;
}

/* A reply does not say which weights gave it, so it counts only once the server is seen to have the same ones still. */
static void accept_reply(struct call *call)
{
    if (*member(call, "digest") && !await_identity(call))
        return;
    if (!is_recording(call)) {
        deliver(call, call->recording, false);
        return;
    }
    /* A timer of no length fires after the sockets that are ready, so that their replies share the commit. */
    join(call, &call->recorder->unsaved);
    event_add(call->recorder->commit, &(struct timeval){0});
}

/* What only looks like a key, such as a session's id, and a plain word that is not hidden, do not count. */
static bool repeats_secret(const struct call *call, const struct http_reply *received)
{
    for (enum secrets_use use = SECRETS_SHOWN; use <= SECRETS_KEY; use++)
        if (!secrets_change(call->secrets, use, received->body, received->body_length))
            return false;
    return true;
}

static void receive_reply(const struct http_reply *received, void *data)
{
    struct call *call = data;

    call->transfer = NULL;
    if (received->problem) {
        fail_upstream(call, received->problem);
        return;
    }
    if (call->request.refuses_secrets && received->status / 100 == 2 && repeats_secret(call, received)) {
        fail_call(call, "the reply repeats a secret, which was hidden before the assertions could see it");
        return;
    }
    keep_reply(call, received);
    struct http_reply reply = reply_of(call->recording, false);
    g_autofree char *fault = call->client || is_recording(call) ? fault_of(call, &reply) : NULL;

    if (fault && call->client) {
        g_autofree char *url = secrets_hide_url(call->secrets, call->request.url);
        g_autofree char *problem = g_strdup_printf("the upstream %s %s", url, fault);
        route_note_problem(call->route, problem);
    }
    if (fault ||
        (is_recording(call) && call->request.worth_keeping && !call->request.worth_keeping(&reply, call->data))) {
        call->route->log.evidence = EVIDENCE_LIVE;
        finish_failed(call, &reply);
    } else {
        call->answered = true;
        call->identity_since_us = g_get_monotonic_time();
        accept_reply(call);
    }
}

/* Notes who is about to answer. Returns false if the call has to wait for that, or has ended. */
static bool identify(struct call *call)
{
    const struct route_options *options = &call->route->options;
    const struct identity *identity = await_identity(call);

    if (!identity)
        return false;
    value_set_string(call->recording, "digest", identity->digest);
    value_set_string(call->recording, "server", identity->server);
    /* Filling must not add to recordings that other weights of that name have made. */
    const char *recorded = options->mode == MODE_FILL && options->cassette && !options->max_age_s
                               ? cassette_digest(options->cassette, member(call, "model"))
                               : NULL;
    if (!recorded || strcmp(recorded, identity->digest) == 0)
        return true;
    fail_call(call,
              "the upstream's %s (digest %.12s) is not the one recorded in %s (digest %.12s)\n"
              "  hint: record afresh with --mode record, or fill from a server that has the recorded model",
              member(call, "model"), first_text(identity->digest, "unknown"), cassette_path(options->cassette),
              first_text(recorded, "unknown"));
    return false;
}

/* Makes the request the call's own, since its asker's copy is about to go. */
static void keep_request(struct call *call)
{
    struct http_request *request = &call->request;

    if (call->texts)
        return;
    call->texts = g_string_chunk_new(strlen(request->url) + request->body_length + 1);
    call->headers = g_strdupv((char **)request->headers);
    *request = (struct http_request){
        .method = member(call, "method"),
        .url = g_string_chunk_insert(call->texts, request->url),
        .headers = (const char *const *)call->headers,
        .body = g_string_chunk_insert_len(call->texts, request->body_length ? request->body : "", request->body_length),
        .body_length = request->body_length,
        .unsendable = request->unsendable ? g_string_chunk_insert(call->texts, request->unsendable) : NULL,
        .ollama = request->ollama ? g_string_chunk_insert(call->texts, request->ollama) : NULL,
        .timeout_ms = request->timeout_ms,
        .refuses_secrets = request->refuses_secrets,
        .worth_keeping = request->worth_keeping,
    };
}

static void send_upstream(struct call *call)
{
    const struct route_options *options = &call->route->options;
    g_autofree char *id = is_recording(call) ? recording_id(call->recording) : NULL;
    g_autofree char *flight = id ? g_strconcat(id, cassette_path(options->cassette), NULL) : NULL;
    const char *obstacle = flight && !options->max_age_s ? cassette_failure(options->cassette) : NULL;

    if (obstacle || call->request.unsendable) {
        fail_call(call, "%s", obstacle ? obstacle : call->request.unsendable);
        return;
    }
    keep_request(call);
    if (flight && g_hash_table_contains(call->recorder->flights, flight)) {
        join(call, &call->recorder->waiting);
        return;
    }
    if ((call->client || (call->request.ollama && flight)) && !identify(call))
        return;
    if (call->client && call->route->doubt) {
        fail_call(call, "%s", call->route->doubt);
        return;
    }
    call->flight = g_steal_pointer(&flight);
    if (call->flight)
        g_hash_table_add(call->recorder->flights, call->flight);
    call->transfer = upstream_send(call->recorder->upstream, &call->request,
                                   (struct transfer_handlers){call->client ? pass_on : NULL, receive_reply, call});
}

/* Replaying. */

/* In fill mode, a recording counts as missing once it has expired, or once recording with other weights has begun. */
static bool is_current(const struct route_options *options, const struct value *found)
{
    if (options->mode != MODE_FILL)
        return true;
    if (options->max_age_s)
        return recording_integer(found, "recorded") >= time(NULL) - options->max_age_s;
    return (!recording_is_served(found) && value_get_is(found, "digest", "")) ||
           value_get_is(found, "digest", cassette_digest(options->cassette, value_get_string(found, "model")));
}

/* Returns false if there is no reply to borrow. */
static bool deliver_borrowed(struct call *call)
{
    struct scripted_answer answer = borrow_reply(call->route, call->log_entry);
    g_autoptr(GString) body = answer.body;

    if (body)
        finish(call,
               &(struct http_reply){NULL, answer.status, answer.content_type, body->str, body->len, .replayed = true});
    return body != NULL;
}

/* A cache forgets what other weights of that name have said. With the server down, what it has is the best there is. */
static void replay_if_same_weights(struct call *call, const struct value *found)
{
    const struct identity *identity = identities_get(call->recorder->identities, call->request.ollama,
                                                     call->request.headers, member(call, "model"), 0);

    keep_request(call);
    if (!identity)
        join(call, &call->recorder->waiting);
    else if (!identity->digest || value_get_is(found, "digest", identity->digest))
        deliver(call, found, true);
    else
        send_upstream(call);
}

static void advance(struct call *call)
{
    const struct route_options *options = &call->route->options;
    bool may_replay = options->cassette && options->mode != MODE_LIVE &&
                      (options->mode != MODE_RECORD || cassette_is_fresh(options->cassette, call->recording));
    g_autoptr(Value) found = NULL;
    g_autoptr(GError) error = NULL;

    if (call->storage_problem) {
        fail_call(call, "%s", call->storage_problem);
    } else if (call->committed) {
        deliver(call, call->recording, false);
    } else if (call->answered) {
        accept_reply(call);
    } else if (may_replay && !scrub_find(options->cassette, call->recording, call->former_key, &found, &error)) {
        fail_call(call, "%s", error->message);
    } else if (found && is_current(options, found)) {
        if (options->lender && call->client)
            borrow_note_replay(call->route, call->log_entry);
        if (options->max_age_s && call->request.ollama)
            replay_if_same_weights(call, found);
        else
            deliver(call, found, true);
    } else if (options->mode == MODE_REPLAY) {
        if (options->lender && call->client && deliver_borrowed(call))
            return;
        g_autofree char *miss = miss_describe(options->cassette, call->recording, options->record_command);
        call->route->log.missed |= !call->route->log.problem;
        fail_call(call, "%s", miss);
    } else {
        send_upstream(call);
    }
}

/* Starting a call. */

static struct call *call_new(struct route *route, const struct http_request *request)
{
    struct call *call = g_new0(struct call, 1);

    call->route = route;
    call->recorder = route->gateway->recorder;
    call->request = *request;
    call->secrets = secrets_new();
    secrets_add_all(call->secrets, route->options.secrets);
    secrets_add_all(call->secrets, request->secrets);
    secrets_add_request(call->secrets, request->url, request->headers);
    secrets_add_shown(call->secrets, route->gateway->secrets);
    call->recording = scrub_request(call->secrets, request, &call->former_key);
    route_take_occurrence(route, call->recording);
    g_queue_push_tail(&route->calls, call);
    return call;
}

void route_send(struct route *route, const struct http_request *request,
                void (*done)(const struct http_reply *reply, void *data), void *data)
{
    if (request->body_length > REQUEST_BYTES_MAX) {
        route_note_problem(route, REQUEST_TOO_LARGE);
        done(&(struct http_reply){.problem = REQUEST_TOO_LARGE}, data);
        return;
    }
    struct call *call = call_new(route, request);

    call->done = done;
    call->data = data;
    advance(call);
}

void call_serve(struct route *route, struct client *client, const struct server_request *received,
                const struct value *decoded)
{
    const struct route_options *options = &route->options;
    g_autofree char *url = upstream_url(options->upstream ? options->upstream : "", received->path);
    g_autoptr(Secrets) secrets = secrets_new();
    g_auto(GStrv) headers = forward_headers(route, received, secrets);
    g_autofree char *overridden = borrow_override_model(route, decoded);
    struct http_request request = {
        .method = received->method,
        .url = url,
        .headers = (const char *const *)headers,
        .secrets = secrets,
        .body = overridden ? overridden : received->body,
        .body_length = overridden ? strlen(overridden) : received->body_length,
        .shown_url = received->path,
        .unsendable = options->upstream ? NULL : "there is no server to ask\n  hint: name one with --upstream URL",
    };
    struct call *call = call_new(route, &request);

    call->client = client;
    call->log_entry = route_log_request(route, received->path, decoded);
    advance(call);
}
