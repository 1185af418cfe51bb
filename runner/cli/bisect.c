#include "runner/versions/bisect.h"
#include "reports/report.h"
#include "reports/terminal/bisect.h"
#include "runner/cli/command.h"
#include "runner/versions/cause.h"
#include "runner/versions/lineage.h"

static int bisect_programs(struct bisect *bisect, const struct comparison_options *options, char **paths,
                           const char *const *words, GError **error)
{
    const struct run_options *run = &bisect->runs.options;
    const char *const *outputs = (const char *const *)bisect->runs.outputs;
    g_autoptr(ProgramSet) set =
        program_set_load((const char *const *)paths, words, (const char *const *)run->filters, error);

    if (!set || !run_options_check(&bisect->runs.options, error) || !report_check_outputs(outputs, error))
        return EXIT_USAGE;
    g_autoptr(Loop) loop = loop_new();
    g_autoptr(Comparison) comparison = comparison_new(loop, set, run, options, error);
    auto_record struct compare_result *found = comparison ? cause_find(comparison, loop, bisect, error) : NULL;
    const struct result result = {RESULT_COMPARE, .compare = found};

    if (!found)
        return loop_interrupted(loop) ? EXIT_INTERRUPTED : EXIT_USAGE;
    report_print(&result, true);
    report_write_outputs(&result, outputs, error);
    return found->exit;
}

/* What `check` can run is searched claim by claim, and anything else difference by difference. */
static bool names_programs(char **paths, char **plugins)
{
    g_autoptr(FixtureSet) fixtures =
        *paths ? fixture_set_load((const char *const *)paths, (const char *const *)plugins, NULL) : NULL;

    return *paths && !fixtures;
}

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
    struct comparison_options options = {};
    g_autofree GOptionEntry *shared = comparison_option_entries(&options, &bisect.runs.options);
    const char *const *words = command_split_off(&argc, argv);
    g_auto(GStrv) paths = command_parse(command, entries, shared, argc, argv, error);
    g_autofree char *cassette = options.cassette;

    if (paths && !(bisect.good && bisect.bad)) {
        fail(error, "bisect needs both --good and --bad");
        fail_hint(error, "for example: stilltrue bisect --good 0.4.2 --bad latest");
        return EXIT_USAGE;
    }
    if (!paths || (!bisect.repository && !lineage_check_order(bisect.good, bisect.bad, error)))
        return EXIT_USAGE;
    if (words || names_programs(paths, bisect.runs.options.plugins))
        return bisect_programs(&bisect, &options, paths, words, error);
    if (cassette || options.call_tools || options.timeout_s)
        return fail(error, "--cassette, --call-tools and --timeout go with programs, and these are claims");
    if (!version_runs_start(&bisect.runs, (const char *const *)paths, error))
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
    .operands = "--good SPEC --bad SPEC [FIXTURE|PROGRAM|DIR ...] [-- COMMAND ...]",
    .summary = "Find the release or commit of mellea that changed a claim or a program",
    .examples = "  stilltrue bisect --good 0.4.2 --bad latest\n"
                "  stilltrue bisect --good 0.5.0 --bad latest app.py\n"
                "  stilltrue bisect --good v0.6.0 --bad main --repo ../mellea --filter KB6\n"
                "\n"
                "Exit codes: 0 each change has its place; 101 one could only be narrowed to several versions,\n"
                "or no claim could be compared; 1 bad usage, a bad file, or --good or --bad would not install.\n",
    .run = run_bisect,
};
