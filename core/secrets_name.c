#include "core/secrets_set.h"

#include <string.h>

/* Case, separators and digits do not count. */
static bool ends_with_any(const char *name, const char *const *endings)
{
    g_autoptr(GString) letters = g_string_new(NULL);

    for (; *name; name++)
        if (g_ascii_isalpha(*name))
            g_string_append_c(letters, g_ascii_tolower(*name));
    for (; *endings; endings++)
        if (g_str_has_suffix(letters->str, *endings))
            return true;
    return false;
}

static char *last_word(const char *name)
{
    size_t end = strlen(name);

    while (end && !g_ascii_isalpha(name[end - 1]))
        end--;
    size_t start = end;

    while (start && g_ascii_islower(name[start - 1]))
        start--;
    bool in_capitals = start == end;
    while (in_capitals && start && g_ascii_isupper(name[start - 1]))
        start--;
    if (!in_capitals && start && g_ascii_isupper(name[start - 1]))
        start--;
    return g_ascii_strdown(name + start, (gssize)(end - start));
}

bool is_secret_name_in_data(const char *name)
{
    static const char *const endings[] = {"apikey",      "secretkey",   "accesskey",    "apitoken", "authtoken",
                                          "accesstoken", "bearertoken", "clientsecret", NULL};

    return ends_with_any(name, endings);
}

bool is_secret_name(const char *name)
{
    /* These also end ordinary words, so they must stand alone. */
    static const char *const words[] = {"key", "pwd", "sig", "auth", "jwt", NULL};
    static const char *const endings[] = {"token",         "secret", "password",  "passwd",     "passphrase",  "bearer",
                                          "authorization", "cookie", "signature", "credential", "credentials", NULL};
    static const char *const harmless[] = {"cachekey",   "sortkey",   "primarykey", "partitionkey",
                                           "foreignkey", "publickey", NULL};
    g_autofree char *word = last_word(name);

    if (strcmp(name, "PWD") == 0 || ends_with_any(name, harmless))
        return false;
    return g_strv_contains(words, word) || ends_with_any(name, endings) || is_secret_name_in_data(name);
}

bool names_password(const char *name)
{
    g_autofree char *word = last_word(name);

    return g_strv_contains(KEYS("pass", "pw", "pwd"), word)
               ? strcmp(name, "PWD") != 0
               : ends_with_any(name, KEYS("password", "passwd", "passphrase", "passcode", "dbpass")) ||
                     is_secret_name_in_data(name);
}

bool may_name_secret(const char *name)
{
    g_autofree char *word = last_word(name);

    return is_secret_name(name) || names_password(name) ||
           g_strv_contains(KEYS("pat", "pin", "creds", "secrets"), word) ||
           ends_with_any(name, KEYS("apikeys", "privatekey", "secretkeybase"));
}
