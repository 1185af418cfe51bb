#include "runner/gateway/server.h"

#include "core/phrase.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/http_struct.h>
#include <event2/keyvalq_struct.h>
#include <event2/listener.h>
#include <netinet/tcp.h>
#include <string.h>

/* The bound on a body only protects memory: handlers have a lower one, which they can report. */
enum { BACKLOG = 1024, HEADER_BYTES_MAX = 64 << 10, BODY_BYTES_MAX = 512 << 20, IDLE_S = 24 * 60 * 60 };

/* In the order of the bits of enum evhttp_cmd_type. */
static const char *const methods[] = {"GET", "POST", "HEAD", "PUT", "DELETE", "OPTIONS", "TRACE", "CONNECT", "PATCH"};

struct server {
    struct evhttp *http;
    unsigned port;
    server_handler *handle;
    void *data;
    struct event_base *base;
    GQueue relayed; /* clients that wait for another server */
};

struct client {
    struct evhttp_request *request;
    struct server *server;
    struct evhttp_connection *onward; /* of one that is relayed */
    bool has_begun;
};

/* -1 once libevent has dropped the connection. */
static int socket_of(struct evhttp_request *request)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(request);

    return connection ? bufferevent_getfd(evhttp_connection_get_bufferevent(connection)) : -1;
}

static char *proxy_password_of(struct evhttp_request *request)
{
    const char *header = evhttp_find_header(evhttp_request_get_input_headers(request), "Proxy-Authorization");
    size_t length;

    if (!header || !g_str_has_prefix(header, "Basic "))
        return NULL;
    g_autofree char *bytes = (char *)g_base64_decode(header + strlen("Basic "), &length);
    const char *colon = memchr(bytes, ':', length);
    return colon ? g_strndup(colon + 1, bytes + length - colon - 1) : NULL;
}

static GStrv headers_of(struct evhttp_request *request)
{
    g_autoptr(GStrvBuilder) headers = g_strv_builder_new();

    for (struct evkeyval *each = evhttp_request_get_input_headers(request)->tqh_first; each;
         each = each->next.tqe_next) {
        g_autofree char *header = g_strjoin(": ", each->key, each->value, NULL);
        g_strv_builder_add(headers, header);
    }
    return g_strv_builder_end(headers);
}

static void receive(struct evhttp_request *request, void *data)
{
    struct server *server = data;
    struct evbuffer *body = evbuffer_new();
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
    g_autofree char *path = g_strdup(or_empty(evhttp_uri_get_path(uri)));
    const char *named = evhttp_uri_get_host(uri);
    g_autofree char *host = named ? g_strndup(named + (*named == '['), strcspn(named + (*named == '['), "]")) : NULL;
    g_autofree char *password = host ? proxy_password_of(request) : NULL;
    g_auto(GStrv) headers = headers_of(request);
    struct client *client = g_new(struct client, 1);

    /* Answering may free the request, so the handler gets what is no longer part of it. */
    evbuffer_add_buffer(body, evhttp_request_get_input_buffer(request));
    size_t length = evbuffer_get_length(body);
    struct server_request received = {
        .method = methods[g_bit_nth_lsf(evhttp_request_get_command(request), -1)],
        .path = path,
        .body = length ? (const char *)evbuffer_pullup(body, -1) : "",
        .body_length = length,
        .headers = (const char *const *)headers,
        .proxy_password = password,
        .host = host,
        .port = evhttp_uri_get_port(uri) < 0 ? 80 : evhttp_uri_get_port(uri),
    };

    /* Or evhttp would close the connection after the reply, without telling the client. */
    request->flags &= ~EVHTTP_PROXY_REQUEST;
    setsockopt(socket_of(request), IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    *client = (struct client){.request = request, .server = server};
    server->handle(client, &received, server->data);
    evbuffer_free(body);
}

struct server *server_new(struct loop *loop, server_handler *handle, void *data, GError **error)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    struct evconnlistener *listener =
        evconnlistener_new_bind(loop_base(loop), NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, BACKLOG,
                                (struct sockaddr *)&address, size);

    if (!listener) {
        fail(error, "cannot listen on 127.0.0.1: %s", g_strerror(errno));
        return NULL;
    }
    getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&address, &size);

    struct server *server = g_new(struct server, 1);
    *server = (struct server){
        evhttp_new(loop_base(loop)), ntohs(address.sin_port), handle, data, loop_base(loop), G_QUEUE_INIT};
    evhttp_set_allowed_methods(server->http, (1 << G_N_ELEMENTS(methods)) - 1);
    evhttp_set_max_headers_size(server->http, HEADER_BYTES_MAX);
    evhttp_set_max_body_size(server->http, BODY_BYTES_MAX);
    evhttp_set_timeout(server->http, IDLE_S);
    evhttp_set_default_content_type(server->http, NULL);
    evhttp_set_gencb(server->http, receive, server);
    evhttp_bind_listener(server->http, listener);
    return server;
}

