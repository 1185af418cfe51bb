/* Myers' greedy algorithm ("An O(ND) Difference Algorithm and Its Variations", 1986). */
#include "core/diff.h"

#include "core/text.h"

#include <string.h>

enum { CONTEXT_LINES = 3, COMPARISONS_MAX = 20 * 1000 * 1000 };

struct span {
    struct diff_token *tokens;
    long count;
};

typedef size_t token_length(const char *text, size_t length);

static size_t line_length(const char *text, size_t length)
{
    const char *end = memchr(text, '\n', length);

    return end ? (size_t)(end - text) + 1 : length;
}

static GArray *split(const char *text, size_t length, token_length *measure)
{
    GArray *tokens = g_array_sized_new(false, false, sizeof(struct diff_token), 16);

    for (size_t done = 0; done < length;) {
        struct diff_token token = {text + done, measure(text + done, length - done), false};
        g_array_append_val(tokens, token);
        done += token.length;
    }
    return tokens;
}

static bool same(const struct diff_token *a, const struct diff_token *b)
{
    return a->length == b->length && memcmp(a->text, b->text, a->length) == 0;
}

/* Where the search keeps how far into the old text it came with `edits` edits, on the diagonal x - y. */
static long *reach(GArray *trace, long edits, long diagonal)
{
    return &g_array_index(trace, long, (edits * (edits + 1) + diagonal + edits) / 2);
}

static bool came_by_adding(GArray *trace, long edits, long diagonal)
{
    if (diagonal == -edits || diagonal == edits)
        return diagonal == -edits;
    return *reach(trace, edits - 1, diagonal - 1) < *reach(trace, edits - 1, diagonal + 1);
}

/* Returns the fewest edits, or -1 if finding them is too much work. */
static long search(struct span before, struct span now, GArray *trace)
{
    long comparisons = 0;

    for (long edits = 0; edits <= DIFF_EDITS_MAX && comparisons < COMPARISONS_MAX; edits++) {
        g_array_set_size(trace, trace->len + edits + 1);
        for (long diagonal = -edits; diagonal <= edits; diagonal += 2) {
            long x = 0;
            if (edits && came_by_adding(trace, edits, diagonal))
                x = *reach(trace, edits - 1, diagonal + 1);
            else if (edits)
                x = *reach(trace, edits - 1, diagonal - 1) + 1;
            for (; x < before.count && x - diagonal < now.count; x++, comparisons++)
                if (!same(&before.tokens[x], &now.tokens[x - diagonal]))
                    break;
            *reach(trace, edits, diagonal) = x;
            if (x >= before.count && x - diagonal >= now.count)
                return edits;
        }
    }
    return -1;
}

static void mark_changes(struct span before, struct span now)
{
    g_autoptr(GArray) trace = g_array_new(false, true, sizeof(long));

    while (before.count && now.count && same(before.tokens, now.tokens)) {
        before = (struct span){before.tokens + 1, before.count - 1};
        now = (struct span){now.tokens + 1, now.count - 1};
    }
    while (before.count && now.count && same(&before.tokens[before.count - 1], &now.tokens[now.count - 1])) {
        before.count--;
        now.count--;
    }
    long edits = before.count && now.count ? search(before, now, trace) : -1;
    for (long i = 0; edits < 0 && i < before.count + now.count; i++)
        (i < before.count ? &before.tokens[i] : &now.tokens[i - before.count])->changed = true;
    for (long diagonal = before.count - now.count; edits > 0; edits--) {
        bool added = came_by_adding(trace, edits, diagonal);
        diagonal += added ? 1 : -1;
        long x = *reach(trace, edits - 1, diagonal);
        (added ? &now.tokens[x - diagonal] : &before.tokens[x])->changed = true;
    }
}

void diff_mark(struct diff_token *before, size_t before_count, struct diff_token *now, size_t now_count)
{
    mark_changes((struct span){before, (long)before_count}, (struct span){now, (long)now_count});
}

