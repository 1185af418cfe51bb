#include "core/file.h"
#include "core/folders.h"
#include "core/json.h"
#include "core/secrets.h"
#include "core/text.h"
#include "reports/report.h"
#include "runner/claims/baseline.h"
#include "runner/claims/digest.h"
#include "runner/claims/examples.h"
#include "runner/claims/history.h"
#include "runner/claims/verdict.h"
#include "runner/cli/command.h"
#include "runner/document/stamp.h"
#include "runner/lint/lint.h"
#include "runner/mellea/provider.h"
#include "runner/mellea/spec.h"
#include "runner/versions/request_changes.h"

#include <stdio.h>

typedef struct check {
    /* From the command line. */
    struct run_options options;
    char *python;
    char *mellea;
    char *against;
    char *kb;
    char *project;
    char *shard_text;
    char **outputs;
    char **paths;
    gboolean stamp;
    gboolean dry_run;
    gboolean accept;
    gboolean strict;
    struct shard shard;

    GDateTime *started;
    struct loop *loop;
    struct fixture_set *set;
    struct document *document;
    struct document *our_kb; /* loaded if a claim ran on the shipped recordings */
    char *baseline_path;
    struct baseline *baseline;
    GPtrArray *selected;  /* entry ids, with gaps for those of other shards */
    GHashTable *in_shard; /* the same, as a set */
    struct run_result *run;
    struct run_result *other_run; /* from --against */
    struct sources *sources;      /* from --project */
    struct value *lint;
    char *notes[2]; /* from installing each side; or NULL */
} Check;

static void check_clear(struct check *check)
{
    run_options_clear(&check->options);
    g_free(check->python);
    g_free(check->mellea);
    g_free(check->against);
    g_free(check->kb);
    g_free(check->project);
    g_free(check->shard_text);
    g_strfreev(check->outputs);
    g_strfreev(check->paths);
    g_free(check->baseline_path);
    g_clear_pointer(&check->started, g_date_time_unref);
    g_clear_pointer(&check->selected, g_ptr_array_unref);
    g_clear_pointer(&check->in_shard, g_hash_table_unref);
    g_clear_pointer(&check->document, document_free);
    g_clear_pointer(&check->our_kb, document_free);
    g_clear_pointer(&check->set, fixture_set_free);
    g_clear_pointer(&check->sources, sources_free);
    g_clear_pointer(&check->loop, loop_free);
    g_clear_pointer(&check->baseline, baseline_free);
    record_unref(check->run);
    record_unref(check->other_run);
    value_unref(check->lint);
    g_free(check->notes[0]);
    g_free(check->notes[1]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Check, check_clear)

static bool parse_arguments(struct check *check, const struct command *command, int argc, char **argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"mellea", 0, 0, G_OPTION_ARG_FILENAME, &check->mellea,
         "Install and test a version, latest, baseline, a wheel, a folder or a URL, with any [extras]", "SPEC"},
        {"python", 0, 0, G_OPTION_ARG_FILENAME, &check->python,
         "Test the mellea that this interpreter imports (default: python3)", "EXE"},
        {"against", 0, 0, G_OPTION_ARG_FILENAME, &check->against,
         "Compare with a run on that mellea instead of baseline.json", "SPEC"},
        {"kb", 0, 0, G_OPTION_ARG_FILENAME, &check->kb,
         "The KB document (default: known-behaviours.md beside the fixtures)", "FILE"},
        {"project", 0, 0, G_OPTION_ARG_FILENAME, &check->project,
         "List the places in this Python project that depend on a changed entry", "DIR"},
        {"stamp", 0, 0, G_OPTION_ARG_NONE, &check->stamp, "Write verdicts and Last-validated dates into it", NULL},
        {"dry-run", 0, 0, G_OPTION_ARG_NONE, &check->dry_run, "With --stamp, print the diff and write nothing", NULL},
        {"accept", 0, 0, G_OPTION_ARG_NONE, &check->accept, "Make this run the baseline", NULL},
        {"strict", 0, 0, G_OPTION_ARG_NONE, &check->strict, "Exit 100 unless every entry is verified", NULL},
        {"shard", 0, 0, G_OPTION_ARG_FILENAME, &check->shard_text, "Run part I of N, split by entry", "I/N"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &check->outputs, REPORT_OUTPUT_HELP, "FILE"},
        {0},
    };
    g_autofree GOptionEntry *shared = run_option_entries(&check->options);

    check->paths = command_parse(command, entries, shared, argc, argv, error);
    if (!check->paths || !run_options_check(&check->options, error))
        return false;
    if (check->dry_run && (!check->stamp || check->accept))
        return fail(error, "--dry-run goes with --stamp, and not with --accept");
    return shard_parse(check->shard_text, &check->shard, error) &&
           report_check_outputs((const char *const *)check->outputs, error);
}

