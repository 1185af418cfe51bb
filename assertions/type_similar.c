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

static bool add_up(const struct value *a, const struct value *b, struct sums *sums)
{
    VALUE_EACH (item, a) {
        const struct value *other = value_at(b, item_index);
        double x = value_number(item);
        double y = value_number(other);

        if (!value_is(item, VALUE_NUMBER) || !value_is(other, VALUE_NUMBER))
            return false;
        sums->product += x * y;
        sums->a_squares += x * x;
        sums->b_squares += y * y;
        sums->difference_squares += (x - y) * (x - y);
    }
    return value_count(a) && value_count(a) == value_count(b);
}

struct likeness {
    double measured;
    double score;
    bool close;
};

static struct likeness measure(const struct stilltrue_check *check, struct sums sums)
{
    const char *name = check->assertion->type->name;
    double threshold = check_threshold(check, 0.75);
    double similarity = sums.product;

    if (g_str_has_suffix(name, ":euclidean")) {
        double distance = sqrt(sums.difference_squares);

        return (struct likeness){distance, 1 / (1 + distance), distance <= threshold + DBL_EPSILON};
    }
    if (!g_str_has_suffix(name, ":dot") && similarity != 0)
        similarity /= sqrt(sums.a_squares) * sqrt(sums.b_squares);
    return (struct likeness){similarity, similarity, similarity >= threshold - DBL_EPSILON};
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
    if (!add_up(value_at(check->notes, 0), embedding, &sums)) {
        check_error(check, "the embeddings are not lists of numbers of one length");
        return;
    }
    struct likeness likeness = measure(check, sums);
    check_note_take(check, value_new_number(likeness.score));
    if (!likeness.close && next) {
        check_embed(check, grader_option(check, "provider"), next, on_embedding);
        return;
    }
    for (size_t i = 1; i < value_count(check->notes); i++)
        likeness.score = fmax(likeness.score, value_number(value_at(check->notes, i)));
    if (!check_passes(check, likeness.close))
        check_expected(check, "be similar, with a threshold of %g, but it measures %.2f", check_threshold(check, 0.75),
                       likeness.measured);
    check_score(check, likeness.score);
}

static void check_similar(struct stilltrue_check *check)
{
    check_embed(check, grader_option(check, "provider"), check_text(check), on_embedding);
}

#define SIMILAR(NAME, SUMMARY)                                                                                         \
    {                                                                                                                  \
        .abi = STILLTRUE_ABI, .name = (NAME), .summary = (SUMMARY), .value_kinds = STILLTRUE_TEXT | STILLTRUE_LIST,    \
        .keys = KEYS("provider", "threshold"), .validate = check_validate_texts, .check = check_similar,               \
    }

const struct stilltrue_assertion_type similar_types[] = {
    SIMILAR("similar", "the cosine of the embeddings of the output and one of the texts reaches `threshold` (0.75)"),
    SIMILAR("similar:cosine", "another name for similar"),
    SIMILAR("similar:dot", "as similar, by the dot product"),
    SIMILAR("similar:euclidean", "as similar, by a distance of at most `threshold`"),
    {0},
};
