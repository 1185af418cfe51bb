/* A text as words, and the stretches in which two of them differ. For text_change.c. */
#pragma once

#include "core/diff.h"

/* A word is a name, number, time or version, such as granite4.1:3b; or an escape; or one other character. */
struct word {
    const char *text;
    size_t length;
    bool varies;         /* between runs of its side */
    bool is_loose;       /* those runs have more or fewer words here */
    bool is_covered;     /* a change that was found takes it in, or ends just before it */
    unsigned changed_in; /* how many runs of the other side lack it */
    unsigned resized_in; /* how many of them have more or fewer words here */
};

typedef struct word_list {
    struct word *words; /* with an empty one after the last, for what is added at the end */
    size_t count;
} WordList;

struct word_list word_list_split(const char *text);
void word_list_clear(struct word_list *list);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WordList, word_list_clear)

/* Indexes of words: from `start` up to, but without, `end`. */
struct word_range {
    size_t start;
    size_t end;
};

struct hunk {
    struct word_range old;
    struct word_range new;
};

/* Returns an array of struct hunk, in order. Lines are matched first, with any word that has a digit taken for any
 * other, so that a log with a number on every line costs little and stays in step. */
GArray *word_list_diff(const struct word_list *old, const struct word_list *new);

bool word_has_digit(const struct word *word);
guint64 word_hash(const struct word *word);
/* A hash to which all words with a digit are alike. */
guint64 word_shape(const struct word_list *list, struct word_range range);
