#include "assertions/fields.h"

#include "core/text.h"

#include <string.h>

#define BLANKS " \t\r\n"

/* Returns where the text goes on after the closing quote, or NULL if there is none. */
static const char *read_quoted(const char *at, struct value *fields)
{
    g_autoptr(GString) field = g_string_new(NULL);

    for (at++; *at && (at[0] != '"' || at[1] == '"'); at++) {
        at += at[0] == '"' || (at[0] == '\\' && (at[1] == '"' || at[1] == '\\'));
        g_string_append_c(field, *at);
    }
    value_append_take(fields, value_new_bytes(field->str, field->len));
    return *at ? at + 1 + strspn(at + 1, BLANKS) : NULL;
}

static const char *read_bare(const char *at, struct value *fields)
{
    const char *end = at + strcspn(at, ",");
    size_t length = end - at;
    const char *start = text_trim(at, &length);

    if (length)
        value_append_take(fields, value_new_bytes(start, length));
    return end;
}

struct value *fields_of(const struct value *written)
{
    if (!value_is(written, VALUE_STRING))
        return value_ref(written);
    g_autoptr(Value) fields = value_new_list();

    for (const char *at = value_string(written); *at; at += *at == ',') {
        at += strspn(at, BLANKS);
        at = *at == '"' ? read_quoted(at, fields) : read_bare(at, fields);
        if (!at || (*at && *at != ','))
            return NULL;
    }
    return g_steal_pointer(&fields);
}
