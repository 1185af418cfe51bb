#include "runner/versions/text_change.h"

#include "runner/versions/line_surplus.h"
#include "runner/versions/reading.h"

#include <string.h>

enum { CONTEXT_BYTES = 60, EXCERPT_BYTES = 2000, WORD_BYTES_MAX = 400, DIGEST_DIGITS = 8, LABEL_WORDS = 2 };

struct side {
    struct word_list list;
    struct run_time time;
    size_t runs;
};

struct comparison {
    struct side old;
    struct side new;
    enum text_kind kind;
    bool reorders;
};

static size_t size_of(struct word_range range)
{
    return range.end - range.start;
}

static bool is_resized(struct hunk hunk)
{
    return size_of(hunk.old) != size_of(hunk.new);
}

/* Where words come or go, a diff may place them on either side of their neighbours. */
static struct word_range around(const struct word_list *list, struct word_range range)
{
    return (struct word_range){range.start - (range.start > 0), MIN(range.end + 1, list->count) + 1};
}

static GArray *diff_with(const struct word_list *list, const char *text)
{
    g_auto(WordList) other = word_list_split(text);

    return word_list_diff(list, &other);
}

static void mark_varying(struct word_list *list, const struct side_texts *side)
{
    for (size_t run = 1; run < side->count; run++) {
        g_autoptr(GArray) hunks = diff_with(list, side->texts[run]);

        for (size_t i = 0; i < hunks->len; i++) {
            struct hunk hunk = g_array_index(hunks, struct hunk, i);
            struct word_range near = around(list, hunk.old);

            for (size_t at = hunk.old.start; at < hunk.old.end; at++)
                list->words[at].varies = true;
            for (size_t at = near.start; is_resized(hunk) && at < near.end; at++)
                list->words[at].is_loose = true;
        }
    }
}

/* Counts only up to the first run of the other side that agrees with the list. */
static void count_changes(struct word_list *list, const struct side_texts *other)
{
    for (unsigned run = 0; run < other->count; run++) {
        g_autoptr(GArray) hunks = diff_with(list, other->texts[run]);

        for (size_t i = 0; i < hunks->len; i++) {
            struct hunk hunk = g_array_index(hunks, struct hunk, i);
            struct word_range near = around(list, hunk.old);

            for (size_t at = hunk.old.start; at < hunk.old.end; at++)
                list->words[at].changed_in += list->words[at].changed_in == run;
            for (size_t at = near.start; is_resized(hunk) && at < near.end; at++)
                list->words[at].resized_in += list->words[at].resized_in == run;
        }
    }
}

static bool is_reading(const struct comparison *comparison, const struct side *side, size_t at)
{
    return word_is_reading(&side->list.words[at], side->time, comparison->kind == TEXT_PRINTED);
}

/* Whether a word of the range is in every run of its side, and in no run of the other. */
static bool has_own_word(const struct comparison *comparison, const struct side *side, struct word_range range,
                         const struct side *other, struct word_range in_its_place)
{
    bool other_has_reading = false;

    for (size_t at = in_its_place.start; at < in_its_place.end; at++)
        other_has_reading |= is_reading(comparison, other, at);
    for (size_t at = range.start; at < range.end; at++)
        if (!side->list.words[at].varies && side->list.words[at].changed_in == other->runs &&
            !(other_has_reading && is_reading(comparison, side, at)))
            return true;
    return false;
}

static bool is_real(const struct comparison *comparison, struct hunk hunk)
{
    const struct word *first = &comparison->old.list.words[hunk.old.start];

    return has_own_word(comparison, &comparison->old, hunk.old, &comparison->new, hunk.new) ||
           has_own_word(comparison, &comparison->new, hunk.new, &comparison->old, hunk.old) ||
           (is_resized(hunk) && !first->is_loose && first->resized_in == comparison->new.runs);
}

/* A word too long to show is named by its size and digest, so that two of them never look alike. */
static void append_word(GString *out, const struct word *word)
{
    if (word->length <= WORD_BYTES_MAX) {
        g_string_append_len(out, word->text, word->length);
        return;
    }
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, word->text, word->length);
    g_string_append_printf(out, "<%zu bytes, %.*s>", word->length, DIGEST_DIGITS, digest);
}

static void append_masked(GString *out, const struct comparison *comparison, const struct side *side,
                          struct word_range range)
{
    for (size_t at = range.start; at < range.end; at++) {
        if (side->list.words[at].varies || is_reading(comparison, side, at))
            g_string_append(out, g_str_has_suffix(out->str, "…") ? "" : "…");
        else
            append_word(out, &side->list.words[at]);
    }
}

