#include "assertions/tally.h"

#include "assertions/cache.h"
#include "core/json.h"

/* The sums over a test's assertions, or over a set's. */
struct tally {
    const struct checklist *checklist;
    double score;
    double weight;
    struct value *failure; /* the reason of one that failed */
    struct value *problem; /* the reason of the first error */
    struct value *named_sums;
    struct value *named_weights;
    struct value *components;
    struct value *totals; /* NULL, or {tokensUsed} */
};

static struct value *new_result(const struct assertion_cache *cache, bool pass, double score,
                                const struct value *reason)
{
    struct value *result = value_new_map();

    value_set(result, "pass", cache->booleans[pass]);
    if (score == 0 || score == 1)
        value_set(result, "score", cache->zero_and_one[score == 1]);
    else
        value_set_number(result, "score", score);
    value_set(result, "reason", reason);
    return result;
}

static double weight_of(const struct assertion *assertion)
{
    return value_get_number(assertion->source, "weight", 1);
}

static struct value *result_of_check(struct stilltrue_check *check)
{
    const struct checklist *checklist = check->checklist;

    if (check->outcome == CHECK_UNDECIDED)
        check_error(check, "'%s' gave no verdict", check->assertion->type->name);
    bool excused = !checklist->fixture && check->outcome == CHECK_FAILED && weight_of(check->assertion) == 0;
    struct value *result = new_result(checklist->cache, check->outcome == CHECK_PASSED || excused, check->score,
                                      check->reason ? check->reason : checklist->cache->one_passed);

    value_set(result, "assertion", check->assertion->source);
    if (check->details)
        value_merge(result, check->details);
    if (check->outcome == CHECK_ERROR)
        value_set_bool(result, "error", true);
    if (checklist->fixture && check->subject)
        value_set(result, "observed", check->subject);
    return result;
}

static void add_named_score(struct tally *tally, const char *name, double score, double weight)
{
    if (!tally->named_sums) {
        tally->named_sums = value_new_map();
        tally->named_weights = value_new_map();
    }
    value_set_number(tally->named_sums, name, value_get_number(tally->named_sums, name, 0) + score * weight);
    value_set_number(tally->named_weights, name, value_get_number(tally->named_weights, name, 0) + weight);
}

static void add_named_scores(struct tally *tally, const struct value *result, const char *metric, double weight)
{
    const struct value *scores = value_get(result, "namedScores");
    const struct value *weights = value_get(result, "namedScoreWeights");

    if (metric && *metric)
        add_named_score(tally, metric, value_get_number(result, "score", 0), weight);
    VALUE_EACH (score, scores) {
        const char *name = value_key_at(scores, score_index);

        if (g_strcmp0(name, metric) != 0)
            add_named_score(tally, name, value_number(score), weight * value_get_number(weights, name, 1));
    }
}

void tally_add_tokens(struct value **totals, const struct value *usage)
{
    VALUE_EACH (count, usage) {
        if (!value_is(count, VALUE_NUMBER))
            continue;
        if (!*totals)
            *totals = value_new_map();
        struct value *sums = value_ensure(*totals, "tokensUsed", VALUE_MAP);
        const char *key = value_key_at(usage, count_index);
        if (key)
            value_set_number(sums, key, value_get_number(sums, key, 0) + value_number(count));
    }
}

static void add_result(struct tally *tally, const struct value *result, const char *metric, double weight)
{
    tally->score += value_get_number(result, "score", 0) * weight;
    tally->weight += weight;
    /* A weight of 0 is how one measures something without scoring it, so its metric still counts. */
    add_named_scores(tally, result, metric, weight == 0 ? 1 : weight);
    tally_add_tokens(&tally->totals, value_get(result, "tokensUsed"));
    value_append(tally->components, result);
    if (!tally->checklist->fixture)
        VALUE_EACH (member, value_get(result, "componentResults"))
            value_append(tally->components, member);
    if (value_get_bool(result, "pass"))
        return;
    if (value_get_bool(result, "error") && !tally->problem)
        tally->problem = value_ref(value_get(result, "reason"));
    /* promptfoo reports the last failure. In a fixture the later ones often only follow from the first. */
    if (!tally->checklist->fixture || !tally->failure) {
        value_unref(tally->failure);
        tally->failure = value_ref(value_get(result, "reason"));
    }
}

