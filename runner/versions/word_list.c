#include "runner/versions/word_list.h"

#include "core/text.h"

#include <string.h>

static const guint64 FNV_START = 14695981039346656037U;
static const guint64 FNV_PRIME = 1099511628211U;

/* Scripts that are written without spaces have a word in each character, as wide characters are. */
static size_t letter_length(const char *text, const char *end)
{
    const char *next = text;
    gunichar code = text < end ? text_next(&next, end) : 0;

    return (g_unichar_isalnum(code) && !g_unichar_iswide(code)) || g_unichar_ismark(code) || code == '_' ? next - text
                                                                                                         : 0;
}

/* Whether the mark at `next` belongs to the word, if a letter follows. A time, 12:00:00,250, ends with its digits. */
static bool joins_parts(const char *word, const char *next)
{
    bool is_time = g_ascii_isdigit(*word) && memchr(word, ':', next - word);

    return is_time ? strchr(".:+-,", *next) && g_ascii_isdigit(next[1]) : strchr(".:+-'", *next) != NULL;
}

static size_t word_length(const char *text, const char *end)
{
    const char *next = text;

    if (*text == '\\' && g_ascii_isgraph(text[1])) {
        size_t digits = text[1] == 'U' ? 8 : text[1] == 'u' ? 4 : text[1] == 'x' ? 2 : 0;
        for (next += 2; digits && g_ascii_isxdigit(*next); digits--)
            next++;
        return next - text;
    }
    for (size_t length; next < end; next += length) {
        bool joins = next > text && joins_parts(text, next);

        if (!(length = letter_length(next + joins, end)))
            break;
        length += joins;
    }
    if (next == text)
        text_next(&next, end);
    return next - text;
}

struct word_list word_list_split(const char *text)
{
    GArray *words = g_array_new(false, false, sizeof(struct word));
    const char *end = text + strlen(text);

    for (size_t length; text < end; text += length)
        g_array_append_vals(words, &(struct word){.text = text, .length = length = word_length(text, end)}, 1);
    size_t count = words->len;
    g_array_append_vals(words, &(struct word){.text = end}, 1);
    return (struct word_list){(struct word *)g_array_free(words, false), count};
}

void word_list_clear(struct word_list *list)
{
    g_free(list->words);
}

guint64 word_hash(const struct word *word)
{
    guint64 hash = FNV_START;

    for (size_t i = 0; i < word->length; i++)
        hash = (hash ^ (unsigned char)word->text[i]) * FNV_PRIME;
    return hash;
}

bool word_has_digit(const struct word *word)
{
    for (size_t i = 0; i < word->length; i++)
        if (g_ascii_isdigit(word->text[i]))
            return true;
    return false;
}

guint64 word_shape(const struct word_list *list, struct word_range range)
{
    guint64 hash = FNV_START;

    for (const struct word *word = list->words + range.start; word < list->words + range.end; word++)
        hash = (hash ^ (word_has_digit(word) ? 1 : word_hash(word))) * FNV_PRIME;
    return hash;
}

/* Calls `found` for each stretch of changed tokens, and `kept`, if set, for each pair that is the same. */
static void each_stretch(struct diff_token *old, size_t old_count, struct diff_token *new, size_t new_count,
                         void (*found)(struct hunk, void *), void (*kept)(struct hunk, void *), void *data)
{
    diff_mark(old, old_count, new, new_count);
    for (size_t x = 0, y = 0; x < old_count || y < new_count;) {
        struct hunk hunk = {{x, x}, {y, y}};

        while (hunk.old.end < old_count && old[hunk.old.end].changed)
            hunk.old.end++;
        while (hunk.new.end < new_count && new[hunk.new.end].changed)
            hunk.new.end++;
        if (hunk.old.end > x || hunk.new.end > y)
            found(hunk, data);
        else if (hunk.old.end++, hunk.new.end++, kept)
            kept(hunk, data);
        x = hunk.old.end;
        y = hunk.new.end;
    }
}

struct lines {
    const struct word_list *list;
    GArray *starts; /* the first word of each line, and then the end */
    guint64 *shapes;
    struct diff_token *tokens;
    size_t count;
};

struct differ {
    struct lines old;
    struct lines new;
    struct hunk within; /* the words whose tokens are being compared */
    GArray *hunks;
};

static struct word_range words_of(const struct lines *lines, struct word_range range)
{
    return (struct word_range){g_array_index(lines->starts, size_t, range.start),
                               g_array_index(lines->starts, size_t, range.end)};
}

static struct lines lines_split(const struct word_list *list)
{
    struct lines lines = {list, .starts = g_array_new(false, false, sizeof(size_t))};

