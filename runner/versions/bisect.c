#include "runner/versions/bisect.h"
#include "runner/claims/claim.h"

#include "reports/terminal/problem.h"
#include "runner/versions/bisection.h"
#include "runner/versions/lineage.h"

void bisect_clear(struct bisect *bisect)
{
    for (size_t i = 0; i < bisect->count; i++)
        record_unref(bisect->columns[i]);
    g_clear_pointer(&bisect->claims, g_ptr_array_unref);
    version_runs_clear(&bisect->runs);
    value_unref(bisect->steps);
    g_free(bisect->good);
    g_free(bisect->bad);
    g_free(bisect->repository);
    g_clear_pointer(&bisect->result.turns, g_array_unref);
    g_clear_pointer(&bisect->result.errors, g_array_unref);
    record_unref(bisect->matrix);
    g_free(bisect->columns);
    g_free(bisect->tried);
    g_free(bisect->trail);
}

static const char *name_at(const struct bisect *bisect, size_t index)
{
    return value_get_string(value_at(bisect->steps, index), "name");
}

static void set_steps_take(struct bisect *bisect, struct value *steps)
{
    bisect->steps = steps;
    bisect->count = value_count(steps);
    bisect->columns = g_new0(struct matrix_column *, bisect->count);
    bisect->tried = g_new0(bool, bisect->count);
    bisect->trail = g_new0(const struct claim_result *, bisect->count);
}

static void set_column_take(struct bisect *bisect, size_t index, struct matrix_column *column)
{
    g_free(column->spec);
    column->spec = g_strdup(name_at(bisect, index));
    bisect->columns[index] = column;
    bisect->tried[index] = true;
}

/* Without both ends there is nothing to compare, so here a problem is an error. */
static struct matrix_column *run_end(struct bisect *bisect, const char *spec, GError **error)
{
    auto_record struct matrix_column *column = version_runs_run(&bisect->runs, spec, error);

    if (!column || !column->problem)
        return g_steal_pointer(&column);
    fail(error, "%s", column->problem);
    return NULL;
}

static bool start_with_commits(struct bisect *bisect, GError **error)
{
    struct value *steps = lineage_commits(bisect->runs.loop, bisect->repository, bisect->good, bisect->bad, error);

    if (!steps)
        return false;
    set_steps_take(bisect, steps);
    for (size_t end = 0; end < bisect->count; end += bisect->count - 1) {
        struct matrix_column *column = run_end(bisect, value_get_string(value_at(steps, end), "spec"), error);

        if (!column)
            return false;
        set_column_take(bisect, end, column);
    }
    return true;
}

static bool start_with_releases(struct bisect *bisect, GError **error)
{
    auto_record struct matrix_column *first = run_end(bisect, bisect->good, error);
    auto_record struct matrix_column *last = first ? run_end(bisect, bisect->bad, error) : NULL;

    struct value *steps = last ? lineage_releases(bisect->runs.loop, (struct lineage_end){bisect->good, first->mellea},
                                                  (struct lineage_end){bisect->bad, last->mellea}, error)
                               : NULL;

    if (!steps)
        return false;
    set_steps_take(bisect, steps);
    set_column_take(bisect, 0, g_steal_pointer(&first));
    set_column_take(bisect, bisect->count - 1, g_steal_pointer(&last));
    return true;
}

/* The result lasts until the next call. */
static const struct claim_result *const *trail_of(const struct bisect *bisect, const struct claim *claim)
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
    const struct claim_result *first = version_runs_result(bisect->columns[0], claim);
    const struct claim_result *last = version_runs_result(bisect->columns[bisect->count - 1], claim);
    enum change change = change_between(first, last);

    if (claim_never_started(first) && claim_never_started(last))
        return false;
    return change_counts(change) || (claim_is_known(first) && claim_is_known(last) && change != CHANGE_OTHER_MODEL);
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
        struct matrix_column *column = version_runs_run(&bisect->runs, spec, error);

        if (!column)
            return false;
        set_column_take(bisect, next, column);
        if (column->problem) {
            g_autofree char *message =
                g_strdup_printf("stepping around %s: %s", name_at(bisect, next), column->problem);
            problem_print("warning", message);
        }
    }
    return true;
}

/* Returns whether each of the claim's changes has one place. */
static bool note_claim(struct bisect *bisect, const struct claim *claim)
{
    const struct claim_result *const *trail = trail_of(bisect, claim);
    size_t end = trail[0] && trail[0]->outcome == OUTCOME_ERROR ? 0 : bisect->count - 1;
    bool exact = true;

    for (struct turn turn = {}; bisection_find_turn(trail, bisect->count, turn.after, &turn);) {
        struct claim_turn found = {claim->fixture->entry, turn.before, turn.after, trail[turn.before],
                                   trail[turn.after]};
        g_array_append_val(bisect->result.turns, found);
        exact &= turn.after == turn.before + 1;
    }
    if (trail[end] && trail[end]->problem)
        g_array_append_vals(bisect->result.errors,
                            &(struct claim_turn){claim->fixture->entry, .after_step = end, .after = trail[end]}, 1);
    else
        bisect->result.left_out += !is_comparable(bisect, claim);
    return exact;
}

static void conclude(struct bisect *bisect)
{
    struct bisect_result *result = &bisect->result;
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    bool exact = true;

    *result = (struct bisect_result){bisect->steps, bisect->repository ? "commits" : "releases",
                                     .turns = g_array_new(false, false, sizeof(struct claim_turn)),
                                     .errors = g_array_new(false, false, sizeof(struct claim_turn)),
                                     .claims = bisect->claims->len};
    EACH (struct claim, claim, bisect->claims) {
        exact &= note_claim(bisect, claim);
        if (has_changed(claim, bisect))
            g_ptr_array_add(changed, claim);
    }
    bisect->matrix = RECORD_NEW(matrix_result);
    for (size_t i = 0; i < bisect->count; i++)
        if (bisect->columns[i])
            g_ptr_array_add(bisect->matrix->columns, record_ref(bisect->columns[i]));
    version_runs_add_rows(bisect->matrix, changed);
    size_t compared = result->claims - result->errors->len - result->left_out;
    result->changed = changed->len;
    result->tried = bisect->matrix->columns->len;
    result->may_miss =
        !bisect->every && bisect->count > 2 && (result->tried < bisect->count || changed->len < compared);
    bisect->matrix->exit = exact && compared ? EXIT_OK : EXIT_UNDECIDED;
}

bool bisect_search(struct bisect *bisect, GError **error)
{
    bisect->claims = version_runs_claims(&bisect->runs);
    if (!(bisect->repository ? start_with_commits : start_with_releases)(bisect, error) || !narrow(bisect, error))
        return false;
    conclude(bisect);
    return true;
}
