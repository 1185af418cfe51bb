/* The input is JSON: {evidence} as the mellea worker replies, {answer} as a script worker or a grader does, and the
 * list {assert} that judges them. A claim holds only if every assertion passed, and an error is never a pass. */
#include "tests/fuzz/harness.h"

#include "core/json.h"
#include "runner/claims/claim.h"

static void answer(const struct assertion_host *host, host_reply reply, void *data)
{
    reply(host->state, host->state ? NULL : "the worker exited", data);
}

static void run_script(const struct assertion_host *host, G_GNUC_UNUSED const struct value *request, host_reply reply,
                       void *data)
{
    answer(host, reply, data);
}

static void ask_model(const struct assertion_host *host, G_GNUC_UNUSED const struct value *provider,
                      G_GNUC_UNUSED const struct value *question, host_reply reply, void *data)
{
    answer(host, reply, data);
}

static void keep_grade(struct value *grade, void *data)
{
    struct trial *trial = data;

    PROMISE(!trial->grade);
    trial->grade = grade;
}

static void check_outcome(const struct trial *trial)
{
    auto_record struct claim_result *result = claim_judge(trial);

    PROMISE(result->observed != NULL);
    if (result->outcome != OUTCOME_HOLDS)
        return;
    PROMISE(value_get_bool(trial->grade, "pass"));
    PROMISE(!value_get(trial->evidence, "raised") || checklist_expects_exception(trial->checklist));
    VALUE_EACH (component, value_get(trial->grade, "componentResults"))
        PROMISE(value_get_bool(component, "pass") && !value_get_bool(component, "error"));
}

static void judge(const struct value *input, enum checklist_dialect dialect)
{
    g_autoptr(AssertionTable) table = assertion_table_new();
    g_autoptr(GError) error = NULL;
    struct checklist *checklist = checklist_load(table, value_get(input, "assert"), dialect, NULL, &error);

    PROMISE_ERROR_UNLESS(checklist, error);
    if (!checklist)
        return;
    g_autoptr(Value) evidence = value_ref(value_get(input, "evidence"));
    g_autoptr(Value) vars = value_new_map();
    struct assertion_host host = {run_script, ask_model, ask_model, .state = (void *)value_get(input, "answer")};
    struct grade_input graded = {.evidence = evidence, .test = input, .vars = vars, .host = &host};
    struct trial trial = {.checklist = checklist, .evidence = evidence};

    grade_start(checklist, &graded, keep_grade, &trial);
    PROMISE(trial.grade && !(value_get_bool(trial.grade, "error") && value_get_bool(trial.grade, "pass")));
    if (dialect == CHECKLIST_FIXTURE)
        check_outcome(&trial);
    value_unref(trial.grade);
    checklist_free(checklist);
}

void fuzz_one(const char *bytes, size_t length)
{
    g_autoptr(Value) input = json_parse(bytes, length, NULL);

    if (!value_is(value_get(input, "evidence"), VALUE_MAP) || fuzz_reaches_outside(input))
        return;
    judge(input, CHECKLIST_FIXTURE);
    judge(input, CHECKLIST_PROMPTFOO);
}
