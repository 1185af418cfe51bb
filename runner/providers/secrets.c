#include "runner/providers/secrets.h"

#include <string.h>

bool secrets_is_name(const char *name)
{
    static const char *const endings[] = {"apikey", "token", "secret", "password", "authorization", "cookie"};
    g_autoptr(GString) letters = g_string_new(NULL);

    for (; *name; name++)
        if (g_ascii_isalpha(*name))
            g_string_append_c(letters, g_ascii_tolower(*name));
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (g_str_has_suffix(letters->str, endings[i]))
            return true;
    return false;
}

struct value *secrets_redact(const struct value *config)
{
    struct value *copy = value_is(config, VALUE_LIST) ? value_new_list() : value_copy(config);

    VALUE_EACH (item, config) {
        const char *key = value_key_at(config, item_index);
        if (!key)
            value_append_take(copy, secrets_redact(item));
        else if (value_is(item, VALUE_STRING) && secrets_is_name(key))
            value_set_string(copy, key, SECRET_PLACEHOLDER);
        else
            value_set_take(copy, key, secrets_redact(item));
    }
    return copy;
}
