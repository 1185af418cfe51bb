/* Finds, among many texts, the one most like another, with bounded work. */
#pragma once

#include <glib.h>

struct nearest_text;

struct nearest_text *nearest_text_new(void);
void nearest_text_free(struct nearest_text *nearest_text);

/* Keeps a small sketch of the text. Returns false once it wants no more. */
bool nearest_text_add(struct nearest_text *nearest_text, gint64 id, const char *text, size_t length);

/* The id of the nearest text, or -1 if there are none. After very many searches only the first texts are compared. */
gint64 nearest_text_find(struct nearest_text *nearest_text, const char *text, size_t length);
