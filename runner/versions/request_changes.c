#include "runner/versions/request_changes.h"

#include "runner/versions/comparison.h"
#include "runner/versions/differences.h"
#include "runner/versions/observation.h"

static bool is_about_requests(const struct difference *difference)
{
    return difference->kind == DIFFERENCE_REQUEST || difference->kind == DIFFERENCE_CALLS;
}

static bool seems_to_differ(const struct claim_result *before, const struct claim_result *claim)
{
    if (!claim_is_known(claim) || !claim_is_known(before) || claim->experiment)
        return false;
    struct side_runs old = {1, .observations = {observation_new(before->details, NULL)}};
    struct side_runs new = {1, .observations = {observation_new(claim->details, NULL)}};
    g_autoptr(GPtrArray) all = differences_find(&old, &new);
    bool differs = false;

    EACH (const struct found_difference, found, all)
        differs |= is_about_requests(found->difference);
    side_runs_clear(&old);
    side_runs_clear(&new);
    return differs;
}

bool request_changes_note(struct loop *loop, const struct fixture_set *set, const struct run_options *options,
                          const char *const pythons[2], const struct run_result *old_run, struct run_result *new_run,
                          GError **error)
{
    g_autoptr(ProgramSet) programs = program_set_new();
    g_autoptr(GHashTable) results = g_hash_table_new(g_str_hash, g_str_equal); /* by the id of the program */

    EACH (const struct fixture, fixture, set->fixtures) {
        for (size_t i = 0; i < fixture->claims->len; i++) {
            const struct claim *claim = &g_array_index(fixture->claims, struct claim, i);
            struct claim_result *result =
                entry_find_claim(run_find_entry(new_run, fixture->entry), claim->id, claim->provider);

            if (!seems_to_differ(entry_find_claim(run_find_entry(old_run, fixture->entry), claim->id, claim->provider),
                                 result))
                continue;
            program_set_add_claim(programs, set, claim);
            g_hash_table_insert(results, ((struct program *)programs->programs->pdata[programs->programs->len - 1])->id,
                                result);
        }
    }
    if (!programs->programs->len)
        return true;
    const struct run_options replay = {.mode_name = "replay",
                                       .model = options->model,
                                       .jobs = options->jobs,
                                       .fresh = options->fresh,
                                       .allowed_hosts = options->allowed_hosts};
    const struct comparison_options usual = {};
    g_autoptr(Comparison) comparison = comparison_new(loop, programs, &replay, &usual, error);
    g_autoptr(ComparisonSide) old = comparison ? comparison_side_at(comparison, pythons[0], pythons[0]) : NULL;
    g_autoptr(ComparisonSide) new = comparison ? comparison_side_at(comparison, pythons[1], pythons[1]) : NULL;
    auto_record struct compare_result *compared = comparison ? comparison_run(comparison, old, new, NULL, error) : NULL;

    if (!compared)
        return false;
    EACH (const struct difference, difference, compared->differences) {
        VALUE_EACH (id, is_about_requests(difference) ? difference->programs : NULL) {
            struct claim_result *result = g_hash_table_lookup(results, value_string(id));

            result->requests = result->requests ? result->requests : value_new_list();
            value_append_take(result->requests, value_new_string(difference->summary));
        }
    }
    return true;
}
