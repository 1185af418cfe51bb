/* What a server says of itself, such as its version: a client shapes its requests by that.
 *
 * The question goes to the upstream whenever a call could, and the answer is recorded for the route's model. Where
 * there is neither, the gateway's own answer stands. */
#pragma once

#include "runner/gateway/route.h"

struct question;

/* Returns false, having done nothing, if this is no such question or the route has no real model. */
bool description_serve(struct route *route, struct client *client, const struct server_request *received);

/* Ends a question that is under way, since its route is closing. */
void description_drop(struct question *question);
