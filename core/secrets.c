#include "core/secrets.h"

#include "core/json.h"
#include "core/text.h"

#include <string.h>

/* CI systems set the likes of POSTGRES_PASSWORD=postgres, so a variable that no config names has to be longer. */
enum { SECRET_BYTES_MIN = 8, AMBIENT_SECRET_BYTES_MIN = 16 };

struct secrets {
    GPtrArray *spellings; /* longest first, so that one inside another leaves nothing of that one */
};

struct secrets *secrets_new(void)
{
    return g_memdup2(&(struct secrets){g_ptr_array_new_with_free_func(g_free)}, sizeof(struct secrets));
}

void secrets_free(struct secrets *secrets)
{
    if (secrets)
        g_ptr_array_unref(secrets->spellings);
    g_free(secrets);
}

static void add_spelling_take(struct secrets *secrets, char *text)
{
    bool is_wanted = text && strlen(text) >= SECRET_BYTES_MIN;
    unsigned at = 0;

    for (; is_wanted && at < secrets->spellings->len && strlen(secrets->spellings->pdata[at]) >= strlen(text); at++)
        is_wanted = strcmp(secrets->spellings->pdata[at], text) != 0;
    if (is_wanted)
        g_ptr_array_insert(secrets->spellings, (int)at, text);
    else
        g_free(text);
}

static void add_secret(struct secrets *secrets, const char *text, size_t length)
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

void secrets_add(struct secrets *secrets, const char *secret)
{
    add_secret(secrets, secret, secret ? strlen(secret) : 0);
}

void secrets_add_all(struct secrets *secrets, const struct secrets *others)
{
    for (size_t i = 0; others && i < others->spellings->len; i++)
        add_spelling_take(secrets, g_strdup(others->spellings->pdata[i]));
}

void secrets_add_environment(struct secrets *secrets)
{
    g_auto(GStrv) names = g_listenv();

    for (char **name = names; *name; name++)
        if (is_secret_name(*name) && strlen(g_getenv(*name)) >= AMBIENT_SECRET_BYTES_MIN)
            secrets_add(secrets, g_getenv(*name));
}

static bool is_key_like(const char *text, size_t length)
{
    g_autofree char *name = g_strndup(text, length);

    return is_secret_name(name);
}

/* `credentials` is USER, or USER:PASSWORD, as a URL spells them. */
static void add_credentials(struct secrets *secrets, const char *credentials, size_t length)
{
    const char *colon = memchr(credentials, ':', length);
    const char *secret = colon && colon + 1 < credentials + length ? colon + 1 : credentials;
    g_autofree char *plain = g_uri_unescape_segment(credentials, credentials + length, NULL);

    add_secret(secrets, secret, strcspn(secret, secret == credentials ? ":@" : "@"));
    if (plain)
        add_spelling_take(secrets, g_base64_encode((const guchar *)plain, strlen(plain)));
}

/* Returns the URL without its secrets, which are added to `found` unless that is NULL. */
static GString *strip_url(const char *url, struct secrets *found)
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
static void add_header_secrets(struct secrets *secrets, const char *header)
{
    size_t name_length = strcspn(header, ":");
    bool is_cookie = g_ascii_strncasecmp(header, "cookie:", name_length + 1) == 0;

    if (!header[name_length] || !is_key_like(header, name_length))
        return;
    g_auto(GStrv) parts = g_strsplit(header + name_length + 1, ";", -1);
    for (char **part = parts; *part; part++) {
        const char *separator = strchr(g_strstrip(*part), is_cookie ? '=' : ' ');
        secrets_add(secrets, separator ? separator + 1 : *part);
    }
}

void secrets_add_request(struct secrets *secrets, const char *url, const char *const *headers)
{
    for (; headers && *headers; headers++)
        add_header_secrets(secrets, *headers);
    g_string_free(strip_url(url, secrets), true);
}

/* NULL if the bytes hold no secret. */
static GString *replace_secrets(const struct secrets *secrets, const char *bytes, size_t length)
{
    GString *clean = NULL;

    for (size_t i = 0; length >= SECRET_BYTES_MIN && i < secrets->spellings->len; i++) {
        const char *secret = secrets->spellings->pdata[i];
        const char *rest = clean ? clean->str : bytes;
        const char *end = rest + (clean ? clean->len : length);
        const char *found = text_find(rest, end - rest, secret, strlen(secret));

        if (!found)
            continue;
        g_autoptr(GString) before = clean;
        for (clean = g_string_new(NULL); found; found = text_find(rest, end - rest, secret, strlen(secret))) {
            g_string_append(g_string_append_len(clean, rest, found - rest), SECRET_MARK);
            rest = found + strlen(secret);
        }
        g_string_append_len(clean, rest, end - rest);
    }
    return clean;
}

GString *secrets_hide_bytes(const struct secrets *secrets, const char *bytes, size_t length)
{
    GString *clean = replace_secrets(secrets, bytes, length);

    return clean ? clean : g_string_new_len(bytes, (gssize)length);
}

char *secrets_hide_text(const struct secrets *secrets, const char *text)
{
    return g_string_free(secrets_hide_bytes(secrets, text, strlen(text)), false);
}

char *secrets_hide_url(const struct secrets *secrets, const char *url)
{
    g_autoptr(GString) stripped = strip_url(url, NULL);

    return secrets_hide_text(secrets, stripped->str);
}

static struct value *hide_keys_take(const struct secrets *secrets, struct value *item)
{
    g_autoptr(Value) map = item;
    g_autoptr(GString) found = NULL;

    for (size_t i = 0; !found && value_key_at(map, i); i++)
        found = replace_secrets(secrets, value_key_at(map, i), strlen(value_key_at(map, i)));
    struct value *hidden = found ? value_new_map() : g_steal_pointer(&map);

    VALUE_EACH (member, map) {
        g_autofree char *key = secrets_hide_text(secrets, value_key_at(map, member_index));
        value_set(hidden, key, member);
    }
    return hidden;
}

struct value *secrets_hide(const struct secrets *secrets, const struct value *item)
{
    if (!secrets->spellings->len || !value_count(item)) {
        g_autoptr(GString) clean = replace_secrets(secrets, value_string(item), value_string_length(item));
        return clean ? value_new_bytes(clean->str, clean->len) : value_ref(item);
    }
    struct value *hidden = value_ref(item);

    VALUE_EACH (member, item)
        value_update_take(&hidden, member_index, secrets_hide(secrets, member));
    return hide_keys_take(secrets, hidden);
}

char *secrets_public_url(const char *text)
{
    g_autoptr(GUri) uri = strstr(text, "://") ? g_uri_parse(text, G_URI_FLAGS_ENCODED, NULL) : NULL;

    if (!uri || !strstr(g_uri_get_scheme(uri), "http"))
        return g_strdup(text);
    return g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO | G_URI_HIDE_QUERY);
}

char **secrets_dummy_environment(void)
{
    g_auto(GStrv) names = g_listenv();
    char **environment = g_get_environ();

    for (char **name = names; *name; name++)
        if (is_secret_name(*name) && strlen(g_getenv(*name)) > strlen("false"))
            environment = g_environ_setenv(environment, *name, SECRET_DUMMY, true);
    return environment;
}
