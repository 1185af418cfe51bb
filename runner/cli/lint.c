#include "runner/lint/lint.h"

#include "core/json.h"
#include "reports/lint_report.h"
#include "reports/report.h"
#include "runner/cli/command.h"
#include "runner/mellea/environment.h"

static void show(const struct value *report, bool json, bool sarif)
{
    if (json || sarif) {
        g_autoptr(Value) shown = sarif ? lint_report_as_sarif(report) : value_ref(report);
        json_show(shown);
    } else {
        lint_report_print(report);
    }
}

static int exit_code_of(const struct value *report)
{
    if (value_count(value_get(report, "findings")))
        return EXIT_CHANGED;
    return value_count(value_get(report, "problems")) ? EXIT_UNDECIDED : EXIT_OK;
}

static int run_lint(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *python = NULL;
    g_autofree char *mellea = NULL;
    g_auto(GStrv) outputs = NULL;
    gboolean json = false;
    gboolean sarif = false;
    const GOptionEntry entries[] = {
        {"mellea", 0, 0, G_OPTION_ARG_FILENAME, &mellea, "Install and lint for this mellea, as check does", "SPEC"},
        {"python", 0, 0, G_OPTION_ARG_FILENAME, &python, "Lint for this interpreter's mellea (default: python3)",
         "EXE"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print the findings as JSON", NULL},
        {"sarif", 0, 0, G_OPTION_ARG_NONE, &sarif, "Print them as SARIF 2.1.0", NULL},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &outputs, "Write a report: .json, .sarif or .txt", "FILE"},
        {0},
    };
    g_auto(GStrv) paths = command_parse(command, entries, NULL, argc, argv, error);

    if (paths && json && sarif)
        fail(error, "only one of --json and --sarif can be printed; -o writes the other to a file");
    if (!paths || (json && sarif) || !report_check_lint_outputs((const char *const *)outputs, error))
        return EXIT_USAGE;
    g_autoptr(Loop) loop = loop_new();
    g_autoptr(Sources) sources = sources_find(*paths ? (const char *const *)paths : (const char *[]){".", NULL}, error);
    g_autofree char *chosen = sources ? environment_choose(loop, python, mellea, NULL, NULL, NULL, error) : NULL;
    g_autoptr(Value) report = chosen ? lint_sources(loop, sources, chosen, false, error) : NULL;

    if (!report)
        return loop_interrupted(loop) ? EXIT_INTERRUPTED : EXIT_USAGE;
    value_set_number(report, "exit", exit_code_of(report));
    bool written =
        report_write_outputs(&(struct result){RESULT_LINT, .json = report}, (const char *const *)outputs, error);
    show(report, json, sarif);
    return written ? exit_code_of(report) : EXIT_USAGE;
}

const struct command lint_command = {
    .name = "lint",
    .operands = "[PATH ...]",
    .summary = "Find the places in Python source that a KB entry bites",
    .examples = "  stilltrue lint src --python .venv/bin/python\n"
                "  stilltrue lint pipeline.py --mellea latest -o lint.sarif\n"
                "\n"
                "The comment '# stilltrue: ignore[KB2]' silences a rule on its line.\n"
                "Exit codes: 0 no findings; 100 findings; 101 none, but a file does not parse; 1 bad usage.\n",
    .run = run_lint,
};
