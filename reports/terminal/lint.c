#include "core/phrase.h"
#include "reports/formats.h"
#include "reports/lint_report.h"
#include "reports/terminal/terminal.h"

#include <string.h>

enum { DETAIL_INDENT = 4 };

static void print_place(struct terminal *terminal, const struct value *place, enum style style, const char *label)
{
    g_autofree char *name = lint_place_name(place);

    terminal_indent(terminal, 0);
    terminal_write_unbroken(terminal, STYLE_STRONG, name, strlen(name));
    terminal_indent(terminal, DETAIL_INDENT);
    terminal_format(terminal, STYLE_PLAIN, ": ");
    terminal_format(terminal, style, "%s", label);
    terminal_format(terminal, STYLE_PLAIN, " %s\n", text_of(place, "message"));
}

static void print_report(struct terminal *terminal, const struct value *report)
{
    size_t findings = value_count(value_get(report, "findings"));
    size_t problems = value_count(value_get(report, "problems"));
    size_t silenced = value_count(value_get(report, "silenced"));
    size_t files = (size_t)value_get_number(report, "files", 0);

    VALUE_EACH (finding, value_get(report, "findings")) {
        print_place(terminal, finding, STYLE_BAD, text_of(finding, "rule"));
        VALUE_EACH (related, value_get(finding, "related")) {
            g_autofree char *name = lint_place_name(related);
            terminal_format(terminal, STYLE_FAINT, "%s: %s\n", text_of(related, "message"), name);
        }
        terminal_format(terminal, STYLE_FAINT, "fix: ");
        terminal_format(terminal, STYLE_PLAIN, "%s\n", text_of(finding, "fix"));
    }
    VALUE_EACH (problem, value_get(report, "problems"))
        print_place(terminal, problem, STYLE_ERROR, "cannot be parsed:");
    terminal_indent(terminal, 0);
    terminal_format(terminal, findings || problems ? STYLE_STRONG : STYLE_GOOD,
                    "%s%zu finding%s in %zu file%s, for mellea %s", findings || problems ? "\n" : "", findings,
                    plural(findings), files, plural(files), text_of(report, "mellea"));
    if (silenced)
        terminal_format(terminal, STYLE_PLAIN, "; %zu silenced", silenced);
    if (problems)
        terminal_format(terminal, STYLE_ERROR, "; %zu file%s not checked", problems, plural(problems));
    terminal_format(terminal, STYLE_PLAIN, "\n");
}

void format_lint_text(GString *out, const struct result *result)
{
    g_autoptr(Terminal) log = terminal_new_for_text(out);

    print_report(log, result->json);
}

void lint_report_print(const struct value *report)
{
    g_autoptr(Terminal) terminal = terminal_new(stdout);

    print_report(terminal, report);
}
