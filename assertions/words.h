/* Splits text into words, in the ways that promptfoo's text metrics do. Each result is a list of text. */
#pragma once

#include "core/value.h"

/* At blanks. */
struct value *words_split(const char *text, size_t length);

/* By the Penn Treebank's rules, for lower-case text: punctuation and the endings of contractions stand alone, but a
 * full stop only at the very end. */
struct value *words_treebank(const char *text, size_t length);

/* A list of sentences, each as words_treebank() gives it. */
struct value *words_sentences(const char *text, size_t length);
