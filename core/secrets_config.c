/* Tells secrets from the rest of a config: by the name that they stand under, or that of the variable they are in. */
#include "core/env_tag.h"
#include "core/json.h"
#include "core/secrets_set.h"

#include <string.h>

enum { NAME_BYTES_MAX = 64 };

/* The length of the text up to one of `stops`, with each template tag taken whole. */
static size_t span_until(const char *text, const char *stops)
{
    const char *end = text;

    while (*end && !strchr(stops, *end)) {
        const char *close = g_str_has_prefix(end, "{{") ? strstr(end, "}}") : NULL;
        if (close)
            end = close + 2;
        else
            end += g_str_has_prefix(end, "{{") ? strlen(end) : 1;
    }
    return end - text;
}

/* Where the name that ends at `end` begins, if it is that of a secret; else NULL. */
static const char *secret_name_before(const char *text, const char *end)
{
    const char *start = end;

    while (start > text && end - start < NAME_BYTES_MAX && (g_ascii_isalnum(start[-1]) || strchr("_-", start[-1])))
        start--;
    g_autofree char *name = g_strndup(start, end - start);
    return is_secret_name(name) ? start : NULL;
}

/* If the mark at `at` brings in a secret, as in key=..., "key": "...", Key: ... or //user:...@, returns where the
 * secret starts and sets its length. */
static const char *secret_after(const char *text, const char *at, size_t *length)
{
    if (*at != '=' && *at != ':')
        return NULL;
    bool is_quoted = at > text && at[-1] == '"';
    const char *name = secret_name_before(text, at - is_quoted);
    const char *start = at + 1 + strspn(at + 1, " ");

    if (g_str_has_prefix(at, "://")) {
        *length = span_until(at + 3, "@/ \n");
        return at[3 + *length] == '@' ? at + 3 : NULL;
    }
    if (!name)
        return NULL;
    if (*at == '=')
        *length = span_until(start, "&#\"' \n");
    else if (is_quoted && *start == '"')
        *length = span_until(++start, "\"");
    else if (!is_quoted && name > text && name[-1] == '\n')
        *length = span_until(start, "\r\n");
    else
        return NULL;
    return start;
}

static void take(GString *out, const char *secret, size_t length, struct value *taken)
{
    g_string_append(out, SECRET_MARK);
    if (taken)
        value_append_take(taken, value_new_bytes(secret, length));
}

/* Appends the text without its environment tags: all of them, or those that name a secret. */
static void mask_tags(GString *out, const char *text, bool all, struct value *taken)
{
    struct env_tag tag;

    for (; env_tag_find(text, &tag); text = tag.start + tag.length) {
        g_string_append_len(out, text, tag.start - text);
        if (all || is_secret_name(tag.name))
            take(out, tag.start, tag.length, taken);
        else
            g_string_append_len(out, tag.start, (gssize)tag.length);
    }
    g_string_append(out, text);
}

static void mask_secret(GString *out, const char *secret, struct value *taken)
{
    g_autoptr(GString) rest = g_string_new(NULL);

    mask_tags(rest, secret, true, NULL);
    if (strstr(rest->str, "{{") || strstr(rest->str, "{%"))
        mask_tags(out, secret, true, taken);
    else if (*secret)
        take(out, secret, strlen(secret), taken);
}

static void mask_text(GString *out, const char *text, struct value *taken)
{
    g_autoptr(GString) masked = g_string_new(NULL);

    for (const char *at = text; *at;) {
        size_t length = 0;
        const char *start = secret_after(text, at, &length);
        if (!start) {
            g_string_append_c(masked, *at++);
            continue;
        }
        g_autofree char *secret = g_strndup(start, length);
        g_string_append_len(masked, at, start - at);
        mask_secret(masked, secret, taken);
        at = start + length;
    }
    mask_tags(out, masked->str, false, taken);
}

/* Which part of a config a value is in. */
enum region { REGION_OUTLINE, REGION_SETTINGS, REGION_DATA };

static enum region region_under(enum region region, const char *key)
{
    static const char *const data_keys[] = {"vars",   "value",        "prompts",        "description", "metadata",
                                            "assert", "rubricPrompt", "providerOutput", NULL};

