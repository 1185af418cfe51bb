/* Keeps the secrets of one call out of everything that is hashed, stored or shown. */
#pragma once

#include "runner/gateway/gateway.h"

/* A shorter text, such as the key "ollama", is taken for a placeholder: replacing it would change ordinary replies. */
enum { SECRET_BYTES_MIN = 8 };

/* Returns the request's secrets in each spelling that an echo may have: those that it lists, the credentials and
 * key-like query parameters of its URL, and the values of its key-like headers. */
GPtrArray *scrub_secrets_of(const struct http_request *request, const struct value *others);

/* Returns a copy with SECRET_MARK in place of each secret. */
GString *scrub_bytes(const GPtrArray *secrets, const char *bytes, size_t length);
char *scrub_text(const GPtrArray *secrets, const char *text);

/* Also drops the URL's credentials and hides its key-like query parameters, however short they are. */
char *scrub_url(const GPtrArray *secrets, const char *url);
