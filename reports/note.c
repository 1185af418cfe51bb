#include "reports/note.h"

#include "core/diff.h"
#include "reports/phrases.h"

#include <string.h>

enum {
    GLANCE_BYTES = 60,    /* in shorter texts the difference is plain to see */
    JOINED_GAP_BYTES = 2, /* differences this close together read as one */
    DIFFERENCES_MAX = 5,
};

static void note_clear(void *data)
{
    struct note *note = data;

    g_free(note->label);
    g_string_free(note->text, true);
    g_clear_pointer(&note->marks, g_array_unref);
}

GArray *notes_new(void)
{
    GArray *notes = g_array_new(false, false, sizeof(struct note));

    g_array_set_clear_func(notes, note_clear);
    return notes;
}

/* The result lasts until the next note is added. */
static struct note *add(GArray *notes, const char *label)
{
    struct note note = {.label = g_strdup(label), .text = g_string_new(NULL)};

    g_array_append_val(notes, note);
    return &g_array_index(notes, struct note, notes->len - 1);
}

void notes_add(GArray *notes, const char *label, const struct value *text)
{
    bool is_empty = value_is(text, VALUE_STRING) ? !value_string_length(text) : value_kind(text) == VALUE_NULL;

    if (!is_empty)
        append_value_text(add(notes, label)->text, text);
}

void notes_add_format(GArray *notes, const char *label, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_string_append_vprintf(add(notes, label)->text, format, arguments);
    va_end(arguments);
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

void notes_add_comparison(GArray *notes, const char *old_label, const struct value *old_text, const char *new_label,
                          const struct value *new_text)
{
    append_value_text(add(notes, old_label)->text, old_text);
    struct note *now = add(notes, new_label);
    struct note *before = now - 1;

    append_value_text(now->text, new_text);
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
    if (differences->len) {
        struct note *list = add(notes, "differs");
        g_string_assign(list->text, differences->str);
        list->lists_marks = true;
    }
}

static void add_statement(GArray *notes, const struct value *report, const struct value *claim)
{
    const struct value *quote = value_get(claim, "quote");
    double line = value_get_number(claim, "line", 0);

    if (line > 0 && *text_of(report, "kb"))
        notes_add_format(notes, "document", "%s:%.0f", text_of(report, "kb"), line);
    else
        notes_add(notes, "fixture", value_get(claim, "source"));
    notes_add(notes, "says", quote);
    if (!value_get_bool(claim, "disputes"))
        return;
    VALUE_EACH (other, value_get(claim, "lines"))
        if (other_index > 0)
            notes_add_format(notes, "also at", "%s:%.0f", text_of(report, "kb"), value_number(other));
    if (*text_of(claim, "lacks"))
        notes_add_format(notes, "lacks",
                         "“%s”: the entry has lost the false words, but not gained those of the correction",
                         text_of(claim, "lacks"));
}

static void add_correction(GArray *notes, const struct value *claim)
{
    const struct value *correction = value_get(claim, "correction");

    notes_add(notes, "correction", value_is(correction, VALUE_MAP) ? value_get(correction, "text") : correction);
}

void notes_add_dispute(GArray *notes, const struct value *report, const struct value *claim)
{
    add_statement(notes, report, claim);
    notes_add(notes, "observed", value_get(claim, "observed"));
    add_correction(notes, claim);
}

/* As "an exception that nothing expects: ..." does. */
static bool repeats(const struct value *failure, const struct value *observed)
{
    return value_string(failure) && value_string_length(observed) > GLANCE_BYTES &&
           g_str_has_suffix(value_string(failure), value_string(observed));
}

void notes_add_claim(GArray *notes, const struct value *report, const struct value *claim)
{
    const struct value *before = value_get(value_get(claim, "before"), "observed");
    const struct value *now = value_get(claim, "observed");

    if (value_get_is(claim, "outcome", "error"))
        notes_add(notes, "problem", *text_of(claim, "problem") ? value_get(claim, "problem") : now);
    else if (value_get_is(claim, "outcome", "gone"))
        notes_add(notes, "before", before);
    else if (before && (*text_of(claim, "change") || !value_equal(before, now)))
        notes_add_comparison(notes, "before", before, "now", now);
    else
        notes_add(notes, "observed", now);

    if (value_get_is(claim, "change", "reason"))
        notes_add(notes, "failed on", value_get(value_get(claim, "before"), "reason"));
    VALUE_EACH (failure, value_get(claim, "failures"))
        if (!repeats(failure, now))
            notes_add(notes, "failure", failure);
    if (value_get_bool(claim, "disputes") || value_get_number(claim, "line", 0) > 0)
        add_statement(notes, report, claim);
    if (value_get_bool(claim, "disputes"))
        add_correction(notes, claim);
}

static double percent(const struct value *map, const char *key)
{
    return 100 * value_get_number(map, key, 0);
}

static void add_arm(GArray *notes, const struct value *arm)
{
    GString *text = add(notes, *text_of(arm, "name") ? text_of(arm, "name") : "rate")->text;
    double errors = value_get_number(arm, "errors", 0);

    append_phrase(text, "%.0f of %.0f", value_get_number(arm, "successes", 0), value_get_number(arm, "samples", 0));
    if (value_is(value_get(arm, "low"), VALUE_NUMBER))
        append_phrase(text, "95%% interval %.0f%% to %.0f%%", percent(arm, "low"), percent(arm, "high"));
    if (errors > 0)
        append_phrase(text, "%.0f could not be run", errors);
}

void notes_add_experiment(GArray *notes, const struct value *claim)
{
    const struct value *experiment = value_get(claim, "experiment");
    const struct value *difference = value_get(experiment, "difference");
    const struct value *model = value_get(claim, "model");

    VALUE_EACH (arm, value_get(experiment, "arms"))
        if (value_get_number(arm, "samples", 0) > 0)
            add_arm(notes, arm);
    if (value_is(difference, VALUE_MAP))
        notes_add_format(notes, "difference", "%+.0f points, 95%% interval %+.1f to %+.1f",
                         percent(difference, "estimate"), percent(difference, "low"), percent(difference, "high"));
    if (value_get_is(experiment, "kind", "rate"))
        notes_add(notes, "target", value_get(experiment, "target"));
    notes_add(notes, "note", value_get(experiment, "note"));
    if (*text_of(model, "name"))
        notes_add_format(notes, "model", "%s, %s%s%.10s", text_of(model, "name"), text_of(claim, "evidence"),
                         *text_of(model, "recorded") ? ", recorded " : "", text_of(model, "recorded"));
}

void notes_add_rerun(GArray *notes, const struct value *claim)
{
    if (!*text_of(claim, "rerun"))
        return;
    struct note *note = add(notes, "rerun");

    g_string_assign(note->text, text_of(claim, "rerun"));
    note->is_command = true;
}

void notes_append_text(GString *out, const GArray *notes)
{
    for (size_t i = 0; i < notes->len; i++) {
        const struct note *note = &g_array_index(notes, struct note, i);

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
