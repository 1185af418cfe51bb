/* The types that compare embeddings. */
#include "assertions/grader.h"
#include "assertions/types.h"

#include <math.h>

struct sums {
    double product;
    double a_squares;
    double b_squares;
    double difference_squares;
};

/* Compares an embedding with the first of the notes. */
static bool compare_with_first(struct stilltrue_check *check, const struct value *b, struct sums *sums)
{
    const struct value *a = value_at(check->notes, 0);
    bool usable = value_count(a) && value_count(a) == value_count(b);

    VALUE_EACH (item, a) {
        const struct value *other = value_at(b, item_index);
        double x = value_number(item);
        double y = value_number(other);

        usable &= value_is(item, VALUE_NUMBER) && value_is(other, VALUE_NUMBER);
        sums->product += x * y;
        sums->a_squares += x * x;
        sums->b_squares += y * y;
        sums->difference_squares += (x - y) * (x - y);
    }
    if (!usable)
        check_error(check, "the embeddings are not lists of numbers of one length");
    return check->outcome != CHECK_ERROR;
}

struct closeness {
    double measured;
    double score;
    bool close;
};

static struct closeness measure(const struct stilltrue_check *check, struct sums sums)
{
    const char *name = check->assertion->type->name;
    double threshold = check_threshold(check, 0.75);
    double similarity = sums.product;

    if (g_str_has_suffix(name, ":euclidean")) {
        double distance = sqrt(sums.difference_squares);

        return (struct closeness){distance, 1 / (1 + distance), distance <= threshold + DBL_EPSILON};
    }
    if (!g_str_has_suffix(name, ":dot") && similarity != 0)
        similarity /= sqrt(sums.a_squares) * sqrt(sums.b_squares);
    return (struct closeness){similarity, similarity, similarity >= threshold - DBL_EPSILON};
}

/* The notes are the output's embedding, then the score of each text that has been tried. */
static void on_embedding(struct stilltrue_check *check, const struct value *embedding)
{
    const struct value *next = check_value_at(check, value_count(check->notes));
    struct sums sums = {0};

    if (!check->notes) {
        check_note_take(check, value_ref(embedding));
        check_embed(check, grader_option(check, "provider"), next, on_embedding);
        return;
    }
    if (!compare_with_first(check, embedding, &sums))
        return;
    struct closeness closeness = measure(check, sums);
    check_note_take(check, value_new_number(closeness.score));
    if (!closeness.close && next) {
        check_embed(check, grader_option(check, "provider"), next, on_embedding);
        return;
    }
    for (size_t i = 1; i < value_count(check->notes); i++)
        closeness.score = fmax(closeness.score, value_number(value_at(check->notes, i)));
    if (!check_passes(check, closeness.close))
        check_expected(check, "be similar, with a threshold of %g, but it measures %.2f", check_threshold(check, 0.75),
                       closeness.measured);
    check_score(check, closeness.score);
}

static void check_similar(struct stilltrue_check *check)
{
    check_embed(check, grader_option(check, "provider"), check_text(check), on_embedding);
}

enum { QUESTIONS_MAX = 3 };

static const char question_instructions[] =
    "\"answer\" is what the model wrote. Write three questions to which it would be a fitting answer, from it alone."
    "\n\nAnswer with one JSON object and nothing else. Its one key is \"questions\", the list of them.";

/* The value is the grader's questions. The notes are the query's embedding, then the likeness of each question. */
static void on_question_embedding(struct stilltrue_check *check, const struct value *embedding)
{
    size_t measured = value_count(check->notes);
    struct sums sums = {0};
    double mean = 0;

    if (measured && !compare_with_first(check, embedding, &sums))
        return;
    check_note_take(check, measured ? value_new_number(measure(check, sums).score) : value_ref(embedding));
    if (measured < MIN(value_count(check->value), QUESTIONS_MAX)) {
        check_embed(check, grader_option(check, "provider"), value_at(check->value, measured), on_question_embedding);
        return;
    }
    VALUE_EACH (note, check->notes)
        mean += value_number(note) / (double)measured;
    if (!check_passes(check, mean >= check_threshold(check, 0.5) - DBL_EPSILON))
        check_expected(check, "be relevant, with a threshold of %g, but it measures %.2f", check_threshold(check, 0.5),
                       mean);
    check_score(check, mean);
}

static void on_questions(struct stilltrue_check *check, const struct value *evidence)
{
    g_autoptr(Value) reply = grader_reply(check, evidence);
    g_autoptr(Value) verdict = grader_verdict(check, reply, "questions", NULL);
    const struct value *query = value_get(check->input->vars, "query");
    bool is_clear = value_count(value_get(verdict, "questions"));

    check->value = value_ref(value_get(verdict, "questions"));
    VALUE_EACH (question, check->value)
        is_clear &= value_string_length(question) > 0;
    if (is_clear)
        check_embed(check, grader_option(check, "provider"), value_string(query) ? query : check->input->prompt,
                    on_question_embedding);
    else
        grader_refuse(check, reply);
}

static void check_answer_relevance(struct stilltrue_check *check)
{
    g_autoptr(Value) materials = value_new_map();

    value_set(materials, "answer", check_text(check));
    if (!check->input->prompt && !value_get_string(check->input->vars, "query"))
        check_error(check, "'answer-relevance' needs the user's question in the variable `query`");
    else if (grader_uses_own_prompt(check))
        grader_ask(check, question_instructions, materials, NULL, on_questions);
}

#define SIMILAR(NAME, SUMMARY)                                                                                         \
    {                                                                                                                  \
        .abi = STILLTRUE_ABI,                                                                                          \
        .name = (NAME),                                                                                                \
        .summary = (SUMMARY),                                                                                          \
        .value_kinds = STILLTRUE_TEXT | STILLTRUE_LIST,                                                                \
        .keys = KEYS("provider", "threshold"),                                                                         \
        .validate = check_validate_texts,                                                                              \
        .check = check_similar,                                                                                        \
    }

const struct stilltrue_assertion_type similar_types[] = {
    SIMILAR("similar", "the cosine of the embeddings of the output and one of the texts reaches `threshold` (0.75)"),
    SIMILAR("similar:cosine", "another name for similar"),
    SIMILAR("similar:dot", "as similar, by the dot product"),
    SIMILAR("similar:euclidean", "as similar, by a distance of at most `threshold`"),
    {
        .abi = STILLTRUE_ABI,
        .name = "answer-relevance",
        .summary = "questions that the output would answer are like the query, by `threshold` (0.5)",
        .keys = KEYS("provider", "threshold"),
        .check = check_answer_relevance,
    },
    {0},
};
