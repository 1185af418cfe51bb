#include "reports/report.h"
#include "results/answer.h"
#include "runner/cli/command.h"
#include "runner/mellea/spec.h"
#include "runner/versions/version_runs.h"

static bool names_fixtures(const char *operand)
{
    return g_str_has_suffix(operand, ".yaml") || g_str_has_suffix(operand, ".yml") ||
           (g_file_test(operand, G_FILE_TEST_IS_DIR) && spec_kind(operand) == SPEC_NOTHING);
}

static int run_columns(struct version_runs *runs, const GPtrArray *specs, GError **error)
{
    auto_record struct matrix_result *matrix = RECORD_NEW(matrix_result);
    g_autoptr(GPtrArray) claims = version_runs_claims(runs);
    const struct result result = {RESULT_MATRIX, .matrix = matrix};
    struct matrix_totals totals;

    EACH (const char, spec, specs) {
        struct matrix_column *column = version_runs_run(runs, spec, error);

        if (!column)
            return EXIT_INTERRUPTED;
        g_ptr_array_add(matrix->columns, column);
    }
    version_runs_add_rows(matrix, claims);
    matrix_answer(matrix, &totals);
    matrix->exit = totals.errors || totals.missing ? EXIT_UNDECIDED : EXIT_OK;
    report_print(&result, true);
    report_write_outputs(&result, (const char *const *)runs->outputs, error);
    return matrix->exit;
}

static int run_matrix(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(VersionRuns) runs = {0};
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &runs.outputs, REPORT_OUTPUT_HELP, "FILE"},
        {0},
    };
    g_autofree GOptionEntry *shared = run_option_entries(&runs.options);
    g_auto(GStrv) operands = command_parse(command, entries, shared, argc, argv, error);
    g_autoptr(GPtrArray) specs = g_ptr_array_new();
    g_autoptr(GPtrArray) paths = g_ptr_array_new();

    if (!operands)
        return EXIT_USAGE;
    for (char **operand = operands; *operand; operand++)
        g_ptr_array_add(names_fixtures(*operand) ? paths : specs, *operand);
    g_ptr_array_add(paths, NULL);
    if (!specs->len) {
        fail(error, "name the versions of mellea to compare");
        fail_hint(error, "for example: stilltrue matrix 0.6.0 0.7.0 latest");
        return EXIT_USAGE;
    }
    if (!version_runs_start(&runs, (const char *const *)paths->pdata, error))
        return EXIT_USAGE;
    return run_columns(&runs, specs, error);
}

const struct command matrix_command = {
    .name = "matrix",
    .operands = "SPEC... [FIXTURE|DIR ...]",
    .summary = "Show every claim on several versions of mellea, side by side",
    .examples = "  stilltrue matrix 0.4.2 0.5.0 0.6.0 0.7.0 latest\n"
                "  stilltrue matrix baseline ../mellea tests/promptfoo -o matrix.html\n"
                "\n"
                "A SPEC is a version, latest, baseline, a wheel, a source folder, a URL or the path of a Python.\n"
                "Exit codes: 0 all ran; 101 a version or a claim could not be run; 1 bad usage or a bad file.\n",
    .run = run_matrix,
};
