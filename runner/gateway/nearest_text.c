#include "runner/gateway/nearest_text.h"

enum {
    SKETCH_WORDS = 32,
    BITS_A_PAIR = 2, /* so that two pairs hardly ever cancel by chance */
    TEXTS_MAX = 200 * 1000,
    TEXT_BYTES_MAX = 256 << 20,
    COMPARISONS_MAX = 5 * 1000 * 1000,
    COMPARISONS_EACH_MIN = 32,
};

/* Each pair of neighbouring words flips its own bits. What two texts share cancels out, however long they are, so the
 * bits in which their sketches differ count the pairs that they do not share. */
struct sketch {
    gint64 id;
    guint64 bits[SKETCH_WORDS];
};

struct nearest_text {
    GArray *sketches;
    size_t text_bytes;
    size_t comparisons;
};

struct nearest_text *nearest_text_new(void)
{
    struct nearest_text *nearest_text = g_new0(struct nearest_text, 1);

    nearest_text->sketches = g_array_new(false, false, sizeof(struct sketch));
    return nearest_text;
}

void nearest_text_free(struct nearest_text *nearest_text)
{
    g_array_unref(nearest_text->sketches);
    g_free(nearest_text);
}

static void flip_pair(struct sketch *sketch, guint32 first, guint32 second)
{
    guint64 hash = (guint64)first << 32 | second;

    for (int i = 0; i < BITS_A_PAIR; i++) {
        hash = (hash ^ hash >> 29) * 0x9E3779B97F4A7C15U;
        size_t bit = (hash >> 48) % (SKETCH_WORDS * 64);
        sketch->bits[bit / 64] ^= (guint64)1 << bit % 64;
    }
}

static struct sketch sketch_of(gint64 id, const char *text, size_t length)
{
    struct sketch sketch = {.id = id};
    guint32 previous = 0;
    guint32 word = 0;

    for (size_t i = 0; i <= length; i++) {
        if (i < length && (g_ascii_isalnum(text[i]) || (text[i] & 0x80))) {
            word = word * 33 + (unsigned char)text[i];
        } else if (word) {
            flip_pair(&sketch, previous, word);
            previous = word;
            word = 0;
        }
    }
    return sketch;
}

bool nearest_text_add(struct nearest_text *nearest_text, gint64 id, const char *text, size_t length)
{
    struct sketch sketch = sketch_of(id, text, length);

    g_array_append_val(nearest_text->sketches, sketch);
    nearest_text->text_bytes += length;
    return nearest_text->sketches->len < TEXTS_MAX && nearest_text->text_bytes < TEXT_BYTES_MAX;
}

gint64 nearest_text_find(struct nearest_text *nearest_text, const char *text, size_t length)
{
    struct sketch wanted = sketch_of(-1, text, length);
    size_t count = nearest_text->sketches->len;
    int least = G_MAXINT;

    if (nearest_text->comparisons > COMPARISONS_MAX)
        count = MIN(count, COMPARISONS_EACH_MIN);
    nearest_text->comparisons += count;
    for (size_t i = 0; i < count; i++) {
        const struct sketch *other = &g_array_index(nearest_text->sketches, struct sketch, i);
        int distance = 0;
        for (size_t word = 0; word < SKETCH_WORDS && distance < least; word++)
            distance += __builtin_popcountll(wanted.bits[word] ^ other->bits[word]);
        if (distance < least) {
            least = distance;
            wanted.id = other->id;
        }
    }
    return wanted.id;
}
