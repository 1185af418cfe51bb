#include "runner/promptfoo/cell.h"

#include "core/json.h"
#include "reports/terminal/progress.h"
#include "runner/process/script.h"
#include "runner/promptfoo/config/fill.h"
#include "runner/promptfoo/config/source.h"
#include "runner/promptfoo/row.h"
#include "runner/promptfoo/template/coerce.h"

#include <string.h>

static const struct value *option_of(const struct cell *cell, const char *key)
{
    return value_get(value_get(cell->test, "options"), key);
}

static void call_script_take(struct cell *cell, const struct value *request, struct value *arguments, host_reply reply)
{
    g_autoptr(Value) whole = value_copy(request);

    value_set_take(whole, "arguments", arguments);
    if (cell->trial.timeout_ms)
        value_set_number(whole, "timeoutMs", (double)cell->trial.timeout_ms);
    script_call(engine_scripts(cell->stage->plan->engine), whole, reply, cell);
}

/* Returns what a script gave, or fails the trial. */
static const struct value *take_result(struct cell *cell, const char *what, const struct value *answer,
                                       const char *problem)
{
    g_autoptr(GError) error = NULL;
    const struct value *result = source_result(answer, problem, &error);

    if (!result)
        trial_fail(&cell->trial, "%s failed: %s", what, error->message);
    return result;
}

static void add_provider_config(struct cell *cell, const struct value *settings)
{
    if (value_count(settings) == 0)
        return;
    if (!cell->test_for_provider)
        cell->trial.test = cell->test_for_provider = value_copy(cell->test);
    value_set_take(cell->test_for_provider, "promptConfig",
                   config_overlay(value_get(cell->test_for_provider, "promptConfig"), settings));
}

static void render_prompt(struct cell *cell, const struct value *text)
{
    g_autoptr(Value) settings = tests_provider_settings(cell->test);
    g_autoptr(GError) error = NULL;

    add_provider_config(cell, settings);
    if (!cell->vars || fill_settle_vars(cell->vars, &error))
        cell->trial.prompt = cell->prompt = filler_render(cell->stage->filler, text, cell->trial.vars, &error);
    for (const char *const *name = KEYS("__evalStepId", "__repeatIndex"); cell->vars && *name; name++)
        value_remove(cell->vars, *name);
    if (error)
        trial_fail(&cell->trial, "%s", error->message);
    else
        trial_continue(&cell->trial);
}

static void on_prompt_made(const struct value *answer, const char *problem, void *data)
{
    struct cell *cell = data;
    const struct value *result = take_result(cell, "the prompt's function", answer, problem);

    if (!result)
        return;
    bool has_parts = value_get(result, "prompt") != NULL;
    g_autoptr(Value) text = json_as_text(has_parts ? value_get(result, "prompt") : result);
    if (has_parts && value_is(value_get(result, "config"), VALUE_MAP))
        add_provider_config(cell, value_get(result, "config"));
    render_prompt(cell, text);
}

static void make_prompt(struct cell *cell)
{
    const struct value *prompt = cell->column->prompt;
    const struct value *raw = value_get(prompt, "raw");
    const char *prefix = value_string(option_of(cell, "prefix"));
    const char *suffix = value_string(option_of(cell, "suffix"));

    add_provider_config(cell, value_get(prompt, "config"));
    if (!value_get(prompt, "function")) {
        g_autoptr(Value) text = prefix || suffix
                                    ? value_set_place(value_new_format("%s%s%s", prefix ? prefix : "",
                                                                       value_string(raw), suffix ? suffix : ""),
                                                      value_place(raw))
                                    : value_ref(raw);
        render_prompt(cell, text);
        return;
    }
    struct value *arguments = value_new_list();
    struct value *context = value_append_take(arguments, value_new_map());
    value_set(context, "vars", cell->trial.vars);
    value_set(context, "provider", cell->column->target->shown);
    row_set_map(context, "config", value_get(prompt, "config"));
    call_script_take(cell, value_get(prompt, "function"), arguments, on_prompt_made);
}

static void load_variables(struct cell *cell);

