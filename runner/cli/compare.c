#include "core/file.h"
#include "reports/report.h"
#include "runner/cli/command.h"
#include "runner/versions/accepted.h"
#include "runner/versions/comparison.h"

typedef struct compare {
    struct run_options run;
    struct comparison_options options;
    char **outputs;
    char *accepted_path;
    gboolean accept;
    gboolean show_noise;
} Compare;

static void compare_clear(struct compare *compare)
{
    run_options_clear(&compare->run);
    g_free(compare->options.cassette);
    g_strfreev(compare->outputs);
    g_free(compare->accepted_path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Compare, compare_clear)

static struct compare_result *run_both(const struct compare *compare, struct loop *loop, const struct program_set *set,
                                       char **specs, GError **error)
{
    g_autoptr(Comparison) comparison = comparison_new(loop, set, &compare->run, &compare->options, error);
    g_autoptr(ComparisonSide) old = comparison ? comparison_side_new(comparison, specs[0], error) : NULL;
    g_autoptr(ComparisonSide) new = old ? comparison_side_new(comparison, specs[1], error) : NULL;

    return new ? comparison_run(comparison, old, new, NULL, error) : NULL;
}

static int run_compare(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(Compare) compare = {};
    const GOptionEntry entries[] = {
        {"accept", 0, 0, G_OPTION_ARG_NONE, &compare.accept, "Accept these differences, so that they fail no later run",
         NULL},
        {"accepted", 0, 0, G_OPTION_ARG_FILENAME, &compare.accepted_path,
         "The file of accepted differences (default: " ACCEPTED_FILE ")", "FILE"},
        {"show-noise", 0, 0, G_OPTION_ARG_NONE, &compare.show_noise, "List what was set aside as noise", NULL},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &compare.outputs, REPORT_OUTPUT_HELP, "FILE"},
        {},
    };
    g_autofree GOptionEntry *shared = comparison_option_entries(&compare.options, &compare.run);
    const char *const *words = command_split_off(&argc, argv);
    g_auto(GStrv) operands = command_parse(command, entries, shared, argc, argv, error);

    if (!operands || !run_options_check(&compare.run, error))
        return EXIT_USAGE;
    if (g_strv_length(operands) < (words ? 2 : 3)) {
        fail(error, "name the old mellea, the new one, and the programs to run on both");
        return fail_hint(error, "for example: stilltrue compare 0.7.0 latest app.py");
    }
    const char *path = compare.accepted_path ? compare.accepted_path : ACCEPTED_FILE;
    g_autoptr(Value) accepted = accepted_load(path, error);
    g_autoptr(ProgramSet) set = accepted ? program_set_load((const char *const *)operands + 2, words,
                                                            (const char *const *)compare.run.filters, error)
                                         : NULL;
    if (!set || !report_check_outputs((const char *const *)compare.outputs, error) ||
        (compare.accept && !file_check_writable(path, error)))
        return EXIT_USAGE;

    g_autoptr(Loop) loop = loop_new();
    auto_record struct compare_result *found = run_both(&compare, loop, set, operands, error);
    const struct result result = {RESULT_COMPARE, .compare = found};
    if (!found)
        return loop_interrupted(loop) ? EXIT_INTERRUPTED : EXIT_USAGE;
    found->accepted_file = g_strdup(path);
    found->show_noise = compare.show_noise;
    bool saved = !compare.accept || found->interrupted || accepted_add(path, found, error);
    accepted_apply(accepted, found);
    report_print(&result, true);
    report_write_outputs(&result, (const char *const *)compare.outputs, saved ? error : NULL);
    return found->exit;
}

const struct command compare_command = {
    .name = "compare",
    .operands = "OLD NEW [PROGRAM ...] [-- COMMAND ...]",
    .summary = "Run your programs on two versions of mellea, and show what differs",
    .examples = "  stilltrue compare 0.7.0 latest app.py examples/\n"
                "  stilltrue compare 0.7.0 latest --with . --with pytest -- pytest -q\n"
                "  stilltrue compare old/bin/python new/bin/python app.py -o report.html\n"
                "\n"
                "A PROGRAM is a Python file, a fixture, or a folder of them. No model and no key are needed.\n"
                "Exit codes: 0 every program was compared; 100 a difference is not accepted;\n"
                "101 a program could not be compared; 1 bad usage, or a side that cannot be installed.\n",
    .run = run_compare,
};
