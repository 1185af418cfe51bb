#include "assertions/overlap.h"

#include "core/text.h"

#include <math.h>

enum { RUN_MAX = 4 };

static bool check_cells(double cells, GError **error)
{
    return cells <= OVERLAP_CELLS_MAX ||
           fail(error, "the texts are too long to compare: it would take over %d steps", OVERLAP_CELLS_MAX);
}

/* Only cells within `band` of the diagonal can be on a path that costs no more than that. */
static size_t banded_distance(const guint16 *a, size_t a_count, const guint16 *b, size_t b_count, size_t band)
{
    g_autofree size_t *row = g_new(size_t, b_count + 1);

    for (size_t j = 0; j <= b_count; j++)
        row[j] = j;
    for (size_t i = 1; i <= a_count; i++) {
        size_t first = i > band ? i - band : 1;
        size_t diagonal = row[first - 1];

        row[first - 1] = i;
        for (size_t j = first; j <= MIN(b_count, i + band); j++) {
            size_t best = MIN(diagonal + (a[i - 1] != b[j - 1]), MIN(row[j], row[j - 1]) + 1);

            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[b_count];
}

bool overlap_edit_distance(const struct value *a, const struct value *b, double most, size_t *distance, GError **error)
{
    size_t a_count;
    size_t b_count;
    g_autofree guint16 *a_units = text_utf16(value_string(a), value_string_length(a), &a_count);
    g_autofree guint16 *b_units = text_utf16(value_string(b), value_string_length(b), &b_count);

    *distance = MAX(a_count, b_count) - MIN(a_count, b_count);
    if (!((double)*distance <= most))
        return true;
    size_t band = (size_t)MIN(most, (double)MAX(a_count, b_count));
    if (!check_cells((double)a_count * (double)MIN(b_count, 2 * band + 1), error))
        return false;
    *distance = banded_distance(a_units, a_count, b_units, b_count, band);
    return true;
}

static size_t run_count(const struct value *words, size_t length)
{
    return value_count(words) >= length ? value_count(words) - length + 1 : 0;
}

static void spell_run(GString *run, const struct value *words, size_t start, size_t length)
{
    g_string_truncate(run, 0);
    for (size_t i = start; i < start + length; i++)
        g_string_append_c(g_string_append(run, value_string(value_at(words, i))), ' ');
}

/* How many runs of `length` words they share, counting each no more often than either has it. */
static size_t shared_runs(const struct value *a, const struct value *b, size_t length)
{
    g_autoptr(Value) unused = value_new_map();
    g_autoptr(GString) run = g_string_new(NULL);
    size_t shared = 0;

    for (size_t i = 0; i < run_count(b, length); i++) {
        spell_run(run, b, i, length);
        value_set_number(unused, run->str, value_get_number(unused, run->str, 0) + 1);
    }
    for (size_t i = 0; i < run_count(a, length); i++) {
        spell_run(run, a, i, length);
        double left = value_get_number(unused, run->str, 0);
        if (left > 0)
            value_set_number(unused, run->str, left - 1);
        shared += left > 0;
    }
    return shared;
}

static double f1(size_t shared, const struct value *candidate, const struct value *reference)
{
    return shared ? 2.0 * (double)shared / (double)(value_count(candidate) + value_count(reference)) : 0;
}

double overlap_rouge_1(const struct value *candidate, const struct value *reference)
{
    return f1(shared_runs(candidate, reference, 1), candidate, reference);
}

/* Marks the reference's words that are in one longest common subsequence. */
static void mark_subsequence(const struct value *candidate, const struct value *reference, bool *marks)
{
    size_t i = value_count(candidate);
    size_t j = value_count(reference);
    size_t width = j + 1;
    /* The limit on cells keeps the shorter text, and so every length, within 16 bits. */
    g_autofree guint16 *lengths = g_new0(guint16, (i + 1) * width);

    VALUE_EACH (word, candidate) {
        const guint16 *above = &lengths[word_index * width];
        guint16 *row = &lengths[(word_index + 1) * width];

        for (size_t k = 0; k < j; k++)
            row[k + 1] = value_equal(word, value_at(reference, k)) ? above[k] + 1 : MAX(above[k + 1], row[k]);
    }
    while (i && j) {
        if (value_equal(value_at(candidate, i - 1), value_at(reference, j - 1))) {
            marks[--j] = true;
            i--;
        } else if (lengths[(i - 1) * width + j] > lengths[i * width + j - 1]) {
            i--;
        } else {
            j--;
        }
    }
}

static struct value *join_sentences(const struct value *sentences)
{
    struct value *words = value_new_list();

    VALUE_EACH (sentence, sentences)
        VALUE_EACH (word, sentence)
            value_append(words, word);
    return words;
}

bool overlap_rouge_l(const struct value *candidate, const struct value *reference, double *score, GError **error)
{
    g_autoptr(Value) candidate_words = join_sentences(candidate);
    g_autoptr(Value) reference_words = join_sentences(reference);
    g_autoptr(Value) hits = value_new_list();

    if (!check_cells((double)value_count(candidate_words) * (double)value_count(reference_words), error))
        return false;
    VALUE_EACH (wanted, reference) {
        g_autofree bool *marks = g_new0(bool, value_count(wanted) + 1);

        VALUE_EACH (sentence, candidate)
            mark_subsequence(sentence, wanted, marks);
        VALUE_EACH (word, wanted)
            if (marks[word_index])
                value_append(hits, word);
    }
    *score = f1(shared_runs(hits, candidate_words, 1), candidate_words, reference_words);
    return true;
}

static double brevity_penalty(const struct value *candidate, const struct value *references)
{
    double length = (double)value_count(candidate);
    double closest = INFINITY;

    VALUE_EACH (reference, references) {
        double other = (double)value_count(reference);
        double gain = fabs(closest - length) - fabs(other - length);

        if (gain > 0 || (gain == 0 && other < closest))
            closest = other;
    }
    return length > closest ? 1 : exp(1 - closest / length);
}

double overlap_bleu(const struct value *candidate, const struct value *references)
{
    const double smoothing = 1e-7;
    size_t longest = MIN(RUN_MAX, value_count(candidate));
    double logarithms = 0;

    if (!longest)
        return 0;
    for (size_t length = 1; length <= longest; length++) {
        size_t shared = 0;

        VALUE_EACH (reference, references) {
            size_t count = shared_runs(candidate, reference, length);

            shared = MAX(shared, count);
        }
        logarithms += log(shared ? (double)shared / (double)run_count(candidate, length) : smoothing);
    }
    return brevity_penalty(candidate, references) * exp(logarithms / (double)longest);
}

double overlap_gleu(const struct value *candidate, const struct value *references)
{
    double best = 0;

    VALUE_EACH (reference, references) {
        size_t shared = 0;
        size_t most = 0;

        for (size_t length = 1; length <= RUN_MAX; length++) {
            shared += shared_runs(candidate, reference, length);
            most += MAX(run_count(candidate, length), run_count(reference, length));
        }
        if (shared)
            best = fmax(best, (double)shared / (double)most);
    }
    return best;
}
