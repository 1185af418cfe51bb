#include "reports/report.h"
#include "results/merge.h"
#include "runner/claims/stamp_order.h"
#include "runner/cli/command.h"
#include "runner/document/stamp.h"

static struct document *load_document(const struct result *report, const char *kb, GError **error)
{
    g_autoptr(Value) headings = value_new_map();

    if (!report->run) {
        fail(error, "--stamp needs a report of check, not of %s", result_kind_names[report->kind]);
        return NULL;
    }
    const char *path = kb ? kb : report->run->kb;
    if (!path) {
        fail(error, "--stamp needs a KB document, and this run had none");
        fail_hint(error, "run check with --kb FILE");
        return NULL;
    }
    EACH (const struct entry_result, entry, report->run->entries)
        if (entry->heading)
            value_set_string(headings, entry->id, entry->heading);
    g_autoptr(Document) document = document_load(path, headings, error);

    if (!document || report->run->record_command)
        return g_steal_pointer(&document);
    fail(error, "this report is from stilltrue 0.1.0, which verified entries that nobody had accepted");
    fail_hint(error, "run 'stilltrue check --stamp'");
    return NULL;
}

static bool check_usage(char **paths, const char *kb, bool stamp, bool dry_run, GError **error)
{
    if (!*paths) {
        fail(error, "no report is named");
        return fail_hint(error, "name a JSON report, or those of all shards: stilltrue report shard-*.json");
    }
    return stamp || !(kb || dry_run) || fail(error, "%s goes with --stamp", kb ? "--kb" : "--dry-run");
}

static int run_report(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(GStrv) outputs = NULL;
    g_autofree char *kb = NULL;
    gboolean stamp = false;
    gboolean dry_run = false;
    gboolean no_table = false;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &outputs, REPORT_OUTPUT_HELP, "FILE"},
        {"no-table", 0, 0, G_OPTION_ARG_NONE, &no_table, "Print only the summary of an eval", NULL},
        {"stamp", 0, 0, G_OPTION_ARG_NONE, &stamp, "Write verdicts and Last-validated dates into the KB", NULL},
        {"kb", 0, 0, G_OPTION_ARG_FILENAME, &kb, "The KB document to stamp (default: the run's)", "FILE"},
        {"dry-run", 0, 0, G_OPTION_ARG_NONE, &dry_run, "With --stamp, print the diff and write nothing", NULL},
        {0},
    };
    g_auto(GStrv) paths = command_parse(command, options, NULL, argc, argv, error);

    if (!paths || !check_usage(paths, kb, stamp, dry_run, error))
        return EXIT_USAGE;
    g_autoptr(Result) report = merge_reports((const char *const *)paths, error);
    if (!report || !report_check_outputs((const char *const *)outputs, error))
        return EXIT_USAGE;
    g_autoptr(Document) document = stamp ? load_document(report, kb, error) : NULL;
    if (stamp && (!document || (!dry_run && !stamp_check_writable(document, error))))
        return EXIT_USAGE;

    if (stamp)
        stamp_order_consult_history(report->run, document);
    report_print(report, !no_table);
    if (!report_write_outputs(report, (const char *const *)outputs, error) ||
        (stamp && !stamp_document(document, report->run, dry_run, error)))
        return EXIT_USAGE;
    return result_exit_code(report);
}

const struct command report_command = {
    .name = "report",
    .operands = "REPORT.json ...",
    .summary = "Show an earlier run in any format, or merge the shards of one",
    .examples = "  stilltrue report nightly.json -o report.html\n"
                "  stilltrue report shard-*.json -o report.md -o junit.xml --stamp\n"
                "\n"
                "The exit code is that of the whole run, or 1 if a shard is missing, repeated or from another run.\n",
    .run = run_report,
};
