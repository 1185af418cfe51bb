#include "core/phrase.h"

#include "core/json.h"

const char *or_empty(const char *text)
{
    return text ? text : "";
}

const char *first_text(const char *text, const char *otherwise)
{
    return or_empty(text && *text ? text : otherwise);
}

const char *text_of(const struct value *map, const char *key)
{
    return or_empty(value_get_string(map, key));
}

const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

void append_phrase(GString *list, const char *format, ...)
{
    va_list arguments;

    if (list->len)
        g_string_append(list, ", ");
    va_start(arguments, format);
    g_string_append_vprintf(list, format, arguments);
    va_end(arguments);
}

void append_value_text(GString *out, const struct value *item)
{
    if (value_is(item, VALUE_STRING))
        g_string_append_len(out, value_string(item), value_string_length(item));
    else if (value_kind(item) != VALUE_NULL)
        json_append(out, item, JSON_COMPACT);
}
