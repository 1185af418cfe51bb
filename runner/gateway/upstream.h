/* Requests to real servers, on the event loop, with bounded retries: the door to libcurl.
 *
 * Only HTTP and HTTPS are spoken, no redirect is followed, and loopback is never reached through a proxy. */
#pragma once

#include "runner/gateway/gateway.h"

enum { REPLY_BYTES_MAX = 128 << 20 };

struct transfer;
struct upstream;

/* libcurl is loaded on the first request. */
struct upstream *upstream_new(struct loop *loop);
/* Every transfer must have ended. */
void upstream_free(struct upstream *upstream);

struct transfer_handlers {
    /* Optional: more lines of a 2xx reply have come. Returns whether any of the reply has been passed on, after which
     * the request is not tried again. It must not cancel a transfer. */
    bool (*progress)(const struct http_reply *so_far, void *data);
    /* Called once, never before upstream_send() returns. A problem reads on from the name of the server. */
    void (*done)(const struct http_reply *reply, void *data);
    void *data;
};

/* Uses the request's method, url, headers, body and timeout_ms, and copies them. */
struct transfer *upstream_send(struct upstream *upstream, const struct http_request *request,
                               struct transfer_handlers handlers);

/* Ends a transfer whose `done` has not been called, and never will be. */
void transfer_cancel(struct transfer *transfer);

/* Whether a request that got this status is worth another attempt. */
bool upstream_is_busy(int status);

/* The URL of a path such as /api/chat or /v1/completions on the server `root`. For OpenAI's paths, a root that has a
 * path of its own, or is OPENAI_BASE_URL, is the base URL and stands for their /v1. Other paths are beside a last /v1.
 */
char *upstream_url(const char *root, const char *path);
