#include "runner/claims/prune.h"

#include "runner/gateway/inventory.h"
#include "runner/gateway/recording.h"
#include "runner/mellea/environment.h"

#include <string.h>

enum { DAY_S = 24 * 60 * 60 };

void pruning_clear(struct pruning *pruning)
{
    g_free(pruning->python);
    g_strfreev(pruning->specs);
    g_clear_pointer(&pruning->run.used_recordings, g_hash_table_unref);
    run_options_clear(&pruning->run);
}

static struct value *select_doomed(const struct pruning *pruning, struct cassette *cassette,
                                   const struct value *recordings)
{
    GHashTable *used = pruning->run.used_recordings;
    const char *chosen = pruning->run.model ? pruning->run.model : cassette_model(cassette);
    gint64 newest_s = g_get_real_time() / G_USEC_PER_SEC - (gint64)pruning->days * DAY_S;
    g_autoptr(Value) replayed = value_new_map();
    struct value *doomed = value_new_list();

    /* A replay says nothing about the recordings of a model that it was not run on. */
    value_set(replayed, chosen ? chosen : "", NULL);
    VALUE_EACH (recording, recordings)
        if (used && cassette_was_used(cassette, recording, used))
            value_set(replayed, value_get_string(recording, "model"), NULL);
    VALUE_EACH (recording, recordings) {
        const char *model = value_get_string(recording, "model");
        bool is_model = !pruning->run.model || strcmp(model, pruning->run.model) == 0;
        bool is_old = pruning->days < 0 || recording_integer(recording, "recorded") <= newest_s;
        bool is_unused = !used || (value_get(replayed, model) && !cassette_was_used(cassette, recording, used));

        if (is_model && is_old && is_unused)
            value_append(doomed, recording);
    }
    return doomed;
}

struct value *prune_file(const struct pruning *pruning, const char *path, const struct value *recordings,
                         GError **error)
{
    g_autoptr(Cassette) cassette = inventory_open(path, !pruning->dry_run, error);
    g_autoptr(Value) doomed = cassette ? select_doomed(pruning, cassette, recordings) : NULL;

    if (value_count(doomed) && !pruning->dry_run &&
        !(cassette_change(cassette, doomed, NULL, error) && cassette_compact(cassette, error)))
        return NULL;
    return g_steal_pointer(&doomed);
}

static struct value *cassettes_of(const struct fixture_set *set, GError **error)
{
    g_autoptr(Value) paths = value_new_map();

    for (size_t i = 0; i < set->fixtures->len; i++) {
        g_autofree char *path = fixture_set_cassette_path(set, set->fixtures->pdata[i]);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            value_set(paths, path, NULL);
    }
    if (value_count(paths) == 0) {
        fail(error, "none of these fixtures has a cassette");
        return NULL;
    }
    return g_steal_pointer(&paths);
}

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

/* Fails unless every claim that could use a recording ran to an outcome, since one that did not may need any of them.
 */
static bool find_used(struct pruning *pruning, const struct fixture_set *set, GError **error)
{
    g_autoptr(Loop) loop = loop_new();
    g_autoptr(Value) ran = value_new_map();
    g_autofree char *baseline = fixture_set_file(set, "baseline.json");
    size_t count = pruning->specs ? g_strv_length(pruning->specs) : 1;
    g_auto(GStrv) pythons = g_new0(char *, count + 1);

    for (size_t i = 0; i < count; i++) {
        pythons[i] = environment_choose(loop, pruning->python, pruning->specs ? pruning->specs[i] : NULL,
                                        &pruning->run.environment, baseline, NULL, error);
        if (!pythons[i])
            return false;
    }
    pruning->run.mode = MODE_REPLAY;
    pruning->run.wanted = may_use_recordings;
    pruning->run.wanted_data = (void *)set;
    pruning->run.used_recordings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < count; i++) {
        auto_record struct run_result *run = run_fixtures(loop, set, &pruning->run, pythons[i], error);
        if (!run || !note_outcomes(run, ran, error))
            return false;
    }
    VALUE_EACH (has_run, ran)
        if (!value_is_true(has_run)) {
            fail(error, "nothing was pruned: %s is for another mellea, and may need recordings",
                 value_key_at(ran, has_run_index));
            return fail_hint(error, "give --mellea once for each version that the recordings serve");
        }
    return true;
}

/* The files are read first, so that a damaged one stops everything and what is recorded meanwhile stays. */
struct value *prune_prepare(struct pruning *pruning, char **paths, GError **error)
{
    const char *const *plugins = (const char *const *)pruning->run.plugins;
    g_autoptr(FixtureSet) set = pruning->unused ? fixture_set_load((const char *const *)paths, plugins, error) : NULL;

    if (pruning->unused && !set)
        return NULL;
    g_autoptr(Value) files = set ? cassettes_of(set, error) : inventory_find(paths, error);
    for (size_t i = 0; i < value_count(files); i++) {
        struct value *recordings = inventory_read(value_key_at(files, i), error);
        if (!recordings)
            return NULL;
        value_replace_take(files, i, recordings);
    }
    return files && (!set || find_used(pruning, set, error)) ? g_steal_pointer(&files) : NULL;
}