/* Before the run, so that a long one is not wasted. */
static bool check_writes(const struct check *check, GError **error)
{
    if (check->stamp && !check->document) {
        fail(error, "--stamp needs a KB document, and there is no known-behaviours.md in %s", check->set->home);
        return fail_hint(error, "name it with --kb FILE");
    }
    if (check->stamp && !check->dry_run && !stamp_check_writable(check->document, error))
        return false;
    if (check->accept && folders_is_installed(check->set->home)) {
        fail(error, "the installed baseline in %s is never written to", check->set->home);
        return fail_hint(error, "'stilltrue init' makes a copy of your own");
    }
    return !check->accept || file_check_writable(check->baseline_path, error);
}

static bool load_inputs(struct check *check, GError **error)
{
    check->set =
        fixture_set_load((const char *const *)check->paths, (const char *const *)check->options.plugins, error);
    if (!check->set || !fixture_set_load_document(check->set, check->kb, &check->document, error))
        return false;
    if (check->project)
        check->sources = sources_find((const char *[]){check->project, NULL}, error);
    if (check->project && !check->sources)
        return false;
    check->baseline_path = fixture_set_file(check->set, "baseline.json");
    check->baseline = baseline_load(check->baseline_path, error);
    return check->baseline && check_writes(check, error);
}

static struct verdict_inputs verdict_inputs_of(const struct check *check, const struct run_result *before)
{
    return (struct verdict_inputs){
        .set = check->set,
        .options = &check->options,
        .run = check->run,
        .baseline = check->baseline->run,
        .before = before,
        .accepted = check->baseline,
        .document = check->document,
        .our_kb = check->our_kb,
        .strict = check->strict,
    };
}

static bool is_in_shard(const struct claim *claim, void *data)
{
    return g_hash_table_contains(data, claim->fixture->entry);
}

static bool selects_an_entry(const struct run_options *options, const void *data)
{
    struct verdict_inputs inputs = *(const struct verdict_inputs *)data;

    inputs.options = options;
    g_autoptr(GPtrArray) selected = verdict_selected_entries(&inputs);
    return selected->len > 0;
}

static bool select_entries(struct check *check, GError **error)
{
    struct verdict_inputs inputs = verdict_inputs_of(check, check->baseline->run);

    if (!run_check_filters(&check->options, selects_an_entry, &inputs, error))
        return false;
    check->selected = verdict_selected_entries(&inputs);
    check->in_shard = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < check->selected->len; i++) {
        if (i % check->shard.count == check->shard.index - 1)
            g_hash_table_add(check->in_shard, check->selected->pdata[i]);
        else
            check->selected->pdata[i] = NULL;
    }
    check->options.wanted = is_in_shard;
    check->options.wanted_data = check->in_shard;
    return true;
}

/* What a command needs to run on the same mellea and document, and if `compares`, against the same. */
static char *command_flags(const struct check *check, bool compares)
{
    const char *flags[][2] = {{"--python", check->python},
                              {"--mellea", check->mellea},
                              {"--against", compares ? check->against : NULL},
                              {"--kb", check->kb}};
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        g_autofree char *word = flags[i][1] ? secrets_public_url(flags[i][1]) : NULL;
        if (word) {
            text_append_shell_word(text, flags[i][0]);
            text_append_shell_word(text, word);
        }
    }
    return g_string_free(text, false);
}

static bool run_claims(struct check *check, GError **error)
{
    g_autofree char *flags = command_flags(check, true);
    g_autofree char *python = environment_choose(check->loop, check->python, check->mellea, &check->options.environment,
                                                 check->baseline_path, &check->notes[0], error);
    g_autofree char *other_python = python && check->against
                                        ? environment_python(check->loop, check->against, &check->options.environment,
                                                             check->baseline_path, &check->notes[1], error)
                                        : NULL;
    struct run_options options = check->options;

    if (!python || (check->against && !other_python))
        return false;
    if (check->sources)
        check->lint = lint_sources(check->loop, check->sources, python, true, error);
    if (check->sources && !check->lint)
        return false;
    options.command_flags = flags;
    check->run = run_fixtures(check->loop, check->set, &options, python, error);
    if (!check->run || !other_python || loop_interrupted(check->loop))
        return check->run != NULL;
    /* Recording afresh a second time would replace the replies that the first run was judged on. */
    options.mode = options.mode == MODE_RECORD ? MODE_FILL : options.mode;
    check->other_run = run_fixtures(check->loop, check->set, &options, other_python, error);
    return check->other_run &&
           (loop_interrupted(check->loop) ||
            request_changes_note(check->loop, check->set, &options, (const char *[]){other_python, python},
                                 check->other_run, check->run, error));
}

