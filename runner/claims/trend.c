#include "runner/claims/trend.h"

#include "core/json.h"

enum { TREND_FORMAT = 1 };

/* The maps hold the last row that was seen under each key. */
struct trend {
    struct value *verdicts; /* entry to its list of periods */
    struct value *changes;
    struct value *flips; /* claim to its flip */
    struct value *last_of_entry;
    struct value *last_of_claim;
    struct value *last_alike; /* by claim and circumstances */
};

static const char *or_none(const char *text)
{
    return text ? text : "none";
}

static bool differ(const struct value *before, const struct value *now, const char *key)
{
    const struct value *a = value_get(before, key);
    const struct value *b = value_get(now, key);

    return (a || b) && !value_equal(a, b);
}

static void note(struct value *causes, const char *cause)
{
    value_append_take(causes, value_new_string(cause));
}

static void note_difference(struct value *causes, const struct value *before, const struct value *now, const char *key)
{
    if (differ(before, now, key))
        value_append_take(causes, value_new_format("%s %s -> %s", key, or_none(value_get_string(before, key)),
                                                   or_none(value_get_string(now, key))));
}

static struct value *differences_of_runs(const struct value *before, const struct value *now)
{
    const struct value *old_versions = value_get(before, "versions");
    const struct value *versions = value_get(now, "versions");
    g_autoptr(Value) packages = value_new_map();
    struct value *causes = value_new_list();

    value_merge(packages, versions);
    value_merge(packages, old_versions);
    value_remove(packages, "source");
    for (size_t i = 0; i < value_count(packages); i++)
        note_difference(causes, old_versions, versions, value_key_at(packages, i));
    if (!differ(old_versions, versions, "mellea") && differ(old_versions, versions, "source"))
        note(causes, "mellea's files");
    note_difference(causes, before, now, "stilltrue");
    return causes;
}

static struct value *verdict_causes(const struct value *before, const struct value *now)
{
    struct value *causes = differences_of_runs(value_get(before, "run"), value_get(now, "run"));

    note_difference(causes, value_get(before, "run"), value_get(now, "run"), "mode");
    if (differ(value_get(before, "run"), value_get(now, "run"), "kb"))
        note(causes, "another document");
    else if (differ(before, now, "digest"))
        note(causes, "the entry's text");
    if (differ(before, now, "fixture"))
        note(causes, "the fixture");
    if (differ(before, now, "baseline"))
        note(causes, "the baseline");
    return causes;
}

static void visit_verdict(const struct value *row, void *data)
{
    struct trend *trend = data;
    const char *entry = or_none(value_get_string(row, "entry"));
    const struct value *last = value_get(trend->last_of_entry, entry);
    const struct value *run = value_get(row, "run");
    struct value *periods = value_ensure(trend->verdicts, entry, VALUE_LIST);

    if (differ(last, row, "verdict")) {
        struct value *started = value_append_take(periods, value_pick(row, (const char *[]){"verdict", NULL}));

        value_set(started, "since", value_get(run, "started"));
        value_set(started, "versions", value_get(run, "versions"));
        value_set_take(started, "differences", last ? verdict_causes(last, row) : NULL);
    }
    struct value *period = (struct value *)value_at(periods, value_count(periods) - 1);
    value_set(period, "until", value_get(run, "started"));
    value_set_number(period, "runs", value_get_number(period, "runs", 0) + 1);
    value_set(trend->last_of_entry, entry, row);
}

/* A probe that fails early may make no call, so it is the fixture and the mode that say where replies come from. */
static struct value *claim_causes(const struct value *before, const struct value *now)
{
    struct value *causes = differences_of_runs(value_get(before, "run"), value_get(now, "run"));
    const struct value *old_result = value_get(before, "result");
    const struct value *result = value_get(now, "result");

    if (differ(old_result, result, "digest"))
        note(causes, "the fixture");
    if (value_get(old_result, "model") && value_get(result, "model") && differ(old_result, result, "model"))
        note(causes, "the model or its recording");
    return causes;
}

static struct value *describe_change(const struct value *before, const struct value *now)
{
    struct value *change = value_pick(now, (const char *[]){"entry", "id", "provider", NULL});
    const struct value *result = value_get(now, "result");

