#include "runner/claims/baseline.h"

#include "core/file.h"
#include "core/json.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { BASELINE_FORMAT = 1 };

static bool require_kind(const struct value *map, const char *key, enum value_kind kind, GError **error)
{
    if (value_is(value_get(map, key), kind))
        return true;
    return fail_at(error, value_place(map), "'%s' must be %s here", key, value_kind_name(kind));
}

static bool read_entry(const struct value *json, struct entry_result *entry, GError **error)
{
    const struct value *claims = value_get(json, "claims");

    if (!require_kind(json, "fixture", VALUE_STRING, error) || !require_kind(json, "claims", VALUE_MAP, error))
        return false;
    entry->fixture = g_strdup(value_get_string(json, "fixture"));
    VALUE_EACH (item, claims) {
        struct claim_result *claim = record_read(&claim_outcome_shape, item, error);
        const char *key = value_key_at(claims, item_index);
        const char *at = strrchr(key, '@');

        if (!claim)
            return false;
        g_ptr_array_add(entry->claims, claim);
        if (!claim_is_known(claim))
            return fail_at(error, value_place(item), "the outcome '%s' is never accepted",
                           outcome_names[claim->outcome]);
        g_free(claim->provider);
        claim->id = g_strndup(key, at ? (size_t)(at - key) : strlen(key));
        claim->provider = g_strdup(at ? at + 1 : "");
    }
    return true;
}

static bool read_run(const struct value *json, struct run_result *run, GError **error)
{
    const struct value *entries = value_get(json, "entries");

    if (!require_kind(json, "mellea", VALUE_STRING, error) || !require_kind(json, "entries", VALUE_MAP, error))
        return false;
    run->mellea = g_strdup(value_get_string(json, "mellea"));
    run->versions = value_ref(value_get(json, "versions"));
    VALUE_EACH (entry, entries)
        if (!read_entry(entry, run_ensure_entry(run, value_key_at(entries, entry_index)), error))
            return false;
    VALUE_EACH (accepted, value_get(json, "documents"))
        if (!require_kind(accepted, "entries", VALUE_MAP, error))
            return false;
    return true;
}

static bool check_format(const struct value *baseline, const char *path, GError **error)
{
    double format = value_get_number(baseline, "format", 0);

    if (format > BASELINE_FORMAT) {
        fail(error, "%s has format %g, and this stilltrue reads format %d", path, format, BASELINE_FORMAT);
        return fail_hint(error, "upgrade stilltrue");
    }
    return format == BASELINE_FORMAT ||
           fail(error, "%s is not a stilltrue baseline: it has no \"format\": %d", path, BASELINE_FORMAT);
}

struct baseline *baseline_load(const char *path, GError **error)
{
    g_autoptr(Baseline) baseline = g_new0(struct baseline, 1);

    if (!g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK)) {
        baseline->json = value_new_map();
        return g_steal_pointer(&baseline);
    }
    if (!(baseline->json = json_load(path, error)))
        fail_hint(error, "restore the baseline from git, or delete it and make a new one with --accept");
    if (!baseline->json || !check_format(baseline->json, path, error))
        return NULL;
    if (read_run(baseline->json, baseline->run = RECORD_NEW(run_result), error))
        return g_steal_pointer(&baseline);
    g_prefix_error(error, "the baseline is damaged: ");
    return NULL;
}

void baseline_free(struct baseline *baseline)
{
    value_unref(baseline->json);
    record_unref(baseline->run);
    g_free(baseline);
}

static size_t count_matches(const struct value *accepted, const struct document *document)
{
    size_t score = value_get_is(accepted, "title", document_title(document));
    const struct document_entry *entry;

    for (size_t i = 0; (entry = document_entry_at(document, i)); i++)
        score += value_get_is(value_get(accepted, "entries"), entry->id, entry->digest);
    return score;
}

static const struct value *find_accepted(const struct value *baseline, const struct document *document)
{
    const struct value *best = NULL;
    size_t best_score = 0;

    VALUE_EACH (accepted, value_get(baseline, "documents")) {
        size_t score = count_matches(accepted, document);
        if (score > best_score) {
            best = accepted;
            best_score = score;
        }
    }
    return best;
}

const struct value *baseline_digests(const struct baseline *baseline, const struct document *document)
{
    return value_get(find_accepted(baseline->json, document), "entries");
}

static struct value *copy_map(const struct value *map)
{
    struct value *copy = value_new_map();

