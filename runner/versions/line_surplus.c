#include "runner/versions/line_surplus.h"

#include "runner/versions/reading.h"

#include <string.h>

struct tally {
    unsigned counts[2][ROUNDS_MAX];
    bool is_covered;
};

/* By the text of the line, in which all readings of the clock are alike. */
static void count_lines(GHashTable *tallies, const struct word_list *list, struct run_time time, size_t side,
                        size_t run)
{
    g_autoptr(GString) line = g_string_new(NULL);
    bool is_covered = false;

    for (const struct word *word = list->words; word < list->words + list->count; word++) {
        bool is_clock = word_is_reading(word, time, false);

        is_covered |= word->is_covered || (!is_clock && word_is_reading(word, time, true));
        if (is_clock)
            g_string_append(line, "…");
        else if (*word->text != '\n')
            g_string_append_len(line, word->text, word->length);
        if (*word->text != '\n' && word[1].length)
            continue;
        struct tally *tally = g_hash_table_lookup(tallies, line->str);

        if (!tally)
            g_hash_table_insert(tallies, g_strdup(line->str), tally = g_new0(struct tally, 1));
        tally->counts[side][run]++;
        tally->is_covered |= is_covered;
        is_covered = false;
        g_string_truncate(line, 0);
    }
}

static bool are_equal(const unsigned *counts, size_t runs)
{
    return memcmp(counts, counts + 1, (runs - 1) * sizeof *counts) == 0;
}

char *line_surplus(const struct word_list *first, const struct side_texts *side, const struct side_texts *other)
{
    g_autoptr(GHashTable) tallies = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    GString *surplus = g_string_new(NULL);

    count_lines(tallies, first, side->times[0], 0, 0);
    for (size_t which = 0; which < 2; which++) {
        const struct side_texts *texts = which ? other : side;

        for (size_t run = !which; run < texts->count; run++) {
            g_auto(WordList) list = word_list_split(texts->texts[run]);
            count_lines(tallies, &list, texts->times[run], which, run);
        }
    }
    g_autoptr(GList) lines = g_list_sort(g_hash_table_get_keys(tallies), (GCompareFunc)g_strcmp0);
    for (const GList *line = lines; line; line = line->next) {
        const struct tally *tally = g_hash_table_lookup(tallies, line->data);

        if (!tally->is_covered && tally->counts[0][0] > tally->counts[1][0] &&
            are_equal(tally->counts[0], side->count) && are_equal(tally->counts[1], other->count))
            g_string_append_printf(surplus, "%s\n", (const char *)line->data);
    }
    return g_string_free(surplus, false);
}
