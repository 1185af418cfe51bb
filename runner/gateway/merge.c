#include "runner/gateway/merge.h"

#include "runner/gateway/recording.h"

static struct value *by_id(const struct value *recordings)
{
    struct value *map = value_new_map();

    VALUE_EACH (recording, recordings) {
        g_autofree char *id = recording_id(recording);
        value_set(map, id, recording);
    }
    return map;
}

/* Returns the recording that the merge keeps, or NULL. A change wins over a deletion, and ours over theirs. */
static const struct value *choose(const struct value *ours, const struct value *theirs, const struct value *base)
{
    if (value_equal(ours, base))
        return theirs;
    return ours || value_equal(theirs, base) ? ours : theirs;
}

/* {model: {digest: null}} */
static struct value *digests_of(const struct value *recordings)
{
    struct value *models = value_new_map();

    VALUE_EACH (recording, recordings) {
        if (recording_is_served(recording))
            value_set(value_ensure(models, value_get_string(recording, "model"), VALUE_MAP),
                      value_get_string(recording, "digest"), NULL);
    }
    return models;
}

static bool check_builds(const struct value *merged, const struct value *ours, const struct value *theirs,
                         GError **error)
{
    g_autoptr(Value) models = digests_of(merged);
    g_autoptr(Value) our_models = digests_of(ours);
    g_autoptr(Value) their_models = digests_of(theirs);

    VALUE_EACH (digests, models) {
        const char *model = value_key_at(models, digests_index);
        if (value_count(digests) > 1 && !value_equal(digests, value_get(our_models, model)) &&
            !value_equal(digests, value_get(their_models, model))) {
            fail(error, "the cassettes hold different builds of %s, with digests %.12s and %.12s", model,
                 value_key_at(digests, 0), value_key_at(digests, 1));
            return fail_hint(error, "keep one of the two files, and add what it lacks with --mode fill");
        }
    }
    return true;
}

bool merge_into(struct cassette *ours, const struct value *theirs, const struct value *base,
                struct merge_counts *counts, GError **error)
{
    g_autoptr(Value) our_list = cassette_read_all(ours, error);

    if (!our_list)
        return false;
    g_autoptr(Value) our_ids = by_id(our_list);
    g_autoptr(Value) their_ids = by_id(theirs);
    g_autoptr(Value) base_ids = by_id(base);
    g_autoptr(Value) all_ids = value_copy(our_ids);
    g_autoptr(Value) merged = value_new_list();
    g_autoptr(Value) taken = value_new_list();
    g_autoptr(Value) deleted = value_new_list();

    *counts = (struct merge_counts){0};
    value_merge(all_ids, their_ids);
    for (size_t i = 0; i < value_count(all_ids); i++) {
        const char *id = value_key_at(all_ids, i);
        const struct value *our = value_get(our_ids, id);
        const struct value *their = value_get(their_ids, id);
        const struct value *kept = choose(our, their, value_get(base_ids, id));

        if (kept)
            value_append(merged, kept);
        if (!value_equal(kept, our))
            value_append(kept ? taken : deleted, kept ? kept : our);
        else if (our && their && !value_equal(our, their) && !value_equal(their, value_get(base_ids, id)))
            counts->contested++;
    }
    counts->taken = value_count(taken);
    counts->deleted = value_count(deleted);
    return check_builds(merged, our_list, theirs, error) && cassette_change(ours, deleted, taken, error);
}