/* All that must be the same for shards to be parts of one run. */
static struct shard_result *describe_shard(const struct check *check, const struct run_result *before)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const struct document_entry *prose;

    if (!check->shard_text)
        return NULL;
    EACH (const struct fixture, fixture, check->set->fixtures) {
        g_autofree char *cassette = fixture_set_cassette_path(check->set, fixture);
        /* In the other modes, recordings are what the shards write. */
        g_autofree char *recordings = check->options.mode == MODE_REPLAY ? digest_file(cassette) : g_strdup("");

        g_string_append_printf(text, "%s %s\n", fixture->digest, recordings);
    }
    for (size_t i = 0; check->document && (prose = document_entry_at(check->document, i)); i++)
        g_string_append(text, prose->digest);
    for (char **filter = check->options.filters; filter && *filter; filter++)
        g_string_append_printf(text, "%s\n", *filter);
    json_append(text, check->baseline->json, JSON_COMPACT);
    json_append(text, value_get(check->run->versions, "source"), JSON_COMPACT);
    json_append(text, value_get(before ? before->versions : NULL, "source"), JSON_COMPACT);
    g_string_append_printf(text, "%d %d %d %s", check->strict, check->project != NULL, check->options.mode,
                           check->options.model ? check->options.model : "");

    struct shard_result *shard = RECORD_NEW(shard_result);
    shard->index = check->shard.index;
    shard->count = check->shard.count;
    shard->run = text_digest(text->str, text->len);
    return shard;
}

/* NULL where the version says as much. */
static char *describe_spec(const char *spec)
{
    return !spec || (spec_is_release(spec) && !strchr(spec, '[')) ? NULL : secrets_public_url(spec);
}

static bool has_shipped_home(const struct fixture_set *set)
{
    g_autofree char *shipped = folders_shipped_fixtures();
    g_autofree char *home = realpath(set->home, NULL);

    return g_strcmp0(home, shipped) == 0;
}

/* The shipped fixtures are not the user's to record into, so those are copied first. */
static char *record_command(const struct check *check)
{
    bool copies = has_shipped_home(check->set) && check->kb;
    GString *command = g_string_new(copies ? "stilltrue init --kb" : "");
    g_autofree char *flags = command_flags(check, false);
    g_autofree char *upstream = check->options.upstream ? secrets_public_url(check->options.upstream) : NULL;

    if (copies)
        text_append_shell_word(command, check->kb);
    g_string_append(command, copies ? " && stilltrue check" : "stilltrue check");
    text_append_shell_word(command, copies ? FOLDERS_INIT : check->set->home);
    environment_append_flags(command, &check->options.environment);
    g_string_append_printf(command, "%s%s --mode record --model", *flags ? " " : "", flags);
    text_append_shell_word(command, check->options.model ? check->options.model : MELLEA_DEFAULT_MODEL);
    if (upstream)
        text_append_shell_word(g_string_append(command, " --upstream"), upstream);
    for (char **plugin = check->options.plugins; plugin && *plugin; plugin++)
        text_append_shell_word(g_string_append(command, " --plugin"), *plugin);
    return g_string_free(command, false);
}

static struct reference *describe_before(const struct check *check, const struct run_result *before)
{
    struct reference *against = RECORD_NEW(reference);

    against->mellea = g_strdup(before->mellea);
    against->spec = before == check->other_run ? describe_spec(check->against) : NULL;
    against->versions = value_ref(before->versions);
    against->source = g_strdup(before == check->baseline->run ? check->baseline_path : "--against");
    return against;
}

