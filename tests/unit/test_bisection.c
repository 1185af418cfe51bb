#include "tests/unit/unit.h"

#include "runner/versions/bisection.h"

enum { VERSIONS_MAX = 1024 };

/* h holds, f fails, g fails another way, e is an error, s is skipped, x will not install. */
static struct claim_result *result_for(char letter)
{
    struct claim_result *result = letter == 'x' ? NULL : RECORD_NEW(claim_result);

    if (result) {
        result->outcome = letter == 'h'   ? OUTCOME_HOLDS
                          : letter == 'e' ? OUTCOME_ERROR
                          : letter == 's' ? OUTCOME_SKIPPED
                                          : OUTCOME_FAILS;
        result->reason = g_strndup(&letter, 1);
    }
    return result;
}

/* Returns the changes that were found, as "BEFORE-AFTER ", and counts the versions that were tried. */
static char *bisect(const char *truth, unsigned *runs)
{
    size_t count = strlen(truth);
    struct claim_result *results[VERSIONS_MAX] = {result_for(truth[0])};
    const struct claim_result *const *trail = (const struct claim_result *const *)results;
    bool tried[VERSIONS_MAX] = {true};
    GString *found = g_string_new(NULL);

    *runs = 1;
    for (size_t next = count - 1; next; next = bisection_next(trail, tried, count)) {
        assert_false(tried[next]);
        results[next] = result_for(truth[next]);
        tried[next] = true;
        ++*runs;
    }
    for (struct turn turn = {0}; bisection_find_turn(trail, count, turn.after, &turn);)
        g_string_append_printf(found, "%zu-%zu ", turn.before, turn.after);
    for (size_t i = 0; i < count; i++)
        record_unref(results[i]);
    return g_string_free(found, false);
}

TEST(changes_are_placed_as_closely_as_the_versions_allow)
{
    static const struct {
        const char *truth;
        const char *found;
        unsigned runs;
    } cases[] = {
        {"hf", "0-1 ", 2},          {"hhhh", "", 2},      {"hfff", "0-1 ", 3},          {"ffffhhhh", "3-4 ", 5},
        {"hhffggg", "1-2 3-4 ", 6}, {"hhxhf", "3-4 ", 5}, {"hxxf", "0-3 ", 4},          {"ffesh", "1-4 ", 5},
        {"hhss", "1-2 ", 4},        {"hfgfh", "", 2},     {"hgghf", "0-1 2-3 3-4 ", 5}, {"eff", "", 2},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        unsigned runs;
        g_autofree char *found = bisect(cases[i].truth, &runs);

        assert_string_equal(found, cases[i].found);
        assert_int_equal(runs, cases[i].runs);
    }
}

TEST(one_change_among_1024_versions_takes_ten_more_runs_at_most)
{
    for (size_t first = 1; first < VERSIONS_MAX; first += 73) {
        g_autofree char *truth = g_strnfill(VERSIONS_MAX, 'f');
        g_autofree char *expected = g_strdup_printf("%zu-%zu ", first - 1, first);
        unsigned runs;

        memset(truth, 'h', first);
        g_autofree char *found = bisect(truth, &runs);
        assert_string_equal(found, expected);
        assert_in_range(runs, 2, 12);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changes_are_placed_as_closely_as_the_versions_allow),
        cmocka_unit_test(one_change_among_1024_versions_takes_ten_more_runs_at_most),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
