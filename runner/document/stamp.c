#include "runner/document/stamp.h"

#include "core/diff.h"
#include "core/file.h"
#include "core/folders.h"
#include "core/secrets.h"
#include "core/text.h"
#include "core/version.h"
#include "runner/document/edits.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define DAY_LENGTH ((int)sizeof "2027-01-02" - 1)
#define MODEL_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._:/@+-"

enum { IDS_COLUMNS = 120 };

struct stamper {
    const struct document *document;
    const char *text;
    const char *mellea;
    char day[DAY_LENGTH + 1];
    GDate date;
    GDate today;
    struct field example; /* a date of the document, whose markup new fields follow */
    GArray *edits;
    struct value *stamps; /* by entry: {verdict, verified} */
    struct value *absent; /* the ids that were judged, and that the document lacks */
    unsigned verdicts;
    unsigned dates;
    struct value *kept; /* why a stamp was left alone, to the ids of those entries */
    bool moved_header;
};

bool stamp_check_writable(const struct document *document, GError **error)
{
    const char *path = document_path(document);

    if (folders_is_installed(path)) {
        fail(error, "%s is the installed copy, which is never stamped", path);
        return fail_hint(error, "name your own document with --kb; 'stilltrue init' copies the fixtures");
    }
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return fail(error, "cannot stamp %s: it is not a regular file", path);
    return file_check_writable(path, error);
}

static void append_model(GString *out, const struct model_identity *model)
{
    /* A name comes from a server or a cassette, and must not become markup. */
    g_autofree char *safe = g_strcanon(g_strdup(model->name), MODEL_CHARACTERS, '?');
    GDate date;

    g_string_append(out, safe);
    if (model->recorded && field_parse_date(model->recorded, strlen(model->recorded), &date))
        g_string_append_printf(out, ", recorded %04d-%02d-%02d", date.year, date.month, date.day);
}

/* Of each model that gave evidence, examples aside, the oldest recording. */
static GPtrArray *models_of(const struct entry_result *judged)
{
    GPtrArray *models = g_ptr_array_new();

    EACH (const struct claim_result, claim, judged->claims) {
        struct model_identity *model = claim->model;
        bool is_new = model && model->name && !claim->example;

        EACH (const struct model_identity, known, models) {
            if (!is_new || !g_str_equal(known->name, model->name))
                continue;
            is_new = false;
            if (model->recorded && (!known->recorded || strcmp(model->recorded, known->recorded) < 0))
                models->pdata[known_index] = model;
        }
        if (is_new)
            g_ptr_array_add(models, model);
    }
    return models;
}

static char *verdict_text(const struct stamper *stamper, const struct entry_result *judged)
{
    g_autoptr(GPtrArray) models = models_of(judged);
    GString *text = g_string_new(NULL);

    g_string_printf(text, "%s on mellea %s", verdict_names[judged->verdict], stamper->mellea);
    EACH (const struct model_identity, model, models) {
        g_string_append(text, model_index ? "; " : models->len > 1 ? " (models " : " (model ");
        append_model(text, model);
    }
    if (models->len)
        g_string_append_c(text, ')');
    return g_string_free(text, false);
}

/* The label `word`, with its colon, marked up like the label of `example`. */
static char *label_like(const struct stamper *stamper, struct field example, const char *word)
{
    if (!example.present) {
        char first = stamper->text[document_entry_at(stamper->document, 0)->text.start];

        return g_strdup_printf(first == '#' || first == '*' ? "**%s**:" : "%s:", word);
    }
    g_autofree char *opening = g_strndup(stamper->text + example.whole.start, example.word.start - example.whole.start);
    g_autofree char *closing = *opening == '<' ? g_strconcat("</", opening + 1, NULL) : g_strdup(opening);
    const char *after = stamper->text + example.word.end;

    if (strncmp(after, closing, strlen(closing)) == 0)
        return g_strconcat(opening, word, closing, ":", NULL);
    if (*after == ':' && strncmp(after + 1, closing, strlen(closing)) == 0)
        return g_strconcat(opening, word, ":", closing, NULL);
    return g_strconcat(word, ":", NULL);
}

/* What parts the field from its neighbours. In a table, a bar would make another cell. */
static const char *separator_beside(const char *text, struct field field)
{
    static const char *const others[] = {" · ", " • ", "; "};
    size_t line = field.whole.start;

    while (line > 0 && text[line - 1] != '\n')
        line--;
    if (text[line + strspn(text + line, " ")] == '|')
        return "; ";
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        size_t length = strlen(others[i]);

        if (field.whole.start >= length && strncmp(text + field.whole.start - length, others[i], length) == 0)
            return others[i];
    }
    return " | ";
}

