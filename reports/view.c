#include "reports/view.h"

static const struct view_type *const types[] = {
    [RESULT_CHECK] = &check_view,
    [RESULT_MATRIX] = &matrix_view,
    [RESULT_EVAL] = &eval_view,
    [RESULT_COMPARE] = &compare_view,
};

static const struct {
    const char *words;
    enum style style;
} answers[] = {
    [ANSWER_YES] = {"Yes", STYLE_GOOD},
    [ANSWER_YES_AS_TESTED] = {"Yes, as far as tested", STYLE_GOOD},
    [ANSWER_ACCEPTED] = {"Accepted", STYLE_NOTICE},
    [ANSWER_NO] = {"No", STYLE_BAD},
    [ANSWER_DISPUTED] = {"Not as written", STYLE_WARNING},
    [ANSWER_UNCONFIRMED] = {"Not confirmed", STYLE_WARNING},
    [ANSWER_NOT_STRICTLY] = {"Not under --strict", STYLE_BAD},
    [ANSWER_CANNOT_TELL] = {"Cannot tell", STYLE_ERROR},
    [ANSWER_NOTHING_COMPARED] = {"Cannot tell", STYLE_WARNING},
    [ANSWER_VERSIONS_DIFFER] = {"No", STYLE_WARNING},
    [ANSWER_PASSED] = {"Passed", STYLE_GOOD},
    [ANSWER_TOLERATED] = {"Passed, with failures that are tolerated", STYLE_WARNING},
    [ANSWER_FAILED] = {"Failed", STYLE_BAD},
};

const struct view_type *view_type_of(const struct result *result)
{
    return types[result->kind];
}

struct view *view_new(const struct result *result)
{
    struct view *view = g_new(struct view, 1);

    *view = (struct view){.type = view_type_of(result),
                          .result = result,
                          .exit = result_exit_code(result),
                          .title = g_string_new(NULL),
                          .question = g_string_new(NULL),
                          .reason = g_string_new(NULL),
                          .tally = g_string_new(NULL),
                          .facts = value_new_map(),
                          .commands = value_new_map()};
    findings_init(&view->findings);
    enum answer answer = view->type->describe(view);

    findings_finish(&view->findings);
    view->answer = view->interrupted ? "Interrupted" : answers[answer].words;
    view->style = view->interrupted ? STYLE_ERROR : answers[answer].style;
    if (view->interrupted)
        g_string_prepend(view->reason, "Of what finished: ");
    return view;
}

void view_free(struct view *view)
{
    g_string_free(view->title, true);
    g_string_free(view->question, true);
    g_string_free(view->reason, true);
    g_string_free(view->tally, true);
    value_unref(view->facts);
    value_unref(view->commands);
    findings_clear(&view->findings);
    g_free(view);
}
