#include "reports/report.h"

#include "core/file.h"
#include "core/json.h"
#include "core/secrets.h"
#include "core/yaml.h"
#include "reports/formats.h"
#include "reports/lint_report.h"

#include <errno.h>
#include <string.h>

struct format {
    const char *extension;
    void (*write)(GString *out, const struct result *result);
};

static void append_json_take(GString *out, struct value *json)
{
    json_append(out, json, JSON_PRETTY);
    g_string_append_c(out, '\n');
    value_unref(json);
}

static void format_json(GString *out, const struct result *result)
{
    append_json_take(out, result_write(result));
}

static void format_sarif(GString *out, const struct result *result)
{
    append_json_take(out, lint_report_as_sarif(result->json));
}

static void format_yaml(GString *out, const struct result *result)
{
    g_autoptr(Value) json = result_write(result);

    yaml_append(out, json);
}

static void format_json_lines(GString *out, const struct result *result)
{
    g_autoptr(Value) json = result_write(result);
    const struct value *list = json;

    while (value_is(list, VALUE_MAP)) /* promptfoo has `results` inside `results` */
        list = value_get(list, view_type_of(result)->list_key);
    VALUE_EACH (item, list) {
        json_append(out, item, JSON_COMPACT);
        g_string_append_c(out, '\n');
    }
}

static void format_csv(GString *out, const struct result *result)
{
    g_autoptr(View) view = view_new(result);

    view->type->write_csv(out, view);
}

static const struct format view_formats[] = {
    {".json", format_json}, {".jsonl", format_json_lines},
    {".html", format_html}, {".md", format_markdown},
    {".xml", format_junit}, {".csv", format_csv},
    {".txt", format_text},  {".yaml", format_yaml},
    {".yml", format_yaml},  {},
};

static const struct format lint_formats[] = {
    {".sarif", format_sarif}, {".sarif.json", format_sarif}, {".json", format_json}, {".txt", format_lint_text}, {},
};

static const struct format *find_format(const struct format *formats, const char *path, GError **error)
{
    g_autofree char *name = g_ascii_strdown(path, -1);
    g_autoptr(GString) known = g_string_new(NULL);

    for (const struct format *format = formats; format->extension; format++) {
        if (g_str_has_suffix(formats == lint_formats ? path : name, format->extension))
            return format;
        append_phrase(known, "%s", format->extension);
    }
    if (formats == lint_formats) {
        fail(error, "cannot tell the format of %s; lint writes .json, .sarif or .txt", path);
    } else {
        fail(error, "cannot tell the format of the report '%s'", path);
        fail_hint(error, "end its name in one of %s", known->str);
    }
    return NULL;
}

/* As with promptfoo, a report may go into a folder that is not there yet. */
static bool make_folder_for(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);

    return g_mkdir_with_parents(folder, 0777) == 0 || fail(error, "cannot write %s: %s", path, g_strerror(errno));
}

bool report_check_outputs(const char *const *paths, GError **error)
{
    for (; paths && *paths; paths++)
        if (!find_format(view_formats, *paths, error) || !make_folder_for(*paths, error) ||
            !file_check_writable(*paths, error))
            return false;
    return true;
}

bool report_check_lint_outputs(const char *const *paths, GError **error)
{
    for (; paths && *paths; paths++)
        if (!find_format(lint_formats, *paths, error) || !file_check_writable(*paths, error))
            return false;
    return true;
}

struct result *report_without_secrets(const struct result *result)
{
    /* eval hides each row as it ends, so only what was read from a file needs a second look. */
    if (result->kind == RESULT_EVAL && !value_place(result->json).file && !value_get(result->json, "regressions"))
        return NULL;
    g_autoptr(Value) json = result_write(result);
    g_autoptr(Value) hidden = secrets_hide_report(json);

    if (hidden == json)
        return NULL;
    if (result->kind == RESULT_EVAL || result->kind == RESULT_LINT)
        return g_memdup2(&(struct result){result->kind, .json = value_ref(hidden)}, sizeof *result);
    return result_read(hidden, NULL);
}

static bool write_output(const struct result *result, const char *path, GError **error)
{
    const struct format *format = find_format(result->kind == RESULT_LINT ? lint_formats : view_formats, path, error);
    g_autoptr(GString) out = g_string_new(NULL);

    if (!format)
        return false;
    format->write(out, result);
    return file_replace(path, out->str, out->len, error);
}

bool report_write_outputs(const struct result *result, const char *const *paths, GError **error)
{
    g_autoptr(GString) problems = g_string_new(NULL);
    g_autoptr(Result) hidden = paths && *paths ? report_without_secrets(result) : NULL;

    for (; paths && *paths; paths++) {
        g_autoptr(GError) problem = NULL;
        if (!write_output(hidden ? hidden : result, *paths, &problem))
            g_string_append_printf(problems, "%s%s", problems->len ? "\n  " : "", problem->message);
    }
    return !problems->len || fail(error, "%s", problems->str);
}