/* Where the field ends, together with any remark that follows its value. */
static size_t remark_end(const char *text, struct field field)
{
    size_t end = field.value.end;
    int depth = 0;

    for (const char *c = text + end; *c && *c != '\n'; c++) {
        depth += (*c == '(') - (*c == ')');
        if (depth <= 0 && (strchr("|;<\\", *c) || !strncmp(c, "·", strlen("·")) || !strncmp(c, "•", strlen("•"))))
            break;
        if (!g_ascii_isspace(*c))
            end = c + 1 - text;
    }
    return end;
}

static struct span at(size_t offset)
{
    return (struct span){offset, offset};
}

static void stamp_beside_date(struct stamper *stamper, struct fields fields, bool verified, const char *verdict)
{
    const char *text = stamper->text;
    struct span value = fields.date.value;
    bool empty = value.start == value.end;
    g_autofree char *label = label_like(stamper, fields.date, "Verdict");
    size_t end = remark_end(text, fields.date);

    if (verified)
        edits_add(stamper->edits, value, "%s%s%s", empty && text[value.start - 1] != ' ' ? " " : "", stamper->day,
                  empty && !strchr("\n;", text[value.end]) && (fields.verdict.present || end > value.end) ? " " : "");
    if (fields.verdict.present)
        return;
    const char *separator = separator_beside(text, fields.date);
    bool spaced = empty && !verified && text[end - 1] == ' ';
    edits_add(stamper->edits, at(end), "%s%s %s%s", separator + (spaced && *separator == ' '), label, verdict,
              strchr("\n \\<;", text[end]) ? "" : " ");
}

static void stamp_entry(struct stamper *stamper, const struct document_entry *entry, bool verified, const char *verdict)
{
    struct fields fields = entry->fields;
    struct field example = fields.verdict.present ? fields.verdict : stamper->example;
    g_autofree char *date_label = label_like(stamper, example, "Last-validated");
    g_autofree char *verdict_label = label_like(stamper, example, "Verdict");
    g_autofree char *date = verified ? g_strdup_printf("%s %s | ", date_label, stamper->day) : g_strdup("");

    if (fields.date.present)
        stamp_beside_date(stamper, fields, verified, verdict);
    else if (fields.verdict.present)
        edits_add(stamper->edits, at(fields.verdict.whole.start), "%s", date);
    else
        edits_add(stamper->edits, at(entry->text.end), "\n\n%s%s %s", date, verdict_label, verdict);
    if (fields.verdict.present)
        edits_add(stamper->edits, fields.verdict.value, "%s", verdict);
    struct value *stamp = value_ensure(stamper->stamps, entry->id, VALUE_MAP);
    value_set_string(stamp, "verdict", verdict);
    value_set_bool(stamp, "verified", verified);
    stamper->verdicts++;
    stamper->dates += verified;
}

static char *value_of(const struct document *document, struct field field)
{
    return g_strndup(document_text(document)->str + field.value.start, field.value.end - field.value.start);
}

/* Compares the first version in a text with the run's. Builds of one release are equal, and 0.7.x is 0.7. */
static int compare_with_run(const struct stamper *stamper, const char *text)
{
    const char *start = text + strcspn(text, G_CSET_DIGITS);
    g_autofree char *version = g_strndup(start, strspn(start, G_CSET_DIGITS G_CSET_a_2_z ".!-"));
    g_autofree char *ours = g_strndup(stamper->mellea, strcspn(stamper->mellea, "+"));

    for (size_t length = strlen(version); length && !version_is_valid(version);)
        version[--length] = '\0';
    return *version && version_is_valid(ours) ? version_compare(version, ours) : 0;
}

/* Why the entry's stamp may be newer than this run, or NULL. Only a verified one has a date, and that is a mere day,
 * so a stamp that the run did not find there counts as newer unless its version or its day shows otherwise. */
static const char *why_newer(const struct stamper *stamper, const struct document_entry *entry,
                             const struct entry_result *judged, const char *new_verdict)
{
    g_autofree char *day = value_of(stamper->document, entry->fields.date);
    g_autofree char *verdict = value_of(stamper->document, entry->fields.verdict);
    g_autofree char *stamp = document_stamp(stamper->document, entry);
    int version = compare_with_run(stamper, verdict);
    GDate date;
    /* A date in the future is a slip, and is replaced. */
    bool dated = field_parse_date(day, strlen(day), &date) && g_date_compare(&date, &stamper->today) <= 0;

    if (version > 0)
        return "judged on a newer mellea";
    if (dated && g_date_compare(&date, &stamper->date) > 0)
        return "validated after this run";
    bool is_older = version < 0 || (dated && g_date_compare(&date, &stamper->date) < 0 &&
                                    g_str_has_prefix(verdict, verdict_names[VERDICT_VERIFIED]));
    if (!*verdict || is_older || g_str_equal(verdict, new_verdict) || g_strcmp0(stamp, judged->stamp) == 0)
        return NULL;
    return "stamped since this run began";
}

