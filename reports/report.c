#include "reports/report.h"

#include "core/file.h"
#include "core/json.h"
#include "core/yaml.h"
#include "reports/formats.h"
#include "reports/phrases.h"

#include <errno.h>
#include <string.h>

struct format {
    const char *extension;
    void (*write)(GString *out, const struct value *report);
};

static void format_json(GString *out, const struct value *report)
{
    json_append(out, report, JSON_PRETTY);
    g_string_append_c(out, '\n');
}

static void append_line(GString *out, const struct value *item)
{
    json_append(out, item, JSON_COMPACT);
    g_string_append_c(out, '\n');
}

static void format_json_lines(GString *out, const struct value *report)
{
    VALUE_EACH (row, eval_rows(report) ? eval_rows(report) : value_get(report, "rows"))
        append_line(out, row);
    VALUE_EACH (entry, value_get(report, "entries"))
        append_line(out, entry);
}

static void format_text(GString *out, const struct value *report)
{
    g_autoptr(Terminal) log = terminal_new_for_text(out);

    format_console(log, report, true);
}

static const struct format formats[] = {
    {".json", format_json},   {".jsonl", format_json_lines}, {".html", format_html},
    {".md", format_markdown}, {".xml", format_junit},        {".csv", format_csv},
    {".txt", format_text},    {".yaml", yaml_append},        {".yml", yaml_append},
};

static const struct format *find_format(const char *path, GError **error)
{
    const char *extension = strrchr(path, '.');
    g_autoptr(GString) known = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (extension && g_ascii_strcasecmp(extension, formats[i].extension) == 0)
            return &formats[i];
        append_phrase(known, "%s", formats[i].extension);
    }
    fail(error, "cannot tell the format of the report '%s'", path);
    fail_hint(error, "end its name in one of %s", known->str);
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
        if (!find_format(*paths, error) || !make_folder_for(*paths, error) || !file_check_writable(*paths, error))
            return false;
    return true;
}

static bool write_output(const struct value *report, const char *path, GError **error)
{
    const struct format *format = find_format(path, error);
    g_autoptr(GString) out = g_string_new(NULL);

    if (!format)
        return false;
    format->write(out, report);
    return file_replace(path, out->str, out->len, error);
}

bool report_write_outputs(const struct result *result, const char *const *paths, GError **error)
{
    g_autoptr(Value) report = result_write(result);
    g_autoptr(GString) problems = g_string_new(NULL);

    for (; paths && *paths; paths++) {
        g_autoptr(GError) problem = NULL;
        if (!write_output(report, *paths, &problem))
            g_string_append_printf(problems, "%s%s", problems->len ? "\n  " : "", problem->message);
    }
    return !problems->len || fail(error, "%s", problems->str);
}

void report_print(const struct result *result, bool table)
{
    g_autoptr(Value) report = result_write(result);

    if (terminal_in_github_actions()) {
        g_autoptr(GString) annotations = g_string_new(NULL);
        format_annotations(annotations, report);
        fputs(annotations->str, stdout);
    }
    g_autoptr(Terminal) terminal = terminal_new(stdout);
    format_console(terminal, report, table);
}
