#include "runner/claims/prune.h"

#include "runner/claims/usage.h"
#include "runner/gateway/inventory.h"
#include "runner/gateway/recording.h"
#include "runner/mellea/environment.h"

#include <string.h>

enum { DAY_S = 24 * 60 * 60 };

void pruning_clear(struct pruning *pruning)
{
    g_free(pruning->python);
    g_strfreev(pruning->specs);
    run_options_clear(&pruning->run);
    g_clear_pointer(&pruning->used, g_hash_table_unref);
}

static struct value *select_doomed(const struct pruning *pruning, struct cassette *cassette,
                                   const struct value *recordings)
{
    GHashTable *used = pruning->used;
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

static bool find_used(struct pruning *pruning, const struct fixture_set *set, GError **error)
{
    g_autoptr(Loop) loop = loop_new();
    g_autoptr(GPtrArray) pythons = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *baseline = fixture_set_file(set, "baseline.json");
    size_t count = pruning->specs ? g_strv_length(pruning->specs) : 1;

    for (size_t i = 0; i < count; i++) {
        char *python =
            environment_choose(loop, pruning->python, pruning->specs ? pruning->specs[i] : NULL, baseline, error);
        if (!python)
            return false;
        g_ptr_array_add(pythons, python);
    }
    g_ptr_array_add(pythons, NULL);
    pruning->used = usage_replay(loop, set, &pruning->run, (const char *const *)pythons->pdata, error);
    return pruning->used != NULL;
}

/* The files are read first, so that a damaged one stops everything and what is recorded meanwhile stays. */
struct value *prune_prepare(struct pruning *pruning, char **paths, GError **error)
{
    g_autoptr(FixtureSet) set = NULL;

    if (pruning->unused &&
        !(set = fixture_set_load((const char *const *)paths, (const char *const *)pruning->run.plugins, error)))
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
