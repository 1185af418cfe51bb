#include "core/script_source.h"

#include <string.h>

static bool starts_with_declaration(const char *line)
{
    return g_str_has_prefix(line, "const ") || g_str_has_prefix(line, "let ") || g_str_has_prefix(line, "var ");
}

/* Where the last statement of a line begins: after the last semicolon that is outside quotes. */
static size_t last_statement(const char *line)
{
    size_t start = 0;
    char quote = '\0';

    for (size_t i = 0; line[i]; i++) {
        if (line[i] == '\\' && line[i + 1])
            i++;
        else if (line[i] == quote)
            quote = '\0';
        else if (!quote && strchr("'\"`", line[i]))
            quote = line[i];
        else if (!quote && line[i] == ';')
            start = i + 1;
    }
    return start;
}

static struct value *javascript_body(const struct value *code)
{
    g_autofree char *copy = g_strchomp(g_strdup(value_string(code)));

    if (strchr(copy, '\n'))
        return value_ref(code);
    char *line = g_strchug(copy);
    for (size_t length = strlen(line); length && (line[length - 1] == ';' || line[length - 1] == ' '); length--)
        line[length - 1] = '\0';
    size_t start = starts_with_declaration(line) ? last_statement(line) : 0;

    return value_new_format("%.*sreturn %s", (int)start, line, line + start);
}

struct value *script_source_body(const struct value *code, bool is_python)
{
    const char *text = value_string(code);

    /* Cutting the code short at a NUL could change its answer. Left whole, it does not compile or returns nothing. */
    if (strlen(text) != value_string_length(code))
        return value_ref(code);
    if (!is_python)
        return javascript_body(code);
    return strchr(text, '\n') ? value_ref(code) : value_new_format("return %s", text);
}

static const char *language_of(const char *path)
{
    static const char *const javascript[] = {".js", ".cjs", ".mjs", ".ts", ".cts", ".mts"};

    for (size_t i = 0; i < G_N_ELEMENTS(javascript); i++)
        if (g_str_has_suffix(path, javascript[i]))
            return "javascript";
    return g_str_has_suffix(path, ".py") ? "python" : NULL;
}

struct value *script_source_file(const char *reference)
{
    g_autofree char *path = g_strdup(reference + (g_str_has_prefix(reference, "file://") ? strlen("file://") : 0));
    char *colon = language_of(path) ? NULL : strrchr(path, ':');

    if (colon)
        *colon = '\0';
    if (!language_of(path))
        return NULL;
    struct value *request = value_new_map();

    value_set_string(request, "language", language_of(path));
    value_set_string(request, "file", path);
    if (colon)
        value_set_string(request, "function", colon + 1);
    return request;
}
