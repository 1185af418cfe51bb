/* The set: each secret in the spellings that an echo may have, indexed for secrets_hide.c. */
#include "core/json.h"
#include "core/secrets_set.h"
#include "core/text.h"

#include <string.h>

enum { WORD_BYTES_MIN = 3, DISTINCT_BYTES_MIN = 6, NAMED_BYTES_MIN = 8, PHRASE_BYTES_MIN = 12, LONG_BYTES_MIN = 16 };

static void spelling_free(void *data)
{
    struct spelling *spelling = data;

    g_free(spelling->text);
    g_free(spelling->origin);
    g_free(spelling);
}

struct secrets *secrets_new(void)
{
    struct secrets *secrets = g_rc_box_new0(struct secrets);

    secrets->spellings = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, spelling_free);
    secrets->short_ones = g_ptr_array_new();
    secrets->included = g_ptr_array_new_with_free_func((GDestroyNotify)secrets_free);
    secrets->only_shown = g_ptr_array_new_with_free_func((GDestroyNotify)secrets_free);
    return secrets;
}

static void secrets_clear(void *data)
{
    struct secrets *secrets = data;

    g_hash_table_unref(secrets->spellings);
    g_ptr_array_unref(secrets->short_ones);
    g_clear_pointer(&secrets->pieces, g_hash_table_unref);
    g_free(secrets->filter);
    g_ptr_array_unref(secrets->included);
    g_ptr_array_unref(secrets->only_shown);
}

void secrets_free(struct secrets *secrets)
{
    if (secrets)
        g_rc_box_release_full(secrets, secrets_clear);
}

void secrets_add_all(struct secrets *secrets, const struct secrets *others)
{
    if (others)
        g_ptr_array_add(secrets->included, g_rc_box_acquire((void *)others));
}

void secrets_add_shown(struct secrets *secrets, const struct secrets *others)
{
    if (others)
        g_ptr_array_add(secrets->only_shown, g_rc_box_acquire((void *)others));
}

static void index_spelling(struct secrets *secrets, struct spelling *spelling)
{
    if (spelling->length < PIECE_BYTES) {
        g_ptr_array_add(secrets->short_ones, spelling);
        return;
    }
    if (!secrets->filter) {
        secrets->filter = g_malloc0(FILTER_BYTES);
        secrets->pieces = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    }
    for (size_t offset = 0; offset + PIECE_BYTES <= spelling->length; offset++) {
        unsigned hash = piece_hash(spelling->text + offset);
        GArray *pieces = g_hash_table_lookup(secrets->pieces, GUINT_TO_POINTER(hash));

        if (!pieces) {
            pieces = g_array_new(false, false, sizeof(struct piece));
            g_hash_table_insert(secrets->pieces, GUINT_TO_POINTER(hash), pieces);
        }
        g_array_append_vals(pieces, &(struct piece){spelling, offset}, 1);
        secrets->filter[FILTER_BYTE(hash)] |= FILTER_BIT(hash);
    }
}

/* `like` gives all but the text, which may be NULL. */
static void add_spelling_take(struct secrets *secrets, char *text, struct spelling like)
{
    struct spelling *spelling = text ? g_hash_table_lookup(secrets->spellings, text) : NULL;

    if (text && !spelling && strlen(text) >= WORD_BYTES_MIN) {
        spelling = g_new(struct spelling, 1);
        *spelling = (struct spelling){.text = g_strdup(text), .length = strlen(text)};
        g_hash_table_insert(secrets->spellings, spelling->text, spelling);
        index_spelling(secrets, spelling);
    }
    g_free(text);
    if (!spelling)
        return;
    if (like.last_use == SECRETS_FORMER_KEY && spelling->length < NAMED_BYTES_MIN)
        like.last_use = SECRETS_SHOWN;
    spelling->reach = MAX(spelling->reach, like.reach);
    spelling->last_use = MAX(spelling->last_use, like.last_use);
    if (g_strcmp0(like.origin, spelling->origin) > 0) {
        g_free(spelling->origin);
        spelling->origin = g_strdup(like.origin);
    }
}

static char *escaped_for_json(const char *text)
{
    g_autoptr(GString) quoted = g_string_new(NULL);

    json_append_string(quoted, text, strlen(text));
    return g_strndup(quoted->str + 1, quoted->len - 2);
}

static char *replaced(const char *text, const char *old, const char *new)
{
    GString *copy = g_string_new(text);

    g_string_replace(copy, old, new, 0);
    return g_string_free(copy, false);
}

/* Inside longer data it may start at any of three places in a group, and its edges are mixed with its neighbours. */
static void add_base64(struct secrets *secrets, const char *secret)
{
    for (size_t shift = 0; shift < 3; shift++) {
        g_autofree char *shifted = g_strconcat(&"xx"[2 - shift], secret, NULL);
        g_autofree char *encoded = g_base64_encode((const guchar *)shifted, strlen(shifted));
        char *own = encoded + (shift * 4 + 2) / 3;

        encoded[strlen(shifted) * 4 / 3] = '\0';
        if (strlen(own) < PIECE_BYTES)
            continue;
        add_spelling_take(secrets, g_strdup(own), (struct spelling){.reach = REACH_PARTS});
        add_spelling_take(secrets, g_strdup(g_strdelimit(g_strdelimit(own, "+", '-'), "/", '_')),
                          (struct spelling){.reach = REACH_PARTS});
    }
}

