/* The stand-in: a model that needs no script. What it says depends on the scenario and on the kind of answer that is
 * asked for, never on the prompt's words or the model's name. */
#pragma once

#include "runner/gateway/protocol.h"
#include "runner/gateway/route.h"

/* The reply, in a script's form, that each prompt of the request gets. */
struct value *stand_in_reply(enum scenario scenario, bool call_tools, const struct endpoint *endpoint,
                             const struct value *request);

/* What the failing stand-in gives once it has answered. */
struct value *stand_in_failure(const struct endpoint *endpoint);

/* The names of the user's tools that these calls offered and none called, sorted; or NULL. */
struct value *stand_in_uncalled(const struct value *calls);

/* A value that fits the schema and says yes, or no. NULL if none was found. */
struct value *stand_in_json(const struct value *schema, bool yes);

/* A text that the pattern matches, of `least` to `most` characters: `plain` if that will do. Different variants mostly
 * give different texts. NULL if none was found. */
char *stand_in_text(const char *pattern, const char *plain, size_t least, size_t most, unsigned variant);
