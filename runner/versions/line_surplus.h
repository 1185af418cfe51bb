/* Lines that come in another order in each run, as concurrent tasks print them, have no place at which to compare their
 * words. They are counted instead. For text_change.c. */
#pragma once

#include "runner/versions/text_change.h"
#include "runner/versions/word_list.h"

/* The lines, sorted, that every run of `side` has equally often, and every run of `other` equally and less often.
 * `first` is the first text of `side`. Its lines with a word that `is_covered` are left out, and so are those
 * that may tell how long something took. */
char *line_surplus(const struct word_list *first, const struct side_texts *side, const struct side_texts *other);
