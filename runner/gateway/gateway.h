/* The HTTP boundary between a case and its model: scripted replies, recordings, or a real server.
 *
 * Each case has a route of its own. Python reaches it at route_url(), and providers in C through route_send(). The
 * server listens on loopback only, and starts with the first route_url(). */
#pragma once

#include "core/secrets.h"
#include "results/claim.h"
#include "results/compare.h"
#include "runner/process/loop.h"

enum gateway_mode {
    MODE_REPLAY, /* no upstream; a miss is an error */
    MODE_FILL,   /* record what is missing */
    MODE_RECORD, /* record afresh */
    MODE_LIVE,   /* neither read nor write recordings */
};

struct cassette;
struct gateway;
struct route;

bool gateway_parse_mode(const char *name, enum gateway_mode *mode, GError **error);

struct gateway *gateway_new(struct loop *loop);
/* Every route must have been closed. */
void gateway_free(struct gateway *gateway);
/* What a client of route_url() may know: the secrets of the environment, and of the files that it has read. NULL if
 * there has been no such client. */
const struct secrets *gateway_secrets(const struct gateway *gateway);

/* The pointers are borrowed until route_close(). */
struct route_options {
    const struct value *script; /* if set, it gives every reply, and only `model` counts below */
    enum scenario stand_in;     /* or else the stand-in does, in one of its four scenarios; or SCENARIO_NONE */
    bool call_tools;            /* whether the stand-in calls the user's tools */
    size_t answers_max;         /* after so many calls the stand-in fails; 0 for no limit */
    struct cassette *cassette;  /* NULL for none */
    enum gateway_mode mode;
    const char *upstream;       /* the root URL of the server behind route_url(), with or without /v1; or NULL */
    const char *api_key;        /* sent to that upstream in place of the client's; or NULL */
    const char *model;          /* what the model lists name, so that no client asks for a download; or NULL */
    const char *model_override; /* the model that is recorded and asked, whichever the client names; or NULL */
    const struct value *lender; /* another route's `calls`, whose replies a replay borrows where it misses; or NULL */
    const char *record_command; /* what a miss tells the user to run */
    const struct secrets *secrets; /* hidden in every call, besides its own; or NULL */
    unsigned repeat;               /* part of the key, so that each repeat of a case has its own replies */
    gint64 max_age_s; /* for a cache: an older recording counts as missing, and is deleted; 0 for no limit */
    /* What the client may reach besides the gateway, by its claim's list and by the command line. Either may be NULL.
     */
    const struct value *claim_hosts;
    char *const *run_hosts;
};

struct route *route_open(struct gateway *gateway, const struct route_options *options);

/* Such as http://127.0.0.1:PORT/t/UNGUESSABLE. Ollama's protocol is below it, and OpenAI's below /v1. */
const char *route_url(struct route *route, GError **error);

struct http_reply;

/* Borrowed only during route_send(). The key is the method, the whole URL, the body and the variant. */
struct http_request {
    const char *method;
    const char *url;
    const char *const *headers; /* "Name: value", NULL-terminated; never part of the key, never stored */
    const char *body;
    size_t body_length;
    const char *shown_url; /* if set, these two are hashed, stored and shown in place of the real ones */
    const char *shown_body;
    const char *variant;           /* or NULL: tells apart requests that differ only in headers. It is only hashed */
    const struct secrets *secrets; /* or NULL: hidden, like those of the URL and the headers */
    const char *unsendable;        /* if set, why this cannot go upstream, such as a missing key. It still replays */
    const char *ollama;            /* if the request is for an Ollama, its root URL, which tells the model's digest */
    gint64 timeout_ms;             /* 0 for the default */
    bool refuses_secrets;          /* a 2xx reply that repeats a named secret is a problem, and is not stored */
    /* If set, it is asked before a 2xx reply is stored, with route_send()'s data. The reply is delivered either way. */
    bool (*worth_keeping)(const struct http_reply *reply, void *data);
};

struct http_reply {
    const char *problem; /* why there is no reply: a miss, a dead upstream, a cut. Then nothing else is set */
    int status;
    const char *content_type;
    const char *body;
    size_t body_length;
    bool replayed;
    double latency_ms;  /* of the real call, also when replayed */
    const char *digest; /* of the model; empty or NULL where unknown */
};

/* Calls `done` exactly once, possibly before returning, unless the route is closed first. `done` may close it.
 * A status outside 2xx is delivered with its body, after the retries, and is not stored. */
void route_send(struct route *route, const struct http_request *request,
                void (*done)(const struct http_reply *reply, void *data), void *data);

/* What went through a route, whatever its client made of it. */
struct route_log {
    struct value *calls;    /* generation calls that came by route_url(): [{path, request, status, response, text}],
                               with `borrowed: true` where the reply was the lender's */
    enum evidence evidence; /* live if any reply came from the upstream just now */
    char *problem;          /* the first miss, dead or failing upstream, or reply that could not be stored; or NULL */
    struct value *refused;  /* the hosts that the client was kept from; or NULL */
    bool missed;            /* that problem is a miss */
    bool overrun;           /* a call came after the scripted replies ran out */
    struct value *unused;   /* see script_unused(); NULL without a script */
    struct value *model;    /* for replies from a model: {name, digest, server, recorded: "YYYY-MM-DD"}; or NULL */
    struct value *uncalled; /* the names of the tools that were offered to the stand-in and not called; or NULL */
};

/* Frees the route and fills `log`, which may be NULL. A call still under way is dropped, and a later one refused. */
void route_close(struct route *route, struct route_log *log);
void route_log_clear(struct route_log *log);
