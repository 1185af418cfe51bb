#include "results/change.h"

static bool same(const struct value *a, const struct value *b, const char *key)
{
    return g_strcmp0(value_get_string(a, key), value_get_string(b, key)) == 0;
}

static bool is_other_model(const struct value *before, const struct value *now)
{
    const struct value *first = value_get(before, "model");
    const struct value *second = value_get(now, "model");

    return value_count(first) && value_count(second) && !(same(first, second, "name") && same(first, second, "digest"));
}

enum change change_between(const struct value *before, const struct value *now)
{
    if (value_get_is(now, "outcome", "error") || value_get_is(now, "outcome", "skipped") ||
        value_get_is(before, "outcome", "error"))
        return CHANGE_NONE;
    if (!before || value_get_is(before, "outcome", "skipped"))
        return CHANGE_NEW;
    if (is_other_model(before, now))
        return CHANGE_OTHER_MODEL;
    if (!same(before, now, "outcome")) {
        /* Fresh samples wander across the line between decided and undecided; replayed ones cannot. */
        bool undecided =
            value_get_is(before, "outcome", "inconclusive") || value_get_is(now, "outcome", "inconclusive");
        return undecided && value_get_is(now, "evidence", "live") ? CHANGE_NONE : CHANGE_OUTCOME;
    }
    if (!value_get_is(now, "outcome", "fails"))
        return CHANGE_NONE;
    if (!same(before, now, "reason"))
        return CHANGE_REASON;
    return same(before, now, "observed") ? CHANGE_NONE : CHANGE_MESSAGE;
}

bool change_counts(enum change change)
{
    return change == CHANGE_OUTCOME || change == CHANGE_REASON;
}
