#include "results/merge.h"

#include "core/exit_code.h"
#include "reports/phrases.h"
#include "runner/claims/verdict.h"
#include "runner/promptfoo/totals.h"

#include <string.h>

enum { NAMED_SHARDS_MAX = 8 };

static const char *file_of(const struct value *report)
{
    return value_place(report).file;
}

static double shard_number(const struct value *report, const char *key)
{
    return value_get_number(value_get(report, "shard"), key, 0);
}

/* Machines of one CI pool may differ in their Python's patch level, which is no reason to lose a night's run. */
static const char *differing_package(const struct value *a, const struct value *b)
{
    VALUE_EACH (version, value_is(a, VALUE_MAP) ? a : NULL) {
        const char *name = value_key_at(a, version_index);
        if (strcmp(name, "python") != 0 && !value_equal(version, value_get(b, name)))
            return name;
    }
    return NULL;
}

static char *describe_mismatch(const struct value *a, const struct value *b)
{
    const char *package = differing_package(value_get(a, "versions"), value_get(b, "versions"));

    if (strcmp(text_of(a, "command"), text_of(b, "command")) != 0)
        return g_strdup_printf("one is from %s and the other from %s", text_of(a, "command"), text_of(b, "command"));
    if (shard_number(a, "count") != shard_number(b, "count"))
        return g_strdup_printf("one is a shard of %.0f and the other of %.0f", shard_number(a, "count"),
                               shard_number(b, "count"));
    if (strcmp(text_of(a, "mellea"), text_of(b, "mellea")) != 0)
        return g_strdup_printf("they tested mellea %s and %s", text_of(a, "mellea"), text_of(b, "mellea"));
    if (package)
        return g_strdup_printf("they ran with %s %s and %s", package, text_of(value_get(a, "versions"), package),
                               text_of(value_get(b, "versions"), package));
    if (strcmp(text_of(value_get(a, "against"), "mellea"), text_of(value_get(b, "against"), "mellea")) != 0)
        return g_strdup("they were compared with different versions of mellea");
    if (strcmp(text_of(value_get(a, "shard"), "run"), text_of(value_get(b, "shard"), "run")) != 0)
        return g_strdup("their input files or options differ");
    return NULL;
}

static bool check_shard(const struct value *first, const struct value *report, GError **error)
{
    if (!value_is(value_get(report, "shard"), VALUE_MAP)) {
        fail(error, "%s is a whole run, not a shard, so it cannot be merged", file_of(report));
        return fail_hint(error, "name it alone, or run each part with --shard I/N");
    }
    if (value_get_bool(report, "interrupted")) {
        fail(error, "%s is from a run that was interrupted", file_of(report));
        return fail_hint(error, "run --shard %.0f/%.0f again", shard_number(report, "index"),
                         shard_number(report, "count"));
    }
    g_autofree char *mismatch = describe_mismatch(first, report);
    return !mismatch ||
           fail(error, "%s and %s are not shards of one run: %s", file_of(first), file_of(report), mismatch);
}

static bool check_none_missing(GHashTable *by_index, int count, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    int missing = count - (int)g_hash_table_size(by_index);

    for (int index = 1, named = 0; named < MIN(missing, NAMED_SHARDS_MAX); index++) {
        if (!g_hash_table_contains(by_index, GINT_TO_POINTER(index))) {
            append_phrase(names, "%d", index);
            named++;
        }
    }
    if (!missing)
        return true;
    fail(error, "shard%s %s%s of %d %s missing", plural(missing), names->str,
         missing > NAMED_SHARDS_MAX ? " and more" : "", count, missing == 1 ? "is" : "are");
    return fail_hint(error, "name the report of every shard: a part of a run cannot speak for the whole");
}

static bool check_shards(const struct value *reports, GError **error)
{
    g_autoptr(GHashTable) by_index = g_hash_table_new(NULL, NULL);

    VALUE_EACH (report, reports) {
        int index = (int)shard_number(report, "index");
        const struct value *twin = g_hash_table_lookup(by_index, GINT_TO_POINTER(index));

        if (!check_shard(value_at(reports, 0), report, error))
            return false;
        if (twin)
            return fail(error, "shard %d is repeated, in %s and %s", index, file_of(twin), file_of(report));
        g_hash_table_insert(by_index, GINT_TO_POINTER(index), (void *)report);
    }
    return check_none_missing(by_index, (int)shard_number(value_at(reports, 0), "count"), error);
}

