#include "runner/versions/bisect.h"
#include "reports/report.h"
#include "reports/terminal/bisect.h"
#include "runner/cli/command.h"

static int run_bisect(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(Bisect) bisect = {};
    const GOptionEntry entries[] = {
        {"good", 0, 0, G_OPTION_ARG_FILENAME, &bisect.good, "The earlier mellea", "SPEC"},
        {"bad", 0, 0, G_OPTION_ARG_FILENAME, &bisect.bad, "The later mellea", "SPEC"},
        {"repo", 0, 0, G_OPTION_ARG_FILENAME, &bisect.repository,
         "Search the commits of this clone; --good and --bad are its revisions", "DIR"},
        {"every", 0, 0, G_OPTION_ARG_NONE, &bisect.every, "Run every version, to find changes that were undone", NULL},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &bisect.runs.outputs,
         "Write the matrix of the changed claims on the versions that were run", "FILE"},
        {0},
    };
    g_autofree GOptionEntry *shared = run_option_entries(&bisect.runs.options);
    g_auto(GStrv) paths = command_parse(command, entries, shared, argc, argv, error);

    if (paths && !(bisect.good && bisect.bad)) {
        fail(error, "bisect needs both --good and --bad");
        fail_hint(error, "for example: stilltrue bisect --good 0.4.2 --bad latest");
        return EXIT_USAGE;
    }
    if (!paths || !version_runs_start(&bisect.runs, (const char *const *)paths, error))
        return EXIT_USAGE;
    if (!bisect_search(&bisect, error))
        return loop_interrupted(bisect.runs.loop) ? EXIT_INTERRUPTED : EXIT_USAGE;
    bisect_print(&bisect.result);
    report_write_outputs(&(struct result){RESULT_MATRIX, .matrix = bisect.matrix},
                         (const char *const *)bisect.runs.outputs, error);
    return bisect.matrix->exit;
}

const struct command bisect_command = {
    .name = "bisect",
    .operands = "--good SPEC --bad SPEC [FIXTURE|DIR ...]",
    .summary = "Find the release or commit of mellea in which each claim changed",
    .examples = "  stilltrue bisect --good 0.4.2 --bad latest\n"
                "  stilltrue bisect --good v0.6.0 --bad main --repo ../mellea --filter KB6\n"
                "\n"
                "Exit codes: 0 each change has its place; 101 one could only be narrowed to several versions,\n"
                "or no claim could be compared; 1 bad usage, a bad file, or --good or --bad would not install.\n",
    .run = run_bisect,
};
