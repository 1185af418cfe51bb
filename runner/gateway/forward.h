/* The headers with which a client's request goes on to the route's upstream. */
#pragma once

#include "runner/gateway/route.h"

/* They are the client's own, with the real value in place of each dummy, and the route's key unless the client chose
 * another variable's. The real values are added to `secrets`. */
GStrv forward_headers(const struct route *route, const struct server_request *received, struct secrets *secrets);
