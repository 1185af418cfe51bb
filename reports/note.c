#include "reports/note.h"

#include "core/diff.h"
#include "core/phrase.h"

#include <string.h>

enum {
    JOINED_GAP_BYTES = 2, /* differences this close together read as one */
    DIFFERENCES_MAX = 5,
};

static void note_free(void *data)
{
    struct note *note = data;

    g_free(note->label);
    g_string_free(note->text, true);
    g_clear_pointer(&note->marks, g_array_unref);
    g_free(note);
}

GPtrArray *notes_new(void)
{
    return g_ptr_array_new_with_free_func(note_free);
}

static struct note *add(GPtrArray *notes, const char *label, const char *text)
{
    struct note *note = g_new(struct note, 1);

    *note = (struct note){.label = g_strdup(label), .text = g_string_new(text)};
    g_ptr_array_add(notes, note);
    return note;
}

void notes_add(GPtrArray *notes, const char *label, const char *text)
{
    if (text && *text)
        add(notes, label, text);
}

void notes_add_value(GPtrArray *notes, const char *label, const struct value *text)
{
    bool is_empty = value_is(text, VALUE_STRING) ? !value_string_length(text) : value_kind(text) == VALUE_NULL;

    if (!is_empty)
        append_value_text(add(notes, label, NULL)->text, text);
}

struct note *notes_add_format(GPtrArray *notes, const char *label, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_string_append_vprintf(add(notes, label, NULL)->text, format, arguments);
    va_end(arguments);
    return notes->pdata[notes->len - 1];
}

/* Fills both notes' marks so that the Nth of one is replaced by the Nth of the other. Returns the bytes in common. */
static size_t mark_differences(struct note *before, struct note *now)
{
    g_autoptr(GArray) pieces = diff_words(before->text->str, before->text->len, now->text->str, now->text->len);
    struct mark removed = {0};
    struct mark added = {0};
    size_t common = 0;

    before->marks = g_array_new(false, false, sizeof(struct mark));
    now->marks = g_array_new(false, false, sizeof(struct mark));
    for (size_t i = 0; i < pieces->len; i++) {
        const struct diff_piece *piece = &g_array_index(pieces, struct diff_piece, i);
        bool is_last = i + 1 == pieces->len;
        bool is_gap = piece->kind == DIFF_SAME && (piece->length > JOINED_GAP_BYTES || !i || is_last);

        if (!is_gap) {
            removed.length += piece->kind == DIFF_ADDED ? 0 : piece->length;
            added.length += piece->kind == DIFF_REMOVED ? 0 : piece->length;
        }
        if ((is_gap || is_last) && removed.length + added.length) {
            g_array_append_val(before->marks, removed);
            g_array_append_val(now->marks, added);
        }
        if (is_gap) {
            common += piece->length;
            removed = (struct mark){removed.start + removed.length + piece->length, 0};
            added = (struct mark){added.start + added.length + piece->length, 0};
        }
    }
    return common;
}

static void append_marked(GString *out, const struct note *note, size_t index)
{
    const struct mark *mark = &g_array_index(note->marks, struct mark, index);

    g_string_append_len(g_string_append(out, "“"), note->text->str + mark->start, mark->length);
    g_string_append(out, "”");
}

static void describe_difference(GString *out, const struct note *before, const struct note *now, size_t index)
{
    bool removes = g_array_index(before->marks, struct mark, index).length > 0;
    bool adds = g_array_index(now->marks, struct mark, index).length > 0;

    g_string_assign(out, !removes ? "adds " : !adds ? "drops " : "");
    if (removes)
        append_marked(out, before, index);
    if (removes && adds)
        g_string_append(out, " → ");
    if (adds)
        append_marked(out, now, index);
}

/* Such as `"slot" → "stub"`, for a reader who has no colours to go by. */
static void describe_differences(GString *out, const struct note *before, const struct note *now)
{
    g_autoptr(GString) difference = g_string_new(NULL);
    size_t listed = 0;

    for (size_t i = 0; i < now->marks->len; i++) {
        describe_difference(difference, before, now, i);
        if (strstr(out->str, difference->str))
            continue;
        if (++listed > DIFFERENCES_MAX) {
            append_phrase(out, "and more");
            return;
        }
        append_phrase(out, "%s", difference->str);
    }
}

void notes_add_comparison(GPtrArray *notes, const char *old_label, const char *old_text, const char *new_label,
                          const char *new_text)
{
    struct note *before = add(notes, old_label, old_text);
    struct note *now = add(notes, new_label, new_text);

    before->mark_style = STYLE_BAD;
    now->mark_style = STYLE_GOOD;

    size_t longer = MAX(before->text->len, now->text->len);
    g_autoptr(GString) differences = g_string_new(NULL);
    if (mark_differences(before, now) < MIN(before->text->len, now->text->len) / 2) {
        g_array_set_size(before->marks, 0);
        g_array_set_size(now->marks, 0);
    } else if (longer > GLANCE_BYTES) {
        describe_differences(differences, before, now);
    }
    if (differences->len)
        add(notes, "differs", differences->str)->lists_marks = true;
}

void notes_add_rerun(GPtrArray *notes, const char *command)
{
    if (command && *command)
        add(notes, "rerun", command)->is_command = true;
}

void notes_append_text(GString *out, const GPtrArray *notes)
{
    EACH (const struct note, note, notes) {
        g_string_append_printf(out, "%s%s: ", out->len ? "\n" : "", note->label);
        g_string_append_len(out, note->text->str, note->text->len);
    }
}

void note_each_stretch(const struct note *note, void (*write)(void *to, enum style, const char *text, size_t length),
                       void *to)
{
    size_t done = 0;

    for (size_t i = 0; note->marks && i < note->marks->len; i++) {
        const struct mark *mark = &g_array_index(note->marks, struct mark, i);

        write(to, STYLE_PLAIN, note->text->str + done, mark->start - done);
        if (mark->length)
            write(to, note->mark_style, note->text->str + mark->start, mark->length);
        done = mark->start + mark->length;
    }
    write(to, STYLE_PLAIN, note->text->str + done, note->text->len - done);
}
