#include "runner/promptfoo/config/dotenv.h"

#include "core/file.h"

#include <string.h>

#define BLANKS " \t"

/* Returns the closing quote of the value at `start`, or NULL if that is not quoted. */
static const char *closing_quote(const char *start)
{
    if (!*start || !strchr("'\"`", *start))
        return NULL;
    const char *c = start + 1;

    while (*c && (*c != *start || c[-1] == '\\'))
        c++;
    const char *after = *c ? c + 1 + strspn(c + 1, BLANKS) : NULL;
    return after && strchr("#\n", *after) ? c : NULL;
}

/* Reads the value at `start`, and returns where it ends. */
static const char *read_value(const char *start, struct value *variables, const char *name)
{
    const char *quote = closing_quote(start);
    const char *end = quote ? quote : start + strcspn(start, "#\n");
    const char *first = quote ? start + 1 : start;
    g_autoptr(GString) text = g_string_new_len(first, end - first);

    if (quote && *quote == '"') {
        g_string_replace(text, "\\n", "\n", 0);
        g_string_replace(text, "\\r", "\r", 0);
    }
    value_set_string(variables, name, quote ? text->str : g_strchomp(text->str));
    return end;
}

static const char *read_line(const char *line, struct value *variables)
{
    line += strspn(line, BLANKS);
    if (strncmp(line, "export ", strlen("export ")) == 0)
        line += strlen("export") + strspn(line + strlen("export"), BLANKS);
    size_t length = strspn(line, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_.-");
    g_autofree char *name = g_strndup(line, length);
    const char *sign = line + length + strspn(line + length, BLANKS);

    if (length && (*sign == '=' || (*sign == ':' && sign[1] == ' ')))
        line = read_value(sign + 1 + strspn(sign + 1, BLANKS), variables, name);
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

bool dotenv_load(const char *path, bool overrides, GError **error)
{
    g_autoptr(GString) text = file_read_text(path, error);
    g_autoptr(Value) variables = value_new_map();

    for (const char *line = text ? text->str : ""; *line;)
        line = read_line(line, variables);
    VALUE_EACH (variable, variables)
        g_setenv(value_key_at(variables, variable_index), value_string(variable), overrides);
    return text != NULL;
}

bool dotenv_load_named(const struct value *paths, GError **error)
{
    g_auto(GStrv) names = g_strsplit(value_string(paths) ? value_string(paths) : "", ",", -1);

    for (size_t i = 0; names[i]; i++) {
        g_autofree char *path = file_beside(value_place(paths).file, g_strstrip(names[i]));
        if (*names[i] && !dotenv_load(path, true, error))
            return false;
    }
    VALUE_EACH (item, paths)
        if (!dotenv_load_named(item, error))
            return false;
    return true;
}
