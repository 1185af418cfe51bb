/* Each row's answer is what Node 22 gives. */
#include "tests/unit/unit.h"

#include "core/regex.h"

static bool matches(const char *pattern, unsigned flags, const char *text)
{
    g_autoptr(Regex) regex = regex_new(pattern, strlen(pattern), flags, NULL);
    bool found = false;

    if (!regex || !regex_test(regex, text, strlen(text), &found, NULL))
        assert_string_equal(pattern, "a pattern that runs");
    return found;
}

TEST(patterns_mean_what_they_do_in_javascript)
{
    static const struct {
        const char *pattern;
        const char *hit;
        const char *miss;
        unsigned flags;
    } rows[] = {
        {"end$", "end", "end\n", 0},
        {"^b", "b", "a\nb", 0},
        {"a.b", "a\vb", "a\u2028b", 0},
        {"a[^]b", "a\nb", "ab", 0},
        {"^a[]*$", "a", "a]", 0},
        {"a[]|b", "b", "a]", 0},
        {"^\\w$", "_", "é", 0},
        {"^\\W$", "\u212a", "k", 0},
        {"^\\d$", "3", "٣", 0},
        {"^\\s$", "\ufeff", "\u200b", 0},
        {"^[^\\S]$", "\u00a0", "x", 0},
        {"^..$", "🚢", "é", 0},
        {"^\\ud83d", "🚢", "x", 0},
        {"\\p{L}", "p{L}", "é", 0},
        {"[[:digit:]]", "d]", "7", 0},
        {"\\Abc\\z", "Abcz", "bc", 0},
        {"^[\\w-.]+$", "a-b.c", "a,b", 0},
        {"^a{,2}$", "a{,2}", "aa", 0},
        {"^\\x4\\u12\\c1$", "x4u12\\c1", "", 0},
        {"^\\cJ\\101[\\b]$", "\nA\b", "JAb", 0},
        {"^(a)\\1\\2$", "aa\002", "aa", 0},
        {"^(?:(a)|b)\\1$", "b", "a", 0},
        {"(?<w$>\\w+) \\k<w$>", "ho ho", "ho hi", 0},
        {"(?<=EUR\\s+)\\d+", "EUR  30", "USD 30", 0},
        {"(?<!\\d+\\.)\\b5", "x.5", "12.5", 0},
        {"(?<=(?<!x+)a+)b", "aab", "xab", 0},
        {"^.$", "🚢", "ab", REGEX_UNICODE},
        {"^\\p{Letter}\\u{1F6A2}$", "é🚢", "1🚢", REGEX_UNICODE},
        {"^É\\b", "éa", "éé", REGEX_IGNORE_CASE},
        {"^\\W", "é", "k", REGEX_IGNORE_CASE},
        {"^b$", "a\rb\nc", "ab", REGEX_MULTILINE},
        {"a.b", "a\nb", "ab", REGEX_DOT_ALL},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        if (!matches(rows[i].pattern, rows[i].flags, rows[i].hit) ||
            matches(rows[i].pattern, rows[i].flags, rows[i].miss))
            assert_string_equal(rows[i].pattern, "a pattern that tells its two texts apart");
}

static void assert_refused(const char *pattern, unsigned flags, enum regex_error code)
{
    g_autoptr(GError) error = NULL;

    assert_null(regex_new(pattern, strlen(pattern), flags, &error));
    assert_int_equal(error->code, code);
}

TEST(what_only_perl_knows_is_a_syntax_error)
{
    static const char *const patterns[] = {
        "(?i)a", "(?P<w>a)", "a++",    "(?>a)", "(*FAIL)",       "(?#x)",          "^*",      "(",       ")", "[a",
        "\\",    "[z-a]",    "a{2,1}", "{1}",   "(?<n>a)\\k<m>", "(?<n>a)(?<n>b)", "(?<1>a)", "(?<=a)*",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        assert_refused(patterns[i], REGEX_PLAIN, REGEX_ERROR_SYNTAX);
    assert_refused("a\\-", REGEX_UNICODE, REGEX_ERROR_SYNTAX);
}

TEST(what_cannot_be_translated_is_unsupported)
{
    g_autofree char *deep = g_strnfill(100000, '(');

    assert_refused("(a)(?<=\\1+)b", REGEX_PLAIN, REGEX_ERROR_UNSUPPORTED);
    assert_refused("a{70000}", REGEX_PLAIN, REGEX_ERROR_UNSUPPORTED);
    assert_refused("(?i:a)", REGEX_PLAIN, REGEX_ERROR_UNSUPPORTED);
    assert_refused(deep, REGEX_PLAIN, REGEX_ERROR_UNSUPPORTED);
}

TEST(replace_fills_in_groups)
{
    static const struct {
        const char *pattern;
        const char *text;
        const char *replacement;
        bool global;
        const char *result;
    } rows[] = {
        {"a", "banana", "o", false, "bonana"},
        {"(a)|(n)", "ban🚢", "<$2$1$&$$$3>", true, "b<aa$$3><nn$$3>🚢"},
        {"x*", "axb", "-", true, "-a--b-"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(Regex) regex = regex_new(rows[i].pattern, strlen(rows[i].pattern), REGEX_PLAIN, NULL);
        g_autoptr(GString) result =
            regex_replace(regex, rows[i].text, strlen(rows[i].text), rows[i].replacement, rows[i].global, NULL);

        assert_string_equal(result->str, rows[i].result);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_mean_what_they_do_in_javascript),
        cmocka_unit_test(what_only_perl_knows_is_a_syntax_error),
        cmocka_unit_test(what_cannot_be_translated_is_unsupported),
        cmocka_unit_test(replace_fills_in_groups),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
