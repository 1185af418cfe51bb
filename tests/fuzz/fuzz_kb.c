/* The input is a KB document. Stamping it keeps its entries and their text, dates only what is verified, and twice is
 * once. */
#include "tests/fuzz/harness.h"

#include "core/file.h"
#include "runner/document/stamp.h"

#include <string.h>

#define DAY "2099-06-01" /* or an entry that was validated later would be left alone */

static struct document *load(const char *path)
{
    g_autoptr(Value) headings = value_new_map();
    g_autoptr(GError) error = NULL;

    value_set_string(headings, "KB10", "Negative constraints");
    struct document *document = document_load(path, headings, &error);
    PROMISE_ERROR_UNLESS(document, error);
    return document;
}

static bool is_verified(size_t index, size_t choices)
{
    return !(choices >> (index % 4) & 1);
}

static bool stamp(const struct document *document, size_t choices, bool dry_run)
{
    auto_record struct run_result *report = RECORD_NEW(run_result);
    const struct document_entry *entry;

    report->mellea = g_strdup("0.7.0");
    report->started = g_strdup(DAY "T12:00:00Z");
    for (size_t i = 0; (entry = document_entry_at(document, i)); i++) {
        struct entry_result *judged = run_ensure_entry(report, entry->id);

        judged->digest = g_strdup(entry->digest);
        judged->stamp = document_stamp(document, entry);
        judged->fixture = g_strdup("fixture.yaml");
        judged->verdict = is_verified(i, choices) ? VERDICT_VERIFIED : VERDICT_DISPUTED;
    }
    return stamp_document(document, report, dry_run, NULL);
}

static char *date_of(const struct document *document, const struct document_entry *entry)
{
    struct span date = entry->fields.date.value;

    return g_strndup(document_text(document)->str + date.start, date.end - date.start);
}

static void compare_entries(const struct document *before, const struct document *after, size_t choices)
{
    const struct document_entry *old;
    size_t i = 0;

    for (; (old = document_entry_at(before, i)); i++) {
        const struct document_entry *new = document_entry_at(after, i);

        PROMISE(new && g_str_equal(new->id, old->id));
        PROMISE(g_str_equal(new->digest, old->digest));
        g_autofree char *old_date = date_of(before, old);
        g_autofree char *new_date = date_of(after, new);
        PROMISE(g_str_equal(new_date, old_date) || (is_verified(i, choices) && g_str_equal(new_date, DAY)));
    }
    PROMISE(!document_entry_at(after, i));
}

static void look_up(const struct document *document)
{
    const struct document_entry *entry;

    for (size_t i = 0; (entry = document_entry_at(document, i)); i++) {
        unsigned line = document_says(document, entry, entry->title);
        g_autofree char *text = document_line(document, MAX(line, entry->line));

        PROMISE(document_find(document, entry->id) == entry);
        PROMISE(text && (line == 0 || line >= entry->line));
    }
    document_has_unknown_entry(document);
}

void fuzz_one(const char *bytes, size_t length)
{
    const char *path = fuzz_file("kb.md", bytes, length);
    g_autoptr(Document) original = load(path);
    size_t choices = length;

    if (!original)
        return;
    look_up(original);
    bool stampable = stamp(original, choices, true);
    PROMISE(stamp(original, choices, false) == stampable);
    g_autoptr(Document) once = load(path);
    PROMISE(once != NULL);
    compare_entries(original, once, choices);
    PROMISE(stamp(once, choices, false) == stampable);
    g_autoptr(GString) twice = file_read(path, NULL);
    PROMISE(g_string_equal(twice, document_bytes(once)));
}
