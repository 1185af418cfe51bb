#include "tests/unit/unit.h"

#include "core/file.h"
#include "core/json.h"
#include "runner/claims/trend.h"

#include <sqlite3.h>
#include <sys/wait.h>
#include <unistd.h>

/* What a run has unless it says otherwise is in record(). */
struct run {
    const char *outcome;
    const char *mellea;
    const char *pydantic;
    const char *source;
    const char *fixture;
    const char *recorded;
    enum result_kind command;
};

static const char *or_else(const char *text, const char *usual)
{
    return text ? text : usual;
}

static bool record(const char *home, struct run run, GError **error)
{
    g_autofree char *json =
        g_strdup_printf("{'mellea': '', 'exit': 0, 'started': '2026-06-01T10:00:00Z', 'mode': 'replay',"
                        " 'versions': {'mellea': '%s', 'pydantic': '%s', 'source': '%s'},"
                        " 'entries': [{'id': 'KB1', 'fixture': 'kb.yaml', 'exit': 0,"
                        " 'verdict': '%s', 'claims': [{'id': 'c', 'provider': 'p',"
                        "  'outcome': '%s', 'digest': '%s', 'model': {'name': 'm', 'recorded': '%s'}}]}]}",
                        or_else(run.mellea, "0.7.0"), or_else(run.pydantic, "2.1"), or_else(run.source, "a"),
                        g_str_equal(run.outcome, "holds") ? "verified" : "regressed", run.outcome,
                        or_else(run.fixture, "a"), or_else(run.recorded, "May"));
    g_autoptr(Value) report = json_parse(g_strdelimit(json, "'", '"'), strlen(json), NULL);
    auto_record struct run_result *result = record_read(&run_result_shape, report, NULL);

    return history_record(result, run.command, home, error);
}

static struct value *describe(const char *home)
{
    g_autoptr(History) history = history_open(home, NULL);

    return trend_describe(history, NULL, NULL);
}

TEST(a_change_is_laid_to_what_differed_and_else_is_a_flip)
{
    static const struct {
        struct run second;
        const char *differences;
        bool same_mellea;
    } cases[] = {
        {{"fails", .mellea = "0.8.0", .source = "b"}, "mellea 0.7.0 -> 0.8.0", false},
        {{"fails", .source = "b"}, "mellea's files", false},
        {{"fails", .pydantic = "3.0"}, "pydantic 2.1 -> 3.0", true},
        {{"fails", .fixture = "b"}, "the fixture", true},
        {{"fails", .recorded = "June"}, "the model or its recording", true},
        {{.outcome = "fails"}, "", true},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *home = g_strdup_printf("/project/%zu", i);

        assert_true(record(home, (struct run){.outcome = "holds"}, NULL) && record(home, cases[i].second, NULL));
        g_autoptr(Value) trend = describe(home);
        const struct value *change = value_at(value_get(trend, "changes"), 0);
        g_autofree char *differences = value_join(value_get(change, "differences"), ", ");

        assert_int_equal(value_count(value_get(trend, "changes")), 1);
        assert_string_equal(differences, cases[i].differences);
        assert_int_equal(value_get_bool(change, "sameMellea"), cases[i].same_mellea);
        assert_int_equal(value_count(value_get(trend, "flips")), *differences == '\0');
        assert_int_equal(value_count(value_get(value_get(trend, "verdicts"), "KB1")), 2);
    }
}

TEST(a_flip_is_seen_across_other_versions_and_errors_are_none)
{
    static const struct run runs[] = {
        {.outcome = "holds"},
        {.outcome = "error"},
        {.outcome = "holds"},
        {"fails", .mellea = "0.8.0", .command = RESULT_MATRIX},
        {"fails", .command = RESULT_MATRIX},
        {.outcome = "holds"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(runs); i++)
        assert_true(record("/across", runs[i], NULL));
    g_autoptr(Value) trend = describe("/across");
    assert_int_equal(value_get_number(value_at(value_get(trend, "flips"), 0), "flips", 0), 2);
    assert_int_equal(value_count(value_get(trend, "changes")), 0);
}

TEST(runs_at_the_same_time_are_all_kept)
{
    enum { WRITERS = 8, RUNS_EACH = 3 };
    int status;

    for (int i = 0; i < WRITERS; i++) {
        if (fork() != 0)
            continue;
        for (int j = 0; j < RUNS_EACH; j++)
            if (!record("/crowded", (struct run){.outcome = "holds"}, NULL))
                _exit(1);
        _exit(0);
    }
    while (wait(&status) > 0)
        assert_int_equal(status, 0);
    g_autoptr(Value) trend = describe("/crowded");
    assert_int_equal(value_get_number(trend, "runs", 0), WRITERS * RUNS_EACH);
}

TEST(a_ledger_of_another_format_is_left_alone)
{
    g_autoptr(GError) error = NULL;
    sqlite3 *database;

    assert_true(record("/newer", (struct run){.outcome = "holds"}, NULL));
    g_autoptr(Value) trend = describe("/newer");
    sqlite3_open(value_get_string(trend, "ledger"), &database);
    assert_int_equal(sqlite3_exec(database, "PRAGMA user_version = 2", NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(database);
    assert_false(record("/newer", (struct run){.outcome = "holds"}, &error));
    assert_contains(error->message, "has format 2, and this stilltrue reads format 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_change_is_laid_to_what_differed_and_else_is_a_flip),
        cmocka_unit_test(a_flip_is_seen_across_other_versions_and_errors_are_none),
        cmocka_unit_test(runs_at_the_same_time_are_all_kept),
        cmocka_unit_test(a_ledger_of_another_format_is_left_alone),
    };
    g_autofree char *folder = g_dir_make_tmp("stilltrue-XXXXXX", NULL);

    g_setenv("XDG_STATE_HOME", folder, true);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    file_remove_tree(folder);
    return failed;
}
