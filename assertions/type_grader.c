/* The types that a model judges. */
#include "assertions/grader.h"
#include "assertions/types.h"
#include "core/json.h"
#include "core/text.h"

#include <math.h>
#include <string.h>

/* A change to one of these makes every recording of it a miss. */
static const char rubric_instructions[] =
    "\"output\" is what the model wrote, and \"rubric\" is what must be true of it. Decide whether it is.\n\n"
    "Answer with one JSON object and nothing else, with these keys in this order: \"reason\", a sentence or two; "
    "\"pass\", true if the output meets the rubric and false if not; \"score\", from 0 for not at all to 1 for fully.";

static const char g_eval_instructions[] =
    "\"output\" is what the model wrote when given \"input\". Rate it on \"criteria\" alone. First work out three or "
    "four steps by which those criteria can be checked, then carry them out.\n\n"
    "Answer with one JSON object and nothing else, with these keys in this order: \"steps\", a list of short "
    "sentences; \"reason\", what the steps showed; \"score\", a whole number from 0 for not met at all to 10 for "
    "fully met.";

static const char factuality_instructions[] =
    "\"completion\" is what the model wrote when given \"input\", and \"ideal\" is an answer known to be right. "
    "Compare their facts, not their wording, and choose a category:\n"
    "A: the completion agrees with the ideal but leaves some of its facts out\n"
    "B: the completion has every fact of the ideal and adds more, without conflict\n"
    "C: they state the same facts\n"
    "D: they conflict, or the completion does not answer\n"
    "E: they differ, but in nothing that bears on what is true\n\n"
    "Answer with one JSON object and nothing else, with these keys in this order: \"reason\", a sentence or two; "
    "\"category\", the letter.";

static const char closed_instructions[] =
    "\"completion\" is what the model wrote when given \"input\". Decide whether it meets \"criteria\".\n\n"
    "Reason briefly. Then end with a line that holds a single letter: Y if it does, N if it does not.";

static void give_reason(struct stilltrue_check *check, const struct value *verdict, const struct value *reply)
{
    const char *reason = value_get_string(verdict, "reason");

    check_reason(check, "%s", reason && *reason ? reason : value_string(reply));
}

/* Returns false if it is neither a yes nor a no. */
static bool read_flag(const struct value *written, bool *flag)
{
    static const char *const yes[] = {"true", "yes", "y", "pass", NULL};
    static const char *const no[] = {"false", "no", "n", "fail", NULL};
    g_autoptr(Value) text = json_as_text(written);
    g_autofree char *word = g_ascii_strdown(value_string(text), -1);

    *flag = g_strv_contains(yes, word);
    return *flag || g_strv_contains(no, word);
}

static bool read_rubric_verdict(const struct stilltrue_check *check, const struct value *verdict, bool *holds,
                                double *score)
{
    const struct value *pass = value_get(verdict, "pass");
    const struct value *written_score = value_get(verdict, "score");

    /* promptfoo takes a bare score, however low, for a pass. A fixture needs a threshold to hold it to. */
    *holds = !check->checklist->fixture || check_setting(check, "threshold");
    if (pass ? !read_flag(pass, holds) : !*holds)
        return false;
    *score = value_is(written_score, VALUE_NULL) ? 0 : *holds;
    bool is_scored = check_read_number(written_score, score);

    /* Small graders do answer "pass, and not at all". */
    if (check->checklist->fixture && pass && is_scored && *score == !*holds)
        return false;
    return is_scored || pass;
}

static void on_rubric_reply(struct stilltrue_check *check, const struct value *evidence)
{
    g_autoptr(Value) reply = grader_reply(check, evidence);
    g_autoptr(Value) verdict = grader_verdict(check, reply, "pass", "score");
    bool holds;
    double score;

    if (!read_rubric_verdict(check, verdict, &holds, &score)) {
        grader_refuse(check, reply);
        return;
    }
    check_passes(check, holds && score >= check_threshold(check, -INFINITY));
    check_score(check, check->assertion->negated ? CLAMP(score, 0, 1) : score);
    give_reason(check, verdict, reply);
}

static void validate_rubric(struct stilltrue_check *check)
{
    bool has_own_prompt = check->input && grader_option(check, "rubricPrompt");

    if (!value_string_length(check->value) && !value_count(check->value) && !has_own_prompt)
        check_error(check, "'llm-rubric' needs a rubric as its value");
}

static void check_llm_rubric(struct stilltrue_check *check)
{
    g_autoptr(Value) materials = value_new_map();

    value_set_take(materials, "rubric", check->value ? json_as_text(check->value) : value_new_string(""));
    value_set(materials, "output", check_text(check));
    grader_ask(check, rubric_instructions, materials, grader_option(check, "rubricPrompt"), on_rubric_reply);
}

static struct value *new_materials(struct stilltrue_check *check, const char *standard_key,
                                   const struct value *standard, const char *output_key)
{
    struct value *materials = value_new_map();

    value_set_take(materials, "input", check->input->prompt ? value_ref(check->input->prompt) : value_new_string(""));
    value_set(materials, standard_key, standard);
    value_set(materials, output_key, check_text(check));
    return materials;
}

static void decide_g_eval(struct stilltrue_check *check)
{
    g_autoptr(GString) reasons = g_string_new(NULL);
    double sum = 0;

    VALUE_EACH (rating, check->notes) {
        sum += value_get_number(rating, "score", 0);
        g_string_append_printf(reasons, "%s%s", rating_index ? "\n\n" : "", value_get_string(rating, "reason"));
    }
    double score = sum / (double)value_count(check->notes);
    check_passes(check, score >= check_threshold(check, 0.7));
    check_score(check, score);
    check_reason(check, "%s", reasons->str);
}