static bool ends_line(const struct word *word)
{
    return !word->length || *word->text == '\n';
}

/* The range with what surrounds it on its lines. Whole lines that come or go get none. */
static char *excerpt(const struct word_list *list, struct word_range range, bool has_context)
{
    const struct word *words = list->words;
    size_t start = range.start;
    size_t end = range.end;
    GString *out = g_string_new(NULL);

    while (has_context && start > 0 && !ends_line(&words[start - 1]) &&
           words[range.start].text - words[start - 1].text <= CONTEXT_BYTES)
        start--;
    while (has_context && !ends_line(&words[end]) && words[end + 1].text - words[range.end].text <= CONTEXT_BYTES)
        end++;
    if (start > 0 && !ends_line(&words[start - 1]))
        g_string_append(out, "…");
    size_t at = start;
    for (; at < end && (at <= range.start || out->len < EXCERPT_BYTES); at++)
        append_word(out, &words[at]);
    if (at < end || (has_context && !ends_line(&words[end])))
        g_string_append(out, "…");
    return g_string_free(out, false);
}

static bool is_whole_lines(const struct word_list *list, struct word_range range)
{
    return (range.start == 0 || ends_line(&list->words[range.start - 1])) &&
           (!size_of(range) || ends_line(&list->words[range.end - 1]));
}

static char *label_of(const struct word_list *list, size_t at)
{
    GString *label = g_string_new(NULL);

    for (size_t count = 0; count < LABEL_WORDS && at > 0 && !ends_line(&list->words[at - 1]); at--) {
        const struct word *word = &list->words[at - 1];

        if (!word->varies && (g_unichar_isalpha(g_utf8_get_char(word->text)) || *word->text == '_') &&
            !word_has_digit(word)) {
            g_string_append_printf(label, " %.*s", (int)word->length, word->text);
            count++;
        }
    }
    return g_string_free(label, false);
}

/* Appends the change that a row of hunks makes. A space between two of them is taken as changed with them. */
static void add_change(GPtrArray *changes, const struct comparison *comparison, const GArray *hunks, bool is_noise)
{
    const struct hunk *first = &g_array_index(hunks, struct hunk, 0);
    const struct hunk *last = first + hunks->len - 1;
    struct hunk all = {{first->old.start, last->old.end}, {first->new.start, last->new.end}};
    struct text_change *change = g_new0(struct text_change, 1);
    GString *removed = g_string_new(NULL);
    GString *added = g_string_new(NULL);
    bool has_context =
        !is_whole_lines(&comparison->old.list, all.old) || !is_whole_lines(&comparison->new.list, all.new);

    for (const struct hunk *hunk = first; hunk <= last; hunk++) {
        bool adjoins = hunk > first && hunk->old.start <= hunk[-1].old.end + 1;

        if (hunk > first && !adjoins) {
            change->is_scattered = true;
            g_string_append(removed, " … ");
            g_string_append(added, " … ");
        }
        append_masked(removed, comparison, &comparison->old,
                      (struct word_range){adjoins ? hunk[-1].old.end : hunk->old.start, hunk->old.end});
        append_masked(added, comparison, &comparison->new,
                      (struct word_range){adjoins ? hunk[-1].new.end : hunk->new.start, hunk->new.end});
    }
    change->removed = g_string_free(removed, false);
    change->added = g_string_free(added, false);
    change->old = excerpt(&comparison->old.list, all.old, has_context);
    change->new = excerpt(&comparison->new.list, all.new, has_context);
    change->label = label_of(&comparison->old.list, all.old.start);
    change->reorders = comparison->reorders && !is_noise;
    change->is_noise = is_noise;
    g_ptr_array_add(changes, change);
}

/* A prompt is reworded by the paragraph, but each line of a log has a cause of its own. */
static bool are_neighbours(const struct comparison *comparison, const struct hunk *first, const struct hunk *second)
{
    const struct word *words = comparison->old.list.words;
    size_t breaks = first->old.end > first->old.start && ends_line(&words[first->old.end - 1]);
    size_t apart = comparison->kind == TEXT_PRINTED && second->old.start > first->old.end ? 1 : 2;

    for (size_t at = first->old.end; at < second->old.start && breaks < apart; at++)
        breaks += ends_line(&words[at]);
    return breaks < apart;
}

