/* What a probe or a program may reach besides its route: the hosts that were allowed, and servers of its own.
 *
 * The gateway learns of other hosts in two ways. It is the HTTP proxy, and network_guard.py asks it before each look-up
 * and connection. What it refused is in the route's log. */
#pragma once

#include "runner/gateway/gateway.h"
#include "runner/gateway/server.h"

/* Where the guard asks, below route_url(), with the body "PORT HOST". A look-up may have the port 0. */
#define NETWORK_QUESTION_PATH "/may-reach"

/* Fails at `place` unless the text is a host or an address, with or without a port. */
bool network_check_host(const char *text, struct place place, GError **error);

/* For http_proxy and no_proxy. Call route_url() first. */
char *network_proxy_url(const struct route *route);
char *network_direct_hosts(const struct route *route);

void network_answer_question(struct route *route, struct client *client, const struct server_request *request);

/* Takes a request for another host. If it is meant for a model server, this returns the path below route_url() that
 * answers it. Otherwise the request has been passed on or refused, and the result is NULL. */
char *network_intercept(struct route *route, struct client *client, const struct server_request *request);

/* The hosts that were refused, as a list; or NULL for none. */
struct value *network_refused(const struct route *route);
