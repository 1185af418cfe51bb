#include "assertions/script_request.h"

#include "core/script_source.h"

bool script_request_names_file(const char *reference)
{
    g_autoptr(Value) request = script_source_file(reference);

    return request;
}

struct value *script_request_for_file(const char *reference, const char *folder, const char *python_function)
{
    g_autoptr(Value) request = script_source_file(reference);
    g_autofree char *path = request ? g_canonicalize_filename(value_get_string(request, "file"), folder) : NULL;

    if (!path || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return NULL;
    value_set_string(request, "file", path);
    if (value_get_is(request, "language", "python") && !value_get(request, "function"))
        value_set_string(request, "function", python_function);
    return g_steal_pointer(&request);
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
