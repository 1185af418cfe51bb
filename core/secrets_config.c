/* Tells secrets from the rest of a config: by the name that they stand under, or that of the variable they are in. */
#include "core/env_tag.h"
#include "core/json.h"
#include "core/secrets.h"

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
        secrets_add(secrets, has_scheme ? strchr(written, ' ') + 1 : written);
    }
    for (; env_tag_find(written, &tag); written = tag.start + tag.length)
        secrets_add(secrets, g_getenv(tag.name));
}

void secrets_add_config(struct secrets *secrets, const struct value *config)
{
    g_autoptr(Value) taken = value_new_list();

    value_unref(secrets_mask(config, taken));
    VALUE_EACH (written, taken)
        add_written(secrets, value_string(written));
}
