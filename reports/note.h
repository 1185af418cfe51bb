/* A labelled line about a claim or a test, such as `before  ValueError: ...`. Notes are kept in a GArray. */
#pragma once

#include "core/value.h"
#include "reports/style.h"

enum { NOTE_LABEL_COLUMNS = 12 };

/* The bytes of a note in which it differs from its counterpart. */
struct mark {
    size_t start;
    size_t length;
};

struct note {
    char *label;
    GString *text;
    bool is_command;
    bool lists_marks; /* it says in words what the marks of the notes before it show */
    GArray *marks;    /* of struct mark, in order; or NULL */
    enum style mark_style;
};

GArray *notes_new(void);

/* Adds a note, unless the value is null or empty. */
void notes_add(GArray *notes, const char *label, const struct value *text);
void notes_add_format(GArray *notes, const char *label, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Adds two notes with the words that differ marked, and where those are hard to spot, a third that lists them. */
void notes_add_comparison(GArray *notes, const char *old_label, const struct value *old_text, const char *new_label,
                          const struct value *new_text);

/* Adds what is known of a claim: before and now, or what was observed; why it fails; what the document says. */
void notes_add_claim(GArray *notes, const struct value *report, const struct value *claim);

/* Adds where the document makes a claim, in what words, what mellea did instead, and the correction. */
void notes_add_dispute(GArray *notes, const struct value *report, const struct value *claim);

/* Adds an experiment's counts and intervals, and the model that it ran on. */
void notes_add_experiment(GArray *notes, const struct value *claim);

void notes_add_rerun(GArray *notes, const struct value *claim);

/* Appends the notes as plain lines, `label: text`. */
void notes_append_text(GString *out, const GArray *notes);

/* Calls `write` for each stretch of a note's text, with the mark's style or STYLE_PLAIN. */
void note_each_stretch(const struct note *note, void (*write)(void *to, enum style, const char *text, size_t length),
                       void *to);
