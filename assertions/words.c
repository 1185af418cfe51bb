#include "assertions/words.h"

#include "core/text.h"

#include <string.h>

#define CLOSERS "])}>\"'"

struct value *words_split(const char *text, size_t length)
{
    struct value *words = value_new_list();
    const char *end = text + length;

    for (const char *at = text; at < end;) {
        const char *stop = at;

        while (at < end && !text_is_space(text_next(&at, end)))
            stop = at;
        if (stop > text)
            value_append_take(words, value_new_bytes(text, stop - text));
        text = at;
    }
    return words;
}

static bool is_one_of(char character, const char *set)
{
    return character && strchr(set, character);
}

static size_t skip_closers(const char *text, size_t length, size_t at)
{
    while (at < length && is_one_of(text[at], CLOSERS))
        at++;
    return at;
}

/* The length of the punctuation at `at` that stands alone, or 0. */
static size_t mark_length(const char *text, size_t length, size_t at)
{
    const char *here = text + at;
    size_t left = length - at;

    if (left >= 3 && memcmp(here, "...", 3) == 0)
        return 3;
    if (left >= 2 && memcmp(here, "--", 2) == 0)
        return 2;
    if (is_one_of(*here, ":,"))
        return left == 1 || !g_ascii_isdigit(here[1]);
    if (*here == '.')
        return at && here[-1] != '.' && skip_closers(text, length, at + 1) == length;
    return is_one_of(*here, ";@#$%&?!()[]{}<>");
}

static GString *space_out_marks(const char *text, size_t length)
{
    GString *spaced = g_string_sized_new(length);

    for (size_t at = 0; at < length;) {
        size_t mark = mark_length(text, length, at);

        if (mark)
            g_string_append_printf(spaced, " %.*s ", (int)mark, text + at);
        else if (text[at] == '"')
            g_string_append(spaced, !at || is_one_of(text[at - 1], " \t\n([{<") ? " `` " : " '' ");
        else
            g_string_append_c(spaced, text[at]);
        at += MAX(mark, 1);
    }
    return spaced;
}

/* Where a contraction such as "don't" or "gonna" is cut in two, or 0. */
static size_t contraction_cut(const char *word, size_t length)
{
    static const char *const endings[] = {"'s", "'m", "'d", "'ll", "'re", "'ve", "n't", "'"};
    static const struct {
        const char *word;
        size_t cut;
    } fused[] = {{"cannot", 3}, {"d'ye", 2},   {"gimme", 3}, {"gonna", 3}, {"gotta", 3},
                 {"lemme", 3},  {"more'n", 4}, {"'tis", 2},  {"'twas", 2}, {"wanna", 3}};

    for (size_t i = 0; i < G_N_ELEMENTS(fused); i++)
        if (strcmp(word, fused[i].word) == 0)
            return fused[i].cut;
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (g_str_has_suffix(word, endings[i]) && !g_str_has_suffix(word, "''"))
            return length - strlen(endings[i]);
    return 0;
}

struct value *words_treebank(const char *text, size_t length)
{
    text = text_trim(text, &length);
    g_autoptr(GString) spaced = space_out_marks(text, length);
    g_autoptr(Value) pieces = words_split(spaced->str, spaced->len);
    struct value *words = value_new_list();

    VALUE_EACH (piece, pieces) {
        const char *word = value_string(piece);
        size_t cut = contraction_cut(word, value_string_length(piece));

        if (cut)
            value_append_take(words, value_new_bytes(word, cut));
        value_append_take(words, value_new_bytes(word + cut, value_string_length(piece) - cut));
    }
    return words;
}

static bool ends_in_abbreviation(const char *text, size_t length)
{
    static const char *const known[] = {"mr.", "mrs.", "ms.",  "dr.",  "prof.", "st.",  "jr.",
                                        "sr.", "vs.",  "e.g.", "i.e.", "etc.",  "u.s.", NULL};
    size_t start = length;

    while (start && !g_ascii_isspace(text[start - 1]))
        start--;
    g_autofree char *word = g_strndup(text + start, length - start);
    return g_strv_contains(known, word);
}

struct value *words_sentences(const char *text, size_t length)
{
    struct value *sentences = value_new_list();
    size_t start = 0;

    for (size_t at = 0; at < length; at++) {
        size_t end = is_one_of(text[at], ".?!") ? skip_closers(text, length, at + 1) : length;

        if (end < length && g_ascii_isspace(text[end]) && !ends_in_abbreviation(text + start, end - start)) {
            value_append_take(sentences, words_treebank(text + start, end - start));
            start = end;
        }
    }
    value_append_take(sentences, words_treebank(text + start, length - start));
    return sentences;
}