static bool plan_entry(struct stamper *stamper, const struct document_entry *entry, const struct entry_result *judged,
                       GError **error)
{
    g_autofree char *verdict = verdict_text(stamper, judged);

    if (g_strcmp0(judged->digest, entry->digest) != 0) {
        fail_at(error, (struct place){g_intern_string(document_path(stamper->document)), entry->line, 1},
                "%s was not judged with the text that it has now, so nothing was stamped", entry->id);
        return fail_hint(error, "run 'stilltrue check' again with this document");
    }
    if (!field_is_verdict(verdict))
        return fail(error, "cannot stamp %s: '%s' is not a verdict on a version", entry->id, verdict);
    const char *newer = why_newer(stamper, entry, judged, verdict);
    if (newer)
        value_append_take(value_ensure(stamper->kept, newer, VALUE_LIST), value_new_string(entry->id));
    else
        stamp_entry(stamper, entry, judged->verdict == VERDICT_VERIFIED, verdict);
    return true;
}

static bool ran_whole(const struct entry_result *judged)
{
    return judged && judged->fixture && !judged->partial;
}

static bool plan(struct stamper *stamper, const struct run_result *report, GError **error)
{
    const struct document *document = stamper->document;
    const struct document_entry *entry;
    size_t count = 0;

    EACH (const struct entry_result, judged, report->entries)
        if (ran_whole(judged) && !document_find(document, judged->id))
            value_append_take(stamper->absent, value_new_string(judged->id));
    for (size_t i = 0; !stamper->example.present && (entry = document_entry_at(document, i)); i++)
        stamper->example = entry->fields.date;
    for (; (entry = document_entry_at(document, count)); count++) {
        const struct entry_result *judged = run_find_entry(report, entry->id);
        /* A verdict must not outlive its fixture, nor come along when an entry is copied to make another. */
        bool is_orphan =
            judged && judged->verdict == VERDICT_UNTESTED && !judged->partial && entry->fields.verdict.present;

        if ((ran_whole(judged) || is_orphan) && !plan_entry(stamper, entry, judged, error))
            return false;
    }

    struct span header = document_tested_against(document);
    stamper->moved_header = header.end && stamper->dates == count && !document_has_unknown_entry(document);
    g_autofree char *tested = value_of(document, (struct field){.value = header});
    if (stamper->moved_header && compare_with_run(stamper, tested) > 0) {
        stamper->moved_header = false;
        value_append_take(value_ensure(stamper->kept, "which names a newer mellea", VALUE_LIST),
                          value_new_string("“tested against”"));
    }
    if (stamper->moved_header)
        edits_add(stamper->edits, header, "%s", stamper->mellea);
    return true;
}

static bool reads_back(const struct stamper *stamper, const struct document_entry *entry, const struct document *after)
{
    const struct value *stamp = value_get(stamper->stamps, entry->id);
    const struct document_entry *stamped = after ? document_find(after, entry->id) : NULL;

    if (!stamped || !g_str_equal(stamped->digest, entry->digest))
        return false;
    g_autofree char *old_date = value_of(stamper->document, entry->fields.date);
    g_autofree char *date = value_of(after, stamped->fields.date);
    g_autofree char *verdict = value_of(after, stamped->fields.verdict);
    return g_str_equal(date, value_get_bool(stamp, "verified") ? stamper->day : old_date) &&
           (!stamp || value_get_is(stamp, "verdict", verdict));
}

/* In odd markup a stamp can run together with its neighbours, and so change an entry's words or be lost in them. */
static bool check_stamped(const struct stamper *stamper, const struct document *after, GError **error)
{
    const struct document_entry *entry;

    for (size_t i = 0; (entry = document_entry_at(stamper->document, i)); i++) {
        if (reads_back(stamper, entry, after))
            continue;
        fail_at(error, (struct place){g_intern_string(document_path(stamper->document)), entry->line, 1},
                "a stamp would run into the text of %s, so nothing was stamped", entry->id);
        return fail_hint(error, "give the entry one Last-validated field, on a line of its own");
    }
    return true;
}

/* A patched mellea or a checkout keeps its version, and must not pass for the release. */
static char *name_build(const struct run_result *report)
{
    const char *version = report->mellea;
    const char *source = value_get_string(report->versions, "source");

    if (!source || !value_get(report->versions, "built"))
        return g_strdup(version);
    return g_strdup_printf("%s%csource.%.8s", version, strchr(version, '+') ? '.' : '+', source);
}

