#include "reports/terminal/listings.h"
#include "runner/claims/prune.h"
#include "runner/cli/command.h"
#include "runner/gateway/inventory.h"
#include "runner/gateway/merge.h"

#include <sys/stat.h>

static bool check_operands(const struct command *command, char **operands, unsigned least, unsigned most,
                           GError **error)
{
    if (!operands)
        return false;
    unsigned count = g_strv_length(operands);
    return (count >= least && count <= most) || fail(error, "usage: stilltrue %s %s", command->name, command->operands);
}

static int run_list(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(GStrv) operands = command_parse(command, NULL, NULL, argc, argv, error);
    g_autoptr(Value) cassettes = operands ? inventory_find(operands, error) : NULL;

    if (!cassettes || !inventory_builds(cassettes, error))
        return EXIT_USAGE;
    listing_builds(cassettes);
    return EXIT_OK;
}

static int run_show(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(GStrv) operands = command_parse(command, NULL, NULL, argc, argv, error);
    g_autoptr(Value) recordings =
        check_operands(command, operands, 1, 2, error) ? inventory_read(operands[0], error) : NULL;
    g_autoptr(Value) index = recordings && !operands[1] ? inventory_index(recordings) : NULL;

    if (index)
        listing_recordings(index);
    else if (recordings && inventory_export(recordings, operands[1], stdout) == 0)
        fail(error, "no recording in %s matches '%s'", operands[0], operands[1]);
    return *error ? EXIT_USAGE : EXIT_OK;
}

static int run_export(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(GStrv) operands = command_parse(command, NULL, NULL, argc, argv, error);
    g_autoptr(Value) recordings =
        check_operands(command, operands, 1, 1, error) ? inventory_read(operands[0], error) : NULL;

    inventory_export(recordings, NULL, stdout);
    return recordings ? EXIT_OK : EXIT_USAGE;
}

static int run_verify(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(GStrv) operands = command_parse(command, NULL, NULL, argc, argv, error);
    g_autoptr(Value) paths = operands ? inventory_find(operands, error) : NULL;
    bool sound = paths != NULL;

    for (size_t i = 0; i < value_count(paths); i++) {
        g_autoptr(GError) damage = NULL;
        g_autoptr(Value) recordings = inventory_read(value_key_at(paths, i), &damage);

        if (recordings)
            listing_sound(value_key_at(paths, i), value_count(recordings));
        else
            problem_print("error", damage->message);
        sound &= recordings != NULL;
    }
    return sound ? EXIT_OK : EXIT_USAGE;
}

/* Where both sides added the file, git gives an empty one as the base. */
static struct value *read_base(const char *path, GError **error)
{
    struct stat status;

    return !path || (stat(path, &status) == 0 && status.st_size == 0) ? value_new_list() : inventory_read(path, error);
}

static int run_merge(const struct command *command, int argc, char **argv, GError **error)
{
    static const char *const sides[] = {
        [PREFER_NEITHER] = "", [PREFER_OURS] = "ours", [PREFER_THEIRS] = "theirs", NULL};
    g_autofree char *base_path = NULL;
    g_autofree char *side = NULL;
    const GOptionEntry options[] = {
        {"base", 0, 0, G_OPTION_ARG_FILENAME, &base_path, "What both came from, so that deletions carry over", "FILE"},
        {"prefer", 0, 0, G_OPTION_ARG_FILENAME, &side, "Where both have a new reply, keep ours or theirs", "SIDE"},
        {0},
    };
    g_auto(GStrv) operands = command_parse(command, options, NULL, argc, argv, error);
    enum merge_preference preference = record_find_word(sides, side);
    bool is_usable = check_operands(command, operands, 2, 2, error) &&
                     (!side || preference || fail_unknown(error, (struct place){}, "side", side, sides + 1));
    g_autoptr(Value) base = is_usable ? read_base(base_path, error) : NULL;
    g_autoptr(Value) theirs = base ? inventory_read(operands[1], error) : NULL;
    g_autoptr(Cassette) ours = theirs ? cassette_open(operands[0], true, error) : NULL;
    struct merge_counts counts;

    if (!ours || !merge_into(ours, theirs, base, preference, &counts, error))
        return EXIT_USAGE;
    listing_merged(counts.taken, counts.deleted, counts.contested);
    return EXIT_OK;
}

static bool check_pruning(struct pruning *pruning, GError **error)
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
    g_autoptr(Value) files =
        operands && check_pruning(&pruning, error) ? prune_prepare(&pruning, operands, error) : NULL;

    VALUE_EACH (recordings, files) {
        const char *path = value_key_at(files, recordings_index);
        g_autoptr(Value) dropped = prune_file(&pruning, path, recordings, error);

        if (!dropped)
            return EXIT_USAGE;
        listing_pruned(path, value_count(dropped), value_count(recordings), pruning.dry_run);
    }
    return files ? EXIT_OK : EXIT_USAGE;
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

static int run_cassette(const struct command *command, int argc, char **argv, GError **error)
{
    const struct command *members[G_N_ELEMENTS(actions) + 1] = {};

    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++)
        members[i] = &actions[i];
    return command_dispatch(command, "action", members, argc, argv, error);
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
