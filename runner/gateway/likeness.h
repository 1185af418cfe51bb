/* Finds, among many texts, the one most like another, with bounded work. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct likeness;

struct likeness *likeness_new(void);
void likeness_free(struct likeness *likeness);

/* Keeps a small sketch of the text. Returns false once it wants no more. */
bool likeness_add(struct likeness *likeness, gint64 id, const char *text, size_t length);

/* The id of the nearest text, or -1 if there are none. After very many searches only the first texts are compared. */
gint64 likeness_nearest(struct likeness *likeness, const char *text, size_t length);
