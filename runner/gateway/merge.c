#include "runner/gateway/merge.h"

#include "core/phrase.h"
#include "core/text.h"
#include "runner/gateway/export.h"
#include "runner/gateway/recording.h"

enum { CONFLICTS_SHOWN = 10, PROMPT_COLUMNS = 60 };

static struct value *by_id(const struct value *recordings)
{
    struct value *map = value_new_map();

    VALUE_EACH (recording, recordings) {
        g_autofree char *id = recording_id(recording);
        value_set(map, id, recording);
    }
    return map;
}

/* Recording again is no change if the same model gave the same answer. */
static bool is_same(const struct value *a, const struct value *b)
{
    if (!a || !b || value_equal(a, b))
        return value_equal(a, b);
    g_autoptr(Value) first = recording_answer(a);
    g_autoptr(Value) second = recording_answer(b);

    for (const char *const *key = KEYS("digest", "status", "content_type"); *key; key++)
        if (!value_equal(value_get(a, *key), value_get(b, *key)))
            return false;
    return value_equal(first, second);
}

/* Sets `*kept` to the recording that the merge keeps, or NULL. Returns false if both sides have one of their own. What
 * one side has recorded again wins over the other's deletion. */
static bool choose(const struct value *ours, const struct value *theirs, const struct value *base,
                   const struct value **kept)
{
    if (!ours || !theirs) {
        const struct value *only = ours ? ours : theirs;
        *kept = value_equal(only, base) ? NULL : only;
        return true;
    }
    *kept = value_equal(ours, base) || (is_same(ours, base) && !is_same(theirs, base)) ? theirs : ours;
    return *kept == theirs || is_same(theirs, base) || is_same(theirs, ours);
}

static bool fail_conflict(const struct value *contested, GError **error)
{
    g_autoptr(GString) lines = g_string_new(NULL);

    for (size_t i = 0; i < MIN(value_count(contested), CONFLICTS_SHOWN); i++) {
        g_autofree char *label = export_label(value_at(contested, i));
        g_autoptr(Value) prompt = export_prompt(value_at(contested, i));
        g_autofree char *shown = text_one_line(value_string(prompt), value_string_length(prompt), PROMPT_COLUMNS);

        g_string_append_printf(lines, "\n  %s  %s", label, shown);
    }
    fail(error, "conflict: both sides have a new reply to %zu request%s, so nothing was merged%s",
         value_count(contested), plural(value_count(contested)), lines->str);
    return fail_hint(error, "compare them with `cassette show`, then merge with --prefer ours or --prefer theirs");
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
                enum merge_preference preference, struct merge_counts *counts, GError **error)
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

    g_autoptr(Value) contested = value_new_list();

    value_merge(all_ids, their_ids);
    for (size_t i = 0; i < value_count(all_ids); i++) {
        const char *id = value_key_at(all_ids, i);
        const struct value *our = value_get(our_ids, id);
        const struct value *their = value_get(their_ids, id);
        const struct value *kept;

        if (!choose(our, their, value_get(base_ids, id), &kept)) {
            value_append(contested, our);
            kept = preference == PREFER_THEIRS ? their : our;
        }
        if (kept)
            value_append(merged, kept);
        if (!value_equal(kept, our))
            value_append(kept ? taken : deleted, kept ? kept : our);
    }
    *counts = (struct merge_counts){value_count(taken), value_count(deleted), value_count(contested)};
    if (counts->contested && preference == PREFER_NEITHER)
        return fail_conflict(contested, error);
    return check_builds(merged, our_list, theirs, error) && cassette_change(ours, deleted, taken, error);
}
