/* The input is "METHOD PATH", a line break and a body. It is sent to a gateway in this process: to a case with scripted
 * replies, to one that replays, and to no case. The body is also read as a model's reply. */
#include "tests/fuzz/harness.h"

#include "core/json.h"
#include "runner/gateway/cassette.h"
#include "runner/gateway/protocol.h"
#include "runner/gateway/recording.h"
#include "runner/gateway/route.h"
#include "runner/gateway/script.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char replies[] =
    "[{\"when\": \"tool\", \"tool\": \"f\", \"arguments\": {\"a\": 1}}, {\"when\": \"fail\", \"status\": 500}, "
    "{\"when\": \"embed\", \"embedding\": [1, 2], \"times\": \"any\"}, "
    "{\"when\": [\"cut\", \"off\"], \"text\": \"a\", \"truncated\": true}, \"Zo\\u00eb is here.\", \"\"]";
static const char recorded_request[] = "{\"model\":\"m\",\"messages\":[{\"role\":\"user\",\"content\":\"Hello\"}]}";

struct request {
    char *method;
    char *path;
    GString *body;
};

static struct {
    struct loop *loop;
    struct gateway *gateway;
    struct value *script;
    struct cassette *cassette;
    struct value *recording;
} shared;

static void set_up(void)
{
    static const char rest[] =
        "{\"repeat\": 0, \"occurrence\": 0, \"recorded\": 1, \"digest\": \"\", \"server\": \"\", "
        "\"latency_us\": 1, \"status\": 200, \"content_type\": \"\", \"reply\": \"{}\"}";
    g_autoptr(GString) request = g_string_new(recorded_request);
    g_autoptr(Value) members = json_parse(rest, strlen(rest), NULL);
    g_autoptr(Value) stored = value_new_list();
    struct value *scripted = json_parse(replies, strlen(replies), NULL);

    shared.loop = loop_new();
    shared.gateway = gateway_new(shared.loop);
    shared.script = script_load(scripted, NULL);
    shared.cassette = cassette_open(fuzz_path("calls.sqlite"), true, NULL);
    shared.recording = recording_new("POST", "/api/chat", request, NULL);
    value_merge(shared.recording, members);
    value_append(stored, shared.recording);
    PROMISE(shared.script && cassette_change(shared.cassette, NULL, stored, NULL));
    value_unref(scripted);
}

static int connect_to_gateway(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons(server_port(shared.gateway->server)),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    /* Closing resets the connection, or a long run would use up the ports. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    /* libFuzzer's alarm may interrupt the call, and the connection is then made all the same. */
    PROMISE(connect(fd, (struct sockaddr *)&address, sizeof address) == 0 || errno == EINTR);
    return fd;
}

/* Returns the reply's status, or 0 if the connection was closed without one. */
static int exchange(const char *token, const struct request *request)
{
    g_autoptr(GString) unsent = g_string_new(NULL);
    char status_line[sizeof "HTTP/1.1 200"] = "";
    int fd = connect_to_gateway();
    ssize_t count;

    g_string_printf(unsent, "%s /t/%s%s HTTP/1.1\r\nContent-Length: %zu\r\n\r\n", request->method, token, request->path,
                    request->body->len);
    g_string_append_len(unsent, request->body->str, request->body->len);
    do {
        count = send(fd, unsent->str, unsent->len, MSG_DONTWAIT | MSG_NOSIGNAL);
        g_string_erase(unsent, 0, MAX(count, 0));
        if (!loop_turn(shared.loop, false))
            exit(EXIT_FAILURE);
        count = recv(fd, status_line, sizeof status_line - 1, MSG_DONTWAIT);
    } while (count < 0 && errno == EAGAIN);
    close(fd);
    loop_turn(shared.loop, false);
    return count > 0 ? (int)strtol(status_line + strlen("HTTP/1.1 "), NULL, 10) : 0;
}

static int ask(const struct route_options *options, bool knows_token, const struct request *request,
               struct route_log *log)
{
    struct route *route = route_open(shared.gateway, options);

    PROMISE(route_url(route, NULL) != NULL);
    int status = exchange(knows_token ? route->token : "0123456789abcdef0123456789abcdef", request);
    route_close(route, log);
    PROMISE(status >= 200);
    return status;
}

static void try_scripted(const struct request *request)
{
    struct route_options options = {.script = shared.script, .model = "m"};
    struct route_log log;
    int status = ask(&options, true, request, &log);

    if (value_count(log.calls) && status == 200)
        PROMISE(value_count(value_get(value_at(log.calls, 0), "response")) > 0 && !log.problem && !log.overrun);
    route_log_clear(&log);
    PROMISE(ask(&options, false, request, &log) >= 400);
    PROMISE(value_count(log.calls) == 0 && !log.problem);
    route_log_clear(&log);
}

static void try_replay(const struct request *request)
{
    struct route_options options = {.cassette = shared.cassette, .mode = MODE_REPLAY, .model = "m"};
    g_autoptr(Value) recorded = json_parse(recorded_request, strlen(recorded_request), NULL);
    struct route_log log;
    int status = ask(&options, true, request, &log);

    if (value_count(log.calls))
        PROMISE(status == 200 ? value_equal(value_get(value_at(log.calls, 0), "request"), recorded) : !!log.problem);
    route_log_clear(&log);
}

static void try_as_reply(const GString *body)
{
    for (const char *const *type = (const char *[]){TYPE_JSON, TYPE_JSON_LINES, TYPE_EVENTS, NULL}; *type; type++) {
        g_autoptr(Value) response = protocol_decode(*type, body->str, body->len);

        value_unref(protocol_text(response));
        protocol_failure(response);
    }
    size_t passable = protocol_passable_length(body->str, body->len);
    PROMISE(passable <= body->len && (passable == 0 || body->str[passable - 1] == '\n'));
}

void fuzz_one(const char *bytes, size_t length)
{
    const char *end = length ? memchr(bytes, '\n', length) : NULL;
    g_autofree char *line = end ? g_strndup(bytes, end - bytes) : NULL;
    g_auto(GStrv) words = g_strsplit(line ? line : "", " ", 2);

    if (!end || g_strv_length(words) != 2)
        return;
    if (!shared.loop)
        set_up();
    g_autoptr(GString) body = g_string_new_len(end + 1, bytes + length - end - 1);
    struct request request = {words[0], words[1], body};
    try_scripted(&request);
    try_replay(&request);
    try_as_reply(body);
}
