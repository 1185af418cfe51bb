#include "runner/gateway/scrub.h"

#include "runner/gateway/cassette.h"
#include "runner/gateway/recording.h"

#include <string.h>

struct value *scrub_request(const struct secrets *secrets, const struct http_request *request, char **former_key)
{
    g_autofree char *url = secrets_strip_url(request->shown_url ? request->shown_url : request->url);
    const char *bytes = request->shown_body ? request->shown_body : request->body;
    size_t length = request->shown_body ? strlen(bytes) : request->body_length;
    g_autoptr(GString) path = secrets_hide_bytes(secrets, url, strlen(url));
    g_autoptr(GString) body = secrets_hide_bytes(secrets, bytes, length);
    struct value *recording = recording_new(request->method, path->str, body, request->variant);
    char *keys[SECRETS_FORMER_KEY + 1];

    for (enum secrets_use use = SECRETS_KEY; use <= SECRETS_FORMER_KEY; use++) {
        g_autoptr(GString) key_path = secrets_hide_for(secrets, use, url, strlen(url));
        g_autoptr(GString) key_body = secrets_hide_for(secrets, use, bytes, length);
        g_autoptr(Value) keyed = g_string_equal(key_path, path) && g_string_equal(key_body, body)
                                     ? value_ref(recording)
                                     : recording_new(request->method, key_path->str, key_body, request->variant);

        keys[use] = g_strdup(value_get_string(keyed, "key"));
    }
    value_set_string(recording, "key", keys[SECRETS_KEY]);
    if (!g_str_equal(keys[SECRETS_KEY], keys[SECRETS_FORMER_KEY]))
        *former_key = g_strdup(keys[SECRETS_FORMER_KEY]);
    g_free(keys[SECRETS_KEY]);
    g_free(keys[SECRETS_FORMER_KEY]);
    return recording;
}

bool scrub_find(struct cassette *cassette, const struct value *wanted, const char *former_key, struct value **found,
                GError **error)
{
    if (!cassette_find(cassette, wanted, found, error))
        return false;
    if (*found || !former_key)
        return true;
    g_autoptr(Value) former = value_copy(wanted);

    value_set_string(former, "key", former_key);
    return cassette_find(cassette, former, found, error);
}
