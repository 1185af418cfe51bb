#include "tests/unit/unit.h"

#include "core/file.h"
#include "runner/document/stamp.h"

#include <stdio.h>

#define DAY "2026-06-01"
#define VERIFIED "verified on mellea 0.7.0"
#define DISPUTED "disputed on mellea 0.7.0"
#define BOM "\xEF\xBB\xBF"

static char *path;

static struct document *load_bytes(const char *bytes, gssize length, GError **error)
{
    g_autoptr(Value) headings = value_new_map();

    value_set_string(headings, "KB10", "Negative constraints");
    remove(path);
    assert_true(g_file_set_contents_full(path, bytes, length, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return document_load(path, headings, error);
}

static struct document *load(const char *text)
{
    g_autoptr(GError) error = NULL;
    struct document *document = load_bytes(text, -1, &error);

    assert_string_equal(error ? error->message : "", "");
    return document;
}

/* Each letter of `verdicts` is for one entry: verified, disputed, partly selected, no fixture, or absent (-). */
static struct run_result *report_on(const struct document *document, const char *verdicts)
{
    struct run_result *report = RECORD_NEW(run_result);
    const struct document_entry *entry;

    report->mellea = g_strdup("0.7.0");
    report->started = g_strdup(DAY "T23:59:59Z");
    for (size_t i = 0; (entry = document_entry_at(document, i)) && verdicts[i]; i++) {
        struct entry_result *judged = RECORD_NEW(entry_result);

        g_ptr_array_add(report->entries, judged);
        judged->id = g_strdup(verdicts[i] == '-' ? "KB999" : entry->id);
        judged->digest = g_strdup(entry->digest);
        judged->stamp = document_stamp(document, entry);
        judged->verdict = verdicts[i] == 'd' ? VERDICT_DISPUTED : VERDICT_VERIFIED;
        judged->fixture = g_strdup(verdicts[i] == 'n' ? NULL : "kb.yaml");
        judged->partial = verdicts[i] == 'p';
    }
    return report;
}

static char *contents(void)
{
    return g_string_free(file_read(path, NULL), false);
}

static char *digests_of(const char *text)
{
    g_autoptr(Document) document = load(text);
    GString *digests = g_string_new(NULL);

    for (size_t i = 0; document_entry_at(document, i); i++)
        g_string_append(digests, document_entry_at(document, i)->digest);
    return g_string_free(digests, false);
}

static char *stamp(const char *text, const char *verdicts)
{
    g_autoptr(Document) document = load(text);
    auto_record struct run_result *report = report_on(document, verdicts);

    assert_true(stamp_document(document, report, false, NULL));
    return contents();
}

/* Stamping gives `expected`, twice is once, and no entry counts as edited by it. */
static void assert_stamps(const char *text, const char *verdicts, const char *expected)
{
    g_autofree char *once = stamp(text, verdicts);
    g_autofree char *twice = stamp(once, verdicts);
    g_autofree char *digests_before = digests_of(text);
    g_autofree char *digests_after = digests_of(once);

    assert_string_equal(once, expected);
    assert_string_equal(twice, expected);
    assert_string_equal(digests_after, digests_before);
}

TEST(entries_are_found_in_any_markup)
{
    static const char *const cases[][2] = {
        {"# KB\n## KB1: One\n#### KB2: `Two` ##\n", "KB1@2 One;KB2@3 Two;"},
        {"KB1: One\ntext\n\n**KB2: Two**\n**KB3**: Three", "KB1@1 One;KB2@4 Two;KB3@5 Three;"},
        {BOM "## KB1: One\r\n## KB2 — Two\r\n", "KB1@1 One;KB2@2 Two;"},
        {"---\nKB9: no\n---\nKB1: One\n===\n", "KB1@4 One;"},
        {"---\n## KB1: One\n---\n## KB2: Two\n", "KB1@2 One;KB2@4 Two;"},
        {"## KB1: One\n````md\n```\n## KB2: no\n```\n````\n~~~\nKB3: no\n~~~\n", "KB1@1 One;"},
        {"## KB1: One\n1. ```\n   KB2: no\n   ```\n```code``` inline\nKB3: Three", "KB1@1 One;KB3@6 Three;"},
        {"<!--\n## KB2: no\n-->\n## KB1: One\n    KB3: no\n> KB4: no\n", "KB1@4 One;"},
        {"- KB2: no\nKB1: listed\n## KB1: One\n## KB1 and KB2 compared\n## KBs: no\n", "KB1@3 One;"},
        {"- Negative constraints\n## KB9: Nine\n## *negative* constraints\n",
         "KB9@2 Nine;KB10@3 negative constraints;"},
        {"## Negative constraints\n## KB10: Ten\n", "KB10@2 Ten;"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Document) document = load(cases[i][0]);
        g_autoptr(GString) found = g_string_new(NULL);
        const struct document_entry *entry;

        for (size_t j = 0; (entry = document_entry_at(document, j)); j++)
            g_string_append_printf(found, "%s@%u %s;", entry->id, entry->line, entry->title);
        assert_string_equal(found->str, cases[i][1]);
    }
}

TEST(a_document_that_cannot_be_trusted_is_refused)
{
    static const char *const cases[][2] = {
        {"", "has no entries"},
        {"# Notes\nKB1 is elsewhere.\n", "has no entries"},
        {"## KB1: a\n\n## KB1: b\n", "KB1 is here a second time; it first starts on line 1"},
        {"## KB1: a\n```python\n## KB2: b\n", "this code fence is never closed"},
        {"## KB1: a\n<!-- todo\n## KB2: b\n", "this comment is never closed"},
        {"## KB1: a\ncaf\xe9\n", ":2: this is not UTF-8"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;

        assert_null(load_bytes(cases[i][0], -1, &error));
        assert_contains(error->message, cases[i][1]);
    }
}

TEST(look_ups_ignore_marks_case_and_line_breaks)
{
    g_autoptr(Document) document = load("## KB1: The title\n"
                                        "It is **NOT** a `Pydantic`\n"
                                        "> model, and it doesn’t call f(\n"
                                        "    ctx, result) or last\\_output().\n"
                                        "- See [the manual](https://example.org/a) for ÉTÉ.\n"
                                        "### Detail\n"
                                        "table[key](argument)\n"
                                        "**Last-validated**: 2026-01-01 | **Verdict**: resolved on mellea 0.5.0\n"
                                        "## Appendix\n"
                                        "afterword\n");
    static const struct {
        const char *words;
        unsigned line;
    } cases[] = {
        {"the title", 1},
        {"is not a pydantic model", 2},
        {"doesn't", 3},
        {"f(ctx, result)", 3},
        {"`last_output()`", 4},
        {"the manual for été", 5},
        {"(argument)", 7},
        {"isnot", 0},
        {"resolved", 0},
        {"afterword", 0},
        {"**", 0},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_int_equal(document_says(document, document_find(document, "KB1"), cases[i].words), cases[i].line);
}

TEST(the_digest_changes_with_the_words_alone)
{
    static const char original[] = "## KB1: a\nx < 3\n\nif n < 4 | Last-validated: 2026-01-01\n";
    static const struct {
        const char *text;
        bool same;
    } cases[] = {
        {BOM "### KB1: a\r\n\r\nx < 3  \r\nif n < 4 | Last-validated: 1 May 2026\r\n\r\n---\r\n# End\r\n", true},
        {"## KB1: a\nx > 3\n\nif n < 4 | Last-validated: 2026-01-01\n", false},
        {"## KB1: a\nx < 3\n\nif n > 4 | Last-validated: 2026-01-01\n", false},
        {"## KB1: b\nx < 3\n\nif n < 4 | Last-validated: 2026-01-01\n", false},
        {"## KB1: a\n  x < 3\n\nif n < 4 | Last-validated: 2026-01-01\n", false},
        {"## KB1: a\nx < 3\n\nif n < 4 | Last-validated: 2026-01-01\n\nMore.", false},
    };
    g_autofree char *expected = digests_of(original);

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *digest = digests_of(cases[i].text);

        assert_int_equal(g_str_equal(digest, expected), cases[i].same);
    }
}

/* A field as it is, once verified, and once disputed. */
static const char *const fields[][3] = {
    {"**Added**: 2026-01-01 | **Last-validated**: 2026-04-28 | **Fixture**: x",
     "**Added**: 2026-01-01 | **Last-validated**: " DAY " | **Verdict**: " VERIFIED " | **Fixture**: x",
     "**Added**: 2026-01-01 | **Last-validated**: 2026-04-28 | **Verdict**: " DISPUTED " | **Fixture**: x"},
    {"**Last-validated:** April 28, 2026  ", "**Last-validated:** " DAY " | **Verdict:** " VERIFIED "  ",
     "**Last-validated:** April 28, 2026 | **Verdict:** " DISPUTED "  "},
    {"- _Last validated_: 28th Apr. 2026 (by hand; twice)",
     "- _Last validated_: " DAY " (by hand; twice) | _Verdict_: " VERIFIED,
     "- _Last validated_: 28th Apr. 2026 (by hand; twice) | _Verdict_: " DISPUTED},
    {"Added: 2026 · last-validated: `28/04/2026` · x",
     "Added: 2026 · last-validated: `" DAY "` · Verdict: " VERIFIED " · x",
     "Added: 2026 · last-validated: `28/04/2026` · Verdict: " DISPUTED " · x"},
    {"| **Last-validated** | 2026-04-28T10:00:00Z |", "| **Last-validated** | " DAY "; **Verdict**: " VERIFIED " |",
     "| **Last-validated** | 2026-04-28T10:00:00Z; **Verdict**: " DISPUTED " |"},
    {"<b>Last-validated:</b> not yet<br>", "<b>Last-validated:</b> " DAY " | <b>Verdict:</b> " VERIFIED "<br>",
     "<b>Last-validated:</b> not yet | <b>Verdict:</b> " DISPUTED "<br>"},
    {"Last-validated:", "Last-validated: " DAY " | Verdict: " VERIFIED, "Last-validated: | Verdict: " DISPUTED},
    {"Last-validated: | Fixture: x", "Last-validated: " DAY " | Verdict: " VERIFIED " | Fixture: x",
     "Last-validated: | Verdict: " DISPUTED " | Fixture: x"},
    {"Last-validated: never Scope: all", "Last-validated: " DAY " Scope: all | Verdict: " VERIFIED,
     "Last-validated: never Scope: all | Verdict: " DISPUTED},
    {"*Last-validated 2026.04.28*", "*Last-validated " DAY "* | Verdict: " VERIFIED,
     "*Last-validated 2026.04.28* | Verdict: " DISPUTED},
    {"Last-validated: pre-2026-04-28 | Verdict: error on mellea 0.7.0.dev0+g1 (model a:1b, recorded 2026-01-01). Why",
     "Last-validated: " DAY " | Verdict: " VERIFIED ". Why",
     "Last-validated: pre-2026-04-28 | Verdict: " DISPUTED ". Why"},
    {"Verdict: by design | Last-validated: 2999-01-01",
     "Verdict: by design | Last-validated: " DAY " | Verdict: " VERIFIED,
     "Verdict: by design | Last-validated: 2999-01-01 | Verdict: " DISPUTED},
    {"Verdict: unreviewed on mellea 0.5.0", "Last-validated: " DAY " | Verdict: " VERIFIED, "Verdict: " DISPUTED},
};

TEST(a_stamp_follows_the_field_s_own_markup)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        g_autofree char *text = g_strconcat("## KB1: a\n", fields[i][0], NULL);
        g_autofree char *verified = g_strconcat("## KB1: a\n", fields[i][1], NULL);
        g_autofree char *disputed = g_strconcat("## KB1: a\n", fields[i][2], NULL);

        assert_stamps(text, "v", verified);
        assert_stamps(text, "d", disputed);
        assert_stamps(disputed, "v", verified);
    }
}

TEST(a_stamp_goes_to_the_right_place)
{
    static const char *const cases[][3] = {
        {"## KB1: a\r\ntext\r\n\r\n---\r\n## End\r\n", "v",
         "## KB1: a\r\ntext\r\n\r\n**Last-validated**: " DAY " | **Verdict**: " VERIFIED "\r\n\r\n---\r\n## End\r\n"},
        {"KB1: a\n# a comment\nx", "d", "KB1: a\n# a comment\nx\n\nVerdict: " DISPUTED},
        {"## KB1: a\n```\nx\n```\n## KB2: b\n__Last-validated:__ 2026-01-01\n", "d",
         "## KB1: a\n```\nx\n```\n\n__Verdict:__ " DISPUTED "\n## KB2: b\n__Last-validated:__ 2026-01-01\n"},
        {"## KB1: a\n| Last-validated | By |\n", "d",
         "## KB1: a\n| Last-validated | By |\n\n**Verdict**: " DISPUTED "\n"},
        {"KB1: a\nLast-validated:\n2026-01-01\n", "v", "KB1: a\nLast-validated:\n" DAY " | Verdict: " VERIFIED "\n"},
        {"KB1: a\nLast-validated: 2026-06-02\n", "v", "KB1: a\nLast-validated: 2026-06-02\n"},
        {"tested against mellea 0.4.x.\nKB1: a\nLast-validated: 2026-01-01\n", "v",
         "tested against mellea 0.7.0.\nKB1: a\nLast-validated: " DAY " | Verdict: " VERIFIED "\n"},
        /* The second date is of an entry that no fixture names, so the header stays. */
        {"tested against mellea 0.4\nKB1: a\nLast-validated: 2026-01-01\n\nOther\n\nLast-validated: 2026-01-01\n", "v",
         "tested against mellea 0.4\nKB1: a\nLast-validated: " DAY " | Verdict: " VERIFIED
         "\n\nOther\n\nLast-validated: 2026-01-01\n"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_stamps(cases[i][0], cases[i][1], cases[i][2]);
}

static const char *pick(GRand *random, const char *const *choices, size_t count)
{
    return choices[g_rand_int_range(random, 0, count)];
}
#define PICK(random, ...) pick(random, (const char *[]){__VA_ARGS__}, G_N_ELEMENTS(((const char *[]){__VA_ARGS__})))

/* Builds a document and what stamping must make of it, side by side. */
struct pair {
    GRand *random;
    GString *before;
    GString *after;
    const char *line_end; /* NULL for mixed ones */
};

static void add_line(struct pair *pair, const char *before, const char *after)
{
    const char *line_end = pair->line_end ? pair->line_end : PICK(pair->random, "\n", "\r\n");

    g_string_append_printf(pair->before, "%s%s", before, line_end);
    g_string_append_printf(pair->after, "%s%s", after, line_end);
}

static void add_lines(struct pair *pair, const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (char **line = lines; *line; line++)
        add_line(pair, *line, *line);
}

static void add_prose(struct pair *pair)
{
    for (int count = g_rand_int_range(pair->random, 0, 4); count > 0; count--)
        add_lines(pair,
                  PICK(pair->random, "", "Naïve — 日本語 text.\t ", "Write `Last-validated: 2020-02-02` there.",
                       "```\n## KB77: no\nLast-validated: 2020-02-02\n```", "###### Detail",
                       "``Last-validated: 2020-02-02``", "- KB1: see there", "<!-- Last-validated: 2020-02-02 -->",
                       "It was tested against mellea 0.1.0.", "Added: 2020-02-02"));
}

static void add_entry(struct pair *pair, size_t number, const char *marks, char verdict)
{
    const char *const *field = fields[g_rand_int_range(pair->random, 0, G_N_ELEMENTS(fields))];
    g_autofree char *heading = g_strdup_printf("%sKB%zu: Title", marks, number);

    add_lines(pair, heading);
    if (*marks)
        add_prose(pair);
    add_line(pair, field[0], field[verdict == 'v' ? 1 : verdict == 'd' ? 2 : 0]);
    add_lines(pair, PICK(pair->random, "", "\n---\n", "\n## Aside\n\nVerdict: resolved on mellea 0.1.0\n"));
}

TEST(stamping_changes_only_its_fields_and_twice_is_once)
{
    for (unsigned seed = 1; seed <= 200; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GString) before = g_string_new(PICK(random, "", BOM));
        g_autoptr(GString) after = g_string_new(before->str);
        struct pair pair = {random, before, after, PICK(random, "\n", "\r\n", "\r", NULL)};
        const char *marks = PICK(random, "", "## ", "### ");
        char verdicts[5] = "";

        for (int i = g_rand_int_range(random, 0, 4); i >= 0; i--)
            verdicts[i] = *PICK(random, "v", "v", "v", "d", "d", "p", "n", "-");
        add_lines(&pair, PICK(random, "# KB", "---\nLast-validated: 2020-02-02\n---"));
        add_line(&pair, "v1 | tested against mellea 0.4.2",
                 verdicts[strspn(verdicts, "v")] ? "v1 | tested against mellea 0.4.2"
                                                 : "v1 | tested against mellea 0.7.0");
        for (size_t i = 0; verdicts[i]; i++)
            add_entry(&pair, i + 1, marks, verdicts[i]);
        assert_stamps(before->str, verdicts, after->str);
    }
}

TEST(utf16_stays_utf16)
{
    size_t length;
    size_t expected_length;
    g_autofree char *bytes =
        g_convert(BOM "KB1: é\r\nLast-validated: never\r\n", -1, "UTF-16BE", "UTF-8", NULL, &length, NULL);
    g_autofree char *expected = g_convert(BOM "KB1: é\r\nLast-validated: " DAY " | Verdict: " VERIFIED "\r\n", -1,
                                          "UTF-16BE", "UTF-8", NULL, &expected_length, NULL);
    g_autoptr(Document) document = load_bytes(bytes, length, NULL);
    auto_record struct run_result *report = report_on(document, "v");

    assert_true(stamp_document(document, report, false, NULL));
    g_autoptr(GString) stamped = file_read(path, NULL);
    assert_int_equal(stamped->len, expected_length);
    assert_memory_equal(stamped->str, expected, expected_length);
}

static void add_claim_on_model(struct run_result *report, const char *name, const char *recorded)
{
    struct claim_result *claim = RECORD_NEW(claim_result);

    claim->model = RECORD_NEW(model_identity);
    claim->model->name = g_strdup(name);
    claim->model->recorded = g_strdup(recorded);
    g_ptr_array_add(run_find_entry(report, "KB1")->claims, claim);
}

/* fields.pcre spells them again. */
TEST(every_verdict_is_known_as_a_stamp)
{
    for (const char *const *name = verdict_names + 1; *name; name++) {
        g_autofree char *stamp = g_strconcat(*name, " on mellea 0.7.0", NULL);
        assert_true(field_is_verdict(stamp));
    }
    assert_false(field_is_verdict("approved on mellea 0.7.0"));
}

TEST(a_verdict_names_each_model_and_its_oldest_recording)
{
    g_autoptr(Document) document = load("KB1: a\nLast-validated: never\n");
    auto_record struct run_result *report = report_on(document, "d");

    add_claim_on_model(report, "small:q8_0", "2026-05-02T10:00:00Z");
    add_claim_on_model(report, "small:q8_0", "2026-05-01T10:00:00Z");
    add_claim_on_model(report, "x|\n## KB2: (y)", NULL);
    assert_true(stamp_document(document, report, false, NULL));
    g_autofree char *stamped = contents();
    assert_string_equal(stamped, "KB1: a\nLast-validated: never | Verdict: " DISPUTED
                                 " (models small:q8_0, recorded 2026-05-01; x?????KB2:??y?)\n");
    assert_stamps(stamped, "v", "KB1: a\nLast-validated: " DAY " | Verdict: " VERIFIED "\n");
}

static void assert_refused(const struct document *document, const struct run_result *report, const char *message)
{
    g_autofree char *before = contents();
    g_autoptr(GError) error = NULL;

    assert_false(stamp_document(document, report, false, &error));
    assert_contains(error->message, message);
    g_autofree char *after = contents();
    assert_string_equal(after, before);
}

TEST(a_report_that_does_not_fit_stamps_nothing)
{
    g_autoptr(Document) judged = load("KB1: a\nKB2: b\n");
    auto_record struct run_result *report = report_on(judged, "vv");
    g_autoptr(Document) edited = load("KB1: a\nKB2: not b\n");

    assert_refused(edited, report, "KB2 was not judged with the text that it has now");
    assert_refused(judged, report, "changed during the run");
    g_free(report->mellea);
    report->mellea = g_strdup("1\n## KB3: new");
    assert_refused(judged, report, "is not a verdict on a version");
    g_free(report->started);
    report->started = g_strdup("yesterday");
    assert_refused(judged, report, "does not say when it started");
    report->interrupted = true;
    assert_refused(judged, report, "interrupted");

    g_autoptr(Document) odd =
        load("KB1: a\nKB2: b\nLast-validated: 2026-01-01 | Verdict: error on mellea 0.6 (model a)01)\n");
    auto_record struct run_result *on_odd = report_on(odd, "vv");
    assert_refused(odd, on_odd, "a stamp would run into the text of KB2");
}

TEST(a_date_is_read_only_if_it_names_one_day)
{
    static const char *const cases[][2] = {
        {"2026-04-28", "2026-04-28"},
        {"2026/4/3 10:00", "2026-04-03"},
        {"28.04.2026", "2026-04-28"},
        {"04/28/2026", "2026-04-28"},
        {"04/04/2026", "2026-04-04"},
        {"Tue, 3rd of March 2026", "2026-03-03"},
        {"Sept. 3, 2026", "2026-09-03"},
        {"03-Apr-2026", "2026-04-03"},
        {"20260428", "2026-04-28"},
        {"03/04/2026", "none"},
        {"April 2026", "none"},
        {"2026-02-30", "none"},
        {"28/04/26", "none"},
        {"never", "none"},
        {"pre-2026-04-28", "none"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GDate date;
        char day[16] = "none";

        if (field_parse_date(cases[i][0], strlen(cases[i][0]), &date))
            g_date_strftime(day, sizeof day, "%Y-%m-%d", &date);
        assert_string_equal(day, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(entries_are_found_in_any_markup),
        cmocka_unit_test(a_document_that_cannot_be_trusted_is_refused),
        cmocka_unit_test(look_ups_ignore_marks_case_and_line_breaks),
        cmocka_unit_test(the_digest_changes_with_the_words_alone),
        cmocka_unit_test(a_stamp_follows_the_field_s_own_markup),
        cmocka_unit_test(a_stamp_goes_to_the_right_place),
        cmocka_unit_test(stamping_changes_only_its_fields_and_twice_is_once),
        cmocka_unit_test(utf16_stays_utf16),
        cmocka_unit_test(every_verdict_is_known_as_a_stamp),
        cmocka_unit_test(a_verdict_names_each_model_and_its_oldest_recording),
        cmocka_unit_test(a_report_that_does_not_fit_stamps_nothing),
        cmocka_unit_test(a_date_is_read_only_if_it_names_one_day),
    };
    g_autofree char *folder = g_dir_make_tmp("stilltrue-XXXXXX", NULL);

    path = g_build_filename(folder, "kb.md", NULL);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    file_remove_tree(folder);
    g_free(path);
    return failed;
}
