/* What differs between the texts that two sides gave, once what also differs between runs of one side is set aside.
 *
 * A word has changed if every run of its side has it and no run of the other does. A reading of the clock or an address
 * in memory has not, if the other side has one in its place: two quick runs may well print the same. */
#pragma once

#include <glib.h>

enum { ROUNDS_MAX = 8 };

/* When a run began and ended, by the wall clock. */
struct run_time {
    gint64 start_us;
    gint64 end_us;
};

/* The same text in each run of one side. The first run is the one that is compared. */
struct side_texts {
    size_t count;
    const char *texts[ROUNDS_MAX];
    const struct run_time *times;
};

enum text_kind {
    TEXT_WHOLE,   /* one value: all of its changes are one */
    TEXT_LINES,   /* changes with an unchanged line between them are separate */
    TEXT_PRINTED, /* so are those on different lines, and a duration that fits into the run may be a reading */
};

struct text_change {
    char *removed; /* only the words that changed, with those that vary masked: the same wherever the change shows */
    char *added;
    char *label; /* the last steady words before it on its line, which may say what it is the value of */
    char *old;   /* with their context. Neither is cut inside a word, and they are never alike */
    char *new;
    bool is_scattered; /* unchanged words stand between those that changed */
    bool reorders;     /* the two texts have the same words */
    bool is_noise;
};

/* Returns an array of struct text_change, in the order of the text. */
GPtrArray *text_changes(const struct side_texts *old, const struct side_texts *new, enum text_kind kind);

/* The same for texts that differ only in words with digits. */
guint64 text_shape(const char *text);

/* The first words, in about that many bytes, and "…" if there are more. */
char *text_opening(const char *text, size_t bytes);
