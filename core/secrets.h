/* Keeps secrets out of all that is hashed, stored or shown. Gather them in a set, then pass what is to be written
 * through one of the secrets_hide functions. */
#pragma once

#include "core/value.h"

/* What stands in place of a secret. A request that has this where its key would be replays without the key. */
#define SECRET_MARK "[redacted]"
/* What a probe is given in place of one. */
#define SECRET_DUMMY "stilltrue"

/* Goes by the last word: api_key, accessToken and DB_PASSWORD_2 are, but monkey, max_tokens and cache_key are not. */
bool is_secret_name(const char *name);
/* Whether it is even among a test's data, which may well be about a `password` or have an `answer_key`. */
bool is_secret_name_in_data(const char *name);

typedef struct secrets Secrets;

struct secrets *secrets_new(void);
void secrets_free(struct secrets *secrets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Secrets, secrets_free)

/* Adds a text, or NULL, in each spelling that an echo may have: plain, and escaped for JSON or a URL. A short one, such
 * as the key "ollama", is taken for a placeholder and left out, since hiding it would change ordinary replies. */
void secrets_add(struct secrets *secrets, const char *secret);
/* `others` may be NULL. */
void secrets_add_all(struct secrets *secrets, const struct secrets *others);
/* The long values of the variables that have a secret's name. */
void secrets_add_environment(struct secrets *secrets);
/* What secrets_mask() takes out, with the environment's variables filled in. */
void secrets_add_config(struct secrets *secrets, const struct value *config);
/* The URL's credentials, and the query parameters and headers ("Name: value"; or NULL) that have a secret's name. */
void secrets_add_request(struct secrets *secrets, const char *url, const char *const *headers);

/* Each returns a copy with SECRET_MARK in place of every secret. A value loses them from its texts and its keys, and
 * shares what does not change. */
struct value *secrets_hide(const struct secrets *secrets, const struct value *item);
GString *secrets_hide_bytes(const struct secrets *secrets, const char *bytes, size_t length);
char *secrets_hide_text(const struct secrets *secrets, const char *text);
/* Also drops the credentials and hides the parameters that have a secret's name, however short they are. */
char *secrets_hide_url(const struct secrets *secrets, const char *url);

/* These two need no set: they go by where a text stands, so the result is the same whatever the environment holds. */

/* A copy of a config, as it was written, with SECRET_MARK for text under a secret's name (also inside a URL, a raw
 * request or JSON text) and for {{ env.A_SECRET }}. Text that a test's variables fill in is kept, since it tells one
 * request from another. What was taken out is appended to the list `taken`, which may be NULL. */
struct value *secrets_mask(const struct value *config, struct value *taken);
/* A web address without its credentials and its query. Any other text stays as it is. */
char *secrets_public_url(const char *text);

/* Our environment, with SECRET_DUMMY in place of each secret. */
char **secrets_dummy_environment(void);