    if (!key || region == REGION_SETTINGS)
        return region;
    if (strcmp(key, "provider") == 0 || (region == REGION_OUTLINE && strcmp(key, "config") == 0))
        return REGION_SETTINGS;
    return g_strv_contains(data_keys, key) ? REGION_DATA : region;
}

static struct value *mask_scalar(const struct value *item, enum region region, bool is_secret, struct value *taken)
{
    g_autoptr(Value) text = value_is(item, VALUE_NUMBER) && is_secret ? json_as_text(item) : value_ref(item);
    const char *written = value_string(text);

    if (!written || strlen(written) != value_string_length(text) || (!is_secret && !strpbrk(written, "=:{")))
        return value_ref(item);
    g_autoptr(GString) out = g_string_new(NULL);

    if (is_secret)
        mask_secret(out, written, taken);
    else if (region == REGION_DATA)
        mask_tags(out, written, false, taken);
    else
        mask_text(out, written, taken);
    if (strcmp(out->str, written) == 0)
        return value_ref(item);
    return value_set_place(value_new_bytes(out->str, out->len), value_place(item));
}

static bool holds_secret(const struct value *map, const char *key, enum region region)
{
    if (region == REGION_DATA)
        return is_secret_name_in_data(key);
    return is_secret_name(key) || (strcmp(key, "value") == 0 && value_get_is(map, "type", "api_key"));
}

static struct value *mask(const struct value *item, enum region region, bool is_secret, struct value *taken)
{
    struct value *masked = mask_scalar(item, region, is_secret, taken);

    VALUE_EACH (member, item) {
        const char *key = value_key_at(item, member_index);
        bool is_secret_member = key ? holds_secret(item, key, region) : is_secret;

        value_update_take(&masked, member_index, mask(member, region_under(region, key), is_secret_member, taken));
    }
    return masked;
}

struct value *secrets_mask(const struct value *config, struct value *taken)
{
    return mask(config, REGION_OUTLINE, false, taken);
}

static void add_written(struct secrets *secrets, const char *written)
{
    struct env_tag tag;

    if (!strstr(written, "{{")) {
        bool has_scheme = g_str_has_prefix(written, "Bearer ") || g_str_has_prefix(written, "Basic ");
        const char *secret = has_scheme ? strchr(written, ' ') + 1 : written;

        secrets_add_for(secrets, secret, SECRETS_FORMER_KEY, secret);
        if (strchr(secret, ':')) /* USER:PASSWORD */
            secrets_add_for(secrets, strchr(secret, ':') + 1, SECRETS_SHOWN, NULL);
    }
    for (; env_tag_find(written, &tag); written = tag.start + tag.length)
        if (g_getenv(tag.name))
            secrets_add_for(secrets, g_getenv(tag.name), SECRETS_FORMER_KEY, tag.name);
}

/* Where a setting is sent. What identifies a caller travels in headers and addresses, under any name. */
enum destination { TO_ELSEWHERE, TO_ADDRESS, TO_HEADER };

enum { KEY_RUN_MIN = 12, HEADER_KEY_BYTES_MIN = 16, CODE_BYTES_MIN = 8 };

static bool is_descriptive_header(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);

    for (const char *const *word = KEYS("accept", "content", "agent", "host", "origin", "referer", "title", "version",
                                        "beta", "model", "cache", "url");
         *word; word++)
        if (strstr(lower, *word))
            return true;
    return false;
}

static bool looks_like_key(const char *name, const char *text, enum destination destination)
{
    size_t length = strlen(text);

    if (strpbrk(text, " {}") || strstr(text, "://"))
        return false;
    return has_mixed_run(text, length, KEY_RUN_MIN) || g_uuid_string_is_valid(text) ||
           (destination == TO_HEADER &&
            (length >= HEADER_KEY_BYTES_MIN || has_mixed_run(text, length, CODE_BYTES_MIN))) ||
           (destination == TO_ADDRESS && length >= CODE_BYTES_MIN && g_ascii_strcasecmp(name, "code") == 0);
}

/* A variable's password is left out of a recording's key, with the variable's name as its origin. What only looks like
 * a key stays in, since it may as well be the id of a model or an endpoint. */
