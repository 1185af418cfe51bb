#include "assertions/script_request.h"

#include "assertions/checklist.h"

#include <string.h>

/* Returns the language, or NULL, and sets the length of the reference without its `:function`. */
static const char *language_of(const char *reference, size_t *length)
{
    static const char *const languages[][2] = {
        {".py", "python"},     {".js", "javascript"},  {".cjs", "javascript"}, {".mjs", "javascript"},
        {".ts", "javascript"}, {".cts", "javascript"}, {".mts", "javascript"},
    };
    const char *colon = strrchr(reference, ':');

    *length = colon && !strchr(colon, '/') ? (size_t)(colon - reference) : strlen(reference);
    g_autofree char *file = g_strndup(reference, *length);
    for (size_t i = 0; i < G_N_ELEMENTS(languages); i++)
        if (g_str_has_suffix(file, languages[i][0]))
            return languages[i][1];
    return NULL;
}

bool script_request_names_file(const char *reference)
{
    size_t length;

    return language_of(reference, &length);
}

struct value *script_request_for_file(const char *reference, const char *folder, const char *python_function)
{
    const char *text = reference + strlen(FILE_PREFIX);
    size_t length;
    const char *language = language_of(text, &length);
    g_autofree char *name = g_strndup(text, length);
    g_autofree char *path = g_canonicalize_filename(name, folder);

    if (!language || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return NULL;
    struct value *request = value_new_map();
    value_set_string(request, "language", language);
    value_set_string(request, "file", path);
    if (text[length])
        value_set_string(request, "function", text + length + 1);
    else if (strcmp(language, "python") == 0)
        value_set_string(request, "function", python_function);
    return request;
}

struct value *script_request_for_code(const char *language, const struct value *code)
{
    struct value *request = value_new_map();
    struct value *parameters = value_set_take(request, "parameters", value_new_list());

    value_append_take(parameters, value_new_string("output"));
    value_append_take(parameters, value_new_string("context"));
    value_set_string(request, "language", language);
    value_set(request, "body", code);
    return request;
}
