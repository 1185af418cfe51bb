#include "runner/versions/trials.h"

#include "core/phrase.h"
#include "runner/versions/observation.h"

#include <string.h>

enum { PROBLEM_BYTES = 300 };
/* A program that asks until it hears yes must come to an end. */
enum { ANSWERS_PER_AGREEABLE_CALL = 10, ANSWERS_BESIDES = 30 };

static void on_run_done(struct trial *trial);

static void note_start(struct trial *trial)
{
    ((struct program_trials *)trial)->started_us = g_get_real_time();
    trial_continue(trial);
}

static bool is_on_new_side(const struct scenario_runs *runs)
{
    return runs->new.count < runs->old.count;
}

static void submit(struct program_trials *trials, struct scenario_runs *runs)
{
    bool is_new = is_on_new_side(runs);
    struct route_options route = trials->route;

    if (runs->scenario != SCENARIO_RECORDED) {
        route.stand_in = runs->scenario == SCENARIO_SCRIPTED ? SCENARIO_NONE : runs->scenario;
        if (runs != trials->scenarios)
            route.answers_max = ANSWERS_BESIDES + ANSWERS_PER_AGREEABLE_CALL * MAX(value_count(trials->first_calls[0]),
                                                                                   value_count(trials->first_calls[1]));
    } else if (runs->found) {
        /* A repeat costs nothing. Where its prompts hold the time, both sides borrow from one first run, or the two
         * answers that the model gave would pass for a difference. */
        route.mode = MODE_REPLAY;
        route.lender = trials->first_calls[value_count(trials->first_calls[1]) > value_count(trials->first_calls[0])];
    } else {
        route.lender = trials->first_calls[0];
    }
    trials->current = runs;
    trials->trial = (struct trial){
        .route = route, .timeout_ms = trials->plan->timeout_ms, .prepare = note_start, .done = on_run_done};
    trials->plan->runs++;
    program_submit((is_new ? trials->plan->new : trials->plan->old)->host, trials->program, &trials->trial);
}

static void add_names(struct value **list, const struct value *names)
{
    VALUE_EACH (name, names)
        if (!value_holds(*list, name))
            value_append(*list ? *list : (*list = value_new_list()), name);
}

static void note_run(struct program_trials *trials)
{
    const struct value *evidence = trials->trial.evidence;
    const struct value *calls = value_get(evidence, "calls");
    struct program_result *result = trials->result;
    bool is_new = is_on_new_side(trials->current);
    struct side_runs *side = is_new ? &trials->current->new : &trials->current->old;

    side->times[side->count] = (struct run_time){trials->started_us, g_get_real_time()};
    side->observations[side->count++] =
        observation_new(evidence, (is_new ? trials->plan->new : trials->plan->old)->folders);
    trials->used_mellea |= value_get_bool(evidence, "mellea");
    add_names(&result->refused, value_get(evidence, "refused"));
    add_names(&result->uncalled, trials->trial.log.uncalled);
    if (trials->first_calls[is_new])
        return;
    trials->first_calls[is_new] = value_ref(calls);
    result->calls = value_count(trials->first_calls[0]);
    VALUE_EACH (call, calls)
        result->borrowed += value_get_bool(call, "borrowed");
}

/* Other scenarios would repeat the first, unless there are calls for them to answer differently. */
static size_t count_scenarios(const struct program_trials *trials)
{
    const struct scenario_runs *first = trials->scenarios;
    size_t calls[] = {value_count(trials->first_calls[0]), value_count(trials->first_calls[1])};
    bool never_started = (!calls[0] && observation_failed(first->old.observations[0])) ||
                         (!calls[1] && observation_failed(first->new.observations[0]));
    size_t most = MAX(calls[0], calls[1]);

    if (first->scenario != SCENARIO_AGREEABLE || never_started || !most)
        return 1;
    return most > 1 ? SCENARIOS_MAX : SCENARIOS_MAX - 1;
}

static bool is_confirmed(const struct program_trials *trials, const char *id)
{
    size_t pairs = 0;

    for (const struct scenario_runs *runs = trials->scenarios; runs < trials->scenarios + trials->scenario_count;
         runs++)
        EACH (const struct found_difference, found, runs->found)
            pairs += g_str_equal(found->difference->id, id) ? runs->new.count : 0;
    if (pairs >= ROUNDS_MAX)
        g_hash_table_add(trials->plan->confirmed, g_strdup(id));
    return g_hash_table_contains(trials->plan->confirmed, id);
}

/* Of the scenarios that are not settled, the one that has run least. */
static struct scenario_runs *choose_next(struct program_trials *trials)
{
    struct scenario_runs *next = NULL;

    for (struct scenario_runs *runs = trials->scenarios; runs < trials->scenarios + trials->scenario_count; runs++) {
        bool is_settled = runs->found != NULL;

        EACH (const struct found_difference, found, runs->found)
            is_settled = is_settled && (found->is_noise || is_confirmed(trials, found->difference->id));
        if (!is_settled && (!next || runs->new.count < next->new.count))
            next = runs;
    }
    return next;
}

static bool always_fails(const struct side_runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        if (!observation_failed(runs->observations[i]))
            return false;
    return true;
}