static void on_variable_made(const struct value *answer, const char *problem, void *data)
{
    struct cell *cell = data;
    g_autofree char *what =
        g_strdup_printf("the script of the variable '%s'", value_key_at(cell->vars, cell->next_step));
    const struct value *result = take_result(cell, what, answer, problem);
    const struct value *output = value_get(result, "output");

    if (!result)
        return;
    if (coerce_truth(value_get(result, "error")) || !coerce_is_present(output)) {
        const char *why = value_get_string(result, "error");
        trial_fail(&cell->trial, "%s failed: %s", what, why ? why : "it must return a map with 'output'");
        return;
    }
    bool trims = value_string(output) && strstr(value_string(value_at(cell->vars, cell->next_step)), ".py");
    value_replace_take(cell->vars, cell->next_step++,
                       trims ? coerce_trim(value_string(output), value_string_length(output)) : value_ref(output));
    load_variables(cell);
}

static bool start_variable_script(struct cell *cell, const struct value *reference, GError **error)
{
    g_autoptr(Value) request = source_script(reference, cell->stage->plan->folder, "get_var", error);

    if (!request)
        return false;
    struct value *arguments = value_new_list();
    value_append_take(arguments, value_new_string(value_key_at(cell->vars, cell->next_step)));
    value_append(arguments, value_get(cell->column->prompt, "raw"));
    value_append_take(arguments, value_copy(cell->vars));
    if (value_get_is(request, "language", "javascript"))
        value_append(arguments, cell->column->target->shown);
    call_script_take(cell, request, arguments, on_variable_made);
    return true;
}

/* Only the test's own variables can name files: a stored output is the model's text. */
static void load_variables(struct cell *cell)
{
    g_autoptr(GError) error = NULL;

    for (; !error && cell->next_step < value_count(cell->vars); cell->next_step++) {
        const struct value *variable = value_at(cell->vars, cell->next_step);

        if (!source_reference(variable) || value_get(cell->stage->stored, value_key_at(cell->vars, cell->next_step)))
            continue;
        if (source_is_script(variable) && start_variable_script(cell, variable, &error))
            return;
        struct value *contents = error ? NULL : filler_read_variable(cell->stage->filler, variable, &error);
        if (contents)
            value_replace_take(cell->vars, cell->next_step, contents);
    }
    if (error)
        trial_fail(&cell->trial, "%s", error->message);
    else
        make_prompt(cell);
}

/* The earlier turns of the cell's conversation, or NULL if its prompt has no use for them. */
static struct value *conversation_of(const struct cell *cell)
{
    if (!cell->column->uses_conversation)
        return NULL;
    g_autoptr(Value) id = coerce_text(value_get(value_get(cell->test, "metadata"), "conversationId"));
    g_autofree char *key = g_strdup_printf("%zu %s", cell->position.column, value_string(id));

    return value_ensure(cell->stage->conversations, key, VALUE_LIST);
}

/* Makes variables of the cell's own, unless those of the case will do as they are. */
static void gather_variables(struct cell *cell)
{
    const struct cell_position *at = &cell->position;

    if (!cell->stage->plan->is_serial && !cell->column->uses_run_vars && fill_vars_are_plain(cell->trial.vars))
        return;
    const struct value *conversation = conversation_of(cell);

    cell->trial.vars = cell->vars = value_copy(cell->trial.vars);
    if (conversation && !value_is_true(option_of(cell, "disableConversationVar")))
        value_set_take(cell->vars, "_conversation", value_copy(conversation));
    value_merge(cell->vars, cell->stage->stored);
    value_set_take(cell->vars, "__evalStepId",
                   value_new_format("test-%zu-prompt-%zu-repeat-%u", at->test_index, at->column, at->repeat));
    value_set_number(cell->vars, "__repeatIndex", at->repeat);
}

static void prepare(struct trial *trial)
{
    struct cell *cell = (struct cell *)trial;

    if (cell->stage->deadline_us) {
        gint64 left_ms = (cell->stage->deadline_us - g_get_monotonic_time()) / 1000;
        if (left_ms <= 0) {
            trial_fail(trial, "the run took longer than maxEvalTimeMs");
            return;
        }
        trial->timeout_ms = trial->timeout_ms ? MIN(trial->timeout_ms, left_ms) : left_ms;
    }
    gather_variables(cell);
    load_variables(cell);
}

static void apply_transforms(struct cell *cell);

