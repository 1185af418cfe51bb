/* Where two texts differ, shown so that the difference can be seen. */
#pragma once

#include <glib.h>

/* A stretch of bytes in a text. */
struct mark {
    size_t start;
    size_t length;
};

/* Either side may be empty. */
struct replacement {
    struct mark removed;
    struct mark added;
};

/* Returns an array of struct replacement, in order. */
GArray *word_diff(const GString *old, const GString *new);

/* The two sides of a replacement, each on one line. */
typedef struct shown_replacement {
    char *removed;
    char *added;
    bool reveals; /* they would look alike, so their spaces and invisible characters are spelled out */
} ShownReplacement;

/* Cuts them between words, to about `columns` together, but never so that they are alike. */
struct shown_replacement replacement_show(const struct replacement *replacement, const GString *old, const GString *new,
                                          size_t columns);
void shown_replacement_clear(struct shown_replacement *shown);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ShownReplacement, shown_replacement_clear)

/* Text that both have, on one line, with "…" for all but about `head` columns of its start and `tail` of its end. */
char *word_diff_context(const char *text, size_t length, size_t head, size_t tail);
