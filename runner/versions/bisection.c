#include "runner/versions/bisection.h"

bool bisection_find_turn(const struct claim_result *const *trail, size_t count, size_t from, struct turn *turn)
{
    const struct claim_result *last = NULL;

    for (size_t i = from; i < count; i++) {
        bool changed = change_counts(change_between(last, trail[i]));

        if (!changed && !claim_is_known(trail[i]))
            continue;
        turn->after = i;
        if (changed)
            return true;
        last = trail[i];
        turn->before = i;
    }
    return false;
}

/* Versions that will not install tend to come in a row, so this halves the longest stretch that is untried. */
static size_t middle_of_untried(const bool *tried, struct turn turn)
{
    size_t middle = 0;
    size_t longest = 0;
    size_t length = 0;

    for (size_t i = turn.before + 1; i < turn.after; i++) {
        length = tried[i] ? 0 : length + 1;
        if (length > longest) {
            longest = length;
            middle = i - length / 2;
        }
    }
    return middle;
}

size_t bisection_next(const struct claim_result *const *trail, const bool *tried, size_t count)
{
    struct turn turn = {0};
    size_t next = 0;

    while (!next && bisection_find_turn(trail, count, turn.after, &turn))
        next = middle_of_untried(tried, turn);
    return next;
}