static void check_g_eval(struct stilltrue_check *check);

static void on_g_eval_reply(struct stilltrue_check *check, const struct value *evidence)
{
    g_autoptr(Value) reply = grader_reply(check, evidence);
    g_autoptr(Value) verdict = grader_verdict(check, reply, "score", NULL);
    const char *reason = value_get_string(verdict, "reason");
    double score;

    if (!check_read_number(value_get(verdict, "score"), &score) || score < 0 || score > 10) {
        grader_refuse(check, reply);
        return;
    }
    struct value *rating = check_note_take(check, value_new_map());
    value_set_number(rating, "score", score / 10);
    value_set_string(rating, "reason", reason ? reason : value_string(reply));
    check_g_eval(check);
}

/* Runs once for each criterion, and once more to decide. */
static void check_g_eval(struct stilltrue_check *check)
{
    const struct value *criteria = check_value_at(check, value_count(check->notes));

    if (value_is(grader_option(check, "rubricPrompt"), VALUE_MAP)) {
        check_error(check, "a rubricPrompt for 'g-eval' is not supported");
    } else if (criteria) {
        g_autoptr(Value) materials = new_materials(check, "criteria", criteria, "output");

        grader_ask(check, g_eval_instructions, materials, NULL, on_g_eval_reply);
    } else {
        decide_g_eval(check);
    }
}

/* A user's own prompt may ask for "(A) because..." instead of JSON. Returns the one such letter that is not quoted from
 * the output, or 0. */
static int bracketed_letter(struct stilltrue_check *check, const struct value *reply)
{
    const char *text = value_string(reply);
    int found = 0;

    for (int letter = 'A'; letter <= 'E'; letter++) {
        const char mark[] = {'(', (char)letter, ')', '\0'};
        bool opens = g_str_has_prefix(text, mark) || g_str_has_prefix(text, mark + 1);

        if (!opens && (!strstr(text, mark) || strstr(value_string(check_text(check)), mark)))
            continue;
        if (found)
            return 0;
        found = letter;
    }
    return found;
}

static void on_factuality_reply(struct stilltrue_check *check, const struct value *evidence)
{
    static const char *const names[] = {"subset", "superset", "agree", "disagree", "differButFactual"};
    g_autoptr(Value) reply = grader_reply(check, evidence);
    g_autoptr(Value) verdict = grader_verdict(check, reply, "category", NULL);
    const struct value *written = value_get(verdict, "category");
    int letter = value_string_length(written) == 1 ? g_ascii_toupper(*value_string(written)) : 0;

    if (!verdict)
        letter = bracketed_letter(check, reply);
    if (letter < 'A' || letter > 'E') {
        grader_refuse(check, reply);
        return;
    }
    double score = value_get_number(grader_option(check, "factuality"), names[letter - 'A'], letter != 'D');
    check_passes(check, score > 0);
    check_score(check, score);
    give_reason(check, verdict, reply);
}

static void check_factuality(struct stilltrue_check *check)
{
    g_autoptr(Value) materials = new_materials(check, "ideal", check->value, "completion");

    grader_ask(check, factuality_instructions, materials, grader_option(check, "rubricPrompt"), on_factuality_reply);
}

static void on_closed_reply(struct stilltrue_check *check, const struct value *evidence)
{
    g_autoptr(Value) reply = grader_reply(check, evidence);
    size_t length = value_string_length(reply);
    const char *text = text_trim(value_string(reply), &length);
    bool stands_alone = length == 1 || (length > 1 && g_ascii_isspace(text[length - 2]));

    if (!stands_alone || (text[length - 1] != 'Y' && text[length - 1] != 'N')) {
        grader_refuse(check, reply);
        return;
    }
    check_passes(check, text[length - 1] == 'Y');
    give_reason(check, NULL, reply);
}

static void check_closed_qa(struct stilltrue_check *check)
{
    g_autoptr(Value) materials = new_materials(check, "criteria", check->value, "completion");

    grader_ask(check, closed_instructions, materials, grader_option(check, "rubricPrompt"), on_closed_reply);
}

#define GRADED(NAME, CHECK, SUMMARY)                                                                                   \
    {                                                                                                                  \
        .abi = STILLTRUE_ABI,                                                                                          \
        .name = (NAME),                                                                                                \
        .summary = (SUMMARY),                                                                                          \
        .value_kinds = STILLTRUE_TEXT,                                                                                 \
        .keys = KEYS("provider"),                                                                                      \
        .check = (CHECK),                                                                                              \
    }

const struct stilltrue_assertion_type grader_types[] = {
    {
        .abi = STILLTRUE_ABI,
        .name = "llm-rubric",
        .summary = "a grading model finds that the output meets the rubric",
        .value_kinds = STILLTRUE_TEXT | STILLTRUE_LIST | STILLTRUE_MAP | STILLTRUE_ABSENT,
        .keys = KEYS("provider", "threshold"),
        .validate = validate_rubric,
        .check = check_llm_rubric,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "g-eval",
        .summary = "a grading model's mean rating on the criteria reaches `threshold` (0.7)",
        .value_kinds = STILLTRUE_TEXT | STILLTRUE_LIST,
        .keys = KEYS("provider", "threshold"),
        .validate = check_validate_texts,
        .check = check_g_eval,
    },
    GRADED("factuality", check_factuality, "a grading model finds no conflict between the output and the right answer"),
    GRADED("model-graded-factuality", check_factuality, "another name for factuality"),
    GRADED("model-graded-closedqa", check_closed_qa, "a grading model says yes: the output meets the criterion"),
    {0},
};
