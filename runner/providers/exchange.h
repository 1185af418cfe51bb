/* Sends a provider's request through its trial's route. */
#pragma once

#include "runner/providers/account.h"

/* A request is a map: {method, url, headers: {name: text}, body: text}. */
struct exchange {
    const struct value *request;
    const struct value *masked;  /* the same without secrets, for the cassette */
    const struct value *variant; /* whatever else can change the reply, or NULL */
    struct account *account;
    const char *unsendable;
    const char *ollama; /* as in struct http_request */
    bool (*worth_keeping)(const struct http_reply *reply, void *data);
    void (*done)(const struct http_reply *reply, void *data);
};

/* The callbacks get the trial. `done` is called as by route_send(), also for a request that is not fit to send. */
void exchange_start(struct trial *trial, const struct exchange *exchange);

/* Sets a header, replacing one whose name differs only in case. */
void exchange_set_header(struct value *headers, const char *name, const struct value *content);

/* Fails with `what`, and the start of the reply's body. */
bool exchange_fail(GError **error, const char *what, const char *body, size_t length);
