/* One call to a model on its way through a route: replayed, or sent to the upstream and recorded. */
#pragma once

#include "runner/gateway/route.h"

struct call;

struct recorder *recorder_new(struct loop *loop);
void recorder_free(struct recorder *recorder);
struct upstream *recorder_upstream(const struct recorder *recorder);

/* Answers a client of route_url(), at once or later. route_send() is the other way in. */
void call_serve(struct route *route, struct client *client, const struct server_request *received,
                const struct value *decoded);

/* Ends a call that is under way, since its route is closing. */
void call_drop(struct call *call);
