/* The differences between two texts, by line or by word, with bounded work.
 *
 * Up to DIFF_EDITS_MAX added and removed lines or words, a diff is as short as it can be. Past that, all that lies
 * between the first difference and the last is given as removed and added, which is longer but still true. */
#pragma once

#include <glib.h>

enum { DIFF_EDITS_MAX = 1000 };

enum diff_kind { DIFF_SAME, DIFF_REMOVED, DIFF_ADDED };

struct diff_piece {
    enum diff_kind kind;
    const char *text; /* inside one of the two texts */
    size_t length;
};

/* Returns an array of struct diff_piece, a line each with its line end. Removed lines come before added ones. */
GArray *diff_lines(const char *before, size_t before_length, const char *now, size_t now_length);

/* Likewise by words and marks, with neighbours of one kind joined into one piece. */
GArray *diff_words(const char *before, size_t before_length, const char *now, size_t now_length);

struct diff_token {
    const char *text;
    size_t length;
    bool changed;
};

/* Sets `changed` on the tokens, of any kind, that the other text lacks. */
void diff_mark(struct diff_token *before, size_t before_count, struct diff_token *now, size_t now_count);

/* The changes to the file `name`, as `diff -u` prints them and `patch` reads them. Empty if there are none. With a
 * NULL name, the two lines that name the file are left out. */
GString *diff_unified(const char *name, const char *before, size_t before_length, const char *now, size_t now_length);
