#include "tests/unit/unit.h"

#include "runner/claims/statistics.h"

#include <math.h>

/* The published values have four decimals. */
#define assert_near(actual, expected) assert_float_equal(actual, expected, 0.00006)

TEST(wilson_matches_reference_values)
{
    static const struct {
        struct proportion input;
        double low, high;
    } examples[] = {
        {{0, 10}, 0, 0.2775},      {{18, 20}, 0.6990, 0.9721},  {{10, 10}, 0.7225, 1},
        {{1, 29}, 0.0061, 0.1718}, {{81, 263}, 0.2553, 0.3662}, {{0, 0}, 0, 1},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        struct interval interval = statistics_wilson(examples[i].input);
        assert_near(interval.low, examples[i].low);
        assert_near(interval.high, examples[i].high);
    }
}

TEST(comparisons_match_reference_values)
{
    static const struct {
        struct proportion treatment, control;
        double low, high;
        enum outcome decision;
    } examples[] = {
        {{56, 70}, {48, 80}, 0.0524, 0.3339, OUTCOME_HOLDS},  {{9, 10}, {3, 10}, 0.1705, 0.8090, OUTCOME_HOLDS},
        {{3, 10}, {9, 10}, -0.8090, -0.1705, OUTCOME_FAILS},  {{8, 10}, {5, 10}, -0.1067, 0.5999, OUTCOME_INCONCLUSIVE},
        {{20, 20}, {20, 20}, -0.1611, 0.1611, OUTCOME_FAILS}, {{0, 20}, {0, 20}, -0.1611, 0.1611, OUTCOME_INCONCLUSIVE},
        {{0, 0}, {0, 0}, -1, 1, OUTCOME_INCONCLUSIVE},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++) {
        struct interval interval = statistics_newcombe(examples[i].treatment, examples[i].control);
        assert_near(interval.low, examples[i].low);
        assert_near(interval.high, examples[i].high);
        assert_int_equal(statistics_decide_comparison(examples[i].treatment, examples[i].control),
                         examples[i].decision);
    }
}

TEST(a_rate_is_decided_by_its_whole_interval)
{
    static const struct {
        struct proportion input;
        double min, max;
        enum outcome decision;
    } examples[] = {
        {{18, 20}, 0.69, 1, OUTCOME_HOLDS},      {{18, 20}, 0.8, 1, OUTCOME_INCONCLUSIVE},
        {{18, 20}, 0.98, 1, OUTCOME_FAILS},      {{0, 10}, 0, 0.3, OUTCOME_HOLDS},
        {{0, 10}, 0, 0.2, OUTCOME_INCONCLUSIVE}, {{18, 20}, 0, 0.5, OUTCOME_FAILS},
        {{50, 100}, 0.4, 0.6, OUTCOME_HOLDS},    {{0, 0}, 0, 0.5, OUTCOME_INCONCLUSIVE},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(examples); i++)
        assert_int_equal(statistics_decide_rate(examples[i].input, examples[i].min, examples[i].max),
                         examples[i].decision);
}

static double binomial(size_t successes, size_t samples, double rate)
{
    double chance = pow(rate, (double)successes) * pow(1 - rate, (double)(samples - successes));

    for (size_t i = 1; i <= successes; i++)
        chance *= (double)(samples - successes + i) / (double)i;
    return chance;
}

/* The exact chance of a decision, over every pair of counts. */
static double chance_of(enum outcome decision, size_t samples, double treatment_rate, double control_rate)
{
    double chance = 0;

    for (struct proportion treatment = {0, samples}; treatment.successes <= samples; treatment.successes++)
        for (struct proportion control = {0, samples}; control.successes <= samples; control.successes++)
            if (statistics_decide_comparison(treatment, control) == decision)
                chance += binomial(treatment.successes, samples, treatment_rate) *
                          binomial(control.successes, samples, control_rate);
    return chance;
}

TEST(error_rates_are_as_documented)
{
    for (size_t samples = 40; samples <= 50; samples += 10) {
        for (int tenths = 0; tenths <= 8; tenths++) {
            double rate = tenths / 10.0;
            assert_true(chance_of(OUTCOME_HOLDS, samples, rate, rate) < 0.04);
            assert_true(chance_of(OUTCOME_FAILS, samples, rate + SMALLEST_EFFECT, rate) < 0.04);
        }
    }
    assert_float_equal(chance_of(OUTCOME_HOLDS, 50, 0.8, 0.5), 0.89, 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wilson_matches_reference_values),
        cmocka_unit_test(comparisons_match_reference_values),
        cmocka_unit_test(a_rate_is_decided_by_its_whole_interval),
        cmocka_unit_test(error_rates_are_as_documented),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
