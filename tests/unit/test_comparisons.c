#include "tests/unit/unit.h"

#include "core/version.h"
#include "results/claim.h"

#include "core/json.h"

TEST(versions_are_ordered_as_pip_orders_them)
{
    static const char *const rising[] = {"0.4.2",    "0.8.0.dev0", "0.8.0a1.dev1", "0.8.0a1",
                                         "0.8.0rc1", "0.8",        "0.8.0.post0",  "0.10.0"};

    for (size_t i = 1; i < G_N_ELEMENTS(rising); i++) {
        assert_true(version_is_valid(rising[i]));
        assert_true(version_compare(rising[i - 1], rising[i]) < 0);
    }
    assert_int_equal(version_compare("0.8", "0.8.0+local.1"), 0);
    assert_false(version_is_valid("0.7.x") || version_is_valid("") || version_is_valid("1+../x"));
}

TEST(ranges_take_a_pre_release_for_its_release)
{
    assert_true(version_in_range("0.7.0", ">=0.5, <0.8"));
    assert_true(version_in_range("0.8.0.dev0", ">= 0.8"));
    assert_true(version_in_range("0.7.0", "0.7") && version_in_range("0.7.0", "<=0.7") &&
                version_in_range("0.7.0", "!=0.6"));
    assert_false(version_in_range("0.8.0.dev0", "<0.8") || version_in_range("0.7.0", ">0.7") ||
                 version_in_range("0.7.1", "==0.7"));
    assert_false(version_range_is_valid("") || version_range_is_valid("~=0.7") || version_range_is_valid(">=0.7,"));
}

static enum change change_of(const char *before, const char *now)
{
    g_autofree char *text = g_strdelimit(g_strdup_printf("[{%s}, {%s}]", before, now), "'", '"');
    g_autoptr(Value) pair = json_parse(text, strlen(text), NULL);
    auto_record struct claim_result *first = record_read(&claim_outcome_shape, value_at(pair, 0), NULL);
    auto_record struct claim_result *second = record_read(&claim_outcome_shape, value_at(pair, 1), NULL);

    return change_between(first, second);
}

#define MODEL(digest) ", 'model': {'name': 'm', 'digest': '" digest "'}"

TEST(claims_about_a_model_change_only_under_the_same_name)
{
    assert_int_equal(change_of("'outcome': 'holds'" MODEL("a"), "'outcome': 'fails'" MODEL("a")), CHANGE_OUTCOME);
    assert_int_equal(change_of("'outcome': 'holds'" MODEL("a"), "'outcome': 'fails'" MODEL("b")), CHANGE_OUTCOME);
    assert_int_equal(change_of("'outcome': 'holds'" MODEL("a"), "'outcome': 'holds'" MODEL("b")), CHANGE_OTHER_MODEL);
    assert_int_equal(change_of("'outcome': 'holds', 'model': {'name': 'n'}", "'outcome': 'fails'" MODEL("b")),
                     CHANGE_OTHER_MODEL);
    assert_int_equal(change_of("'outcome': 'holds'", "'outcome': 'inconclusive', 'evidence': 'replayed'"),
                     CHANGE_OUTCOME);
    assert_int_equal(change_of("'outcome': 'holds'", "'outcome': 'inconclusive', 'evidence': 'live'"), CHANGE_NONE);
    assert_int_equal(change_of("'outcome': 'error'", "'outcome': 'holds'"), CHANGE_NONE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(versions_are_ordered_as_pip_orders_them),
        cmocka_unit_test(ranges_take_a_pre_release_for_its_release),
        cmocka_unit_test(claims_about_a_model_change_only_under_the_same_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
