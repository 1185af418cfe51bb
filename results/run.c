#include "results/run.h"

const char *const verdict_names[] = {"",         "resolved",   "regressed", "error", "disputed", "inconclusive",
                                     "untested", "unreviewed", "verified",  NULL};

// clang-format off
SHAPE(entry_result,
    MEMBER(entry_result, id, REQUIRED),
    MEMBER(entry_result, description, NULLABLE),
    MEMBER(entry_result, verdict, REQUIRED, .words = verdict_names),
    MEMBER(entry_result, why, NULLABLE),
    MEMBER(entry_result, exit, REQUIRED),
    MEMBER(entry_result, position, ALWAYS),
    MEMBER(entry_result, partial, ALWAYS),
    MEMBER(entry_result, not_compared, ALWAYS),
    MEMBER(entry_result, fixture, NULLABLE),
    MEMBER(entry_result, heading, NULLABLE),
    MEMBER(entry_result, line, NULLABLE),
    MEMBER(entry_result, digest, NULLABLE),
    MEMBER(entry_result, stamp, OMITTED),
    MEMBER(entry_result, skipped, ALWAYS),
    MEMBER(entry_result, claims, REQUIRED, .shape = &claim_result_shape),
    MEMBER(entry_result, places, OMITTED));

SHAPE(reference,
    MEMBER(reference, mellea, ALWAYS),
    MEMBER(reference, spec, OMITTED),
    MEMBER(reference, versions, ALWAYS),
    MEMBER(reference, source, ALWAYS));

SHAPE(shard_result,
    MEMBER(shard_result, index, REQUIRED),
    MEMBER(shard_result, count, REQUIRED),
    MEMBER(shard_result, run, REQUIRED));

SHAPE(run_result,
    MEMBER(run_result, mellea, REQUIRED),
    MEMBER(run_result, spec, OMITTED),
    MEMBER(run_result, note, OMITTED),
    MEMBER(run_result, versions, ALWAYS),
    MEMBER(run_result, started, ALWAYS),
    MEMBER(run_result, seconds, ALWAYS),
    MEMBER(run_result, mode, ALWAYS),
    MEMBER(run_result, against, NULLABLE, .shape = &reference_shape),
    MEMBER(run_result, kb, NULLABLE),
    MEMBER(run_result, record_command, OMITTED),
    MEMBER(run_result, strict, ALWAYS),
    MEMBER(run_result, whole, ALWAYS),
    MEMBER(run_result, accepted, ALWAYS),
    MEMBER(run_result, interrupted, ALWAYS),
    MEMBER(run_result, exit, REQUIRED),
    MEMBER(run_result, shard, NULLABLE, .shape = &shard_result_shape),
    MEMBER(run_result, entries, REQUIRED, .shape = &entry_result_shape),
    MEMBER(run_result, project, OMITTED));
// clang-format on

struct entry_result *run_find_entry(const struct run_result *run, const char *id)
{
    if (run)
        EACH (struct entry_result, entry, run->entries)
            if (g_str_equal(entry->id, id))
                return entry;
    return NULL;
}

struct claim_result *entry_find_claim(const struct entry_result *entry, const char *id, const char *provider)
{
    if (entry)
        EACH (struct claim_result, claim, entry->claims)
            if (g_str_equal(claim->id, id) && g_strcmp0(claim->provider, provider) == 0)
                return claim;
    return NULL;
}

struct entry_result *run_ensure_entry(struct run_result *run, const char *id)
{
    struct entry_result *entry = run_find_entry(run, id);

    if (!entry) {
        g_ptr_array_add(run->entries, entry = RECORD_NEW(entry_result));
        entry->id = g_strdup(id);
    }
    return entry;
}

unsigned entry_count_outcome(const struct entry_result *entry, enum outcome outcome)
{
    unsigned count = 0;

    EACH (const struct claim_result, claim, entry->claims)
        count += claim->outcome == outcome;
    return count;
}

enum exit_code entries_exit_code(const GPtrArray *entries)
{
    enum exit_code code = EXIT_OK;

    EACH (const struct entry_result, entry, entries)
        if (entry->exit != EXIT_OK && code != EXIT_CHANGED)
            code = entry->exit;
    return code;
}

enum exit_code accepted_exit_code(const GPtrArray *entries, bool strict)
{
    EACH (const struct entry_result, entry, entries)
        if (strict && entry->verdict != VERDICT_VERIFIED)
            return EXIT_CHANGED;
    return EXIT_OK;
}