/* As Python's json module writes it. */
static char *escaped_to_ascii(const char *json)
{
    size_t count;
    g_autofree guint16 *units = text_utf16(json, strlen(json), &count);
    GString *ascii = g_string_new(NULL);

    for (size_t i = 0; i < count; i++)
        g_string_append_printf(ascii, units[i] < 0x80 ? "%c" : "\\u%04x", units[i]);
    return g_string_free(ascii, false);
}

enum reach reach_of(const char *secret)
{
    size_t length = strlen(secret);
    bool is_phrase = secret[strspn(secret, G_CSET_a_2_z G_CSET_A_2_Z)] && secret[strspn(secret, G_CSET_DIGITS)];
    bool has_symbol = secret[strspn(secret, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_./: ")];

    /* Its parts may be those of other paths or addresses. */
    if (length >= LONG_BYTES_MIN && (*secret == '/' || strstr(secret, "://")))
        return REACH_WHOLE;
    if (length >= LONG_BYTES_MIN || has_mixed_run(secret, length, PHRASE_BYTES_MIN))
        return REACH_PARTS;
    if (has_mixed_run(secret, length, DISTINCT_BYTES_MIN) || (has_symbol && length >= DISTINCT_BYTES_MIN) ||
        (is_phrase && length >= PHRASE_BYTES_MIN))
        return REACH_WHOLE_WORD;
    return REACH_AFTER_ITS_NAME;
}

/* A key is sent with every call, and indexing it each time would be slow. */
static bool includes(const struct secrets *secrets, const char *secret, enum secrets_use last_use)
{
    for (size_t i = 0; i < secrets->included->len; i++) {
        const struct secrets *other = secrets->included->pdata[i];
        const struct spelling *known = g_hash_table_lookup(other->spellings, secret);

        if (known && known->last_use >= last_use)
            return true;
    }
    return false;
}

/* What manuals tell people to write where a server wants a key and ignores it. Models say these words too. */
static bool is_placeholder(const char *secret)
{
    g_autofree char *word = g_ascii_strdown(secret, -1);

    return g_strv_contains(
        KEYS("anything", "something", "whatever", "placeholder", "required", "optional", "password", "postgres"), word);
}

void secrets_add_for(struct secrets *secrets, const char *secret, enum secrets_use last_use, const char *origin)
{
    if (last_use == SECRETS_FORMER_KEY && strlen(secret) < NAMED_BYTES_MIN)
        last_use = SECRETS_SHOWN;
    if (is_flag_word(secret) || (!origin && includes(secrets, secret, last_use)))
        return;
    enum reach reach = reach_of(secret);
    struct spelling keyed = {
        .reach = last_use == SECRETS_FORMER_KEY && !is_placeholder(secret) ? MAX(reach, REACH_WHOLE) : reach,
        .last_use = last_use,
        .origin = (char *)origin};
    struct spelling shown = {.reach = keyed.reach};
    g_autofree char *json = escaped_for_json(secret);
    g_autofree char *url = g_uri_escape_string(secret, NULL, false);

    add_spelling_take(secrets, g_strdup(secret), keyed);
    add_spelling_take(secrets, g_strdup(json), keyed);
    add_spelling_take(secrets, replaced(json, "/", "\\/"), keyed);
    add_spelling_take(secrets, g_strdup(url), keyed);
    add_spelling_take(secrets, g_uri_unescape_string(secret, NULL), keyed);
    add_spelling_take(secrets, replaced(url, "%20", "+"), shown);
    add_spelling_take(secrets, replaced(url, "%2F", "/"), shown);
    add_spelling_take(secrets, escaped_for_json(json), shown);
    add_spelling_take(secrets, escaped_to_ascii(json), shown);
    add_spelling_take(secrets, replaced(secret, "'", "\\'"), shown);
    add_spelling_take(secrets, g_utf8_validate(secret, -1, NULL) ? g_markup_escape_text(secret, -1) : NULL, shown);
    if (keyed.reach != REACH_AFTER_ITS_NAME && *secret != '/')
        add_base64(secrets, secret);
}

void secrets_add(struct secrets *secrets, const char *secret)
{
    if (secret)
        secrets_add_for(secrets, secret, SECRETS_FORMER_KEY, NULL);
}

static void add_secret(struct secrets *secrets, const char *text, size_t length)
{
    g_autofree char *secret = g_strndup(text, length);

    secrets_add(secrets, secret);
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
        add_spelling_take(secrets, g_base64_encode((const guchar *)plain, strlen(plain)),
                          (struct spelling){.reach = REACH_WHOLE, .last_use = SECRETS_FORMER_KEY});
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

char *secrets_strip_url(const char *url)
{
    return g_string_free(strip_url(url, NULL), false);
}

char *secrets_hide_url(const struct secrets *secrets, const char *url)
{
    g_autofree char *stripped = secrets_strip_url(url);

    return secrets_hide_text(secrets, stripped);
}

char *secrets_public_url(const char *text)
{
    g_autoptr(GUri) uri = strstr(text, "://") ? g_uri_parse(text, G_URI_FLAGS_ENCODED, NULL) : NULL;

    if (!uri || !strstr(g_uri_get_scheme(uri), "http"))
        return g_strdup(text);
    return g_uri_to_string_partial(uri, G_URI_HIDE_USERINFO | G_URI_HIDE_QUERY);
}
