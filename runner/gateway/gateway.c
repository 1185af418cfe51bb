#include "core/json.h"
#include "core/text.h"
#include "runner/gateway/call.h"
#include "runner/gateway/description.h"
#include "runner/gateway/network.h"
#include "runner/gateway/opening.h"
#include "runner/gateway/scripted.h"
#include "runner/gateway/stand_in.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

#define ROUTE_PREFIX "/t/"
/* Where network_guard.py sends the name of each file that is about to be read. */
#define READING_PATH "/reading"
enum { TOKEN_BYTES = 16, SHOWN_PATH_COLUMNS = 80 };

bool gateway_parse_mode(const char *name, enum gateway_mode *mode, GError **error)
{
    static const char *const names[] = {"replay", "fill", "record", "live", NULL};

    *mode = record_find_word(names, name);
    return g_strv_contains(names, name) || fail_unknown(error, (struct place){0}, "mode", name, names);
}

struct gateway *gateway_new(struct loop *loop)
{
    struct gateway *gateway = g_new0(struct gateway, 1);

    gateway->loop = loop;
    gateway->routes = g_hash_table_new(g_str_hash, g_str_equal);
    gateway->recorder = recorder_new(loop);
    return gateway;
}

void gateway_free(struct gateway *gateway)
{
    if (!gateway)
        return;
    g_clear_pointer(&gateway->server, server_free);
    recorder_free(gateway->recorder);
    secrets_free(gateway->secrets);
    g_hash_table_unref(gateway->routes);
    g_free(gateway);
}

const struct secrets *gateway_secrets(const struct gateway *gateway)
{
    return gateway->secrets;
}

struct route *route_open(struct gateway *gateway, const struct route_options *options)
{
    struct route *route = g_new0(struct route, 1);

    route->gateway = gateway;
    route->options = *options;
    if (options->script) {
        route->options.stand_in = script_stand_in(options->script);
        route->options.call_tools = value_get_bool(options->script, "call-tools");
    }
    route->occurrences = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_byte_array_unref);
    route->digests = value_new_map();
    route->log.calls = value_new_list();
    return route;
}

static void reply_with_take(struct client *client, int status, struct value *body)
{
    g_autofree char *text = json_print(body, JSON_COMPACT);

    client_reply(client, status, TYPE_JSON, text, strlen(text));
    value_unref(body);
}

void client_refuse(struct client *client, const char *path, int status, const char *message)
{
    reply_with_take(client, status, protocol_error(path, message));
}

static struct scripted_answer play_script(struct route *route, const struct endpoint *endpoint,
                                          const struct value *request)
{
    if (!route->script_uses)
        route->script_uses = g_array_new(false, true, sizeof(unsigned));
    return scripted_answer(route->options.script, route->script_uses, endpoint, request);
}

static struct scripted_answer play_stand_in(const struct route *route, const struct endpoint *endpoint,
                                            const struct value *request)
{
    size_t answers_max = route->options.answers_max;
    bool has_failed = (route->opening && opening_is_over(route->opening)) ||
                      (answers_max && value_count(route->log.calls) >= answers_max);
    g_autoptr(Value) script = value_new_list();
    struct value *reply = value_append_take(
        script, has_failed ? stand_in_failure(endpoint)
                           : stand_in_reply(route->options.stand_in, route->options.call_tools, endpoint, request));

    value_set_string(reply, "times", "any");
    return scripted_answer(script, NULL, endpoint, request);
}

static void play_model(struct route *route, struct client *client, const struct endpoint *endpoint,
                       const struct value *request)
{
    if (route->options.stand_in == SCENARIO_FAILING && !route->opening)
        route->opening = opening_new(route->gateway->loop, client);
    struct scripted_answer answer =
        (route->options.stand_in ? play_stand_in(route, endpoint, request) : play_script(route, endpoint, request));
    g_autoptr(GString) body = answer.body;

    route->log.evidence = EVIDENCE_SCRIPTED;
    route->log.overrun |= answer.overrun;
    route_note_problem(route, answer.problem);
    route_log_reply(route_log_request(route, endpoint->path, request), answer.status, answer.content_type, body->str,
                    body->len);
    if (route->opening && !opening_is_over(route->opening))
        opening_hold(route->opening, client, answer.content_type, body);
    else
        client_reply(client, answer.status, answer.content_type, body->str, body->len);
}

static void refuse(struct route *route, struct client *client, const struct server_request *request, int status,
                   const char *why)
{
    g_autofree char *path = text_one_line(request->path, strlen(request->path), SHOWN_PATH_COLUMNS);
    g_autofree char *problem = g_strdup_printf("the gateway refused %s %s: %s", request->method, path, why);

    route_note_problem(route, problem);
    client_refuse(client, request->path, status, problem);
}

