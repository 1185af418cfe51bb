#include "results/merge.h"

#include "core/phrase.h"
#include "results/totals.h"

#include <string.h>

enum { NAMED_SHARDS_MAX = 8 };

/* The report of one shard. */
struct part {
    struct result *result;
    struct shard_result *shard; /* NULL for a whole run */
    const char *file;
};

static const char *file_of(const struct value *report)
{
    return value_place(report).file;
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

static char *describe_other_mellea(const struct run_result *a, const struct run_result *b)
{
    const char *package = differing_package(a->versions, b->versions);

    if (!g_str_equal(a->mellea, b->mellea))
        return g_strdup_printf("they tested mellea %s and %s", a->mellea, b->mellea);
    if (package)
        return g_strdup_printf("they ran with %s %s and %s", package, text_of(a->versions, package),
                               text_of(b->versions, package));
    if (g_strcmp0(a->against ? a->against->mellea : NULL, b->against ? b->against->mellea : NULL) != 0)
        return g_strdup("they were compared with different versions of mellea");
    return NULL;
}

static char *describe_mismatch(const struct part *a, const struct part *b)
{
    if (a->result->kind != b->result->kind)
        return g_strdup_printf("one is from %s and the other from %s", result_kind_names[a->result->kind],
                               result_kind_names[b->result->kind]);
    if (a->shard->count != b->shard->count)
        return g_strdup_printf("one is a shard of %u and the other of %u", a->shard->count, b->shard->count);
    char *mismatch = a->result->run ? describe_other_mellea(a->result->run, b->result->run) : NULL;
    return mismatch || g_str_equal(a->shard->run, b->shard->run) ? mismatch
                                                                 : g_strdup("their input files or options differ");
}

static bool check_shard(const struct part *first, const struct part *part, GError **error)
{
    if (!part->shard) {
        fail(error, "%s is a whole run, not a shard, so it cannot be merged", part->file);
        return fail_hint(error, "name it alone, or run each part with --shard I/N");
    }
    if (value_get_bool(part->result->json, "interrupted")) {
        fail(error, "%s is from a run that was interrupted", part->file);
        return fail_hint(error, "run --shard %u/%u again", part->shard->index, part->shard->count);
    }
    g_autofree char *mismatch = describe_mismatch(first, part);
    return !mismatch || fail(error, "%s and %s are not shards of one run: %s", first->file, part->file, mismatch);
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

static bool check_shards(const GPtrArray *parts, GError **error)
{
    g_autoptr(GHashTable) by_index = g_hash_table_new(NULL, NULL);
    const struct part *first = parts->pdata[0];

    EACH (struct part, part, parts) {
        if (!check_shard(first, part, error))
            return false;
        const struct part *twin = g_hash_table_lookup(by_index, GINT_TO_POINTER(part->shard->index));
        if (twin)
            return fail(error, "shard %u is repeated, in %s and %s", part->shard->index, twin->file, part->file);
        g_hash_table_insert(by_index, GINT_TO_POINTER(part->shard->index), part);
    }
    return check_none_missing(by_index, (int)first->shard->count, error);
}

/* An eval's rows and regressions have the indexes of their test and prompt. */
static int compare_order(const void *a, const void *b)
{
    for (const char *const *key = (const char *[]){"testIdx", "promptIdx", NULL}; *key; key++) {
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

static int compare_positions(const void *a, const void *b)
{
    return (int)(*(struct entry_result *const *)a)->position - (int)(*(struct entry_result *const *)b)->position;
}

static bool merge_check(struct value *whole, const GPtrArray *parts, const struct value *shards, GError **error)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    struct value *joined = value_set_take(whole, "entries", value_new_list());
    bool accepted = true;

    EACH (const struct part, part, parts) {
        g_ptr_array_extend(entries, part->result->run->entries, NULL, NULL);
        accepted &= part->result->run->accepted;
    }
    g_ptr_array_sort(entries, compare_positions);
    EACH (const struct entry_result, entry, entries) {
        if (entry->position != entry_index)
            return fail(error, "the shards do not hold each entry once: one is missing or repeated at %s, in %s",
                        entry->id, file_of(entry->record.saved));
        value_append_take(joined, record_write(entry, NULL));
    }
    keep_earliest(whole, shards, "started");
    keep_longest(whole, shards, "seconds");
    value_set_bool(whole, "accepted", accepted);
    value_set_number(whole, "exit",
                     accepted ? accepted_exit_code(entries, value_get_bool(whole, "strict"))
                              : entries_exit_code(entries));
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
    for (const char *const *key = KEYS("regressions", "unpaired"); *key; key++)
        if (value_is(value_get(whole, *key), VALUE_LIST))
            value_set_take(whole, *key, join_lists(shards, *key));
    keep_earliest(results, parts, "timestamp");
    keep_longest(value_set_take(results, "stats", value_copy(value_get(results, "stats"))), stats, "durationMs");
    totals_recompute(whole);
    return true;
}

static void part_free(void *data)
{
    struct part *part = data;

    result_free(part->result);
    record_unref(part->shard);
    g_free(part);
}

struct result *merge_reports(const char *const *paths, GError **error)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(part_free);
    g_autoptr(Value) shards = value_new_list();

    for (const char *const *path = paths; *path; path++) {
        struct result *result = result_load(*path, error);
        struct shard_result *shard = result && !result->matrix && !result->compare
                                         ? record_read(&shard_result_shape, value_get(result->json, "shard"), NULL)
                                         : NULL;

        if (!result || (!shard && !paths[1]))
            return result;
        g_ptr_array_add(parts, g_memdup2(&(struct part){result, shard, *path}, sizeof(struct part)));
        value_append(shards, result->json);
    }
    if (!check_shards(parts, error))
        return NULL;

    g_autoptr(Value) whole = value_copy(value_at(shards, 0));
    value_set(whole, "shard", NULL);
    bool is_check = ((struct part *)parts->pdata[0])->result->kind == RESULT_CHECK;
    bool merged = is_check ? merge_check(whole, parts, shards, error) : merge_eval(whole, shards, error);
    return merged ? result_read(whole, error) : NULL;
}