static void on_transformed(const struct value *answer, const char *problem, void *data)
{
    struct cell *cell = data;
    const struct value *result = take_result(cell, "the transform", answer, problem);

    if (!result)
        return;
    g_autoptr(Value) before = cell->trial.evidence;

    cell->trial.evidence = value_copy(before);
    if (cell->next_step > 1) /* the test's */
        value_set(cell->trial.evidence, EVIDENCE_BEFORE_TRANSFORM, value_get(before, "output"));
    value_set(cell->trial.evidence, "output", result);
    apply_transforms(cell);
}

/* The provider's, and then the test's. */
static void apply_transforms(struct cell *cell)
{
    const struct value *transforms[] = {cell->column->target->transform, cell->planned->transform};

    while (cell->next_step < G_N_ELEMENTS(transforms) && !transforms[cell->next_step])
        cell->next_step++;
    if (cell->next_step == G_N_ELEMENTS(transforms)) {
        trial_continue(&cell->trial);
        return;
    }
    struct value *arguments = VALUES(value_get(cell->trial.evidence, "output"));
    struct value *context = value_append_take(arguments, value_new_map());
    value_set(context, "vars", cell->trial.vars);
    struct value *prompt = value_set_take(context, "prompt", value_copy(cell->column->prompt));
    value_remove(prompt, "function");
    value_set(prompt, "template", value_get(prompt, "raw"));
    row_set_map(context, "metadata", value_get(cell->trial.evidence, "metadata"));
    call_script_take(cell, transforms[cell->next_step++], arguments, on_transformed);
}

static void remember_turn(struct cell *cell, struct value *conversation)
{
    g_autoptr(Value) parsed = json_from_text(cell->prompt);
    const struct value *last = value_is(parsed, VALUE_LIST) ? value_at(parsed, value_count(parsed) - 1) : NULL;
    struct value *turn = value_append_take(conversation, value_new_map());

    value_set(turn, "prompt", parsed ? parsed : cell->prompt);
    value_set(turn, "input",
              value_get(last, "content") ? value_get(last, "content")
              : last                     ? last
                                         : value_get(turn, "prompt"));
    value_set(turn, "output", value_get(cell->trial.evidence, "output"));
    row_set_map(turn, "metadata", value_get(cell->trial.evidence, "metadata"));
}

static void on_pause_over(int, short, void *data)
{
    apply_transforms(data);
}

static bool forbids_pattern(const struct value *assertions)
{
    VALUE_EACH (assertion, assertions)
        if (value_get_is(assertion, "type", "not-regex") || forbids_pattern(value_get(assertion, "assert")))
            return true;
    return false;
}

/* The gateway takes secrets out of replies, so a test that looks for one would miss the very leak that it is for. */
static bool hides_what_is_sought(const struct cell *cell)
{
    g_autoptr(Value) output = json_as_text(value_get(cell->trial.evidence, "output"));

    if (!strstr(value_string(output), SECRET_MARK))
        return false;
    g_autoptr(Value) expected = value_new_list();

    if (forbids_pattern(value_get(cell->test, "assert")))
        return true;
    VALUE_EACH (assertion, value_get(cell->test, "assert"))
        value_append(expected, value_get(assertion, value_get(assertion, "assert") ? "assert" : "value"));
    g_autoptr(Value) inputs = VALUES(cell->prompt, cell->trial.vars, expected);
    g_autoptr(Value) written = json_as_text(expected);
    return value_count(expected) &&
           (secrets_appear_in(cell->stage->plan->config->secrets, inputs) || strstr(value_string(written), "env."));
}

static void refine(struct trial *trial)
{
    struct cell *cell = (struct cell *)trial;
    const struct plan *plan = cell->stage->plan;
    struct value *conversation = conversation_of(cell);
    double delay_ms =
        value_get_number(cell->column->target->description, "delay", value_get_number(plan->settings, "delay", 0));

    if (hides_what_is_sought(cell)) {
        trial_fail(trial, "the reply repeats a secret, which was hidden before the assertions could see it");
        return;
    }
    if (conversation)
        remember_turn(cell, conversation);
    cell->next_step = 0;
    if (delay_ms > 0 && !value_get_bool(trial->evidence, "cached"))
        cell->pause = loop_timer(engine_loop(plan->engine), (gint64)MIN(delay_ms, G_MAXINT), on_pause_over, cell);
    else
        apply_transforms(cell);
}