static void add_piece(GArray *pieces, enum diff_kind kind, const struct diff_token *token, bool join)
{
    struct diff_piece piece = {kind, token->text, token->length};
    struct diff_piece *last = pieces->len ? &g_array_index(pieces, struct diff_piece, pieces->len - 1) : NULL;

    if (join && last && last->kind == kind)
        last->length += token->length;
    else
        g_array_append_val(pieces, piece);
}

static GArray *compare_take(GArray *before_tokens, GArray *now_tokens, bool join)
{
    struct span before = {&g_array_index(before_tokens, struct diff_token, 0), before_tokens->len};
    struct span now = {&g_array_index(now_tokens, struct diff_token, 0), now_tokens->len};
    GArray *pieces = g_array_new(false, false, sizeof(struct diff_piece));

    mark_changes(before, now);
    for (long x = 0, y = 0; x < before.count || y < now.count;) {
        if (x < before.count && before.tokens[x].changed) {
            add_piece(pieces, DIFF_REMOVED, &before.tokens[x++], join);
        } else if (y < now.count && now.tokens[y].changed) {
            add_piece(pieces, DIFF_ADDED, &now.tokens[y++], join);
        } else {
            add_piece(pieces, DIFF_SAME, &now.tokens[y++], join);
            x++;
        }
    }
    g_array_unref(before_tokens);
    g_array_unref(now_tokens);
    return pieces;
}

GArray *diff_lines(const char *before, size_t before_length, const char *now, size_t now_length)
{
    return compare_take(split(before, before_length, line_length), split(now, now_length, line_length), false);
}

GArray *diff_words(const char *before, size_t before_length, const char *now, size_t now_length)
{
    return compare_take(split(before, before_length, text_word_length), split(now, now_length, text_word_length), true);
}

struct line_counts {
    size_t before;
    size_t now;
};

static void count_lines(struct line_counts *counts, const struct diff_piece *lines, size_t from, size_t to)
{
    for (size_t i = from; i < to; i++) {
        counts->before += lines[i].kind != DIFF_ADDED;
        counts->now += lines[i].kind != DIFF_REMOVED;
    }
}

static void append_hunk(GString *out, const struct diff_piece *lines, size_t count, struct line_counts above)
{
    struct line_counts inside = {0};

    count_lines(&inside, lines, 0, count);
    g_string_append_printf(out, "@@ -%zu,%zu +%zu,%zu @@\n", above.before + (inside.before > 0), inside.before,
                           above.now + (inside.now > 0), inside.now);
    for (size_t i = 0; i < count; i++) {
        g_string_append_c(out, " -+"[lines[i].kind]);
        g_string_append_len(out, lines[i].text, lines[i].length);
        if (lines[i].text[lines[i].length - 1] != '\n')
            g_string_append(out, "\n\\ No newline at end of file\n");
    }
}

GString *diff_unified(const char *name, const char *before, size_t before_length, const char *now, size_t now_length)
{
    g_autoptr(GArray) pieces = diff_lines(before, before_length, now, now_length);
    const struct diff_piece *lines = (const void *)pieces->data;
    GString *out = g_string_new(NULL);
    struct line_counts above = {0};
    size_t counted = 0;

    for (size_t first = 0; first < pieces->len; first++) {
        if (lines[first].kind == DIFF_SAME)
            continue;
        size_t last = first;
        for (size_t i = first; i < pieces->len && i <= last + 2 * CONTEXT_LINES + 1; i++)
            if (lines[i].kind != DIFF_SAME)
                last = i;
        size_t start = first - MIN(first, CONTEXT_LINES);
        size_t end = MIN(last + 1 + CONTEXT_LINES, pieces->len);

        if (name && !out->len)
            g_string_append_printf(out, "--- %s\n+++ %s\n", name, name);
        count_lines(&above, lines, counted, start);
        append_hunk(out, lines + start, end - start, above);
        counted = start;
        first = last;
    }
    return out;
}