static void add_sent(struct secrets *secrets, const char *name, const char *text, enum destination destination,
                     const char *variable)
{
    const char *scheme_end = strstr(text, "://");
    const char *path = scheme_end ? strpbrk(scheme_end + strlen("://"), "/?") : NULL;
    const char *word = destination == TO_HEADER && strchr(text, ' ') ? strrchr(text, ' ') + 1 : text;
    g_auto(GStrv) parts = g_strsplit_set(path ? path : "", "?&#", -1);
    bool is_literal = !strstr(text, "{{") && !strstr(text, SECRET_MARK);

    if (is_literal && (names_password(name) || ((variable || destination) && looks_like_key(name, word, destination))))
        secrets_add_for(secrets, word, variable && names_password(name) ? SECRETS_KEY : SECRETS_SHOWN,
                        names_password(name) ? variable : NULL);
    for (char **part = parts; *part; part++) {
        g_auto(GStrv) words = g_strsplit(*part, **part == '/' ? "/" : "=", **part == '/' ? -1 : 2);

        for (size_t i = 1; words[0] && words[i]; i++)
            add_sent(secrets, words[0], words[i], TO_ADDRESS, variable);
    }
    if (!variable && !strstr(text, "{{"))
        secrets_add_text(secrets, text);
}

/* The lines of a raw request, up to the blank one. */
static void add_raw_request(struct secrets *secrets, const char *request)
{
    g_auto(GStrv) lines = g_strsplit(request, "\n", -1);
    g_auto(GStrv) first = g_strsplit(*lines ? *lines : "", " ", 3);
    g_autofree char *url = g_strconcat("http://host", *first ? first[1] : NULL, NULL);

    add_sent(secrets, "", url, TO_ADDRESS, NULL);
    for (char **line = lines; *line && *g_strstrip(*line); line++) {
        g_auto(GStrv) header = g_strsplit(*line, ":", 2);

        if (line > lines && header[1] && !is_descriptive_header(header[0]))
            add_sent(secrets, header[0], g_strchug(header[1]), TO_HEADER, NULL);
    }
}

static enum destination destination_under(enum destination destination, const char *key)
{
    if (destination == TO_HEADER)
        return is_descriptive_header(key) ? TO_ELSEWHERE : TO_HEADER;
    if (g_str_equal(key, "headers") || g_str_equal(key, "extra_headers"))
        return TO_HEADER;
    return g_str_equal(key, "queryParams") ? TO_ADDRESS : destination;
}

/* What secrets_mask() leaves, and only its value or its destination gives away. */
static void add_unmasked(struct secrets *secrets, const char *name, const struct value *item,
                         enum destination destination)
{
    struct env_tag tag;

    VALUE_EACH (member, item) {
        const char *key = value_key_at(item, member_index);

        if (region_under(REGION_OUTLINE, key) != REGION_DATA)
            add_unmasked(secrets, key ? key : name, member, key ? destination_under(destination, key) : destination);
    }
    if (!value_string(item))
        return;
    add_sent(secrets, name, value_string(item), destination, NULL);
    if (g_str_equal(name, "request"))
        add_raw_request(secrets, value_string(item));
    for (const char *rest = value_string(item); env_tag_find(rest, &tag); rest = tag.start + tag.length) {
        const char *text = g_getenv(tag.name);
        bool is_code = g_strstr_len(rest, tag.start - rest, "code=") == tag.start - strlen("code=");

        secrets_add_variable(secrets, tag.name, text, SECRETS_KEY);
        if (text)
            add_sent(secrets, is_code ? "code" : name, text, is_code ? TO_ADDRESS : destination, tag.name);
    }
}

static struct value *mask_headers(const struct value *item, enum destination destination)
{
    if (destination == TO_HEADER && !value_is_container(item))
        return value_new_string(SECRET_MARK);
    struct value *masked = value_ref(item);

    VALUE_EACH (member, item) {
        const char *key = value_key_at(item, member_index);

        value_update_take(&masked, member_index,
                          mask_headers(member, key ? destination_under(destination, key) : destination));
    }
    return masked;
}

struct value *secrets_mask_for_report(const struct value *config)
{
    g_autoptr(Value) masked = secrets_mask(config, NULL);

    return mask_headers(masked, TO_ELSEWHERE);
}

void secrets_add_config(struct secrets *secrets, const struct value *config)
{
    g_autoptr(Value) taken = value_new_list();
    g_autoptr(Value) masked = secrets_mask(config, taken);

    VALUE_EACH (written, taken)
        add_written(secrets, value_string(written));
    add_unmasked(secrets, "", masked, TO_ELSEWHERE);
}
