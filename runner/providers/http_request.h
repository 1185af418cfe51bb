/* Writes the request of an http provider. A test's text stays text: it is escaped for the URL, JSON or form that it
 * lands in, and cannot add a parameter, a field or a header. */
#pragma once

#include "runner/providers/settings.h"

/* Returns a request as exchange.h has it, from a config with `url`, `method`, `headers`, `queryParams`, `body` and
 * `auth`. `vars` includes `prompt`; where that is a map, it is laid over a JSON body instead. */
struct value *http_request_write(const struct settings *settings, const struct value *config, const struct value *vars,
                                 GError **error);

/* Sets `url`, `method`, `headers` and `body` in the config from the text of a raw request, templates and all. */
bool http_request_unpack(struct value *config, const struct value *raw, bool uses_https, GError **error);
