/* A labelled line about a claim or a test, such as `before  ValueError: ...`. Notes are kept in a GPtrArray. */
#pragma once

#include "core/value.h"
#include "reports/style.h"
#include "reports/word_diff.h"

enum {
    NOTE_LABEL_COLUMNS = 12,
    GLANCE_BYTES = 60, /* a shorter text is taken in at a glance */
};

struct note {
    char *label;
    GString *text;
    bool is_command;
    bool lists_marks; /* it says in words what the marks of the notes before it show */
    GArray *marks;    /* of struct mark: where it differs from its counterpart, in order; or NULL */
    enum style mark_style;
};

GPtrArray *notes_new(void);

/* Adds a note, unless the value is null or empty. */
void notes_add(GPtrArray *notes, const char *label, const char *text);
void notes_add_value(GPtrArray *notes, const char *label, const struct value *text);
struct note *notes_add_format(GPtrArray *notes, const char *label, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Adds two notes with the words that differ marked, and where those are hard to spot, a third that lists them. */
void notes_add_comparison(GPtrArray *notes, const char *old_label, const char *old_text, const char *new_label,
                          const char *new_text);

void notes_add_rerun(GPtrArray *notes, const char *command);

/* Appends the notes as plain lines, `label: text`. */
void notes_append_text(GString *out, const GPtrArray *notes);

/* Calls `write` for each stretch of a note's text, with the mark's style or STYLE_PLAIN. */
void note_each_stretch(const struct note *note, void (*write)(void *to, enum style, const char *text, size_t length),
                       void *to);
