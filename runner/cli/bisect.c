#include "core/text.h"
#include "core/version.h"
#include "reports/report.h"
#include "reports/terminal/terminal.h"
#include "results/change.h"
#include "results/outcome.h"
#include "runner/cli/command.h"
#include "runner/versions/bisection.h"
#include "runner/versions/lineage.h"
#include "runner/versions/version_runs.h"

#include <string.h>

enum { OBSERVED_COLUMNS = 160 };

typedef struct bisect {
    /* From the command line. */
    struct version_runs runs;
    char *good;
    char *bad;
    char *repository;
    gboolean every;
    char **paths;

    struct value *steps;    /* the lineage */
    size_t count;           /* of steps */
    struct value **columns; /* for each step, NULL until it has been tried */
    bool *tried;
    const struct value **trail; /* room for trail_of() */
    GPtrArray *claims;          /* those that are selected */
} Bisect;

static void bisect_clear(struct bisect *bisect)
{
    for (size_t i = 0; i < bisect->count; i++)
        value_unref(bisect->columns[i]);
    g_clear_pointer(&bisect->claims, g_ptr_array_unref);
    version_runs_clear(&bisect->runs);
    value_unref(bisect->steps);
    g_free(bisect->good);
    g_free(bisect->bad);
    g_free(bisect->repository);
    g_strfreev(bisect->paths);
    g_free(bisect->columns);
    g_free(bisect->tried);
    g_free(bisect->trail);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bisect, bisect_clear)

static bool parse_arguments(struct bisect *bisect, const struct command *command, int argc, char **argv, GError **error)
{
    const GOptionEntry entries[] = {
        {"good", 0, 0, G_OPTION_ARG_FILENAME, &bisect->good, "The earlier mellea", "SPEC"},
        {"bad", 0, 0, G_OPTION_ARG_FILENAME, &bisect->bad, "The later mellea", "SPEC"},
        {"repo", 0, 0, G_OPTION_ARG_FILENAME, &bisect->repository,
         "Search the commits of this clone; --good and --bad are its revisions", "DIR"},
        {"every", 0, 0, G_OPTION_ARG_NONE, &bisect->every, "Run every version, to find changes that were undone", NULL},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME_ARRAY, &bisect->runs.outputs,
         "Write the matrix of the changed claims on the versions that were run", "FILE"},
        {0},
    };
    g_autofree GOptionEntry *shared = run_option_entries(&bisect->runs.options);

    bisect->paths = command_parse(command, entries, shared, argc, argv, error);
    if (!bisect->paths)
        return false;
    if (bisect->good && bisect->bad)
        return true;
    fail(error, "bisect needs both --good and --bad");
    return fail_hint(error, "for example: stilltrue bisect --good 0.4.2 --bad latest");
}

static const char *name_at(const struct bisect *bisect, size_t index)
{
    return value_get_string(value_at(bisect->steps, index), "name");
}

static void set_steps_take(struct bisect *bisect, struct value *steps)
{
    bisect->steps = steps;
    bisect->count = value_count(steps);
    bisect->columns = g_new0(struct value *, bisect->count);
    bisect->tried = g_new0(bool, bisect->count);
    bisect->trail = g_new0(const struct value *, bisect->count);
}

static void set_column_take(struct bisect *bisect, size_t index, struct value *column)
{
    value_set_string(column, "spec", name_at(bisect, index));
    bisect->columns[index] = column;
    bisect->tried[index] = true;
}

/* Without both ends there is nothing to compare, so here a problem is an error. */
static struct value *run_end(struct bisect *bisect, const char *spec, GError **error)
{
    g_autoptr(Value) column = version_runs_run(&bisect->runs, spec, error);

    if (!value_get_string(column, "problem"))
        return g_steal_pointer(&column);
    fail(error, "%s", value_get_string(column, "problem"));
    return NULL;
}

static bool start_with_commits(struct bisect *bisect, GError **error)
{
    struct value *steps = lineage_commits(bisect->runs.loop, bisect->repository, bisect->good, bisect->bad, error);

    if (!steps)
        return false;
    set_steps_take(bisect, steps);
    for (size_t end = 0; end < bisect->count; end += bisect->count - 1) {
        struct value *column = run_end(bisect, value_get_string(value_at(steps, end), "spec"), error);

        if (!column)
            return false;
        set_column_take(bisect, end, column);
    }
    return true;
}

static bool check_order(const char *good, const char *bad, bool may_be_equal, GError **error)
{
    if (version_compare(good, bad) < (may_be_equal ? 1 : 0))
        return true;
    fail(error, "--good (mellea %s) does not come before --bad (mellea %s)", good, bad);
    return fail_hint(error, "--good is the earlier version, whether or not claims hold on it");
}

