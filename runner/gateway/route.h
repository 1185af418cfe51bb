/* The insides of a gateway and its routes, for this folder only. */
#pragma once

#include "runner/gateway/gateway.h"
#include "runner/gateway/server.h"

enum { REQUEST_BYTES_MAX = 64 << 20 };
#define REQUEST_TOO_LARGE "the request is larger than the limit of 64 MiB"

struct gateway {
    struct loop *loop;
    struct server *server; /* NULL until the first route_url() */
    GHashTable *routes;    /* the secret part of a URL to its route */
    struct recorder *recorder;
    struct secrets *secrets; /* see gateway_secrets(); NULL until the first route_url() */
};

struct route {
    struct gateway *gateway;
    struct route_options options;
    char *token;
    char *url;
    GArray *script_uses;
    GArray *loans;           /* for borrow.c */
    struct opening *opening; /* of the failing stand-in, from its first call; else NULL */
    GHashTable *occurrences; /* a request's key to a flag for each occurrence: whether it is taken */
    struct value *digests;   /* of the models that have answered, by name */
    GQueue calls;            /* those under way */
    struct value *contacts;  /* network.c's: "PORT HOST" to the host if it was refused, or to null; or NULL */
    GQueue questions;        /* those about the server that are under way */
    char *doubt;             /* why the client may be wrong about the server; or NULL */
    struct route_log log;
};

/* Keeps the route's first problem. */
void route_note_problem(struct route *route, const char *problem);

/* Adds a call to the log as it arrives. Returns its entry, which belongs to the log. */
struct value *route_log_request(struct route *route, const char *path, const struct value *request);
void route_log_reply(struct value *entry, int status, const char *content_type, const char *body, size_t length);

/* Notes which kind of evidence a reply is, and which model gave it. */
void route_log_source(struct route *route, const struct value *recording, bool live);

/* Sets the recording's repeat, and the first occurrence of its key that is free. A call that fails returns it. */
void route_take_occurrence(struct route *route, struct value *recording);
void route_return_occurrence(struct route *route, const struct value *recording);

/* Answers a client with an error of our own making. */
void client_refuse(struct client *client, const char *path, int status, const char *message);
