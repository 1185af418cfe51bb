/* Tells secrets from the rest of a config or a request: by the name that they stand under, or by their own look. */
#pragma once

#include "core/value.h"

#define SECRET_PLACEHOLDER "[REDACTED]"

/* Whether a header, field or variable of this name holds a secret: apiKey, X-Auth-Token, DB_PASSWORD. */
bool secrets_is_name(const char *name);

/* A copy of any value that is fit for a report. Texts under a secret's name, credentials in URLs and raw requests, and
 * the values of the environment's secret variables are replaced by the placeholder. */
struct value *secrets_redact(const struct value *config);
