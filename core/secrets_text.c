/* Tells secrets from the rest of a text, a file or the environment. */
#include "core/file.h"
#include "core/secrets_set.h"

#include <string.h>
#include <sys/stat.h>

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-"
#define QUOTES "\"'"

enum { NAME_BYTES_MAX = 64, KEY_BYTES_MIN = 20, KEY_RUN_MIN = 10, AMBIENT_BYTES_MIN = 16, SCANNED_BYTES_MAX = 1 << 20 };

bool has_mixed_run(const char *text, size_t length, size_t least)
{
    for (size_t i = 0, letters = 0, digits = 0; i < length; i++) {
        letters = g_ascii_isalnum(text[i]) ? letters + g_ascii_isalpha(text[i]) : 0;
        digits = g_ascii_isalnum(text[i]) ? digits + g_ascii_isdigit(text[i]) : 0;
        if (letters && digits && letters + digits >= least)
            return true;
    }
    return false;
}

bool is_flag_word(const char *text)
{
    g_autofree char *word = g_ascii_strdown(text, -1);

    return g_strv_contains(KEYS("", "0", "1", "true", "false", "yes", "no", "on", "off", "none", "null"), word);
}

static bool is_vendors_key(const char *word, size_t length)
{
    static const char *const starts[] = {"sk-",  "sk_",  "hf_",  "ghp_",  "gho_", "ghs_", "github_pat_", "glpat-",
                                         "xoxb", "xoxp", "gsk_", "pplx-", "xai-", "AKIA", "AIza",        NULL};

    for (const char *const *start = starts; length >= KEY_BYTES_MIN && *start; start++)
        if (strncmp(word, *start, strlen(*start)) == 0)
            return has_mixed_run(word, length, KEY_RUN_MIN);
    return false;
}

/* `start` follows a URL's "://". A long name with no password is a token. */
static void find_in_url(const char *start, struct value *found)
{
    const char *end = g_strrstr_len(start, (gssize)strcspn(start, "/ \t\r\n" QUOTES), "@");
    const char *colon = end ? memchr(start, ':', end - start) : NULL;

    if (colon && colon + 1 < end)
        value_append_take(found, value_new_bytes(colon + 1, end - colon - 1));
    else if (end && end - start >= AMBIENT_BYTES_MIN)
        value_append_take(found, value_new_bytes(start, (colon ? colon : end) - start));
}

/* As in NAME=value, name: value and "name": "value". `rest` follows the name. */
static void find_assigned(const char *name, const char *rest, struct value *found)
{
    rest += strspn(rest, " \t" QUOTES);
    if ((*rest != '=' && *rest != ':') || !may_name_secret(name))
        return;
    rest += 1 + strspn(rest + 1, " \t");
    const char stops[] = {'\r', '\n', *rest, '\0'};
    bool is_quoted = *rest && strchr(QUOTES, *rest);
    bool is_variable = !strpbrk(name, G_CSET_a_2_z);

    rest += is_quoted;
    if (strncmp(rest, "Bearer ", strlen("Bearer ")) == 0 || strncmp(rest, "Basic ", strlen("Basic ")) == 0)
        rest = strchr(rest, ' ') + 1;
    size_t length = strcspn(rest, is_quoted ? stops : is_variable ? " \t\r\n" QUOTES : " \t\r\n&,;})" QUOTES);
    bool is_pattern = strchr("{[$", *rest) || strncmp(rest, "VALUE", strlen("VALUE")) == 0;

    if (!is_pattern && (is_variable || names_password(name) || has_mixed_run(rest, length, KEY_RUN_MIN)))
        value_append_take(found, value_new_bytes(rest, length));
}

void secrets_find_in_text(const char *text, struct value *found)
{
    for (size_t length; *(text += strcspn(text, NAME_CHARACTERS)); text += length) {
        char name[NAME_BYTES_MAX] = "";

        length = strspn(text, NAME_CHARACTERS);
        memcpy(name, text, MIN(length, sizeof name - 1));
        if (is_vendors_key(text, length))
            value_append_take(found, value_new_bytes(text, length));
        else if (strncmp(text + length, "://", strlen("://")) == 0)
            find_in_url(text + length + strlen("://"), found);
        else
            find_assigned(name, text + length, found);
    }
}

