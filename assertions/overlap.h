/* How alike two texts are. Words and sentences are as words.h gives them. Scores run from 0 to 1. */
#pragma once

#include "core/value.h"

/* Cells in the table of a comparison whose cost is the product of two lengths. */
enum { OVERLAP_CELLS_MAX = 200 * 1000 * 1000 };

/* Sets the edit distance in UTF-16 units, or any larger number if it is above `most`. Fails past the limit. */
bool overlap_edit_distance(const struct value *a, const struct value *b, double most, size_t *distance, GError **error);

/* The F1 of single words. */
double overlap_rouge_1(const struct value *candidate, const struct value *reference);

/* The F1 of the longest common subsequences of sentences. Fails past the limit. */
bool overlap_rouge_l(const struct value *candidate, const struct value *reference, double *score, GError **error);

/* Over runs of up to four words, against a list of references. */
double overlap_bleu(const struct value *candidate, const struct value *references);
double overlap_gleu(const struct value *candidate, const struct value *references);