static void add_changes(GPtrArray *changes, const struct comparison *comparison, const GArray *hunks, bool noise)
{
    g_autoptr(GArray) row = g_array_new(false, false, sizeof(struct hunk));

    for (size_t i = 0; i < hunks->len; i++) {
        const struct hunk *hunk = &g_array_index(hunks, struct hunk, i);

        if (is_real(comparison, *hunk) == noise)
            continue;
        if (row->len && comparison->kind != TEXT_WHOLE &&
            !are_neighbours(comparison, &g_array_index(row, struct hunk, row->len - 1), hunk)) {
            add_change(changes, comparison, row, noise);
            g_array_set_size(row, 0);
        }
        g_array_append_vals(row, hunk, 1);
    }
    if (row->len)
        add_change(changes, comparison, row, noise);
}

/* Zero if the words that go in one place come in another. */
static guint64 sum_of_real_words(const struct comparison *comparison, const GArray *hunks)
{
    guint64 sum = 0;

    for (size_t i = 0; i < hunks->len; i++) {
        struct hunk hunk = g_array_index(hunks, struct hunk, i);

        if (!is_real(comparison, hunk))
            continue;
        for (size_t at = hunk.old.start; at < hunk.old.end; at++)
            sum += is_reading(comparison, &comparison->old, at) ? 0 : word_hash(&comparison->old.list.words[at]);
        for (size_t at = hunk.new.start; at < hunk.new.end; at++)
            sum -= is_reading(comparison, &comparison->new, at) ? 0 : word_hash(&comparison->new.list.words[at]);
    }
    return sum;
}

static void text_change_free(void *data)
{
    struct text_change *change = data;

    g_free(change->removed);
    g_free(change->added);
    g_free(change->label);
    g_free(change->old);
    g_free(change->new);
    g_free(change);
}

static void mark_covered(const struct word_list *list, struct word_range range)
{
    for (size_t at = range.start; at <= range.end; at++)
        list->words[at].is_covered = true;
}

static void add_shuffled_changes(GPtrArray *changes, const struct comparison *comparison, const GArray *hunks,
                                 const struct side_texts *old, const struct side_texts *new)
{
    for (size_t i = 0; i < hunks->len; i++) {
        struct hunk hunk = g_array_index(hunks, struct hunk, i);

        if (is_real(comparison, hunk)) {
            mark_covered(&comparison->old.list, hunk.old);
            mark_covered(&comparison->new.list, hunk.new);
        }
    }
    g_autofree char *lost = line_surplus(&comparison->old.list, old, new);
    g_autofree char *gained = line_surplus(&comparison->new.list, new, old);

    g_ptr_array_extend_and_steal(changes,
                                 text_changes(&(struct side_texts){1, {lost}, old->times},
                                              &(struct side_texts){1, {gained}, new->times}, comparison->kind));
}

GPtrArray *text_changes(const struct side_texts *old, const struct side_texts *new, enum text_kind kind)
{
    GPtrArray *changes = g_ptr_array_new_with_free_func(text_change_free);
    struct comparison comparison = {{word_list_split(old->texts[0]), old->times[0], old->count},
                                    {word_list_split(new->texts[0]), new->times[0], new->count},
                                    .kind = kind};
    g_autoptr(GArray) hunks = word_list_diff(&comparison.old.list, &comparison.new.list);

    mark_varying(&comparison.old.list, old);
    mark_varying(&comparison.new.list, new);
    count_changes(&comparison.old.list, new);
    count_changes(&comparison.new.list, old);
    comparison.reorders = sum_of_real_words(&comparison, hunks) == 0;
    add_changes(changes, &comparison, hunks, false);
    if (old->count > 1 && new->count > 1 && kind != TEXT_WHOLE)
        add_shuffled_changes(changes, &comparison, hunks, old, new);
    add_changes(changes, &comparison, hunks, true);
    word_list_clear(&comparison.old.list);
    word_list_clear(&comparison.new.list);
    return changes;
}

guint64 text_shape(const char *text)
{
    g_auto(WordList) list = word_list_split(text);

    return word_shape(&list, (struct word_range){0, list.count});
}

char *text_opening(const char *text, size_t bytes)
{
    g_auto(WordList) list = word_list_split(text);
    GString *out = g_string_new(NULL);
    size_t at = 0;

    for (; at < list.count && (at == 0 || out->len + list.words[at].length <= bytes); at++)
        append_word(out, &list.words[at]);
    return g_string_free(g_string_append(out, at < list.count ? "…" : ""), false);
}
