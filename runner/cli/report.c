#include "reports/report.h"
#include "results/load.h"
#include "results/merge.h"
#include "runner/cli/command.h"
#include "runner/document/stamp.h"

static struct value *load_run(char **paths, GError **error)
{
    g_autoptr(Value) reports = value_new_list();

    for (; *paths; paths++) {
        struct value *report = load_report(*paths, error);
        if (!report)
            return NULL;
        value_append_take(reports, report);
    }
    return merge_reports(reports, error);
}

static struct document *load_document(const struct value *report, const char *kb, GError **error)
{
    const char *path = kb ? kb : value_get_string(report, "kb");
    g_autoptr(Value) headings = value_new_map();

    if (!value_get_is(report, "command", "check")) {
        fail(error, "--stamp needs a report of check, not of %s", value_get_string(report, "command"));
        return NULL;
    }
    if (!path) {
        fail(error, "--stamp needs a KB document, and this run had none");
        fail_hint(error, "run check with --kb FILE");
        return NULL;
    }
    VALUE_EACH (entry, value_get(report, "entries"))
        if (value_get_string(entry, "heading"))
            value_set(headings, value_get_string(entry, "id"), value_get(entry, "heading"));
    return document_load(path, headings, error);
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
    g_autoptr(Value) report = load_run(paths, error);
    if (!report || !report_check_outputs((const char *const *)outputs, error))
        return EXIT_USAGE;
    g_autoptr(Document) document = stamp ? load_document(report, kb, error) : NULL;
    if (stamp && (!document || (!dry_run && !stamp_check_writable(document, error))))
        return EXIT_USAGE;

    report_print(report, !no_table);
    if (!report_write_outputs(report, (const char *const *)outputs, error) ||
        (stamp && !stamp_document(document, report, dry_run, error)))
        return EXIT_USAGE;
    return (int)value_get_number(report, "exit", EXIT_UNDECIDED);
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