/* A wheel or a folder is called what the user called it, since it may differ from the release of that number. */
static struct value *end_step(const struct value *column)
{
    const char *spec = value_get_string(column, "spec");
    bool released = version_is_valid(spec) || g_str_equal(spec, "latest") || g_str_equal(spec, "baseline");

    return lineage_step(released ? value_get_string(column, "mellea") : spec, spec, NULL);
}

static bool start_with_releases(struct bisect *bisect, GError **error)
{
    if (version_is_valid(bisect->good) && version_is_valid(bisect->bad) &&
        !check_order(bisect->good, bisect->bad, false, error))
        return false;
    g_autoptr(Value) first = run_end(bisect, bisect->good, error);
    g_autoptr(Value) last = first ? run_end(bisect, bisect->bad, error) : NULL;
    const char *good = value_get_string(first, "mellea");
    const char *bad = value_get_string(last, "mellea");

    if (!last)
        return false;
    if (!version_is_valid(good) || !version_is_valid(bad))
        return fail(error, "cannot tell which releases lie between mellea '%s' and '%s'", good, bad);
    if (!check_order(good, bad, true, error))
        return false;
    g_autoptr(Value) between = lineage_releases_between(bisect->runs.loop, good, bad, error);
    if (!between)
        return false;

    struct value *steps = value_new_list();
    value_append_take(steps, end_step(first));
    VALUE_EACH (step, between)
        value_append(steps, step);
    value_append_take(steps, end_step(last));
    set_steps_take(bisect, steps);
    set_column_take(bisect, 0, g_steal_pointer(&first));
    set_column_take(bisect, bisect->count - 1, g_steal_pointer(&last));
    return true;
}

/* The result lasts until the next call. */
static const struct value *const *trail_of(const struct bisect *bisect, const struct claim *claim)
{
    for (size_t i = 0; i < bisect->count; i++)
        bisect->trail[i] = version_runs_result(bisect->columns[i], claim);
    return bisect->trail;
}

static bool has_changed(const struct claim *claim, void *data)
{
    const struct bisect *bisect = data;

    return bisection_find_turn(trail_of(bisect, claim), bisect->count, 0, &(struct turn){0});
}

static bool is_comparable(const struct bisect *bisect, const struct claim *claim)
{
    const struct value *first = version_runs_result(bisect->columns[0], claim);
    const struct value *last = version_runs_result(bisect->columns[bisect->count - 1], claim);

    return outcome_is_known(first) && outcome_is_known(last) && change_between(first, last) != CHANGE_OTHER_MODEL;
}

static size_t choose_next(const struct bisect *bisect)
{
    size_t next = 0;

    for (size_t i = 0; !next && i < bisect->claims->len; i++)
        next = bisection_next(trail_of(bisect, bisect->claims->pdata[i]), bisect->tried, bisect->count);
    for (size_t i = 0; !next && bisect->every && i < bisect->count; i++)
        next = bisect->tried[i] ? 0 : i;
    return next;
}

/* Installing costs far more than a probe, so each version runs every changed claim, not only the one in hand. */
static bool narrow(struct bisect *bisect, GError **error)
{
    bisect->runs.options.wanted = bisect->every ? NULL : has_changed;
    bisect->runs.options.wanted_data = bisect;
    for (size_t next; (next = choose_next(bisect));) {
        const char *spec = value_get_string(value_at(bisect->steps, next), "spec");
        struct value *column = version_runs_run(&bisect->runs, spec, error);

        if (!column)
            return false;
        set_column_take(bisect, next, column);
        if (value_get_string(column, "problem")) {
            g_autofree char *message =
                g_strdup_printf("stepping around %s: %s", name_at(bisect, next), value_get_string(column, "problem"));
            problem_print("warning", message);
        }
    }
    return true;
}

static void print_claim_name(struct terminal *terminal, const struct claim *claim)
{
    terminal_format(terminal, STYLE_STRONG, "%s/%s", claim->fixture->entry, claim->key);
}

static void print_place(struct terminal *terminal, const struct bisect *bisect, struct turn turn)
{
    const char *subject = value_get_string(value_at(bisect->steps, turn.after), "subject");

    if (turn.after > turn.before + 1)
        terminal_format(terminal, STYLE_WARNING, "one of ");
    for (size_t i = turn.before + 1; i < turn.after; i++)
        terminal_format(terminal, STYLE_WARNING, "%s (no outcome), ", name_at(bisect, i));
    terminal_format(terminal, STYLE_NOTICE, "%s", name_at(bisect, turn.after));
    if (subject && turn.after == turn.before + 1)
        terminal_format(terminal, STYLE_PLAIN, " \"%s\"", subject);
}

