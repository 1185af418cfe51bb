#include "runner/versions/pairing.h"

#include "core/json.h"
#include "runner/versions/word_list.h"

/* In long lists only items at about the same place are weighed against each other. */
enum { PAIRS_WEIGHED_MAX = 40 * 1000 };

struct item {
    size_t index;
    GArray *words; /* their hashes, sorted */
};

struct candidate {
    size_t first;
    size_t second;
    double score;
};

static int compare_hashes(const void *a, const void *b)
{
    return (*(const guint64 *)a > *(const guint64 *)b) - (*(const guint64 *)a < *(const guint64 *)b);
}

/* The best first, and of equals the earliest. */
static int compare_candidates(const void *a, const void *b)
{
    const struct candidate *first = a;
    const struct candidate *second = b;

    return (first->score < second->score) - (first->score > second->score);
}

static void item_clear(void *item)
{
    g_array_unref(((struct item *)item)->words);
}

static GArray *items_left(const struct value *list, const size_t *partners)
{
    GArray *items = g_array_new(false, false, sizeof(struct item));

    g_array_set_clear_func(items, item_clear);
    VALUE_EACH (element, list) {
        if (partners[element_index] != UNPAIRED)
            continue;
        g_autofree char *json = json_print(element, JSON_COMPACT);
        g_auto(WordList) split = word_list_split(json);
        struct item item = {element_index, g_array_new(false, false, sizeof(guint64))};

        /* Neighbours count too, since two requests may hold the same words and differ in which one they are about. */
        guint64 last = 0;
        for (size_t i = 0; i < split.count; i++) {
            guint64 hash = word_hash(&split.words[i]);

            if (split.words[i].length == 1 && !g_ascii_isalnum(*split.words[i].text))
                continue;
            g_array_append_vals(item.words, (guint64[]){hash, 31 * last + hash}, 2);
            last = hash;
        }
        g_array_sort(item.words, compare_hashes);
        g_array_append_val(items, item);
    }
    return items;
}

/* Dice's coefficient. */
static double share_of_words(const GArray *a, const GArray *b)
{
    size_t shared = 0;

    for (size_t x = 0, y = 0; x < a->len && y < b->len;) {
        int order = compare_hashes(&g_array_index(a, guint64, x), &g_array_index(b, guint64, y));

        shared += order == 0;
        x += order <= 0;
        y += order >= 0;
    }
    return 2.0 * (double)shared / MAX(1, a->len + b->len);
}

static void pair_equal(const struct value *first, const struct value *second, size_t *forth, size_t *back)
{
    g_autoptr(GHashTable) waiting =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);

    VALUE_EACH (item, second) {
        g_autofree char *json = json_print(item, JSON_COMPACT);
        GQueue *indexes = g_hash_table_lookup(waiting, json);

        if (!indexes)
            g_hash_table_insert(waiting, g_steal_pointer(&json), indexes = g_queue_new());
        g_queue_push_tail(indexes, GSIZE_TO_POINTER(item_index));
    }
    VALUE_EACH (item, first) {
        g_autofree char *json = json_print(item, JSON_COMPACT);
        GQueue *indexes = g_hash_table_lookup(waiting, json);

        if (indexes && indexes->length)
            back[forth[item_index] = GPOINTER_TO_SIZE(g_queue_pop_head(indexes))] = item_index;
    }
}

static size_t *unpaired(size_t count)
{
    size_t *partners = g_new(size_t, count + 1);

    for (size_t i = 0; i <= count; i++)
        partners[i] = UNPAIRED;
    return partners;
}

/* Returns whether items that were too far apart to be weighed may be left. */
static bool pair_alike(const struct value *first, const struct value *second, size_t *forth, size_t *back)
{
    g_autoptr(GArray) left = items_left(first, forth);
    g_autoptr(GArray) right = items_left(second, back);
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(struct candidate));
    size_t reach = 1 + PAIRS_WEIGHED_MAX / MAX(1, left->len);

    for (size_t x = 0; x < left->len; x++) {
        for (size_t y = x - MIN(x, reach); y < right->len && y <= x + reach; y++) {
            const struct item *a = &g_array_index(left, struct item, x);
            const struct item *b = &g_array_index(right, struct item, y);

            g_array_append_vals(candidates, &(struct candidate){a->index, b->index, share_of_words(a->words, b->words)},
                                1);
        }
    }
    g_array_sort(candidates, compare_candidates);
    for (size_t i = 0; i < candidates->len; i++) {
        struct candidate pair = g_array_index(candidates, struct candidate, i);

        if (forth[pair.first] == UNPAIRED && back[pair.second] == UNPAIRED)
            back[forth[pair.first] = pair.second] = pair.first;
    }
    return candidates->len && reach < MAX(left->len, right->len);
}

size_t *pairing_find(const struct value *first, const struct value *second)
{
    size_t *forth = unpaired(value_count(first));
    g_autofree size_t *back = unpaired(value_count(second));

    pair_equal(first, second, forth, back);
    while (pair_alike(first, second, forth, back))
        continue;
    return forth;
}
