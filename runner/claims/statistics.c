#include "runner/claims/statistics.h"

#include <math.h>

static const double Z_95 = 1.959963984540054;

struct interval statistics_wilson(struct proportion proportion)
{
    if (proportion.samples == 0)
        return (struct interval){.low = 0, .high = 1};

    double n = (double)proportion.samples;
    double rate = (double)proportion.successes / n;
    double weight = Z_95 * Z_95 / n;
    double centre = (rate + weight / 2) / (1 + weight);
    double margin = Z_95 * sqrt((rate * (1 - rate) + weight / 4) / n) / (1 + weight);

    /* At the ends the formula is exact only up to rounding. */
    return (struct interval){
        .estimate = rate,
        .low = proportion.successes == 0 ? 0 : centre - margin,
        .high = proportion.successes == proportion.samples ? 1 : centre + margin,
    };
}

struct interval statistics_newcombe(struct proportion treatment, struct proportion control)
{
    struct interval first = statistics_wilson(treatment);
    struct interval second = statistics_wilson(control);
    double difference = first.estimate - second.estimate;

    return (struct interval){
        .estimate = difference,
        .low = difference - hypot(first.estimate - first.low, second.high - second.estimate),
        .high = difference + hypot(first.high - first.estimate, second.estimate - second.low),
    };
}

enum outcome statistics_decide_comparison(struct proportion treatment, struct proportion control)
{
    struct interval difference = statistics_newcombe(treatment, control);

    /* The inputs never brought the behaviour out, so they cannot show what changes it. */
    if (treatment.successes == 0 && control.successes == 0)
        return OUTCOME_INCONCLUSIVE;
    if (difference.low > 0)
        return OUTCOME_HOLDS;
    return difference.high < SMALLEST_EFFECT ? OUTCOME_FAILS : OUTCOME_INCONCLUSIVE;
}

enum outcome statistics_decide_rate(struct proportion proportion, double min, double max)
{
    struct interval rate = statistics_wilson(proportion);

    if (rate.low >= min && rate.high <= max)
        return OUTCOME_HOLDS;
    return rate.high < min || rate.low > max ? OUTCOME_FAILS : OUTCOME_INCONCLUSIVE;
}
