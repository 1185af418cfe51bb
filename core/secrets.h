/* Keeps secrets out of all that is hashed, stored or shown. Gather them in a set, then pass what is to be written
 * through one of the secrets_hide functions. */
#pragma once

#include "core/value.h"

/* What stands in place of a secret. A request that has this where its key would be replays without the key. */
#define SECRET_MARK "[redacted]"
/* What a probe is given in place of one, followed by the name of its variable. */
#define SECRET_DUMMY "stilltrue-dummy-"

/* Goes by the last word: api_key, accessToken and DB_PASSWORD_2 are, but monkey, max_tokens and cache_key are not. */
bool is_secret_name(const char *name);
/* Whether it is even among a test's data, which may well be about a `password` or have an `answer_key`. */
bool is_secret_name_in_data(const char *name);

/* A recording is found by a digest of its request. That must tell apart requests that differ, and not depend on what
 * else the environment holds, so less is taken out for it than for showing. */
enum secrets_use {
    SECRETS_SHOWN,
    SECRETS_KEY,        /* each mark is followed by a digest of where the secret came from */
    SECRETS_FORMER_KEY, /* as the first cassettes were keyed, with one mark for all */
};

typedef struct secrets Secrets;

struct secrets *secrets_new(void);
void secrets_free(struct secrets *secrets);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Secrets, secrets_free)

/* Adds a text, or NULL, in each spelling that an echo may have: plain, escaped, in base64, or cut short. One that is
 * short and a plain word, such as the key "ollama", is hidden only where it follows a secret's name. */
void secrets_add(struct secrets *secrets, const char *secret);
/* `others` may be NULL. What it gains later counts too. With the second, it plays no part in a recording's key. */
void secrets_add_all(struct secrets *secrets, const struct secrets *others);
void secrets_add_shown(struct secrets *secrets, const struct secrets *others);
/* What a text shows to be secrets: passwords in URLs, values after a secret's name, and vendors' keys. */
void secrets_add_text(struct secrets *secrets, const char *text);
/* The same from a small text file; or all of it, if it is a key. Any other file is passed over. */
void secrets_add_file(struct secrets *secrets, const char *path);
/* What is secret in a variable that a config uses, by its name or its text, which may be NULL. */
void secrets_add_variable(struct secrets *secrets, const char *name, const char *text, enum secrets_use last_use);
/* The same of every variable, but for plain words. */
void secrets_add_environment(struct secrets *secrets);
/* What secrets_mask() takes out, and what looks like a key in a header or an address, with variables filled in. */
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

/* Whether any text in the value has a secret, wherever it stands. */
bool secrets_appear_in(const struct secrets *secrets, const struct value *item);

GString *secrets_hide_for(const struct secrets *secrets, enum secrets_use use, const char *bytes, size_t length);
/* Whether that would take anything out. `secrets` may be NULL. */
bool secrets_change(const struct secrets *secrets, enum secrets_use use, const char *bytes, size_t length);

/* The last step of all that is printed or reported: these hide the environment's secrets. A report keeps its keys and
 * its digests. */
GString *secrets_hide_output(const char *bytes, size_t length);
struct value *secrets_hide_report(const struct value *report);

/* These need no set: they go by where a text stands, so the result is the same whatever the environment holds. */

/* A copy of a config, as it was written, with SECRET_MARK for text under a secret's name (also inside a URL, a raw
 * request or JSON text) and for {{ env.A_SECRET }}. Text that a test's variables fill in is kept, since it tells one
 * request from another. What was taken out is appended to the list `taken`, which may be NULL. */
struct value *secrets_mask(const struct value *config, struct value *taken);
/* Also masks each header that is not known to be descriptive, as Content-Type is. */
struct value *secrets_mask_for_report(const struct value *config);
/* Without its credentials, and with the mark for each parameter that has a secret's name. */
char *secrets_strip_url(const char *url);
/* A web address without its credentials and its query. Any other text stays as it is. */
char *secrets_public_url(const char *text);

/* Our environment, with a dummy for each secret variable, and "stilltrue" for a secret inside another. */
char **secrets_dummy_environment(void);