static void print_turn(struct terminal *terminal, const struct value *before, const struct value *after)
{
    const char *outcome = value_get_string(after, "outcome");
    const struct value *observed = value_get(after, "observed");

    if (change_between(before, after) == CHANGE_REASON) {
        terminal_format(terminal, STYLE_BAD, ": fails another way");
    } else {
        terminal_format(terminal, STYLE_PLAIN, ": %s -> ", value_get_string(before, "outcome"));
        terminal_format(terminal, style_of(outcome), "%s", outcome);
    }
    if (value_string_length(observed)) {
        g_autofree char *line = text_one_line(value_string(observed), value_string_length(observed), OBSERVED_COLUMNS);
        terminal_format(terminal, STYLE_FAINT, " (%s)", line);
    }
}

/* Returns whether each change has one place. */
static bool print_changes(struct terminal *terminal, const struct bisect *bisect, const struct claim *claim)
{
    const struct value *const *trail = trail_of(bisect, claim);
    bool exact = true;

    print_claim_name(terminal, claim);
    terminal_indent(terminal, 4);
    for (struct turn turn = {0}; true;) {
        bool first = turn.after == 0;

        if (!bisection_find_turn(trail, bisect->count, turn.after, &turn))
            break;
        terminal_format(terminal, STYLE_PLAIN, first ? " changed in " : "; again in ");
        print_place(terminal, bisect, turn);
        print_turn(terminal, trail[turn.before], trail[turn.after]);
        exact &= turn.after == turn.before + 1;
    }
    terminal_format(terminal, STYLE_PLAIN, "\n");
    terminal_indent(terminal, 0);
    return exact;
}

/* Returns how many claims could be compared. */
static size_t print_not_compared(struct terminal *terminal, const struct bisect *bisect)
{
    size_t compared = 0;
    size_t skipped = 0;

    for (size_t i = 0; i < bisect->claims->len; i++) {
        const struct claim *claim = bisect->claims->pdata[i];
        const struct value *const *trail = trail_of(bisect, claim);
        size_t end = value_get_is(trail[0], "outcome", "error") ? 0 : bisect->count - 1;
        const char *problem = value_get_string(trail[end], "problem");

        if (is_comparable(bisect, claim)) {
            compared++;
        } else if (problem) {
            print_claim_name(terminal, claim);
            terminal_format(terminal, STYLE_ERROR, " was not compared, as it could not be run on %s",
                            name_at(bisect, end));
            terminal_format(terminal, STYLE_FAINT, " (%.*s)\n", (int)strcspn(problem, "\n"), problem);
        } else {
            skipped++;
        }
    }
    if (skipped)
        terminal_format(terminal, STYLE_FAINT,
                        "Not compared: %zu limited to other versions, or run on another model.\n", skipped);
    return compared;
}

static int conclude(struct bisect *bisect, GError **error)
{
    g_autoptr(Terminal) terminal = terminal_new(stdout);
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    g_autoptr(Value) columns = value_new_list();
    const char *noun = bisect->repository ? "commits" : "releases";
    bool exact = true;

    for (size_t i = 0; i < bisect->claims->len; i++) {
        if (has_changed(bisect->claims->pdata[i], bisect)) {
            g_ptr_array_add(changed, bisect->claims->pdata[i]);
            exact &= print_changes(terminal, bisect, bisect->claims->pdata[i]);
        }
    }
    for (size_t i = 0; i < bisect->count; i++)
        if (bisect->columns[i])
            value_append(columns, bisect->columns[i]);
    size_t compared = print_not_compared(terminal, bisect);
    terminal_format(terminal, STYLE_STRONG, "%u of %u claims changed from %s to %s.", changed->len, bisect->claims->len,
                    name_at(bisect, 0), name_at(bisect, bisect->count - 1));
    terminal_format(terminal, STYLE_PLAIN, " Tried %zu of %zu %s.\n", value_count(columns), bisect->count, noun);
    if (!bisect->every && bisect->count > 2 && (value_count(columns) < bisect->count || changed->len < compared))
        terminal_format(terminal, STYLE_FAINT,
                        "A change that was later undone can go unseen; --every finds those too.\n");

    int code = exact && compared ? EXIT_OK : EXIT_UNDECIDED;
    g_autoptr(Value) report = version_runs_report(columns, changed, code);
    report_write_outputs(report, (const char *const *)bisect->runs.outputs, error);
    return code;
}

static int run_bisect(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(Bisect) bisect = {0};

    if (!parse_arguments(&bisect, command, argc, argv, error) ||
        !version_runs_start(&bisect.runs, (const char *const *)bisect.paths, error))
        return EXIT_USAGE;
    bisect.claims = version_runs_claims(&bisect.runs);
    bool started = bisect.repository ? start_with_commits(&bisect, error) : start_with_releases(&bisect, error);
    if (!started || !narrow(&bisect, error))
        return loop_interrupted(bisect.runs.loop) ? EXIT_INTERRUPTED : EXIT_USAGE;
    return conclude(&bisect, error);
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
