/* Takes each assertion through its steps: select the subject, transform it, resolve the value, check. */
#include "assertions/grade.h"

#include "assertions/check.h"
#include "assertions/path.h"
#include "assertions/tally.h"

struct grading {
    struct check_waits waits; /* must come first */
    const struct checklist *checklist;
    struct grade_input input;
    grade_done done;
    void *data;
    struct stilltrue_check checks[];
};

static void run_check(struct stilltrue_check *check)
{
    bool validated_at_load = check->checklist->fixture && !check->assertion->value_script;

    if (validated_at_load || check_validate(check))
        check->assertion->type->check(check);
}

/* Returns what a script returned, or NULL after an error that calls it `what`. */
static struct value *script_value(struct stilltrue_check *check, const struct value *answer, const char *what)
{
    const struct value *returned = value_get(answer, "value");

    if (value_get(answer, "thrown"))
        check_error(check, "%s threw: %s", what, value_get_string(answer, "thrown"));
    else if (value_kind(returned) == VALUE_NULL)
        check_error(check, "%s returned nothing", what);
    else
        return value_ref(returned);
    return NULL;
}

static void on_value(struct stilltrue_check *check, const struct value *answer)
{
    if (value_get(answer, "thrown")) {
        check_broken(check, "The script that gives the value threw: %s", value_get_string(answer, "thrown"));
        return;
    }
    check->value = script_value(check, answer, "the script that gives the value");
    if (check->value)
        run_check(check);
}

/* A file's contents are never a template, so this goes by what was written. */
static struct value *render_value(struct stilltrue_check *check)
{
    const struct value *written = check_setting(check, "value");

    if (!value_is(written, VALUE_LIST))
        return check_render(check, written, check->input->vars);
    struct value *list = value_new_list();
    VALUE_EACH (item, check->assertion->value) {
        bool from_file = item != value_at(written, item_index);

        value_append_take(list, from_file ? value_ref(item) : check_render(check, item, check->input->vars));
    }
    return list;
}

static void resolve_value(struct stilltrue_check *check)
{
    const struct assertion *assertion = check->assertion;

    if (assertion->value_script && (check_is_type(check, "javascript") || check_is_type(check, "python"))) {
        assertion->type->check(check);
    } else if (assertion->value_script) {
        g_autoptr(Value) context = check_script_context(check);

        check_run_script(check, assertion->value_script, check->subject, context, on_value);
    } else {
        check->value = assertion->templated ? render_value(check) : value_ref(assertion->value);
        if (check->outcome == CHECK_UNDECIDED)
            run_check(check);
    }
}

static void on_transformed(struct stilltrue_check *check, const struct value *answer)
{
    value_unref(check->subject);
    check->subject = script_value(check, answer, "the transform");
    if (check->subject)
        resolve_value(check);
}

static void transform_subject(struct stilltrue_check *check)
{
    if (!check->assertion->transform) {
        resolve_value(check);
        return;
    }
    g_autoptr(Value) context = check_script_context(check);
    struct value *prompt = value_set_take(context, "prompt", value_new_map());

    value_set(prompt, "label", check->input->prompt);
    check_run_script(check, check->assertion->transform, check->subject, context, on_transformed);
}

static bool select_subject(struct stilltrue_check *check)
{
    const struct assertion *assertion = check->assertion;
    const struct value *evidence = check->input->evidence;
    const char *raised = value_get_string(value_get(evidence, "raised"), "type");
    g_autofree char *why = NULL;

    if (assertion->steps)
        check->subject = path_select(assertion->steps, evidence, &why);
    else
        check->subject = value_ref(value_get(evidence, check_subject_name(check)));
    if (check->subject || (!assertion->steps && assertion->type->default_at))
        return true;
    if (why)
        check_fail(check, "%s selects nothing: %s", check_subject_name(check), why);
    else if (raised)
        check_fail(check, "There is no output: the probe raised %s", raised);
    else
        check_fail(check, "There is no output");
    return false;
}

static void finish(struct check_waits *waits)
{
    g_autofree struct grading *grading = (struct grading *)waits;
    struct value *grade = tally_grade(grading->checklist, &grading->input, grading->checks);

    for (size_t i = 0; i < grading->checklist->count; i++)
        check_clear(&grading->checks[i]);
    grading->done(grade, grading->data);
}

void grade_start(const struct checklist *checklist, const struct grade_input *input, grade_done done, void *data)
{
    struct grading *grading = g_malloc(sizeof *grading + checklist->count * sizeof *grading->checks);

    *grading = (struct grading){
        .waits = {.count = 1, .finish = finish},
        .checklist = checklist,
        .input = *input,
        .done = done,
        .data = data,
    };
    for (size_t i = 0; i < checklist->count; i++) {
        struct stilltrue_check *check = &grading->checks[i];

        check_init(check, checklist, &checklist->assertions[i]);
        check->input = &grading->input;
        check->waits = &grading->waits;
        if (check->assertion->problem)
            check_error(check, "%s", check->assertion->problem);
        else if (check->assertion->type && select_subject(check))
            transform_subject(check);
    }
    check_waits_release(&grading->waits);
}