static void end(struct cell *cell)
{
    const struct value *name = option_of(cell, "storeOutputAs");
    const struct value *output = value_get(cell->trial.evidence, "output");

    value_remove(cell->trial.evidence, EVIDENCE_BEFORE_TRANSFORM);
    if (value_string_length(name) && output && !cell->trial.problem)
        value_set(cell->stage->stored, value_string(name), output);
    if (!cell->trial.interrupted && !(cell->trial.problem && loop_interrupted(engine_loop(cell->stage->plan->engine))))
        cell->row = row_new(cell);
    cell->has_ended = true;
    if (cell->stage->progress)
        progress_advance(cell->stage->progress, 1, NULL);
}

static void on_scored(const struct value *answer, const char *problem, void *data)
{
    struct cell *cell = data;
    g_autoptr(GError) error = NULL;
    const struct value *result = source_result(answer, problem, &error);

    if (value_is(value_get(result, "pass"), VALUE_BOOL) && value_is(value_get(result, "score"), VALUE_NUMBER)) {
        g_autoptr(Value) before = cell->trial.grade;
        cell->trial.grade = config_overlay(before, result);
    } else {
        cell->trial.problem = g_strconcat(
            "assertScoringFunction failed: ", error ? error->message : "it must return 'pass' and 'score'", NULL);
    }
    end(cell);
}

static void done(struct trial *trial)
{
    struct cell *cell = (struct cell *)trial;
    const struct value *components = value_get(trial->grade, "componentResults");

    g_clear_pointer(&cell->pause, event_free);
    if (!cell->planned->scoring || value_count(components) == 0 || value_get_bool(trial->grade, "error")) {
        end(cell);
        return;
    }
    struct value *arguments = VALUES(value_get(trial->grade, "namedScores"));
    struct value *context = value_append_take(arguments, value_new_map());
    if (value_get(cell->test, "threshold"))
        value_set(context, "threshold", value_get(cell->test, "threshold"));
    value_set(context, "componentResults", components);
    call_script_take(cell, cell->planned->scoring, arguments, on_scored);
}

static void give_written_output(struct provider *, struct trial *trial)
{
    struct value *evidence = value_new_map();

    value_set(evidence, "output", value_get(trial->test, "providerOutput"));
    value_set_number(evidence, "cost", 0);
    value_set_bool(evidence, "cached", false);
    trial_answer_take(trial, evidence);
}

struct cell *cell_start(struct stage *stage, struct planned_test *planned, const struct value *test,
                        struct cell_position position)
{
    static const struct provider_type type = {.start = give_written_output};
    static const struct provider written_output = {.type = &type, .id = "providerOutput"};
    struct cell *cell = g_new(struct cell, 1);

    *cell = (struct cell){
        .stage = stage, .planned = g_rc_box_acquire(planned), .position = position, .test = value_ref(test)};
    cell->column = plan_column(stage->plan, position.column);
    cell->target = planned->own_target ? planned->own_target : cell->column->target;
    cell->trial = (struct trial){
        .provider = coerce_truth(value_get(test, "providerOutput")) ? (struct provider *)&written_output
                                                                    : cell->target->provider,
        .provider_description = cell->target->description,
        .checklist = planned->checklist,
        .test = test,
        .test_index = position.test_index,
        .prompt_source = cell->column->prompt,
        .vars = value_get(test, "vars"),
        .route = stage->route,
        .timeout_ms = (gint64)value_get_number(stage->plan->settings, "timeoutMs", 0),
        .prepare = prepare,
        .refine = refine,
        .done = done,
    };
    cell->trial.route.repeat = position.repeat;
    engine_submit(stage->plan->engine, &cell->trial);
    return cell;
}

void cell_free(struct cell *cell)
{
    if (!cell->has_ended)
        script_cancel(engine_scripts(cell->stage->plan->engine), cell);
    trial_clear(&cell->trial);
    planned_test_unref(cell->planned);
    value_unref(cell->test);
    value_unref(cell->row);
    value_unref(cell->vars);
    value_unref(cell->prompt);
    value_unref(cell->test_for_provider);
    g_free(cell);
}
