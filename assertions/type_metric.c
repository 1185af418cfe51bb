/* The types that measure text: its words, and its likeness to a reference. */
#include "assertions/check.h"
#include "assertions/compare.h"
#include "assertions/overlap.h"
#include "assertions/types.h"
#include "assertions/words.h"
#include "core/text.h"

#include <math.h>

typedef struct value *(*splitter)(const char *text, size_t length);

static struct value *lower_words(const struct value *text, splitter split)
{
    g_autoptr(GString) lower = text_lower(value_string(text), value_string_length(text));

    return split(lower->str, lower->len);
}

static void check_levenshtein(struct stilltrue_check *check)
{
    double most = check_threshold(check, 5);
    g_autoptr(GError) error = NULL;
    size_t distance;

    if (!overlap_edit_distance(check_text(check), check->value, most, &distance, &error)) {
        check_error(check, "%s", error->message);
        return;
    }
    g_autofree char *verb = g_strdup_printf("be within %g edits of", most);
    check_decide(check, (double)distance <= most, verb, check->value);
}

static void decide_by_score(struct stilltrue_check *check, double score, double usual_threshold)
{
    double threshold = check_threshold(check, usual_threshold);

    if (!check_passes(check, score >= threshold))
        check_expected(check, "reach a %s score of %g, but it has %.4f", check->assertion->type->name, threshold,
                       score);
    check_score(check, score);
}

static void check_rouge_n(struct stilltrue_check *check)
{
    g_autoptr(Value) candidate = lower_words(check_text(check), words_treebank);
    g_autoptr(Value) reference = lower_words(check->value, words_treebank);

    decide_by_score(check, overlap_rouge_1(candidate, reference), 0.75);
}

static void check_rouge_l(struct stilltrue_check *check)
{
    g_autoptr(Value) candidate = lower_words(check_text(check), words_sentences);
    g_autoptr(Value) reference = lower_words(check->value, words_sentences);
    g_autoptr(GError) error = NULL;
    double score;

    if (overlap_rouge_l(candidate, reference, &score, &error))
        decide_by_score(check, score, 0.75);
    else
        check_error(check, "%s", error->message);
}

static struct value *split_without_stops(const char *text, size_t length)
{
    g_autoptr(Value) words = words_split(text, length);
    struct value *bare = value_new_list();

    VALUE_EACH (word, words) {
        size_t kept = value_string_length(word);

        while (kept && value_string(word)[kept - 1] == '.')
            kept--;
        value_append_take(bare, value_new_bytes(value_string(word), kept));
    }
    return bare;
}

/* bleu and gleu. */
static void check_runs(struct stilltrue_check *check)
{
    bool is_bleu = check_is_type(check, "bleu");
    splitter split = is_bleu ? words_split : split_without_stops;
    g_autoptr(Value) candidate = lower_words(check_text(check), split);
    g_autoptr(Value) references = value_new_list();
    const struct value *reference;

    for (size_t i = 0; (reference = check_value_at(check, i)); i++)
        value_append_take(references, lower_words(reference, split));
    decide_by_score(check, is_bleu ? overlap_bleu(candidate, references) : overlap_gleu(candidate, references), 0.5);
}

/* Returns false if the value is not a count, or a map with `min`, `max` or both. */
static bool read_word_range(const struct value *written, double *least, double *most)
{
    const struct value *min = value_get(written, "min");
    const struct value *max = value_get(written, "max");

    if (!value_is(written, VALUE_MAP))
        return check_read_number(written, least) && check_read_number(written, most);
    *least = 0;
    *most = INFINITY;
    return (min || max) && value_count(written) == (size_t)!!min + !!max && (!min || check_read_number(min, least)) &&
           (!max || check_read_number(max, most)) && *least <= *most;
}

static void validate_word_count(struct stilltrue_check *check)
{
    double least;
    double most;

    if (!read_word_range(check->value, &least, &most))
        check_error(check, "the value of 'word-count' must be a number, or have 'min', 'max' or both, in order");
}

static void check_word_count(struct stilltrue_check *check)
{
    const struct value *text = check_text(check);
    g_autoptr(Value) words = words_split(value_string(text), value_string_length(text));
    double count = (double)value_count(words);
    double least = 0;
    double most = 0;

    read_word_range(check->value, &least, &most);
    if (check_passes(check, count >= least && count <= most))
        return;
    g_autofree char *expected = compare_show(check->value);
    check_expected(check, "have %s words, but it has %.0f", expected, count);
}

#define METRIC(NAME, VALUE_KINDS, CHECK, SUMMARY)                                                                      \
    {                                                                                                                  \
        .abi = STILLTRUE_ABI,                                                                                          \
        .name = (NAME),                                                                                                \
        .summary = (SUMMARY),                                                                                          \
        .value_kinds = (VALUE_KINDS),                                                                                  \
        .keys = KEYS("threshold"),                                                                                     \
        .validate = check_validate_texts,                                                                              \
        .check = (CHECK),                                                                                              \
    }

const struct stilltrue_assertion_type metric_types[] = {
    {
        .abi = STILLTRUE_ABI,
        .name = "word-count",
        .summary = "the output has this many words, or from `min` to `max`",
        .value_kinds = STILLTRUE_NUMBER | STILLTRUE_TEXT | STILLTRUE_MAP,
        .validate = validate_word_count,
        .check = check_word_count,
    },
    METRIC("levenshtein", STILLTRUE_TEXT, check_levenshtein, "the output is within `threshold` edits (5) of the text"),
    METRIC("rouge-n", STILLTRUE_TEXT, check_rouge_n,
           "the output's ROUGE-1 score against the text reaches `threshold` (0.75)"),
    METRIC("rouge-l", STILLTRUE_TEXT, check_rouge_l,
           "the output's ROUGE-L score against the text reaches `threshold` (0.75)"),
    METRIC("bleu", STILLTRUE_TEXT | STILLTRUE_LIST, check_runs,
           "the output's BLEU score against the texts reaches `threshold` (0.5)"),
    METRIC("gleu", STILLTRUE_TEXT | STILLTRUE_LIST, check_runs,
           "the output's GLEU score against the texts reaches `threshold` (0.5)"),
    {0},
};
