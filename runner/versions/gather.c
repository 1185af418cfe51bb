#include "runner/versions/gather.h"

#include <string.h>

static void add_once(struct value *list, const char *name)
{
    VALUE_EACH (item, list)
        if (value_string_is(item, name))
            return;
    value_append_take(list, value_new_string(name));
}

/* A log that names the new model says no more than the request does. */
static const char *id_of(const struct found_difference *found, GHashTable *ids_by_words)
{
    const char *cause = g_hash_table_lookup(ids_by_words, found->words);

    return cause && found->difference->kind == DIFFERENCE_OUTPUT && !found->is_noise ? cause : found->difference->id;
}

static void gather_kind(const GPtrArray *all, enum difference_kind kind, GHashTable *by_id, GHashTable *ids_by_words,
                        struct compare_result *result)
{
    EACH (const struct program_trials, trials, all) {
        for (const struct scenario_runs *runs = trials->scenarios; runs < trials->scenarios + trials->scenario_count;
             runs++) {
            EACH (const struct found_difference, found, runs->found) {
                if (found->difference->kind != kind)
                    continue;
                struct difference *difference = g_hash_table_lookup(by_id, id_of(found, ids_by_words));

                if (!difference) {
                    difference = record_copy(found->difference);
                    difference->programs = value_new_list();
                    difference->scenarios = value_new_list();
                    difference->rerun = g_strdup(trials->result->rerun);
                    g_ptr_array_add(found->is_noise ? result->noise : result->differences, difference);
                    g_hash_table_insert(by_id, difference->id, difference);
                }
                if (kind == DIFFERENCE_REQUEST && !found->is_noise && strlen(found->words) >= TELLING_BYTES &&
                    !g_hash_table_contains(ids_by_words, found->words))
                    g_hash_table_insert(ids_by_words, found->words, difference->id);
                add_once(difference->programs, trials->program->id);
                add_once(difference->scenarios, scenario_names[runs->scenario]);
                difference->borrowed |= trials->result->borrowed > 0;
            }
        }
    }
}

static int compare_urgency(const void *a, const void *b)
{
    const struct difference *first = *(const struct difference *const *)a;
    const struct difference *second = *(const struct difference *const *)b;

    if (first->breaks != second->breaks)
        return second->breaks - first->breaks;
    if (first->kind != second->kind)
        return (int)first->kind - (int)second->kind;
    return (int)value_count(second->programs) - (int)value_count(first->programs);
}

void trials_gather(const GPtrArray *all, struct compare_result *result)
{
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) ids_by_words = g_hash_table_new(g_str_hash, g_str_equal);

    EACH (const struct program_trials, trials, all)
        if (!trials->is_left_out)
            g_ptr_array_add(result->programs, record_ref(trials->result));
    for (enum difference_kind kind = 0; kind <= DIFFERENCE_WARNING; kind++)
        gather_kind(all, kind, by_id, ids_by_words, result);
    g_ptr_array_sort(result->differences, compare_urgency);
    g_ptr_array_sort(result->noise, compare_urgency);
}
