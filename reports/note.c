#include "reports/note.h"

#include "core/phrase.h"

#include <string.h>

enum { DIFFERENCES_MAX = 5, DIFFERENCE_COLUMNS = 300 };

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

/* Such as `“slot” → “stub”`, for a reader who has no colours to go by. Returns whether it reveals what cannot be seen.
 */
static bool describe_differences(GString *out, const GArray *replacements, const GString *old, const GString *new)
{
    size_t listed = 0;
    bool reveals = false;

    for (size_t i = 0; i < replacements->len && listed <= DIFFERENCES_MAX; i++) {
        g_auto(ShownReplacement) sides =
            replacement_show(&g_array_index(replacements, struct replacement, i), old, new, DIFFERENCE_COLUMNS);
        g_autofree char *difference = !*sides.removed ? g_strdup_printf("adds “%s”", sides.added)
                                      : !*sides.added ? g_strdup_printf("drops “%s”", sides.removed)
                                                      : g_strdup_printf("“%s” → “%s”", sides.removed, sides.added);

        reveals |= sides.reveals;
        if (!strstr(out->str, difference))
            append_phrase(out, "%s", ++listed > DIFFERENCES_MAX ? "and more" : difference);
    }
    return reveals;
}

void notes_add_comparison(GPtrArray *notes, const char *old_label, const char *old_text, const char *new_label,
                          const char *new_text)
{
    struct note *before = add(notes, old_label, old_text);
    struct note *now = add(notes, new_label, new_text);
    g_autoptr(GArray) replacements = word_diff(before->text, now->text);
    g_autoptr(GString) differences = g_string_new(NULL);
    size_t common = before->text->len, shorter = MIN(before->text->len, now->text->len);

    before->mark_style = STYLE_BAD;
    now->mark_style = STYLE_GOOD;
    before->marks = g_array_new(false, false, sizeof(struct mark));
    now->marks = g_array_new(false, false, sizeof(struct mark));
    for (size_t i = 0; i < replacements->len; i++) {
        const struct replacement *replacement = &g_array_index(replacements, struct replacement, i);

        g_array_append_val(before->marks, replacement->removed);
        g_array_append_val(now->marks, replacement->added);
        common -= replacement->removed.length;
    }
    if (!replacements->len && strstr(now->text->str, "…"))
        add(notes, "differs", "nowhere in what was kept; the text that was cut at “…” may");
    bool reveals = describe_differences(differences, replacements, before->text, now->text);
    /* A format that cuts texts might leave only a start that they share. */
    bool start_alike = replacements->len && g_array_index(before->marks, struct mark, 0).start > GLANCE_BYTES;
    bool are_unlike = common < shorter / 2 && !start_alike;

    if (are_unlike) {
        g_array_set_size(before->marks, 0);
        g_array_set_size(now->marks, 0);
    }
    if (reveals ||
        (differences->len && !are_unlike && shorter && MAX(before->text->len, now->text->len) > GLANCE_BYTES))
        add(notes, "differs", differences->str)->lists_marks = !reveals;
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
