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

static void compare_runs(struct stilltrue_check *check, splitter split,
                         double (*measure)(const struct value *, const struct value *))
{
    g_autoptr(Value) candidate = lower_words(check_text(check), split);
    g_autoptr(Value) references = value_new_list();
    const struct value *reference;

    for (size_t i = 0; (reference = check_value_at(check, i)); i++)
        value_append_take(references, lower_words(reference, split));
    decide_by_score(check, measure(candidate, references), 0.5);
}

static void check_bleu(struct stilltrue_check *check)
{
    compare_runs(check, words_split, overlap_bleu);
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

static void check_gleu(struct stilltrue_check *check)
{
    compare_runs(check, split_without_stops, overlap_gleu);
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

const struct stilltrue_assertion_type metric_types[] = {
    {
        .abi = STILLTRUE_ABI,
        .name = "word-count",
        .summary = "the output has this many words, or from `min` to `max`",
        .value_kinds = STILLTRUE_NUMBER | STILLTRUE_TEXT | STILLTRUE_MAP,
        .validate = validate_word_count,
        .check = check_word_count,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "levenshtein",
        .summary = "the output is within `threshold` edits (5) of the text",
        .value_kinds = STILLTRUE_TEXT,
        .keys = KEYS("threshold"),
        .check = check_levenshtein,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "rouge-n",
        .summary = "the output's ROUGE-1 score against the text reaches `threshold` (0.75)",
        .value_kinds = STILLTRUE_TEXT,
        .keys = KEYS("threshold"),
        .check = check_rouge_n,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "rouge-l",
        .summary = "the output's ROUGE-L score against the text reaches `threshold` (0.75)",
        .value_kinds = STILLTRUE_TEXT,
        .keys = KEYS("threshold"),
        .check = check_rouge_l,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "bleu",
        .summary = "the output's BLEU score against the texts reaches `threshold` (0.5)",
        .value_kinds = STILLTRUE_TEXT | STILLTRUE_LIST,
        .keys = KEYS("threshold"),
        .validate = check_validate_texts,
        .check = check_bleu,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "gleu",
        .summary = "the output's GLEU score against the texts reaches `threshold` (0.5)",
        .value_kinds = STILLTRUE_TEXT | STILLTRUE_LIST,
        .keys = KEYS("threshold"),
        .validate = check_validate_texts,
        .check = check_gleu,
    },
    {0},
};
