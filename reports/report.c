#include "reports/report.h"

#include "core/file.h"
#include "core/json.h"
#include "reports/terminal.h"

bool report_check_outputs(const char *const *paths, const char *command, GError **error)
{
    for (; paths && *paths; paths++)
        if (!g_str_has_suffix(*paths, ".json") ? !fail(error, "%s: %s can only write .json so far", *paths, command)
                                               : !file_check_writable(*paths, error))
            return false;
    return true;
}

bool report_write_outputs(const struct value *report, const char *const *paths, GError **error)
{
    for (; paths && *paths; paths++) {
        g_autoptr(GString) out = g_string_new(NULL);
        json_append(out, report, JSON_PRETTY);
        g_string_append_c(out, '\n');
        if (!file_replace(*paths, out->str, out->len, error))
            return false;
    }
    return true;
}

void report_print(const struct value *report, bool table)
{
    g_autoptr(Terminal) terminal = terminal_new(stdout);

    VALUE_EACH (entry, table ? value_get(report, "entries") : NULL)
        terminal_format(terminal, STYLE_PLAIN, "%s %s\n", value_get_string(entry, "id"),
                        value_get_string(entry, "verdict"));
}