static char *describe_failure(const struct value *observation)
{
    const struct value *exit = value_get(observation, "exit");
    g_autofree char *raised = g_strndup(text_of(observation, "raised"), strcspn(text_of(observation, "raised"), "\n"));
    g_autofree char *opening =
        text_opening(value_string(exit) && !*raised ? value_string(exit) : raised, PROBLEM_BYTES);

    return *opening ? g_strconcat("it fails on both sides: ", opening, NULL)
                    : g_strdup_printf("it fails on both sides: exit code %g", value_number(exit));
}

/* Such as a program that keeps its answers in a file. That would pass for noise, and the new side was never tried. */
static bool calls_only_at_first(const struct scenario_runs *runs)
{
    bool is_only = runs->old.count > 1 && value_count(value_get(runs->old.observations[0], "calls"));

    for (size_t i = 0; i < runs->new.count; i++)
        is_only &= !value_count(value_get(runs->new.observations[i], "calls")) &&
                   !(i && value_count(value_get(runs->old.observations[i], "calls")));
    return is_only;
}

static void conclude(struct program_trials *trials)
{
    const struct scenario_runs *first = trials->scenarios;
    struct program_result *result = trials->result;
    const struct claim *claim = trials->program->claim;
    bool expects_exception = claim && claim->checklist && checklist_expects_exception(claim->checklist);

    if (!result->problem && !expects_exception && always_fails(&first->old) && always_fails(&first->new))
        result->problem = describe_failure(first->old.observations[0]);
    else if (!result->problem && !trials->used_mellea)
        result->problem = g_strdup("it never uses mellea");
    else if (!result->problem && calls_only_at_first(first))
        result->problem =
            g_strdup("it called the model only in its first run, on the old side\n"
                     "  hint: if it keeps answers in a file, remove that first: -- sh -c 'rm -f FILE; python app.py'");
    /* Such a file is a part of other programs, and runs with them. */
    trials->is_left_out = trials->program->is_imported && result->problem && !result->calls && trials->scenario_count;
    result->result = result->problem ? PROGRAM_ERROR : PROGRAM_SAME;
    for (struct scenario_runs *runs = trials->scenarios; runs < first + trials->scenario_count; runs++) {
        /* After a problem, some were not run often enough to tell. */
        for (size_t i = runs->found ? runs->found->len : 0; i-- > 0;) {
            const struct found_difference *found = runs->found->pdata[i];

            if (!found->is_noise && !is_confirmed(trials, found->difference->id))
                g_ptr_array_remove_index(runs->found, i);
            else if (!found->is_noise && !result->problem)
                result->result = MAX(result->result, found->difference->breaks ? PROGRAM_BREAKS : PROGRAM_DIFFERS);
        }
        side_runs_clear(&runs->old);
        side_runs_clear(&runs->new);
    }
    trials->plan->finished(trials->program, trials->plan->data);
}

static void note_problem(struct program_trials *trials)
{
    struct scenario_runs *runs = trials->current;
    const struct comparison_side *side = is_on_new_side(runs) ? trials->plan->new : trials->plan->old;

    if (!trials->result->problem)
        trials->result->problem = g_strdup_printf("on %s, in the %s scenario: %s", side->result->spec,
                                                  scenario_names[runs->scenario], trials->trial.problem);
    /* The scenarios before it are still settled, so that a hang in one hides no difference in another. */
    g_clear_pointer(&runs->found, g_ptr_array_unref);
    trials->scenario_count = runs - trials->scenarios;
}

static void on_run_done(struct trial *trial)
{
    struct program_trials *trials = (struct program_trials *)trial;
    struct scenario_runs *runs = trials->current;
    bool has_problem = trial->problem != NULL;
    bool interrupted = trial->interrupted;

    if (has_problem)
        note_problem(trials);
    else
        note_run(trials);
    trial_clear(trial);
    if (!has_problem && !is_on_new_side(runs)) {
        if (runs == trials->scenarios && !runs->found)
            trials->scenario_count = count_scenarios(trials);
        g_clear_pointer(&runs->found, g_ptr_array_unref);
        runs->found = differences_find(&runs->old, &runs->new);
    }
    struct scenario_runs *next = interrupted ? NULL : !has_problem && is_on_new_side(runs) ? runs : choose_next(trials);
    if (next)
        submit(trials, next);
    else
        conclude(trials);
}

void program_trials_start(struct program_trials *trials)
{
    for (size_t i = 0; i < SCENARIOS_MAX; i++)
        trials->scenarios[i].scenario = SCENARIO_AGREEABLE + i;
    if (trials->program->has_replies || trials->route.cassette)
        trials->scenarios[0].scenario = trials->program->has_replies ? SCENARIO_SCRIPTED : SCENARIO_RECORDED;
    trials->scenario_count = 1;
    submit(trials, trials->scenarios);
}

void program_trials_clear(struct program_trials *trials)
{
    for (struct scenario_runs *runs = trials->scenarios; runs < trials->scenarios + SCENARIOS_MAX; runs++) {
        side_runs_clear(&runs->old);
        side_runs_clear(&runs->new);
        g_clear_pointer(&runs->found, g_ptr_array_unref);
    }
    value_unref(trials->first_calls[0]);
    value_unref(trials->first_calls[1]);
    record_unref(trials->result);
}