static void serve_model(struct route *route, struct client *client, const struct server_request *request,
                        const struct endpoint *endpoint)
{
    if (request->body_length > REQUEST_BYTES_MAX) {
        refuse(route, client, request, 413, REQUEST_TOO_LARGE);
        return;
    }
    g_autoptr(Value) body = protocol_decode(TYPE_JSON, request->body, request->body_length);
    if (!value_is(body, VALUE_MAP))
        refuse(route, client, request, 400, "the request is not a JSON object");
    else if (route->options.script || route->options.stand_in)
        play_model(route, client, endpoint, body);
    else
        call_serve(route, client, request, body);
}

static void serve_route(struct route *route, struct client *client, const struct server_request *request)
{
    const struct endpoint *endpoint = protocol_endpoint(request->path);
    int status;

    if (endpoint && strcmp(request->method, "POST") == 0) {
        serve_model(route, client, request, endpoint);
        return;
    }
    if (description_serve(route, client, request))
        return;
    struct value *answer = protocol_local_answer(request->path, route->options.model, &status);
    if (answer)
        reply_with_take(client, status, answer);
    else
        refuse(route, client, request, 404, "only chat, completion and embedding calls are supported");
}

static void learn_secrets(struct gateway *gateway, struct client *client, const struct server_request *request)
{
    g_autofree char *path = g_strndup(request->body, request->body_length);

    secrets_add_file(gateway->secrets, path);
    client_reply(client, 200, NULL, "", 0);
}

static void serve(struct client *client, const struct server_request *request, void *data)
{
    struct gateway *gateway = data;
    const char *start = g_str_has_prefix(request->path, ROUTE_PREFIX) ? request->path + strlen(ROUTE_PREFIX) : "";
    g_autofree char *token = g_strndup(start, strcspn(start, "/"));
    struct route *route = g_hash_table_lookup(gateway->routes, token);
    struct route *sender =
        request->proxy_password ? g_hash_table_lookup(gateway->routes, request->proxy_password) : NULL;
    bool is_for_another = sender && !(request->port == (int)server_port(gateway->server) && *token);
    struct server_request within = *request;

    within.path = start + strlen(token);
    if (is_for_another) {
        g_autofree char *path = network_intercept(sender, client, request);

        within.path = path;
        within.headers = NULL; /* their keys were meant for another server than the upstream */
        if (path)
            serve_route(sender, client, &within);
    } else if (route && g_str_equal(within.path, NETWORK_QUESTION_PATH))
        network_answer_question(route, client, request);
    else if (route && g_str_equal(within.path, READING_PATH))
        learn_secrets(gateway, client, request);
    else if (route)
        serve_route(route, client, &within);
    else
        client_refuse(client, within.path, 404, "no running case has this address");
}

const char *route_url(struct route *route, GError **error)
{
    struct gateway *gateway = route->gateway;
    guint64 random[TOKEN_BYTES / sizeof(guint64)];

    if (route->url)
        return route->url;
    if (!gateway->secrets) {
        gateway->secrets = secrets_new();
        secrets_add_environment(gateway->secrets);
        secrets_add_file(gateway->secrets, ".env");
    }
    if (!gateway->server)
        gateway->server = server_new(gateway->loop, serve, gateway, error);
    if (!gateway->server ||
        (getentropy(random, sizeof random) != 0 && !fail(error, "cannot get random bytes: %s", g_strerror(errno))))
        return NULL;
    route->token = g_strdup_printf("%016" G_GINT64_MODIFIER "x%016" G_GINT64_MODIFIER "x", random[0], random[1]);
    g_hash_table_insert(gateway->routes, route->token, route);
    route->url = g_strdup_printf("http://127.0.0.1:%u" ROUTE_PREFIX "%s", server_port(gateway->server), route->token);
    return route->url;
}

void route_close(struct route *route, struct route_log *log)
{
    while (route->calls.head)
        call_drop(route->calls.head->data);
    while (route->questions.head)
        description_drop(route->questions.head->data);
    g_clear_pointer(&route->opening, opening_free);
    if (route->options.stand_in)
        route->log.uncalled = stand_in_uncalled(route->log.calls);
    if (route->token)
        g_hash_table_remove(route->gateway->routes, route->token);
    route->log.refused = network_refused(route);
    value_unref(route->contacts);
    if (route->options.script)
        route->log.unused = script_unused(route->options.script, route->script_uses);
    if (log)
        *log = route->log;
    else
        route_log_clear(&route->log);
    g_clear_pointer(&route->script_uses, g_array_unref);
    g_clear_pointer(&route->loans, g_array_unref);
    g_hash_table_unref(route->occurrences);
    value_unref(route->digests);
    g_free(route->token);
    g_free(route->url);
    g_free(route->doubt);
    g_free(route);
}

void route_log_clear(struct route_log *log)
{
    value_unref(log->calls);
    value_unref(log->refused);
    value_unref(log->unused);
    value_unref(log->model);
    value_unref(log->uncalled);
    g_free(log->problem);
    *log = (struct route_log){0};
}