    value_merge(copy, map);
    return copy;
}

static struct value *keep_claim(const struct claim_result *result)
{
    struct value *kept = record_write(result, (const char *[]){"outcome", "observed", "reason", "terms", NULL});

    if (result->model)
        value_set_take(kept, "model", record_write(result->model, (const char *[]){"name", "digest", NULL}));
    return kept;
}

static void merge_entry(struct value *entries, const struct entry_result *judged, const struct entry_result *ran)
{
    struct value *entry = value_set_take(entries, judged->id, copy_map(value_get(entries, judged->id)));
    g_autoptr(Value) claims = copy_map(value_get(entry, "claims"));

    EACH (const struct claim_result, claim, judged->claims) {
        g_autofree char *key = claim_key(claim);
        if (claim->outcome == OUTCOME_GONE)
            value_remove(claims, key);
        else
            value_set_take(claims, key, keep_claim(claim));
    }
    VALUE_EACH (key, judged->skipped)
        value_remove(claims, value_string(key));
    value_sort_keys(claims);
    if (ran)
        value_set_string(entry, "fixture", ran->fixture);
    value_set(entry, "claims", claims);
    if (!value_count(claims))
        value_remove(entries, judged->id);
}

static bool check_one_version(const struct run_result *old, const struct run_result *report, GError **error)
{
    if (!old || g_str_equal(old->mellea, report->mellea))
        return true;
    EACH (const struct entry_result, entry, old->entries) {
        const struct entry_result *judged = run_find_entry(report, entry->id);
        EACH (const struct claim_result, claim, entry->claims) {
            g_autofree char *key = claim_key(claim);
            bool skipped = false;

            VALUE_EACH (other, judged ? judged->skipped : NULL)
                skipped |= value_string_is(other, key);
            if (skipped || entry_find_claim(judged, claim->id, claim->provider))
                continue;
            fail(error, "not accepted: the baseline is of mellea %s, and this run of %s left out claims, some of %s",
                 old->mellea, report->mellea, entry->id);
            return fail_hint(error, "a new version is accepted whole: drop --filter, --shard and the fixtures' names");
        }
    }
    return true;
}

static struct value *merge_documents(const struct value *old, const struct run_result *report,
                                     const struct document *document)
{
    const struct value *known = document ? find_accepted(old, document) : NULL;
    struct value *documents = value_new_list();

    VALUE_EACH (other, value_get(old, "documents"))
        if (other != known)
            value_append(documents, other);
    if (!document)
        return documents;

    struct value *accepted = value_append_take(documents, value_new_map());
    value_set_string(accepted, "title", document_title(document));
    struct value *digests = value_set_take(accepted, "entries", copy_map(value_get(known, "entries")));
    EACH (const struct entry_result, entry, report->entries) {
        if (!document_find(document, entry->id))
            value_remove(digests, entry->id);
        else if (entry->fixture && !entry->partial)
            value_set_string(digests, entry->id, entry->digest);
    }
    value_sort_keys(digests);
    return documents;
}

static bool merge_into_file(const char *path, const struct run_result *run, const struct run_result *report,
                            const struct document *document, GError **error)
{
    g_autoptr(Baseline) old = baseline_load(path, error);

    if (!old || !check_one_version(old->run, report, error))
        return false;
    g_autoptr(Value) entries = copy_map(value_get(old->json, "entries"));
    g_autoptr(Value) baseline = value_new_map();
    g_autoptr(GString) text = g_string_new(NULL);

    EACH (const struct entry_result, judged, report->entries)
        merge_entry(entries, judged, run_find_entry(run, judged->id));
    value_sort_keys(entries);
    value_set_number(baseline, "format", BASELINE_FORMAT);
    value_set_string(baseline, "mellea", run->mellea);
    value_set(baseline, "versions", run->versions);
    value_set(baseline, "entries", entries);
    value_set_take(baseline, "documents", merge_documents(old->json, report, document));
    json_append(text, baseline, JSON_PRETTY);
    g_string_append_c(text, '\n');
    return file_replace(path, text->str, text->len, error);
}

/* The folder is locked, and the file read again, so that shards that accept at the same time lose nothing. */
bool baseline_accept(const char *path, const struct run_result *run, const struct run_result *report,
                     const struct document *document, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    int lock = open(folder, O_RDONLY | O_CLOEXEC);

    flock(lock, LOCK_EX);
    bool merged = merge_into_file(path, run, report, document, error);
    close(lock);
    return merged;
}
