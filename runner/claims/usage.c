#include "runner/claims/usage.h"

static bool may_use_recordings(const struct claim *claim, void *set)
{
    g_autofree char *path = claim->script ? NULL : fixture_set_cassette_path(set, claim->fixture);

    return path && g_file_test(path, G_FILE_TEST_EXISTS);
}

/* `ran` tells, for each claim, whether any run so far had it in its version range. */
static bool note_outcomes(const struct run_result *run, struct value *ran, GError **error)
{
    if (run->interrupted)
        return fail(error, "nothing was pruned: the replay was interrupted");
    EACH (const struct entry_result, entry, run->entries) {
        EACH (const struct claim_result, claim, entry->claims) {
            g_autofree char *name = g_strconcat(entry->id, "/", claim->id, "@", claim->provider, NULL);

            if (claim->outcome == OUTCOME_ERROR)
                return fail(error, "nothing was pruned: %s could not be replayed: %s", name, claim->problem);
            value_set_bool(ran, name, value_get_bool(ran, name) || claim->outcome != OUTCOME_SKIPPED);
        }
    }
    return true;
}

GHashTable *usage_replay(struct loop *loop, const struct fixture_set *set, const struct run_options *options,
                         const char *const *pythons, GError **error)
{
    g_autoptr(GHashTable) used = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Value) ran = value_new_map();
    struct run_options replay = *options;

    replay.mode = MODE_REPLAY;
    replay.wanted = may_use_recordings;
    replay.wanted_data = (void *)set;
    replay.used_recordings = used;
    for (; *pythons; pythons++) {
        auto_record struct run_result *run = run_fixtures(loop, set, &replay, *pythons, error);
        if (!run || !note_outcomes(run, ran, error))
            return NULL;
    }
    VALUE_EACH (has_run, ran) {
        if (!value_is_true(has_run)) {
            fail(error, "nothing was pruned: %s is for another mellea, and may need recordings",
                 value_key_at(ran, has_run_index));
            fail_hint(error, "give --mellea once for each version that the recordings serve");
            return NULL;
        }
    }
    return g_steal_pointer(&used);
}
