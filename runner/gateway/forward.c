#include "runner/gateway/forward.h"

#include "runner/gateway/protocol.h"

#include <string.h>

#define AUTHORIZATION "Authorization: "

/* Whether it describes the way to the gateway, the body's form or the client's library. */
static bool stays_behind(const char *header)
{
    static const char *const starts[] = {
        "Accept", "Connection:", "Content-",           "Expect:",  "Forwarded:",  "Host:",        "Keep-Alive:",
        "Proxy-", "TE:",         "Transfer-Encoding:", "Upgrade:", "User-Agent:", "X-Forwarded-", "X-Stainless-"};

    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
        if (g_ascii_strncasecmp(header, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

/* Returns false if a dummy stands for nothing that may be sent. OpenAI's client adds OPENAI_API_KEY by itself, so that
 * one goes only to an upstream whose key it is. */
static bool restore(const struct route *route, GString *header, struct secrets *secrets)
{
    for (size_t done = 0; strstr(header->str + done, SECRET_DUMMY);) {
        size_t start = strstr(header->str + done, SECRET_DUMMY) - header->str;
        const char *after = header->str + start + strlen(SECRET_DUMMY);
        g_autofree char *name = g_strndup(after, strspn(after, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"));
        const char *real = g_getenv(name);

        if (!real || (g_str_equal(name, "OPENAI_API_KEY") && g_strcmp0(real, route->options.api_key) != 0))
            return false;
        secrets_add(secrets, real);
        g_string_insert(g_string_erase(header, start, strlen(SECRET_DUMMY) + strlen(name)), start, real);
        done = start + strlen(real);
    }
    return true;
}

GStrv forward_headers(const struct route *route, const struct server_request *received, struct secrets *secrets)
{
    g_autoptr(GStrvBuilder) headers = g_strv_builder_new();
    const char *key = route->options.api_key;

    g_strv_builder_add(headers, "Content-Type: " TYPE_JSON);
    for (const char *const *given = received->headers; given && *given; given++) {
        g_autoptr(GString) header = g_string_new(*given);
        bool is_authorization = g_ascii_strncasecmp(*given, AUTHORIZATION, strlen(AUTHORIZATION)) == 0;

        if (stays_behind(*given) || (is_authorization && key && !strstr(*given, SECRET_DUMMY)) ||
            !restore(route, header, secrets))
            continue;
        g_strv_builder_add(headers, header->str);
        key = is_authorization ? NULL : key;
    }
    g_autofree char *authorization = key ? g_strconcat(AUTHORIZATION "Bearer ", key, NULL) : NULL;
    if (authorization)
        g_strv_builder_add(headers, authorization);
    return g_strv_builder_end(headers);
}
