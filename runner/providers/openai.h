/* What OpenAI's protocols share. */
#pragma once

#include "runner/providers/model.h"

#define OPENAI_KEYS "organization", "passthrough", "omitDefaults"

/* The last step in writing a request: the organization, the vendor's own settings, and `passthrough`. */
void openai_finish_request(const struct model_call *call, struct value *body, struct value *headers);

/* The number, or NAN if the config asks for no defaults. */
double openai_default(const struct model_call *call, double number);

/* `text` may be NULL. */
void openai_set_refusal(struct value *evidence, const struct value *text);
