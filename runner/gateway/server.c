#include "runner/gateway/server.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <event2/http_struct.h>
#include <event2/listener.h>
#include <netinet/tcp.h>

/* The bound on a body only protects memory: handlers have a lower one, which they can report. */
enum { BACKLOG = 1024, HEADER_BYTES_MAX = 64 << 10, BODY_BYTES_MAX = 512 << 20, IDLE_S = 24 * 60 * 60 };

struct server {
    struct evhttp *http;
    unsigned port;
    server_handler *handle;
    void *data;
};

struct client {
    struct evhttp_request *request;
};

/* evhttp refuses the rest. */
static const char *const methods[] = {[EVHTTP_REQ_GET] = "GET",
                                      [EVHTTP_REQ_POST] = "POST",
                                      [EVHTTP_REQ_HEAD] = "HEAD",
                                      [EVHTTP_REQ_PUT] = "PUT",
                                      [EVHTTP_REQ_DELETE] = "DELETE"};

/* -1 once libevent has dropped the connection. */
static int socket_of(struct evhttp_request *request)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(request);

    return connection ? bufferevent_getfd(evhttp_connection_get_bufferevent(connection)) : -1;
}

static void receive(struct evhttp_request *request, void *data)
{
    struct server *server = data;
    struct evbuffer *body = evbuffer_new();
    const char *given_path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    g_autofree char *path = g_strdup(given_path ? given_path : "");
    struct client *client = g_new(struct client, 1);

    /* Answering may free the request, so the handler gets what is no longer part of it. */
    evbuffer_add_buffer(body, evhttp_request_get_input_buffer(request));
    size_t length = evbuffer_get_length(body);
    struct server_request received = {methods[evhttp_request_get_command(request)], path,
                                      length ? (const char *)evbuffer_pullup(body, -1) : "", length};

    setsockopt(socket_of(request), IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    client->request = request;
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
    *server = (struct server){evhttp_new(loop_base(loop)), ntohs(address.sin_port), handle, data};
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

bool client_has_left(const struct client *client)
{
    char byte;
    ssize_t count = recv(socket_of(client->request), &byte, 1, MSG_PEEK | MSG_DONTWAIT);

    return count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
}
