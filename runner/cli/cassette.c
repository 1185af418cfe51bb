#include "runner/gateway/cassette.h"
#include "core/text.h"
#include "reports/terminal/table.h"
#include "runner/claims/usage.h"
#include "runner/cli/command.h"
#include "runner/gateway/export.h"
#include "runner/gateway/merge.h"
#include "runner/gateway/recording.h"
#include "runner/mellea/environment.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define DEFAULT_FOLDER "fixtures/cassettes"
enum { DAY_S = 24 * 60 * 60, EXCERPT_COLUMNS = 60 };

static const GOptionEntry no_options[] = {{0}};

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

/* Unlike a run, these commands take a missing file for a mistake. */
static struct cassette *open_existing(const char *path, bool writable, GError **error)
{
    g_autoptr(Cassette) cassette = cassette_open(path, writable, error);

    if (cassette && !cassette_exists(cassette)) {
        fail(error, "cannot read the cassette %s: %s", path, g_strerror(ENOENT));
        return NULL;
    }
    return g_steal_pointer(&cassette);
}

static struct value *read_recordings(const char *path, GError **error)
{
    g_autoptr(Cassette) cassette = open_existing(path, false, error);

    return cassette ? cassette_read_all(cassette, error) : NULL;
}

/* Adds the cassettes in a folder and below it to the keys of `found`. Links to folders are not followed. */
static void search_folder(const char *path, struct value *found)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);

    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *child = g_build_filename(path, name, NULL);
        if (g_str_has_suffix(name, ".sqlite"))
            value_set(found, child, NULL);
        else if (*name != '.' && !g_file_test(child, G_FILE_TEST_IS_SYMLINK))
            search_folder(child, found);
    }
}

/* Returns the paths of the cassettes that the operands name or hold, as the sorted keys of a map. */
static struct value *find_cassettes(char **operands, GError **error)
{
    g_autoptr(Value) found = value_new_map();

    if (!*operands)
        search_folder(DEFAULT_FOLDER, found);
    for (char **path = operands; *path; path++) {
        if (g_file_test(*path, G_FILE_TEST_IS_DIR))
            search_folder(*path, found);
        else
            value_set(found, *path, NULL);
    }
    if (value_count(found) == 0) {
        fail(error, "there is no cassette in %s", *operands ? *operands : DEFAULT_FOLDER);
        return NULL;
    }
    value_sort_keys(found);
    return g_steal_pointer(&found);
}

static bool check_operands(const struct command *command, char **operands, unsigned least, unsigned most,
                           GError **error)
{
    if (!operands)
        return false;
    unsigned count = g_strv_length(operands);
    return (count >= least && count <= most) || fail(error, "usage: stilltrue %s %s", command->name, command->operands);
}

static void print_table(const struct table *table)
{
    g_autoptr(Terminal) terminal = terminal_new(stdout);

    table_print(table, terminal);
}