    value_set(change, "started", value_get(value_get(now, "run"), "started"));
    value_set(change, "before", value_get(value_get(before, "result"), "outcome"));
    value_set(change, "outcome", value_get(result, "outcome"));
    value_set(change, "observed", value_get(result, "observed"));
    value_set(change, "evidence", value_get(result, "evidence"));
    value_set(change, "versions", value_get(value_get(now, "run"), "versions"));
    return change;
}

/* NULL for no row, or one that is damaged. */
static struct claim_result *result_of(const struct value *row)
{
    return row ? record_read(&claim_outcome_shape, value_get(row, "result"), NULL) : NULL;
}

static bool has_turned(const struct value *before, const struct claim_result *now)
{
    auto_record struct claim_result *earlier = result_of(before);

    return change_counts(change_between(earlier, now));
}

static void note_flip(struct trend *trend, const char *claim, const struct value *row,
                      const struct claim_result *result)
{
    const struct value *run = value_get(row, "run");
    g_autoptr(GString) key = g_string_new(claim);

    json_append(key, value_get(run, "versions"), JSON_COMPACT);
    g_string_append(key, or_none(result->digest));
    const struct value *alike = value_get(trend->last_alike, key->str);
    g_autoptr(Value) causes = has_turned(alike, result) ? claim_causes(alike, row) : NULL;

    if (causes && !value_count(causes)) {
        double earlier = value_get_number(value_get(trend->flips, claim), "flips", 0);

        value_set_number(value_set_take(trend->flips, claim, describe_change(alike, row)), "flips", earlier + 1);
    }
    value_set(trend->last_alike, key->str, row);
}

static void visit_result(const struct value *row, void *data)
{
    struct trend *trend = data;
    g_autofree char *claim =
        g_strjoin("\n", or_none(value_get_string(row, "entry")), or_none(value_get_string(row, "id")),
                  or_none(value_get_string(row, "provider")), NULL);
    const struct value *last = value_get(trend->last_of_claim, claim);
    auto_record struct claim_result *result = result_of(row);

    if (!claim_is_known(result))
        return;
    note_flip(trend, claim, row, result);
    /* A matrix or a bisection goes back and forth between versions, which is no story of the project. */
    if (!value_get_is(value_get(row, "run"), "command", result_kind_names[RESULT_CHECK]))
        return;
    if (has_turned(last, result)) {
        struct value *change = value_append_take(trend->changes, describe_change(last, row));
        const struct value *old_versions = value_get(value_get(last, "run"), "versions");
        const struct value *versions = value_get(change, "versions");

        value_set_take(change, "differences", claim_causes(last, row));
        value_set_bool(change, "sameMellea",
                       !differ(old_versions, versions, "mellea") && !differ(old_versions, versions, "source"));
    }
    value_set(trend->last_of_claim, claim, row);
}

struct value *trend_describe(struct history *history, const char *entry, GError **error)
{
    g_autoptr(Value) described = value_new_map();
    g_autoptr(Value) scratch = value_new_map();
    g_autoptr(Value) runs = history_runs(history, error);

    value_set_number(described, "format", TREND_FORMAT);
    value_set_string(described, "command", "history");
    value_set_string(described, "ledger", history_path(history));
    value_set_number(described, "runs", value_count(runs));
    value_set(described, "last", value_get(value_at(runs, value_count(runs) - 1), "run"));
    struct trend trend = {
        .flips = value_ensure(scratch, "flips", VALUE_MAP),
        .last_of_entry = value_ensure(scratch, "entry", VALUE_MAP),
        .last_of_claim = value_ensure(scratch, "claim", VALUE_MAP),
        .last_alike = value_ensure(scratch, "alike", VALUE_MAP),
    };
    trend.verdicts = value_ensure(described, "verdicts", VALUE_MAP);
    trend.changes = value_ensure(described, "changes", VALUE_LIST);
    if (!runs || !history_each_verdict(history, entry, visit_verdict, &trend, error) ||
        !history_each_result(history, entry, visit_result, &trend, error))
        return NULL;

    struct value *flips = value_ensure(described, "flips", VALUE_LIST);
    VALUE_EACH (flip, trend.flips)
        value_append(flips, flip);
    return g_steal_pointer(&described);
}