    for (size_t i = 0; i <= list->count; i++)
        if (i == 0 || i == list->count || *list->words[i - 1].text == '\n')
            g_array_append_val(lines.starts, i);
    lines.count = lines.starts->len - 1;
    lines.shapes = g_new(guint64, lines.count);
    lines.tokens = g_new(struct diff_token, lines.count);
    for (size_t i = 0; i < lines.count; i++) {
        lines.shapes[i] = word_shape(list, words_of(&lines, (struct word_range){i, i + 1}));
        lines.tokens[i] = (struct diff_token){(const char *)&lines.shapes[i], sizeof(guint64), false};
    }
    return lines;
}

static void lines_clear(struct lines *lines)
{
    g_array_unref(lines->starts);
    g_free(lines->shapes);
    g_free(lines->tokens);
}

static void add_hunk(struct hunk found, void *data)
{
    struct differ *differ = data;
    size_t x = differ->within.old.start;
    size_t y = differ->within.new.start;

    g_array_append_vals(
        differ->hunks,
        &(struct hunk){{x + found.old.start, x + found.old.end}, {y + found.new.start, y + found.new.end}}, 1);
}

static struct diff_token *tokens_of(const struct word_list *list, struct word_range range)
{
    struct diff_token *tokens = g_new(struct diff_token, range.end - range.start);

    for (size_t i = range.start; i < range.end; i++)
        tokens[i - range.start] = (struct diff_token){list->words[i].text, list->words[i].length, false};
    return tokens;
}

static void compare_lines(struct hunk lines, void *data)
{
    struct differ *differ = data;
    size_t count = lines.old.end - lines.old.start;

    if (count > 1 && count == lines.new.end - lines.new.start) {
        for (size_t x = lines.old.start, y = lines.new.start; x < lines.old.end; x++, y++)
            compare_lines((struct hunk){{x, x + 1}, {y, y + 1}}, differ);
        return;
    }
    struct hunk words = differ->within =
        (struct hunk){words_of(&differ->old, lines.old), words_of(&differ->new, lines.new)};
    g_autofree struct diff_token *old = tokens_of(differ->old.list, words.old);
    g_autofree struct diff_token *new = tokens_of(differ->new.list, words.new);
    each_stretch(old, words.old.end - words.old.start, new, words.new.end - words.new.start, add_hunk, NULL, differ);
}

/* Lines of one shape are compared word for word, so that no number is taken for its neighbour. */
static void compare_alike(struct hunk lines, void *data)
{
    struct differ *differ = data;
    struct hunk words = differ->within =
        (struct hunk){words_of(&differ->old, lines.old), words_of(&differ->new, lines.new)};
    size_t count = words.old.end - words.old.start;

    if (count != words.new.end - words.new.start) {
        compare_lines(lines, differ);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const struct word *old = &differ->old.list->words[words.old.start + i];
        const struct word *new = &differ->new.list->words[words.new.start + i];

        if (old->length != new->length || memcmp(old->text, new->text, old->length) != 0)
            add_hunk((struct hunk){{i, i + 1}, {i, i + 1}}, differ);
    }
}

/* Words that come or go within a line are put as far right as they fit, so that one change always reads the same. */
static void slide(struct hunk *hunk, const struct word_list *old, const struct word_list *new, const struct hunk *next)
{
    bool adds = hunk->old.start == hunk->old.end;
    const struct word *words = adds ? new->words : old->words;
    const struct word_range *range = adds ? &hunk->new : &hunk->old;

    if ((!adds && hunk->new.start != hunk->new.end) ||
        memchr(words[range->start].text, '\n', words[range->end].text - words[range->start].text))
        return;
    while (hunk->old.end < (next ? next->old.start : old->count) &&
           word_hash(&words[range->start]) == word_hash(&words[range->end]))
        *hunk = (struct hunk){{hunk->old.start + 1, hunk->old.end + 1}, {hunk->new.start + 1, hunk->new.end + 1}};
}

GArray *word_list_diff(const struct word_list *old, const struct word_list *new)
{
    struct differ differ = {lines_split(old), lines_split(new),
                            .hunks = g_array_new(false, false, sizeof(struct hunk))};

    each_stretch(differ.old.tokens, differ.old.count, differ.new.tokens, differ.new.count, compare_lines, compare_alike,
                 &differ);
    for (size_t i = differ.hunks->len; i-- > 0;) {
        struct hunk *hunk = &g_array_index(differ.hunks, struct hunk, i);

        slide(hunk, old, new, i + 1 < differ.hunks->len ? hunk + 1 : NULL);
    }
    lines_clear(&differ.old);
    lines_clear(&differ.new);
    return differ.hunks;
}
