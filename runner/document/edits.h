/* Replacing parts of a text in the file that it came from, keeping that file's encoding, mark and line ends. */
#pragma once

#include "runner/document/markup.h"

/* An array of edits, for g_array_unref(). */
GArray *edits_new(void);

/* Replaces `span` of the text, as file_read_text() gave it. Edits must not overlap. Insertions at one place keep
 * their order. */
void edits_add(GArray *edits, struct span span, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Returns the file's `bytes` with the edits made. */
GString *edits_apply(GArray *edits, const GString *bytes);
