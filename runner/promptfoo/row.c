#include "runner/promptfoo/row.h"

#include "core/json.h"
#include "results/eval.h"

#include <math.h>
#include <string.h>

void row_set_map(struct value *row, const char *key, const struct value *map)
{
    value_set_take(row, key, map ? value_ref(map) : value_new_map());
}

/* A chat prompt is sent indented, and reported on one line. */
static struct value *compacted(const struct value *prompt)
{
    g_autoptr(Value) parsed = strspn(value_string(prompt), "[{") ? json_from_text(prompt) : NULL;

    return parsed ? json_as_text(parsed) : value_ref(prompt);
}

static void add_case(struct value *row, const struct cell *cell)
{
    const struct value *own_rate = value_get(value_get(cell->test, "options"), "minPassRate");
    const struct value *rate = own_rate ? own_rate : value_get(cell->stage->plan->settings, "minPassRate");

    value_set_take(row, "id", value_new_format("%zu-%zu", cell->position.test_index, cell->position.column));
    value_set_number(row, "testIdx", (double)cell->position.test_index);
    value_set_number(row, "promptIdx", (double)cell->position.column);
    if (rate || cell->planned->repeats > 1)
        value_set_number(row, "repeatOf", (double)cell->position.first_repeat_index);
    if (rate)
        value_set(row, "minPassRate", rate);
    value_set(row, "provider", cell->target->shown);
    value_set(row, "promptId", cell->column->prompt_id);
    struct value *prompt = value_set_take(row, "prompt", value_new_map());
    const struct value *raw = cell->prompt ? cell->prompt : value_get(cell->column->prompt, "raw");
    value_set_take(prompt, "raw", cell->stage->keeps_rows ? compacted(raw) : value_ref(raw));
    value_set(prompt, "label", value_get(cell->column->prompt, "label"));
    value_set(row, "vars", value_get(cell->test, "vars"));
    value_set(row, "testCase", cell->test);
}

static void add_response(struct value *row, const struct cell *cell)
{
    const struct value *evidence = cell->trial.evidence;
    const struct value *own = value_get(evidence, "metadata");
    g_autoptr(Value) metadata =
        config_overlay(value_get(cell->test, "metadata"), value_is(own, VALUE_MAP) ? own : NULL);

    if (evidence)
        value_set(row, "response", evidence);
    value_set_number(row, "latencyMs", round(value_get_number(evidence, "latencyMs", cell->trial.latency_ms)));
    value_set_number(row, "cost", value_get_number(evidence, "cost", 0));
    row_set_map(row, "tokenUsage", value_get(evidence, "tokenUsage"));
    row_set_map(row, "metadata", metadata);
}

static void add_outcome(struct value *row, const struct trial *trial)
{
    const struct value *grade = trial->problem ? NULL : trial->grade;
    bool is_error = !grade || value_get_bool(grade, "error");
    bool passed = !is_error && value_get_bool(grade, "pass");

    value_set_bool(row, "success", passed);
    value_set_number(row, "score", is_error ? 0 : value_get_number(grade, "score", 0));
    value_set_number(row, "failureReason", passed ? TEST_PASS : is_error ? TEST_ERROR : TEST_FAIL);
    if (!passed)
        value_set_take(row, "error", grade ? value_ref(value_get(grade, "reason")) : value_new_string(trial->problem));
    row_set_map(row, "namedScores", is_error ? NULL : value_get(grade, "namedScores"));
    value_set(row, "gradingResult", grade);
}

struct value *row_new(const struct cell *cell)
{
    g_autoptr(Value) row = value_new_map();

    add_case(row, cell);
    add_response(row, cell);
    add_outcome(row, &cell->trial);
    return redactor_hide(cell->stage->plan->config, row);
}