static bool read_run(struct stamper *stamper, const struct run_result *report, GError **error)
{
    g_autoptr(GDateTime) local = report->started ? g_date_time_new_from_iso8601(report->started, NULL) : NULL;

    if (report->interrupted)
        return fail(error, "the run was interrupted, so nothing was stamped");
    if (!local || !stamper->mellea)
        return fail(error, "cannot stamp from a report that does not say when it started and on which mellea");

    g_autoptr(GDateTime) time = g_date_time_to_utc(local);
    g_autofree char *day = g_date_time_format(time, "%F");
    stamper->today = field_today();
    g_strlcpy(stamper->day, day, sizeof stamper->day);
    if (!field_parse_date(day, strlen(day), &stamper->date))
        return fail(error, "cannot stamp from a report that started on %s", day);
    return true;
}

static bool replace_unless_changed(const struct document *document, const GString *stamped, GError **error)
{
    const char *path = document_path(document);
    g_autoptr(GString) now = file_read(path, error);

    if (!now)
        return false;
    if (!g_string_equal(now, document_bytes(document))) {
        fail(error, "%s changed during the run, so nothing was stamped", path);
        return fail_hint(error, "run the command again");
    }
    return g_string_equal(now, stamped) || file_replace(path, stamped->str, stamped->len, error);
}

/* The lock makes the second of two stamps see the first one's change. */
static bool write_stamped(const struct document *document, const GString *stamped, GError **error)
{
    if (!stamp_check_writable(document, error))
        return false;
    int lock = open(document_path(document), O_RDONLY | O_CLOEXEC);
    if (lock < 0)
        return replace_unless_changed(document, stamped, error);
    flock(lock, LOCK_EX);
    bool written = replace_unless_changed(document, stamped, error);
    close(lock);
    return written;
}

static char *list_ids(const struct value *ids)
{
    g_autofree char *all = value_join(ids, ", ");

    return text_one_line(all, strlen(all), IDS_COLUMNS);
}

static void print_summary(const struct stamper *stamper, bool changed, bool dry_run)
{
    const char *path = document_path(stamper->document);
    g_autofree char *name = text_one_line(path, strlen(path), G_MAXSIZE);

    if (changed && !dry_run) {
        printf("Stamped %s: %u verdict%s, %u dated %s", name, stamper->verdicts, stamper->verdicts == 1 ? "" : "s",
               stamper->dates, stamper->day);
        if (stamper->moved_header)
            printf(", tested against mellea %s", stamper->mellea);
    } else if (!changed) {
        printf(stamper->verdicts ? "The stamps of %s are up to date" : "Nothing to stamp in %s", name);
    } else if (value_count(stamper->absent) || value_count(stamper->kept)) {
        printf("Nothing was written to %s", name);
    } else {
        return;
    }
    VALUE_EACH (ids, stamper->kept) {
        g_autofree char *shown = list_ids(ids);
        printf("; left alone %s, %s", shown, value_key_at(stamper->kept, ids_index));
    }
    if (value_count(stamper->absent)) {
        g_autofree char *shown = list_ids(stamper->absent);
        printf("; it has no entry for %s", shown);
    }
    puts(".");
}

static void print_diff(const struct document *document, const struct document *stamped)
{
    const char *path = document_path(document);
    const GString *before = document_text(document);
    const GString *after = document_text(stamped);
    g_autoptr(GString) diff = diff_unified(path, before->str, before->len, after->str, after->len);
    g_autoptr(GString) hidden = secrets_hide_output(diff->str, diff->len);
    g_autofree char *printable = text_printable(hidden->str, hidden->len);

    fputs(printable, stdout);
}

bool stamp_document(const struct document *document, const struct run_result *report, bool dry_run, GError **error)
{
    g_autoptr(GArray) edits = edits_new();
    g_autoptr(Value) stamps = value_new_map();
    g_autoptr(Value) absent = value_new_list();
    g_autoptr(Value) kept = value_new_map();
    g_autofree char *mellea = name_build(report);
    struct stamper stamper = {.document = document,
                              .text = document_text(document)->str,
                              .mellea = mellea,
                              .edits = edits,
                              .stamps = stamps,
                              .absent = absent,
                              .kept = kept};

    if (!read_run(&stamper, report, error) || !plan(&stamper, report, error))
        return false;
    g_autoptr(GString) stamped = edits_apply(edits, document_bytes(document));
    g_autoptr(Document) after = document_with_bytes(document, stamped);
    if (!check_stamped(&stamper, after, error))
        return false;
    if (dry_run)
        print_diff(document, after);
    else if (!write_stamped(document, stamped, error))
        return false;
    print_summary(&stamper, !g_string_equal(stamped, document_bytes(document)), dry_run);
    return true;
}
