#include "runner/versions/cause.h"

#include "core/phrase.h"
#include "reports/terminal/problem.h"
#include "runner/versions/bisection.h"
#include "runner/versions/lineage.h"

/* A difference is searched for as a claim would be: "this has not changed yet". */
static const struct claim_result absent = {.outcome = OUTCOME_HOLDS};
static const struct claim_result shows = {.outcome = OUTCOME_FAILS};

/* One program is enough to tell where a difference came in. */
static const char *witness_of(const struct difference *difference)
{
    return value_string(value_at(difference->programs, 0));
}

/* NULL if that cannot be told: a program that did not get far shows nothing, whatever has changed. */
static const struct claim_result *state_in(const struct compare_result *step, const struct difference *wanted)
{
    EACH (const struct difference, difference, step->differences)
        if (g_str_equal(difference->id, wanted->id))
            return &shows;
    EACH (const struct program_result, program, step->programs)
        if (g_str_equal(program->id, witness_of(wanted)) && program->result != PROGRAM_ERROR &&
            (program->result != PROGRAM_BREAKS || wanted->breaks))
            return &absent;
    return NULL;
}

/* Returns whether it has one place. */
static bool name_cause(struct difference *difference, const struct claim_result *const *trail,
                       const struct value *steps)
{
    g_autoptr(GString) names = g_string_new(NULL);
    struct turn last = {};

    for (struct turn turn = {}; bisection_find_turn(trail, value_count(steps), turn.after, &turn);)
        last = turn;
    for (size_t i = last.before + 1; i <= last.after; i++)
        append_phrase(names, "%s", value_get_string(value_at(steps, i), "name"));
    bool exact = last.after == last.before + 1;
    difference->since = g_strconcat(exact ? "" : "one of ", names->str, NULL);
    difference->subject = exact ? g_strdup(value_get_string(value_at(steps, last.after), "subject")) : NULL;
    return exact;
}

/* NULL, with a warning, if that version will not install or import. */
static struct compare_result *run_step(struct comparison *comparison, struct comparison_side *old,
                                       const struct value *step, const struct value *witnesses)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(ComparisonSide) side = comparison_side_new(comparison, value_get_string(step, "spec"), &problem);
    struct compare_result *result = side ? comparison_run(comparison, old, side, witnesses, &problem) : NULL;

    if (problem && !comparison_interrupted(comparison)) {
        g_prefix_error(&problem, "stepping around %s: ", value_get_string(step, "name"));
        problem_print("warning", problem->message);
    }
    return result;
}

static bool narrow(struct comparison *comparison, struct comparison_side *old, const struct value *steps, bool every,
                   struct compare_result *result, GError **error)
{
    size_t count = value_count(steps);
    g_autofree const struct claim_result **trails =
        g_new0(const struct claim_result *, count * result->differences->len);
    g_autofree bool *tried = g_new0(bool, count);
    g_autoptr(Value) witnesses = value_new_map();

    tried[0] = tried[count - 1] = true;
    EACH (const struct difference, difference, result->differences) {
        trails[count * difference_index] = &absent;
        trails[count * difference_index + count - 1] = &shows;
        value_set_bool(witnesses, witness_of(difference), true);
    }
    while (!comparison_interrupted(comparison)) {
        size_t next = 0;

        for (size_t i = 0; !next && i < result->differences->len; i++)
            next = bisection_next(trails + count * i, tried, count);
        for (size_t i = 0; !next && every && result->differences->len && i < count; i++)
            next = tried[i] ? 0 : i;
        if (!next)
            break;
        auto_record struct compare_result *step = run_step(comparison, old, value_at(steps, next), witnesses);
        tried[next] = true;
        result->runs += step ? step->runs : 0;
        EACH (const struct difference, difference, result->differences)
            trails[count * difference_index + next] = step ? state_in(step, difference) : NULL;
    }
    if (comparison_interrupted(comparison))
        return fail(error, "interrupted");
    result->exit = EXIT_OK;
    EACH (struct difference, difference, result->differences)
        if (!name_cause(difference, trails + count * difference_index, steps))
            result->exit = EXIT_UNDECIDED;
    EACH (const struct program_result, program, result->programs)
        if (program->result == PROGRAM_ERROR)
            result->exit = EXIT_UNDECIDED;
    return true;
}

struct compare_result *cause_find(struct comparison *comparison, struct loop *loop, const struct bisect *bisect,
                                  GError **error)
{
    g_autoptr(Value) steps =
        bisect->repository ? lineage_commits(loop, bisect->repository, bisect->good, bisect->bad, error) : NULL;

    if (bisect->repository && !steps)
        return NULL;
    const char *good = steps ? value_get_string(value_at(steps, 0), "spec") : bisect->good;
    const char *bad = steps ? value_get_string(value_at(steps, value_count(steps) - 1), "spec") : bisect->bad;
    g_autoptr(ComparisonSide) old = comparison_side_new(comparison, good, error);
    g_autoptr(ComparisonSide) new = old ? comparison_side_new(comparison, bad, error) : NULL;
    auto_record struct compare_result *result = new ? comparison_run(comparison, old, new, NULL, error) : NULL;

    if (result && !steps)
        steps = lineage_releases(loop, (struct lineage_end){good, old->result->mellea},
                                 (struct lineage_end){bad, new->result->mellea}, error);
    return result && steps && narrow(comparison, old, steps, bisect->every, result, error) ? g_steal_pointer(&result)
                                                                                           : NULL;
}
