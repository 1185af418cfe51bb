/* An HTTP server on 127.0.0.1: the door to libevent's evhttp. */
#pragma once

#include "core/diagnostic.h"
#include "runner/process/loop.h"

struct server;

/* A request that waits for its answer. It must get client_reply(), or client_begin() and then client_end(). */
struct client;

/* Borrowed during the handler. */
struct server_request {
    const char *method;
    const char *path;
    const char *body;
    size_t body_length;
    const char *const *headers; /* "Name: value"; or NULL */
    /* Where the client takes us for a proxy: the password that it gave, and the server that it wants. Else NULL. */
    const char *proxy_password;
    const char *host;
    int port;
};

typedef void server_handler(struct client *client, const struct server_request *request, void *data);

struct server *server_new(struct loop *loop, server_handler *handle, void *data, GError **error);
void server_free(struct server *server);
unsigned server_port(const struct server *server);

/* Sends a whole reply and frees the client. A failure tells the client not to retry. */
void client_reply(struct client *client, int status, const char *content_type, const char *body, size_t length);

void client_begin(struct client *client, int status, const char *content_type);
void client_write(struct client *client, const char *bytes, size_t length);
/* Frees the client. Unless the reply is `whole`, the connection is closed so that the client sees a cut. */
void client_end(struct client *client, bool whole);

/* Each frees the client. The first passes its request on to the loopback server that it wants, and the reply back. The
 * second closes the connection with no reply. */
void client_relay(struct client *client, const struct server_request *request);
void client_hang_up(struct client *client);

/* The port that it calls from. */
unsigned client_port(const struct client *client);

bool client_has_left(const struct client *client);