/* Entries have a position; an eval's rows and regressions have the indexes of their test and prompt. */
static int compare_order(const void *a, const void *b)
{
    for (const char *const *key = (const char *[]){"position", "testIdx", "promptIdx", NULL}; *key; key++) {
        double left = value_get_number(*(const struct value *const *)a, *key, 0);
        double right = value_get_number(*(const struct value *const *)b, *key, 0);
        if (left != right)
            return left < right ? -1 : 1;
    }
    return 0;
}

/* The items of the list `key` of every map in `parts`, in the whole run's order. */
static struct value *join_lists(const struct value *parts, const char *key)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    struct value *joined = value_new_list();

    VALUE_EACH (part, parts)
        VALUE_EACH (item, value_get(part, key))
            g_ptr_array_add(items, (void *)item);
    g_ptr_array_sort(items, compare_order);
    for (size_t i = 0; i < items->len; i++)
        value_append(joined, items->pdata[i]);
    return joined;
}

/* Shards run side by side, so the whole starts with the earliest and takes as long as the slowest. */
static void keep_earliest(struct value *whole, const struct value *parts, const char *key)
{
    VALUE_EACH (part, parts)
        if (strcmp(text_of(part, key), text_of(whole, key)) < 0)
            value_set(whole, key, value_get(part, key));
}

static void keep_longest(struct value *whole, const struct value *parts, const char *key)
{
    VALUE_EACH (part, parts)
        if (value_get_number(part, key, 0) > value_get_number(whole, key, 0))
            value_set(whole, key, value_get(part, key));
}

static struct value *members_of(const struct value *maps, const char *key)
{
    struct value *members = value_new_list();

    VALUE_EACH (map, maps)
        value_append(members, value_get(map, key));
    return members;
}

static bool merge_check(struct value *whole, const struct value *shards, GError **error)
{
    const struct value *entries = value_set_take(whole, "entries", join_lists(shards, "entries"));
    bool accepted = true;

    VALUE_EACH (entry, entries)
        if (value_get_number(entry, "position", -1) != (double)entry_index)
            return fail(error, "the shards do not hold each entry once: one is missing or repeated at %s, in %s",
                        text_of(entry, "id"), file_of(entry));
    VALUE_EACH (shard, shards)
        accepted &= value_get_bool(shard, "accepted");
    keep_earliest(whole, shards, "started");
    keep_longest(whole, shards, "seconds");
    value_set_bool(whole, "accepted", accepted);
    value_set_number(whole, "exit", accepted ? EXIT_OK : verdict_exit_code(entries));
    return true;
}

static bool merge_eval(struct value *whole, const struct value *shards, GError **error)
{
    g_autoptr(Value) parts = members_of(shards, "results");
    g_autoptr(Value) stats = members_of(parts, "stats");
    struct value *results = value_set_take(whole, "results", value_copy(value_get(whole, "results")));
    const struct value *rows = value_set_take(results, "results", join_lists(parts, "results"));
    const struct value *previous = NULL;

    VALUE_EACH (row, rows) {
        if (previous && compare_order(&previous, &row) == 0)
            return fail(error, "test %.0f is repeated, in %s and %s", value_get_number(row, "testIdx", 0) + 1,
                        file_of(previous), file_of(row));
        previous = row;
    }
    if (value_is(value_get(whole, "regressions"), VALUE_LIST))
        value_set_take(whole, "regressions", join_lists(shards, "regressions"));
    keep_earliest(results, parts, "timestamp");
    keep_longest(value_set_take(results, "stats", value_copy(value_get(results, "stats"))), stats, "durationMs");
    totals_recompute(whole);
    return true;
}

struct value *merge_reports(const struct value *reports, GError **error)
{
    const struct value *first = value_at(reports, 0);

    if (value_count(reports) == 1 && !value_is(value_get(first, "shard"), VALUE_MAP))
        return value_ref(first);
    if (!check_shards(reports, error))
        return NULL;

    g_autoptr(Value) whole = value_copy(first);
    value_set(whole, "shard", NULL);
    bool merged = (value_get_is(whole, "command", "eval") ? merge_eval : merge_check)(whole, reports, error);
    return merged ? g_steal_pointer(&whole) : NULL;
}
