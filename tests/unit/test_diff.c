#include "tests/unit/unit.h"

#include "core/diff.h"

enum { LINES_MAX = 14 };

TEST(unified_diffs_read_as_diff_prints_them)
{
    static const char *const cases[][3] = {
        {"a\n", "a\n", ""},
        {"", "", ""},
        {"", "a\n", "--- f\n+++ f\n@@ -0,0 +1,1 @@\n+a\n"},
        {"a\n", "", "--- f\n+++ f\n@@ -1,1 +0,0 @@\n-a\n"},
        {"a\r\nb", "a\r\nb\n", "--- f\n+++ f\n@@ -1,2 +1,2 @@\n a\r\n-b\n\\ No newline at end of file\n+b\n"},
        {"x\n1\n2\n3\n4\n5\n6\nx\n", "y\n1\n2\n3\n4\n5\n6\ny\n",
         "--- f\n+++ f\n@@ -1,8 +1,8 @@\n-x\n+y\n 1\n 2\n 3\n 4\n 5\n 6\n-x\n+y\n"},
        {"x\n1\n2\n3\n4\n5\n6\n7\nx\n", "1\n2\n3\n4\n5\n6\n7\ny\n",
         "--- f\n+++ f\n@@ -1,4 +1,3 @@\n-x\n 1\n 2\n 3\n@@ -6,4 +5,4 @@\n 5\n 6\n 7\n-x\n+y\n"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) diff = diff_unified("f", cases[i][0], strlen(cases[i][0]), cases[i][1], strlen(cases[i][1]));
        assert_string_equal(diff->str, cases[i][2]);
    }
}

/* Checks that the pieces give back both texts, and returns how many are edits. */
static size_t count_edits(const GString *before, const GString *now)
{
    g_autoptr(GArray) pieces = diff_lines(before->str, before->len, now->str, now->len);
    g_autoptr(GString) old_side = g_string_new(NULL);
    g_autoptr(GString) new_side = g_string_new(NULL);
    size_t edits = 0;

    for (size_t i = 0; i < pieces->len; i++) {
        const struct diff_piece *piece = &g_array_index(pieces, struct diff_piece, i);
        if (piece->kind != DIFF_ADDED)
            g_string_append_len(old_side, piece->text, piece->length);
        if (piece->kind != DIFF_REMOVED)
            g_string_append_len(new_side, piece->text, piece->length);
        edits += piece->kind != DIFF_SAME;
    }
    assert_true(g_string_equal(old_side, before) && g_string_equal(new_side, now));
    return edits;
}

static GString *random_lines(GRand *random)
{
    GString *text = g_string_new(NULL);

    for (int count = g_rand_int_range(random, 0, LINES_MAX + 1); count > 0; count--)
        g_string_append_printf(text, "%d\n", g_rand_int_range(random, 0, 3));
    return text;
}

/* By the longest common subsequence, for lines of two bytes. */
static size_t fewest_edits(const GString *a, const GString *b)
{
    size_t common[LINES_MAX + 1][LINES_MAX + 1] = {{0}};

    for (size_t i = 0; i < a->len / 2; i++)
        for (size_t j = 0; j < b->len / 2; j++)
            common[i + 1][j + 1] =
                a->str[2 * i] == b->str[2 * j] ? common[i][j] + 1 : MAX(common[i][j + 1], common[i + 1][j]);
    return a->len / 2 + b->len / 2 - 2 * common[a->len / 2][b->len / 2];
}

TEST(random_diffs_are_true_and_shortest)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);

    for (int i = 0; i < 5000; i++) {
        g_autoptr(GString) before = random_lines(random);
        g_autoptr(GString) now = random_lines(random);
        assert_int_equal(count_edits(before, now), fewest_edits(before, now));
    }
}

TEST(past_the_limit_a_diff_is_coarse_but_true)
{
    g_autoptr(GString) before = g_string_new("first\n");
    g_autoptr(GString) now = g_string_new("first\n");

    for (int i = 0; i < 50000; i++) {
        g_string_append_printf(before, "old %d\nsame\n", i);
        g_string_append_printf(now, "new %d\nsame\n", i);
    }
    assert_int_equal(count_edits(before, now), 2 * (100000 - 1));
}

TEST(words_are_compared_whole)
{
    const char *before = "a naïve slot, unknown";
    const char *now = "a naîve stub, unknown";
    g_autoptr(GArray) pieces = diff_words(before, strlen(before), now, strlen(now));
    g_autoptr(GString) shown = g_string_new(NULL);

    for (size_t i = 0; i < pieces->len; i++) {
        const struct diff_piece *piece = &g_array_index(pieces, struct diff_piece, i);
        char sign = "=-+"[piece->kind];
        g_string_append_printf(shown, "[%c%.*s]", sign, (int)piece->length, piece->text);
    }
    assert_string_equal(shown->str, "[=a ][-naïve][+naîve][= ][-slot][+stub][=, unknown]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unified_diffs_read_as_diff_prints_them),
        cmocka_unit_test(random_diffs_are_true_and_shortest),
        cmocka_unit_test(past_the_limit_a_diff_is_coarse_but_true),
        cmocka_unit_test(words_are_compared_whole),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