void secrets_add_text(struct secrets *secrets, const char *text)
{
    g_autoptr(Value) found = value_new_list();

    secrets_find_in_text(text, found);
    VALUE_EACH (secret, found)
        secrets_add_for(secrets, value_string(secret), SECRETS_SHOWN, NULL);
}

void secrets_add_file(struct secrets *secrets, const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size || status.st_size > SCANNED_BYTES_MAX)
        return;
    g_autoptr(GString) file = file_read_text(path, NULL);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *stem = g_strndup(name, 1 + strcspn(name + 1, "."));

    if (!file)
        return;
    const char *text = g_strstrip(file->str);
    bool is_one_word = !strpbrk(text, " \t\n:") && (may_name_secret(name) || may_name_secret(stem));

    if (is_one_word || g_strstr_len(text, NAME_BYTES_MAX, "PRIVATE KEY-----"))
        secrets_add_for(secrets, text, SECRETS_SHOWN, NULL);
    secrets_add_text(secrets, text);
}

/* Git takes the names of settings from variables such as GIT_CONFIG_KEY_0. */
static bool is_secret_variable(const char *name, const char *text)
{
    return may_name_secret(name) && !is_flag_word(text) && !g_str_has_prefix(name, "GIT_CONFIG_KEY_");
}

static struct value *secrets_of_variable(const char *name, const char *text)
{
    struct value *found = value_new_list();

    if (is_secret_variable(name, text))
        value_append_take(found, value_new_string(text));
    secrets_find_in_text(text, found);
    return found;
}

void secrets_add_variable(struct secrets *secrets, const char *name, const char *text, enum secrets_use last_use)
{
    g_autoptr(Value) found = text ? secrets_of_variable(name, text) : NULL;

    if (text && is_secret_name(name))
        secrets_add_for(secrets, text, SECRETS_FORMER_KEY, name);
    VALUE_EACH (secret, found)
        secrets_add_for(secrets, value_string(secret), last_use, name);
}

/* CI systems set the likes of POSTGRES_PASSWORD=postgres, so a plain word that no config names is left out. */
void secrets_add_environment(struct secrets *secrets)
{
    g_auto(GStrv) names = g_listenv();

    for (char **name = names; *name; name++) {
        const char *text = g_getenv(*name);
        g_autoptr(Value) found = secrets_of_variable(*name, text);

        if (strlen(text) >= AMBIENT_BYTES_MIN && is_secret_name(*name))
            secrets_add_for(secrets, text, SECRETS_FORMER_KEY, *name);
        VALUE_EACH (secret, found)
            if (reach_of(value_string(secret)) != REACH_AFTER_ITS_NAME)
                secrets_add_for(secrets, value_string(secret), SECRETS_SHOWN, NULL);
    }
}

char **secrets_dummy_environment(void)
{
    g_auto(GStrv) names = g_listenv();
    g_autoptr(Secrets) everyones = secrets_new();
    char **environment = g_get_environ();

    secrets_add_environment(everyones);
    for (char **name = names; *name; name++) {
        const char *text = g_getenv(*name);
        g_autoptr(Secrets) secrets = secrets_new();

        secrets_add_text(secrets, text);
        secrets_add_all(secrets, *text == '/' ? NULL : everyones);
        g_autoptr(GString) dummy = secrets_hide_bytes(secrets, text, strlen(text));
        if (is_secret_variable(*name, text) || g_str_equal(dummy->str, SECRET_MARK))
            g_string_printf(dummy, SECRET_DUMMY "%s", *name);
        g_string_replace(dummy, SECRET_MARK, "stilltrue", 0);
        environment = g_environ_setenv(environment, *name, dummy->str, true);
    }
    return environment;
}
