#include "runner/gateway/scrub.h"

#include "core/json.h"
#include "core/secret_name.h"
#include "core/text.h"

#include <string.h>

static bool is_key_like(const char *text, size_t length)
{
    g_autofree char *name = g_strndup(text, length);

    return is_secret_name(name);
}

static void add_spelling_take(GPtrArray *secrets, char *spelling)
{
    if (spelling && strlen(spelling) >= SECRET_BYTES_MIN &&
        !g_ptr_array_find_with_equal_func(secrets, spelling, g_str_equal, NULL))
        g_ptr_array_add(secrets, spelling);
    else
        g_free(spelling);
}

static void add_secret(GPtrArray *secrets, const char *text, size_t length)
{
    if (length < SECRET_BYTES_MIN)
        return;
    g_autofree char *secret = g_strndup(text, length);
    g_autoptr(GString) quoted = g_string_new(NULL);

    json_append_string(quoted, text, length);
    add_spelling_take(secrets, g_strdup(secret));
    add_spelling_take(secrets, g_strndup(quoted->str + 1, quoted->len - 2));
    g_string_replace(quoted, "/", "\\/", 0);
    add_spelling_take(secrets, g_strndup(quoted->str + 1, quoted->len - 2));
    add_spelling_take(secrets, g_uri_escape_string(secret, NULL, false));
    add_spelling_take(secrets, g_uri_unescape_string(secret, NULL));
}

/* `credentials` is USER, or USER:PASSWORD, as a URL spells them. */
static void add_credentials(GPtrArray *secrets, const char *credentials, size_t length)
{
    const char *colon = memchr(credentials, ':', length);
    const char *secret = colon && colon + 1 < credentials + length ? colon + 1 : credentials;
    g_autofree char *plain = g_uri_unescape_segment(credentials, credentials + length, NULL);

    add_secret(secrets, secret, strcspn(secret, secret == credentials ? ":@" : "@"));
    if (plain)
        add_spelling_take(secrets, g_base64_encode((const guchar *)plain, strlen(plain)));
}

/* Returns the URL without its secrets, which are added to `found` unless that is NULL. */
static GString *strip_url(const char *url, GPtrArray *found)
{
    const char *scheme_end = strstr(url, "://");
    const char *host = scheme_end ? scheme_end + 3 : url;
    const char *at = g_strrstr_len(host, strcspn(host, "/?#"), "@");
    GString *clean = g_string_new_len(url, host - url);

    if (at && found)
        add_credentials(found, host, at - host);
    host = at ? at + 1 : host;
    const char *rest = host + strcspn(host, "?");
    g_string_append_len(clean, host, rest - host);

    for (size_t length; *rest; rest += length) {
        size_t name_length = 1 + strcspn(rest + 1, "=&");
        length = 1 + strcspn(rest + 1, "&");
        bool hidden = name_length < length && is_key_like(rest, name_length);
        g_string_append_len(clean, rest, hidden ? name_length + 1 : length);
        g_string_append(clean, hidden ? SECRET_MARK : "");
        if (hidden && found)
            add_secret(found, rest + name_length + 1, length - name_length - 1);
    }
    return clean;
}

/* Leaves out a scheme such as "Bearer", and the names of cookies. */
static void add_header_secrets(GPtrArray *secrets, const char *header)
{
    size_t name_length = strcspn(header, ":");
    bool is_cookie = g_ascii_strncasecmp(header, "cookie:", name_length + 1) == 0;

    if (!header[name_length] || !is_key_like(header, name_length))
        return;
    g_auto(GStrv) parts = g_strsplit(header + name_length + 1, ";", -1);
    for (char **part = parts; *part; part++) {
        const char *separator = strchr(g_strstrip(*part), is_cookie ? '=' : ' ');
        const char *secret = separator ? separator + 1 : *part;
        add_secret(secrets, secret, strlen(secret));
    }
}

static int longest_first(const void *a, const void *b)
{
    return (int)strlen(*(char *const *)b) - (int)strlen(*(char *const *)a);
}

GPtrArray *scrub_secrets_of(const struct http_request *request, const struct value *others)
{
    GPtrArray *secrets = g_ptr_array_new_with_free_func(g_free);

    VALUE_EACH (other, others)
        add_secret(secrets, value_string(other), value_string_length(other));
    for (const char *const *secret = request->secrets; secret && *secret; secret++)
        add_secret(secrets, *secret, strlen(*secret));
    for (const char *const *header = request->headers; header && *header; header++)
        add_header_secrets(secrets, *header);
    g_string_free(strip_url(request->url, secrets), true);
    g_ptr_array_sort(secrets, longest_first);
    return secrets;
}

static GString *replace_take(GString *text, const char *secret)
{
    size_t length = strlen(secret);
    const char *rest = text->str;
    const char *end = text->str + text->len;
    const char *found = text_find(rest, end - rest, secret, length);

    if (!found)
        return text;
    GString *clean = g_string_sized_new(text->len);
    for (; found; found = text_find(rest, end - rest, secret, length)) {
        g_string_append(g_string_append_len(clean, rest, found - rest), SECRET_MARK);
        rest = found + length;
    }
    g_string_append_len(clean, rest, end - rest);
    g_string_free(text, true);
    return clean;
}

GString *scrub_bytes(const GPtrArray *secrets, const char *bytes, size_t length)
{
    GString *clean = g_string_new_len(bytes, length);

    for (size_t i = 0; i < secrets->len; i++)
        clean = replace_take(clean, secrets->pdata[i]);
    return clean;
}

char *scrub_text(const GPtrArray *secrets, const char *text)
{
    return g_string_free(scrub_bytes(secrets, text, strlen(text)), false);
}

char *scrub_url(const GPtrArray *secrets, const char *url)
{
    g_autoptr(GString) stripped = strip_url(url, NULL);

    return scrub_text(secrets, stripped->str);
}