static struct run_result *make_report(const struct check *check, const struct run_result *before,
                                      const struct baseline *accepted)
{
    struct verdict_inputs inputs = verdict_inputs_of(check, before);
    struct run_result *report = RECORD_NEW(run_result);

    inputs.accepted = accepted;
    verdict_judge(&inputs, check->selected, report);
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    GTimeSpan elapsed_ms = g_date_time_difference(now, check->started) / G_TIME_SPAN_MILLISECOND;
    report->mellea = g_strdup(check->run->mellea);
    report->spec = describe_spec(check->mellea);
    report->note =
        check->notes[0] ? g_strjoin("; ", check->notes[0], check->notes[1], NULL) : g_strdup(check->notes[1]);
    report->versions = value_ref(check->run->versions);
    report->started = g_date_time_format(check->started, RUN_TIME_FORMAT);
    report->seconds = elapsed_ms / 1000.0;
    report->mode = g_strdup(check->run->mode);
    report->against = before ? describe_before(check, before) : NULL;
    report->kb = check->document ? g_strdup(document_path(check->document)) : NULL;
    report->record_command = record_command(check);
    report->strict = check->strict;
    report->whole = fixture_set_covers(check->set, "") && !check->options.filters &&
                    !(check->document && document_has_unknown_entry(check->document));
    report->interrupted = loop_interrupted(check->loop);
    report->exit = report->interrupted ? EXIT_INTERRUPTED : entries_exit_code(report->entries);
    report->shard = describe_shard(check, before);
    if (check->lint)
        lint_attach(report, check->lint, check->project);
    return report;
}

static bool ran_on_examples(const struct run_result *run)
{
    EACH (const struct entry_result, entry, run->entries)
        EACH (const struct claim_result, claim, entry->claims)
            if (claim->on_examples)
                return true;
    return false;
}

/* Returns the baseline as it is afterwards. */
static struct baseline *accept_run(const struct check *check, GError **error)
{
    auto_record struct run_result *against_file = make_report(check, check->baseline->run, check->baseline);

    return baseline_accept(check->baseline_path, check->set, against_file, error)
               ? baseline_load(check->baseline_path, error)
               : NULL;
}

/* Keeps the first error and prints any other, since each step is tried whatever became of the last. */
static void gather(GError **first, GError **latest)
{
    if (*latest && !*first)
        *first = g_steal_pointer(latest);
    if (*latest)
        problem_print("error", (*latest)->message);
    g_clear_error(latest);
}

static int conclude(const struct check *check, GError **error)
{
    const struct run_result *before = check->other_run ? check->other_run : check->baseline->run;
    auto_record struct run_result *report = make_report(check, before, check->baseline);
    g_autoptr(GError) latest = NULL;
    bool finished = !loop_interrupted(check->loop);
    bool has_errors = false;

    EACH (const struct entry_result, entry, report->entries)
        has_errors |= entry_count_outcome(entry, OUTCOME_ERROR) > 0;
    g_autoptr(Baseline) accepted = check->accept && finished && !has_errors ? accept_run(check, error) : NULL;
    if (accepted) {
        record_unref(report);
        report = make_report(check, before, accepted);
        report->accepted = true;
        report->exit = accepted_exit_code(report->entries, report->strict);
    }
    const struct result result = {RESULT_CHECK, .run = report};
    report_print(&result, true);
    fflush(stdout);
    if (check->accept && finished && has_errors)
        problem_print("error", "not accepted: a baseline cannot hold claims that could not be run");
    report_write_outputs(&result, (const char *const *)check->outputs, &latest);
    gather(error, &latest);
    if (check->stamp && finished)
        stamp_document(check->document, report, check->dry_run, &latest);
    gather(error, &latest);
    if (finished && !history_record(report, RESULT_CHECK, check->set->home, &latest))
        problem_print("warning", latest->message);
    return report->exit;
}

static int run_check(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(Check) check = {.started = g_date_time_new_now_utc()};

    if (!parse_arguments(&check, command, argc, argv, error) || !load_inputs(&check, error) ||
        !select_entries(&check, error))
        return EXIT_USAGE;
    check.loop = loop_new();
    if (!run_claims(&check, error))
        return loop_interrupted(check.loop) ? EXIT_INTERRUPTED : EXIT_USAGE;
    check.our_kb = ran_on_examples(check.run) ? examples_load_document() : NULL;
    return conclude(&check, error);
}

const struct command check_command = {
    .name = "check",
    .operands = "[FIXTURE|DIR ...]",
    .summary = "Test each KB entry against a mellea, and say what changed",
    .examples = "  stilltrue check --mellea latest -o report.html\n"
                "  stilltrue check --mellea 0.7.0 --against 0.6.0 --project src\n"
                "  stilltrue check tests/promptfoo --python .venv/bin/python --kb KB.md --stamp\n"
                "  stilltrue check --mellea baseline --filter KB3\n"
                "\n"
                "Exit codes: 0 nothing changed; 100 a claim changed, is new and fails, or is gone;\n"
                "101 a claim could not be run; 1 bad usage or a bad file.\n",
    .run = run_check,
};
