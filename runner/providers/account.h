/* Who a provider signs in as. Two accounts never share a reply, or a revoked key would pass on the other's. */
#pragma once

#include "runner/providers/settings.h"

/* `key` is the vendor's key, or NULL. `key_settings` name the settings that choose it, and may be NULL. */
struct account *account_new(const struct settings *settings, const char *key, const char *const *key_settings);
void account_free(struct account *account);

/* Returns a digest of `variant` and the account, for struct http_request; or NULL if there is nothing to tell.
 *
 * For the cache the secrets' values count, also those that the request has in its headers, URL and body. A cassette has
 * to replay without them, so there it is the provider's label, and only if the config has another that would share its
 * replies.
 */
char *account_variant(struct account *account, const struct value *variant, const struct value *request,
                      const struct route_options *route);
