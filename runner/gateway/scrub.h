/* What is stored of a request, and what it is found by. */
#pragma once

#include "runner/gateway/gateway.h"

/* A new recording whose path and body have lost their secrets. If the first cassettes would have given the request
 * another key, `*former_key` is set to that. */
struct value *scrub_request(const struct secrets *secrets, const struct http_request *request, char **former_key);

/* cassette_find() that also tries `former_key`, unless that is NULL. */
bool scrub_find(struct cassette *cassette, const struct value *wanted, const char *former_key, struct value **found,
                GError **error);