static struct value *result_against_threshold(const struct tally *tally, double score, const struct value *threshold)
{
    bool pass = score >= value_number(threshold);
    g_autofree char *shown = json_print(threshold, JSON_COMPACT);
    g_autoptr(Value) reason = value_new_format("Aggregate score %.2f %s %s threshold", score, pass ? "≥" : "<", shown);

    return new_result(tally->checklist->cache, pass, score, reason);
}

static struct value *result_of_tally(const struct tally *tally, const struct value *threshold)
{
    const struct assertion_cache *cache = tally->checklist->cache;
    double score = tally->weight > 0 ? tally->score / tally->weight : 0;

    if (tally->problem) {
        struct value *result = new_result(cache, false, 0, tally->problem);

        value_set_bool(result, "error", true);
        return result;
    }
    if (value_is(threshold, VALUE_NUMBER) && !(tally->checklist->fixture && tally->failure))
        return result_against_threshold(tally, score, threshold);
    return new_result(cache, !tally->failure, score, tally->failure ? tally->failure : cache->all_passed);
}

static void set_named_scores(struct value *result, const struct tally *tally)
{
    if (!tally->named_sums || tally->problem) {
        value_set(result, "namedScores", tally->checklist->cache->empty_map);
        return;
    }
    struct value *means = value_set_take(result, "namedScores", value_new_map());
    VALUE_EACH (sum, tally->named_sums) {
        double weight = value_number(value_at(tally->named_weights, sum_index));

        value_set_number(means, value_key_at(tally->named_sums, sum_index),
                         weight > 0 ? value_number(sum) / weight : 0);
    }
    value_set(result, "namedScoreWeights", tally->named_weights);
}

static struct value *add_up(const struct checklist *checklist, struct stilltrue_check *checks, size_t count,
                            const struct value *threshold)
{
    struct tally tally = {.checklist = checklist, .components = value_new_list()};

    for (size_t i = 0; i < count; i += 1 + checks[i].assertion->descendants) {
        struct stilltrue_check *check = &checks[i];
        const struct assertion *assertion = check->assertion;
        g_autoptr(Value) metric = check_render(check, check_setting(check, "metric"), check->input->vars);
        g_autoptr(Value) result = NULL;

        if (assertion->type || check->outcome == CHECK_ERROR) {
            result = result_of_check(check);
        } else {
            result = add_up(checklist, check + 1, assertion->descendants, check_setting(check, "threshold"));
            value_set(result, "assertion", assertion->source);
        }
        add_result(&tally, result, value_string(metric), weight_of(assertion));
    }
    struct value *result = result_of_tally(&tally, threshold);
    set_named_scores(result, &tally);
    value_set_take(result, "componentResults", tally.components);
    if (tally.totals)
        value_merge(result, tally.totals);
    value_unref(tally.totals);
    value_unref(tally.failure);
    value_unref(tally.problem);
    value_unref(tally.named_sums);
    value_unref(tally.named_weights);
    return result;
}

struct value *tally_grade(const struct checklist *checklist, const struct grade_input *input,
                          struct stilltrue_check *checks)
{
    if (checklist->count)
        return add_up(checklist, checks, checklist->count, value_get(input->test, "threshold"));
    g_autoptr(Value) reason = value_new_string("No assertions");
    struct value *grade = new_result(checklist->cache, true, 1, reason);
    value_set(grade, "namedScores", checklist->cache->empty_map);
    value_set_take(grade, "componentResults", value_new_list());
    return grade;
}