static void print_line(const char *path, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void print_line(const char *path, const char *format, ...)
{
    g_autofree char *name = text_printable(path, strlen(path));
    va_list arguments;

    printf("%s: ", name);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

/* list */

static void add_build(struct table *table, const char *path, const struct value *recordings)
{
    const struct value *first = value_at(recordings, 0);
    const struct value *last = first;

    VALUE_EACH (recording, recordings) {
        gint64 time = recording_integer(recording, "recorded");
        first = time < recording_integer(first, "recorded") ? recording : first;
        last = time > recording_integer(last, "recorded") ? recording : last;
    }
    g_autofree char *from = recording_date(first);
    g_autofree char *to = recording_date(last);
    bool one_day = strcmp(from, to) == 0;

    table_add(table, STYLE_PLAIN, path);
    table_add_format(table, STYLE_PLAIN, "%zu", value_count(recordings));
    table_add(table, STYLE_PLAIN, value_get_string(last, "model"));
    table_add_format(table, STYLE_PLAIN, "%.12s", value_get_string(last, "digest"));
    table_add(table, STYLE_PLAIN, value_get_string(last, "server"));
    table_add_format(table, STYLE_PLAIN, "%s%s%s", from, one_day ? "" : " to ", one_day ? "" : to);
}

static void add_builds(struct table *table, const char *path, const struct value *recordings)
{
    g_autoptr(Value) builds = value_new_map();

    VALUE_EACH (recording, recordings) {
        g_autofree char *name =
            g_strjoin(" ", value_get_string(recording, "model"), value_get_string(recording, "digest"),
                      value_get_string(recording, "server"), NULL);
        value_append(value_ensure(builds, name, VALUE_LIST), recording);
    }
    value_sort_keys(builds);
    VALUE_EACH (build, builds)
        add_build(table, path, build);
    if (value_count(builds) == 0)
        table_add_header(table, (const char *[]){path, "0", NULL, NULL, NULL, NULL});
}

static int run_list(const struct command *command, int argc, char **argv, GError **error)
{
    static const char *const titles[] = {"Cassette", "Recordings", "Model", "Digest", "Server", "Recorded"};
    g_auto(GStrv) operands = command_parse(command, no_options, NULL, argc, argv, error);
    g_autoptr(Value) paths = operands ? find_cassettes(operands, error) : NULL;
    g_autoptr(Table) table = table_new(G_N_ELEMENTS(titles));

    if (!paths)
        return EXIT_USAGE;
    table_add_header(table, titles);
    for (size_t i = 0; i < value_count(paths); i++) {
        g_autoptr(Value) recordings = read_recordings(value_key_at(paths, i), error);
        if (!recordings)
            return EXIT_USAGE;
        add_builds(table, value_key_at(paths, i), recordings);
    }
    print_table(table);
    return EXIT_OK;
}

/* show and export */

static void add_excerpt_take(struct table *table, struct value *text)
{
    g_autofree char *line = text_one_line(value_string(text), value_string_length(text), EXCERPT_COLUMNS);

    table_add(table, STYLE_PLAIN, line);
    value_unref(text);
}

static void print_index(const struct value *recordings)
{
    static const char *const titles[] = {"Recording", "Prompt", "Reply"};
    g_autoptr(Table) table = table_new(G_N_ELEMENTS(titles));

    table_add_header(table, titles);
    VALUE_EACH (recording, recordings) {
        g_autofree char *label = export_label(recording);
        table_add(table, STYLE_PLAIN, label);
        add_excerpt_take(table, export_prompt(recording));
        add_excerpt_take(table, export_answer(recording));
    }
    print_table(table);
}

static bool member_holds(const struct value *recording, const char *member, const char *text)
{
    const struct value *bytes = value_get(recording, member);

    return text_find(value_string(bytes), value_string_length(bytes), text, strlen(text));
}

/* Prints in full the recordings whose label starts with the text or whose bodies hold it. Returns how many. */
static size_t print_matching(const struct value *recordings, const char *text)
{
    size_t count = 0;

    VALUE_EACH (recording, recordings) {
        g_autofree char *label = export_label(recording);
        if (g_str_has_prefix(label, text) || member_holds(recording, "request", text) ||
            member_holds(recording, "reply", text)) {
            g_autofree char *whole = export_recording(recording);
            fputs(whole, stdout);
            count++;
        }
    }
    return count;
}

static int run_show(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(GStrv) operands = command_parse(command, no_options, NULL, argc, argv, error);
    g_autoptr(Value) recordings =
        check_operands(command, operands, 1, 2, error) ? read_recordings(operands[0], error) : NULL;

    if (!recordings)
        return EXIT_USAGE;
    if (!operands[1])
        print_index(recordings);
    else if (print_matching(recordings, operands[1]) == 0)
        fail(error, "no recording in %s matches '%s'", operands[0], operands[1]);
    return EXIT_OK;
}

static int run_export(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(GStrv) operands = command_parse(command, no_options, NULL, argc, argv, error);
    g_autoptr(Value) recordings =
        check_operands(command, operands, 1, 1, error) ? read_recordings(operands[0], error) : NULL;

    print_matching(recordings, "");
    return recordings ? EXIT_OK : EXIT_USAGE;
}

/* verify */

static int run_verify(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(GStrv) operands = command_parse(command, no_options, NULL, argc, argv, error);
    g_autoptr(Value) paths = operands ? find_cassettes(operands, error) : NULL;
    bool sound = paths != NULL;

    for (size_t i = 0; i < value_count(paths); i++) {
        g_autoptr(GError) damage = NULL;
        g_autoptr(Value) recordings = read_recordings(value_key_at(paths, i), &damage);
        size_t count = value_count(recordings);

        if (recordings)
            print_line(value_key_at(paths, i), "sound, %zu recording%s", count, plural(count));
        else
            problem_print("error", damage->message);
        sound &= recordings != NULL;
    }
    return sound ? EXIT_OK : EXIT_USAGE;
}

/* merge */

/* Where both sides added the file, git gives an empty one as the base. */
static struct value *read_base(const char *path, GError **error)
{
    struct stat status;

    return !path || (stat(path, &status) == 0 && status.st_size == 0) ? value_new_list() : read_recordings(path, error);
}

static int run_merge(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *base_path = NULL;
    const GOptionEntry options[] = {
        {"base", 0, 0, G_OPTION_ARG_FILENAME, &base_path, "What both came from, so that deletions carry over", "FILE"},
        {0},
    };
    g_auto(GStrv) operands = command_parse(command, options, NULL, argc, argv, error);
    g_autoptr(Value) base = check_operands(command, operands, 2, 2, error) ? read_base(base_path, error) : NULL;
    g_autoptr(Value) theirs = base ? read_recordings(operands[1], error) : NULL;
    g_autoptr(Cassette) ours = theirs ? cassette_open(operands[0], true, error) : NULL;
    struct merge_counts counts;

    if (!ours || !merge_into(ours, theirs, base, &counts, error))
        return EXIT_USAGE;
    printf("merged: %zu taken, %zu deleted, %zu kept as ours where both had changed\n", counts.taken, counts.deleted,
           counts.contested);
    return EXIT_OK;
}

/* prune */

typedef struct {
    gboolean unused;
    gboolean dry_run;
    int days; /* -1 for any age */
    char *python;
    char **specs;
    struct run_options run; /* its model and plugins */
    GHashTable *used;
} Pruning;

static void pruning_clear(Pruning *pruning)
{
    g_free(pruning->python);
    g_strfreev(pruning->specs);
    run_options_clear(&pruning->run);
    g_clear_pointer(&pruning->used, g_hash_table_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pruning, pruning_clear)

/* A replay says nothing about the recordings of a model that it was not run on. Returns the others' names as keys. */
static struct value *replayed_models(const Pruning *pruning, struct cassette *cassette, const struct value *recordings)
{
    struct value *models = value_new_map();
    const char *chosen = pruning->run.model ? pruning->run.model : cassette_model(cassette);

    value_set(models, chosen ? chosen : "", NULL);
    VALUE_EACH (recording, recordings)
        if (cassette_was_used(cassette, recording, pruning->used))
            value_set(models, value_get_string(recording, "model"), NULL);
    return models;
}

static struct value *select_doomed(const Pruning *pruning, struct cassette *cassette, const struct value *recordings)
{
    g_autoptr(Value) models = pruning->used ? replayed_models(pruning, cassette, recordings) : NULL;
    gint64 newest_s = g_get_real_time() / G_USEC_PER_SEC - (gint64)pruning->days * DAY_S;
    struct value *doomed = value_new_list();

    VALUE_EACH (recording, recordings) {
        const char *model = value_get_string(recording, "model");
        bool is_model = !pruning->run.model || strcmp(model, pruning->run.model) == 0;
        bool is_old = pruning->days < 0 || recording_integer(recording, "recorded") <= newest_s;
        bool is_unused =
            !models || (value_get(models, model) && !cassette_was_used(cassette, recording, pruning->used));

        if (is_model && is_old && is_unused)
            value_append(doomed, recording);
    }
    return doomed;
}

static bool prune_file(const Pruning *pruning, const char *path, const struct value *recordings, GError **error)
{
    g_autoptr(Cassette) cassette = open_existing(path, !pruning->dry_run, error);
    g_autoptr(Value) doomed = cassette ? select_doomed(pruning, cassette, recordings) : NULL;

    if (!doomed)
        return false;
    if (value_count(doomed) && !pruning->dry_run &&
        !(cassette_change(cassette, doomed, NULL, error) && cassette_compact(cassette, error)))
        return false;
    print_line(path, "%s %zu of %zu recording%s", pruning->dry_run ? "would drop" : "dropped", value_count(doomed),
               value_count(recordings), plural(value_count(recordings)));
    return true;
}

static struct value *cassettes_of(const struct fixture_set *set, GError **error)
{
    g_autoptr(Value) paths = value_new_map();

    for (size_t i = 0; i < set->fixtures->len; i++) {
        g_autofree char *path = fixture_set_cassette_path(set, set->fixtures->pdata[i]);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            value_set(paths, path, NULL);
    }
    if (value_count(paths) == 0) {
        fail(error, "none of these fixtures has a cassette");
        return NULL;
    }
    return g_steal_pointer(&paths);
}

static bool find_used(Pruning *pruning, const struct fixture_set *set, GError **error)
{
    g_autoptr(Loop) loop = loop_new();
    g_autoptr(GPtrArray) pythons = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *baseline = fixture_set_file(set, "baseline.json");
    size_t count = pruning->specs ? g_strv_length(pruning->specs) : 1;

    for (size_t i = 0; i < count; i++) {
        char *python =
            environment_choose(loop, pruning->python, pruning->specs ? pruning->specs[i] : NULL, baseline, error);
        if (!python)
            return false;
        g_ptr_array_add(pythons, python);
    }
    g_ptr_array_add(pythons, NULL);
    pruning->used = usage_replay(loop, set, &pruning->run, (const char *const *)pythons->pdata, error);
    return pruning->used != NULL;
}

/* The files are read first, so that a damaged one stops everything and what is recorded meanwhile stays. */
static bool prune_all(Pruning *pruning, struct value *files, const struct fixture_set *set, GError **error)
{
    for (size_t i = 0; i < value_count(files); i++) {
        struct value *recordings = read_recordings(value_key_at(files, i), error);
        if (!recordings)
            return false;
        value_set_take(files, value_key_at(files, i), recordings);
    }
    if (set && !find_used(pruning, set, error))
        return false;
    VALUE_EACH (recordings, files)
        if (!prune_file(pruning, value_key_at(files, recordings_index), recordings, error))
            return false;
    return true;
}

static bool check_pruning(Pruning *pruning, GError **error)
{
    if (pruning->days < -1 || (!pruning->unused && !pruning->run.model && pruning->days < 0))
        return fail(error, "say what to drop: --unused, --model NAME, or --older-than with a number of days");
    if (!pruning->unused && (pruning->python || pruning->specs || pruning->run.plugins))
        return fail(error, "--python, --mellea and --plugin go only with --unused");
    return run_options_check(&pruning->run, error);
}

static int run_prune(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(Pruning) pruning = {.days = -1, .run.jobs = (int)g_get_num_processors()};
    const GOptionEntry options[] = {
        {"unused", 0, 0, G_OPTION_ARG_NONE, &pruning.unused,
         "What a replay does not use; the operands are then fixtures", NULL},
        {"model", 0, 0, G_OPTION_ARG_FILENAME, &pruning.run.model, "Only this model's recordings", "NAME"},
        {"older-than", 0, 0, G_OPTION_ARG_INT, &pruning.days, "Only recordings of at least this age", "DAYS"},
        {"python", 0, 0, G_OPTION_ARG_FILENAME, &pruning.python, "Replay with this interpreter's mellea", "EXE"},
        {"mellea", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &pruning.specs, "Replay with this mellea (repeatable)", "SPEC"},
        {"plugin", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &pruning.run.plugins, "Load assertion types (repeatable)",
         "FILE"},
        {"dry-run", 0, 0, G_OPTION_ARG_NONE, &pruning.dry_run, "Only say how many would go", NULL},
        {0},
    };
    g_auto(GStrv) operands = command_parse(command, options, NULL, argc, argv, error);
    g_autoptr(FixtureSet) set = NULL;

    if (!operands || !check_pruning(&pruning, error))
        return EXIT_USAGE;
    if (pruning.unused &&
        !(set = fixture_set_load((const char *const *)operands, (const char *const *)pruning.run.plugins, error)))
        return EXIT_USAGE;
    g_autoptr(Value) files = set ? cassettes_of(set, error) : find_cassettes(operands, error);
    return files && prune_all(&pruning, files, set, error) ? EXIT_OK : EXIT_USAGE;
}

static const struct command actions[] = {
    {"cassette list", "[CASSETTE|DIR ...]", "Say which models each cassette holds", "  stilltrue cassette list\n",
     run_list},
    {"cassette show", "CASSETTE [RECORDING|TEXT]", "List the recordings, or print those that match",
     "  stilltrue cassette show fixtures/cassettes/kb_10.sqlite elephant\n", run_show},
    {"cassette export", "CASSETTE", "Print every recording as stable text",
     "  git config diff.stilltrue.textconv 'stilltrue cassette export'\n", run_export},
    {"cassette merge", "OURS THEIRS", "Bring the recordings of one cassette into another",
     "  git config merge.stilltrue.driver 'stilltrue cassette merge --base %O %A %B'\n", run_merge},
    {"cassette prune", "[CASSETTE|DIR ...]", "Drop the recordings that meet every condition given",
     "  stilltrue cassette prune --unused --mellea baseline --mellea latest\n"
     "  stilltrue cassette prune --model llama3.2:1b --older-than 90\n",
     run_prune},
    {"cassette verify", "[CASSETTE|DIR ...]", "Check each file and each recording's checksum",
     "  stilltrue cassette verify\n", run_verify},
};

static const char *action_name(const struct command *action)
{
    return strchr(action->name, ' ') + 1;
}

static void print_actions(const struct command *command, FILE *out)
{
    fprintf(out, "Usage:\n  stilltrue cassette %s\n\n%s\n\nActions:\n", command->operands, command->summary);
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++)
        fprintf(out, "  %-8s%s\n", action_name(&actions[i]), actions[i].summary);
    fprintf(out, "\nExamples:\n%s", command->examples);
}

static int run_cassette(const struct command *command, int argc, char **argv, GError **error)
{
    const char *names[G_N_ELEMENTS(actions) + 1] = {NULL};

    if (argc < 2 || strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_actions(command, argc < 2 ? stderr : stdout);
        return argc < 2 ? EXIT_USAGE : EXIT_OK;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
        names[i] = action_name(&actions[i]);
        if (strcmp(argv[1], names[i]) == 0)
            return actions[i].run(&actions[i], argc - 1, argv + 1, error);
    }
    fail_unknown(error, (struct place){0}, "action", argv[1], names);
    return EXIT_USAGE;
}

const struct command cassette_command = {
    .name = "cassette",
    .operands = "ACTION [OPTION...]",
    .summary = "Inspect, merge and prune recordings",
    .examples = "  stilltrue cassette list\n"
                "  stilltrue cassette prune --unused --mellea baseline\n"
                "  stilltrue cassette merge --help\n",
    .run = run_cassette,
};
