#include "runner/providers/account.h"

#include "core/folders.h"
#include "core/json.h"
#include "core/secrets.h"

#include <string.h>

/* A key of this length cannot be guessed from a digest, and so protects whatever is digested with it. */
enum { LONG_KEY_BYTES = 32 };

struct account {
    const struct settings *settings;
    struct value *name; /* or NULL */
    char *salt;         /* NULL until it is needed */
};

/* Sets what would make two providers' requests differ in a cassette, and returns how this one signs in. */
static struct value *take_apart(const struct value *description, const char *const *key_settings, struct value **rest)
{
    g_autoptr(Value) config = value_new_map();
    struct value *sign_in = value_new_list();

    value_merge(config, value_get(description, "config"));
    for (const char *const *key = key_settings; key && *key; key++) {
        value_append(sign_in, value_get(config, *key));
        value_remove(config, *key);
    }
    g_autoptr(Value) written = VALUES(value_get(description, "id"), config);

    /* The variant of a provider without such settings already tells how its secrets were written. */
    *rest = key_settings ? secrets_mask(written, sign_in) : value_ref(written);
    value_unref(secrets_mask(value_get(description, "env"), sign_in));
    return sign_in;
}

static struct value *name_among_twins(const struct settings *settings, const char *const *key_settings)
{
    const struct value *label = value_get(settings->description, "label");
    g_autoptr(Value) own_rest = NULL;
    g_autoptr(Value) own = take_apart(settings->description, key_settings, &own_rest);
    size_t twins = 0;
    size_t position = 0;

    VALUE_EACH (description, engine_options(settings->engine)->providers) {
        if (!value_equal(value_get(description, "id"), value_get(settings->description, "id")))
            continue;
        g_autoptr(Value) rest = NULL;
        g_autoptr(Value) sign_in = take_apart(description, key_settings, &rest);

        twins += value_equal(rest, own_rest) && !value_equal(sign_in, own);
        if (value_equal(description, settings->description))
            position = twins + 1;
    }
    return !twins ? NULL : label ? value_ref(label) : value_new_number((double)position);
}

struct account *account_new(const struct settings *settings, const char *key, const char *const *key_settings)
{
    struct account *account = g_new(struct account, 1);

    *account = (struct account){settings, name_among_twins(settings, key_settings),
                                key && strlen(key) >= LONG_KEY_BYTES ? g_strdup("") : NULL};
    return account;
}

void account_free(struct account *account)
{
    value_unref(account->name);
    g_free(account->salt);
    g_free(account);
}

/* It is kept apart from the cache, which CI systems pass around. One that cannot be saved lasts for this run. */
static char *load_salt(void)
{
    g_autofree char *path = folders_state("cache-salt");
    g_autofree char *folder = g_path_get_dirname(path);
    char *salt = NULL;

    if (g_file_get_contents(path, &salt, NULL, NULL))
        return salt;
    salt = g_uuid_string_random();
    g_mkdir_with_parents(folder, 0700);
    g_file_set_contents_full(path, salt, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
    return salt;
}

char *account_variant(struct account *account, const struct value *variant, const struct value *request,
                      const struct route_options *route)
{
    if (!route->cassette || !route->max_age_s) {
        g_autoptr(Value) named = account->name ? VALUES(variant, account->name) : value_ref(variant);
        g_autofree char *json = value_count(named) ? json_print(named, JSON_COMPACT) : NULL;
        return json ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, json, -1) : NULL;
    }
    const struct value *sent = value_get(request, "headers");
    g_autoptr(Value) secrets = value_new_list();

    VALUE_EACH (secret, account->settings->taken_values)
        value_append(secrets, secret);
    VALUE_EACH (content, sent)
        if (is_secret_name(value_key_at(sent, content_index)))
            value_append(secrets, content);
    for (const char *const *part = KEYS("url", "body"); *part; part++) {
        const struct value *text = value_get(request, *part);

        if (secrets_change(account->settings->secrets, SECRETS_KEY, value_string(text), value_string_length(text)) ||
            secrets_change(route->secrets, SECRETS_KEY, value_string(text), value_string_length(text)))
            value_append(secrets, text);
    }
    if (value_count(secrets) && !account->salt)
        account->salt = load_salt();
    const char *salt = value_count(secrets) ? account->salt : "";

    value_append(secrets, variant);
    g_autofree char *json = json_print(secrets, JSON_COMPACT);
    return g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)salt, strlen(salt), json, -1);
}
