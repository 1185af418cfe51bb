/* Runs a gateway on orders from standard input, a line of JSON each, so that its tests need not wait for mellea to be
 * imported. Each order gets one line in answer. driven_gateway.py is the other end. */
#include "core/json.h"
#include "runner/gateway/cassette.h"
#include "runner/gateway/gateway.h"
#include "runner/gateway/script.h"

#include <event2/buffer.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

struct driver {
    struct gateway *gateway;
    GHashTable *cassettes; /* by path */
    GPtrArray *routes;
    GPtrArray *scripts;
    struct value *orders; /* what the routes borrow from */
    struct evbuffer *input;
    bool ended;
};

static void answer_take(struct value *answer)
{
    g_autofree char *line = json_print(answer, JSON_COMPACT);

    puts(line);
    fflush(stdout);
    value_unref(answer);
}

static struct cassette *cassette_at(struct driver *driver, const char *path, enum gateway_mode mode, GError **error)
{
    struct cassette *cassette = g_hash_table_lookup(driver->cassettes, path);

    if (!cassette && (cassette = cassette_open(path, mode != MODE_REPLAY, error)))
        g_hash_table_insert(driver->cassettes, (char *)path, cassette);
    return cassette;
}

static const char *open_route(struct driver *driver, const struct value *order, GError **error)
{
    const char *path = value_get_string(order, "cassette");
    struct route_options options = {
        .upstream = value_get_string(order, "upstream"),
        .api_key = value_get_string(order, "api_key"),
        .model = value_get_string(order, "model"),
        .model_override = value_get_string(order, "model_override"),
        .lender = value_get(order, "lender"),
        .record_command = "the record command",
        .repeat = (unsigned)value_get_number(order, "repeat", 0),
        .max_age_s = (gint64)value_get_number(order, "max_age_s", 0),
    };

    if (!gateway_parse_mode(value_get_string(order, "mode"), &options.mode, error))
        return NULL;
    if (path && !(options.cassette = cassette_at(driver, path, options.mode, error)))
        return NULL;
    if (value_get(order, "replies") && !(options.script = script_load(value_get(order, "replies"), error)))
        return NULL;
    struct route *route = route_open(driver->gateway, &options);
    g_ptr_array_add(driver->scripts, (void *)options.script);
    g_ptr_array_add(driver->routes, route);
    return route_url(route, error);
}

static void answer_open(struct driver *driver, const struct value *order)
{
    g_autoptr(GError) error = NULL;
    struct value *answer = value_new_map();

    value_set_number(answer, "route", driver->routes->len);
    value_set_string(answer, "url", open_route(driver, order, &error));
    value_set_string(answer, "error", error ? error->message : NULL);
    answer_take(answer);
}

static void answer_reply(const struct http_reply *reply, G_GNUC_UNUSED void *data)
{
    struct value *answer = value_new_map();
    g_autofree char *body = g_base64_encode((const guchar *)reply->body, reply->body_length);

    value_set_string(answer, "problem", reply->problem);
    value_set_number(answer, "status", reply->status);
    value_set_string(answer, "content_type", reply->content_type);
    value_set_string(answer, "body", body);
    value_set_bool(answer, "replayed", reply->replayed);
    value_set_number(answer, "latency_ms", reply->latency_ms);
    answer_take(answer);
}

static const char **texts_of(const struct value *list)
{
    const char **texts = g_new0(const char *, value_count(list) + 1);

    VALUE_EACH (item, list)
        texts[item_index] = value_string(item);
    return texts;
}

static void send_request(struct route *route, const struct value *order)
{
    size_t length;
    g_autofree char *body = (char *)g_base64_decode(value_get_string(order, "body"), &length);
    g_autofree const char **headers = texts_of(value_get(order, "headers"));
    g_autoptr(Secrets) secrets = secrets_new();

    VALUE_EACH (secret, value_get(order, "secrets"))
        secrets_add(secrets, value_string(secret));
    struct http_request request = {
        .method = "POST",
        .url = value_get_string(order, "url"),
        .headers = headers,
        .body = body,
        .body_length = length,
        .variant = value_get_string(order, "variant"),
        .secrets = secrets,
        .unsendable = value_get_string(order, "unsendable"),
        .timeout_ms = (gint64)value_get_number(order, "timeout_ms", 0),
    };

    route_send(route, &request, answer_reply, NULL);
}

static void answer_close(struct route *route)
{
    struct value *answer = value_new_map();
    struct route_log log;

    route_close(route, &log);
    value_set(answer, "calls", log.calls);
    value_set_string(answer, "evidence", evidence_names[log.evidence]);
    value_set_string(answer, "problem", log.problem);
    value_set_bool(answer, "overrun", log.overrun);
    value_set(answer, "model", log.model);
    value_set(answer, "uncalled", log.uncalled);
    route_log_clear(&log);
    answer_take(answer);
}

static void obey(struct driver *driver, const struct value *order)
{
    size_t index = (size_t)value_get_number(order, "route", 0);

    if (value_get_is(order, "do", "open"))
        answer_open(driver, order);
    else if (value_get_is(order, "do", "send"))
        send_request(driver->routes->pdata[index], order);
    else
        answer_close(g_steal_pointer(&driver->routes->pdata[index]));
}

static void read_orders(int fd, G_GNUC_UNUSED short what, void *data)
{
    struct driver *driver = data;
    size_t length;

    driver->ended = evbuffer_read(driver->input, fd, -1) <= 0;
    for (char *line; (line = evbuffer_readln(driver->input, &length, EVBUFFER_EOL_LF)); free(line))
        obey(driver, value_append_take(driver->orders, json_parse(line, length, NULL)));
}

int main(void)
{
    g_autoptr(Loop) loop = loop_new();
    g_autoptr(Value) orders = value_new_list();
    g_autoptr(GPtrArray) routes = g_ptr_array_new();
    g_autoptr(GPtrArray) scripts = g_ptr_array_new_with_free_func((GDestroyNotify)value_unref);
    g_autoptr(GHashTable) cassettes =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)cassette_free);
    struct driver driver = {gateway_new(loop), cassettes, routes, scripts, orders, evbuffer_new(), false};
    struct event *input = event_new(loop_base(loop), fileno(stdin), EV_READ | EV_PERSIST, read_orders, &driver);

    signal(SIGXFSZ, SIG_IGN);
    event_add(input, NULL);
    while (!driver.ended && loop_turn(loop, true)) {
    }
    for (size_t i = 0; i < routes->len; i++)
        if (routes->pdata[i])
            route_close(routes->pdata[i], NULL);
    gateway_free(driver.gateway);
    event_free(input);
    evbuffer_free(driver.input);
    return 0;
}
