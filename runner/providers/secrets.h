/* Tells secrets from the rest of a config: by the name that they stand under, or that of the variable they are in. */
#pragma once

#include "core/value.h"

/* A copy of a config, as it was written, with SECRET_MARK for each secret: text under a secret's name, also inside
 * a URL, a raw request or JSON text, and {{ env.A_SECRET }}. The copy is the same whatever the environment holds. Text
 * that a test's variables fill in is kept, since it tells one request from another. In prompts, variables and
 * assertions only names that leave no doubt count, such as apiKey.
 *
 * What was taken out is appended to the list `taken`, which may be NULL. */
struct value *secrets_mask(const struct value *config, struct value *taken);

/* The list of the secret values in a config (which may be NULL) and in the environment. Those so short that they could
 * be ordinary words are left out. */
struct value *secrets_in_config(const struct value *config);
void secrets_add(struct value *secrets, const char *secret);

/* A copy of any value, with SECRET_MARK wherever one of `secrets` occurs in its texts and keys. */
struct value *secrets_hide(const struct value *item, const struct value *secrets);

/* A copy of a config that is fit for a report: masked, with the environment's secrets hidden too. */
struct value *secrets_redact(const struct value *config);