void server_free(struct server *server)
{
    for (struct client *client; (client = g_queue_pop_head(&server->relayed));) {
        evhttp_connection_free(client->onward);
        client_hang_up(client);
    }
    evhttp_free(server->http);
    g_free(server);
}

unsigned server_port(const struct server *server)
{
    return server->port;
}

static void add_headers(struct client *client, int status, const char *content_type)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(client->request);

    if (content_type && *content_type)
        evhttp_add_header(headers, "Content-Type", content_type);
    if (status >= 300)
        evhttp_add_header(headers, "x-should-retry", "false");
}

void client_reply(struct client *client, int status, const char *content_type, const char *body, size_t length)
{
    add_headers(client, status, content_type);
    if (evhttp_request_get_command(client->request) != EVHTTP_REQ_HEAD)
        evbuffer_add(evhttp_request_get_output_buffer(client->request), body, length);
    evhttp_send_reply(client->request, status, NULL, NULL);
    g_free(client);
}

void client_begin(struct client *client, int status, const char *content_type)
{
    add_headers(client, status, content_type);
    evhttp_send_reply_start(client->request, status, NULL);
}

void client_write(struct client *client, const char *bytes, size_t length)
{
    struct evbuffer *chunk = evbuffer_new();

    evbuffer_add(chunk, bytes, length);
    evhttp_send_reply_chunk(client->request, chunk);
    evbuffer_free(chunk);
}

void client_end(struct client *client, bool whole)
{
    /* evhttp has no call for this. Told so, it flushes what was written and closes, without the closing chunk. */
    if (!whole) {
        client->request->chunked = 0;
        evhttp_add_header(evhttp_request_get_output_headers(client->request), "Connection", "close");
    }
    evhttp_send_reply_end(client->request);
    g_free(client);
}

void client_hang_up(struct client *client)
{
    shutdown(socket_of(client->request), SHUT_RDWR);
    if (client->has_begun)
        client_end(client, false);
    else
        client_reply(client, HTTP_SERVUNAVAIL, NULL, "", 0);
}

/* Leaves out those that are about one connection. */
static void copy_headers(struct evhttp_request *to, struct evhttp_request *from)
{
    for (struct evkeyval *each = evhttp_request_get_input_headers(from)->tqh_first; each; each = each->next.tqe_next) {
        g_autofree char *name = g_ascii_strdown(each->key, -1);

        if (!g_strv_contains(KEYS("connection", "expect", "proxy-authorization", "transfer-encoding"), name))
            evhttp_add_header(evhttp_request_get_output_headers(to), each->key, each->value);
    }
}

static void relay_piece(struct evhttp_request *reply, void *data)
{
    struct client *client = data;

    if (!client->has_begun) {
        copy_headers(client->request, reply);
        evhttp_send_reply_start(client->request, evhttp_request_get_response_code(reply), NULL);
    }
    client->has_begun = true;
    evhttp_send_reply_chunk(client->request, evhttp_request_get_input_buffer(reply));
}

static void free_connection(int, short, void *connection)
{
    evhttp_connection_free(connection);
}

static void end_relay(struct evhttp_request *reply, void *data)
{
    struct client *client = data;

    g_queue_remove(&client->server->relayed, client);
    /* evhttp still uses the connection after this call. */
    event_base_once(client->server->base, -1, EV_TIMEOUT, free_connection, client->onward, NULL);
    if (!reply || !evhttp_request_get_response_code(reply)) {
        client_hang_up(client);
        return;
    }
    relay_piece(reply, client);
    client_end(client, true);
}

void client_relay(struct client *client, const struct server_request *request)
{
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(client->request));
    g_autofree char *target = g_strconcat(first_text(request->path, "/"), query ? "?" : NULL, query, NULL);
    const char *address = g_hostname_is_ip_address(request->host) ? request->host : "127.0.0.1";
    struct evhttp_request *onward = evhttp_request_new(end_relay, client);

    client->onward = evhttp_connection_base_new(client->server->base, NULL, address, request->port);
    g_queue_push_tail(&client->server->relayed, client);
    evhttp_connection_set_timeout(client->onward, IDLE_S);
    evhttp_request_set_chunked_cb(onward, relay_piece);
    copy_headers(onward, client->request);
    evbuffer_add(evhttp_request_get_output_buffer(onward), request->body, request->body_length);
    evhttp_make_request(client->onward, onward, evhttp_request_get_command(client->request), target);
}

unsigned client_port(const struct client *client)
{
    const struct sockaddr *address = evhttp_connection_get_addr(evhttp_request_get_connection(client->request));

    return ntohs(((const struct sockaddr_in *)address)->sin_port);
}

bool client_has_left(const struct client *client)
{
    char byte;
    ssize_t count = recv(socket_of(client->request), &byte, 1, MSG_PEEK | MSG_DONTWAIT);

    return count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
}
