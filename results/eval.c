#include "results/eval.h"

#include "core/phrase.h"

const char *const test_outcome_names[] = {"pass", "fail", "error"};

const struct value *eval_rows(const struct value *report)
{
    return value_get(value_get(report, "results"), "results");
}

double eval_total(const struct value *report, const char *metric)
{
    double total = 0;

    VALUE_EACH (prompt, value_get(value_get(report, "results"), "prompts"))
        total += value_get_number(value_get(prompt, "metrics"), metric, 0);
    return total;
}

bool eval_asserted_nothing(const struct value *report)
{
    double judged = eval_total(report, "assertPassCount") + eval_total(report, "assertFailCount") +
                    eval_total(report, "testFailCount");

    return judged == 0 && eval_total(report, "testPassCount") > 0;
}

enum test_outcome eval_row_outcome(const struct value *row)
{
    if (value_get_bool(row, "success"))
        return TEST_PASS;
    return value_get_number(row, "failureReason", 0) == TEST_ERROR ? TEST_ERROR : TEST_FAIL;
}

const struct value *eval_row_reason(const struct value *row)
{
    const struct value *error = value_get(row, "error");

    if (value_get_bool(row, "success"))
        return NULL;
    return value_string_length(error) ? error : value_get(value_get(row, "gradingResult"), "reason");
}

char *eval_row_title(const struct value *row)
{
    GString *title = g_string_new(text_of(value_get(row, "testCase"), "description"));
    const struct value *vars = title->len ? NULL : value_get(row, "vars");

    VALUE_EACH (var, value_is(vars, VALUE_MAP) ? vars : NULL) {
        append_phrase(title, "%s=", value_key_at(vars, var_index));
        append_value_text(title, var);
    }
    if (!title->len)
        g_string_printf(title, "test %.0f", value_get_number(row, "testIdx", 0) + 1);
    return g_string_free(title, false);
}
