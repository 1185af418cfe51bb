#include "runner/claims/baseline.h"

#include "core/file.h"
#include "core/json.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

enum { BASELINE_FORMAT = 1 };

static bool require_kind(const struct value *map, const char *key, enum value_kind kind, GError **error)
{
    if (value_is(value_get(map, key), kind))
        return true;
    return fail_at(error, value_place(map), "the baseline is damaged: '%s' must be %s here", key,
                   value_kind_name(kind));
}

static bool check_entry(const struct value *entry, GError **error)
{
    static const char *const outcomes[] = {"holds", "fails", "inconclusive", NULL};

    if (!require_kind(entry, "fixture", VALUE_STRING, error) || !require_kind(entry, "claims", VALUE_MAP, error))
        return false;
    VALUE_EACH (claim, value_get(entry, "claims")) {
        const struct value *outcome = value_get(claim, "outcome");
        if (!require_kind(claim, "outcome", VALUE_STRING, error))
            return false;
        if (!g_strv_contains(outcomes, value_string(outcome)))
            return fail_unknown(error, value_place(outcome), "outcome", value_string(outcome), outcomes);
    }
    return true;
}

static bool check_form(const struct value *baseline, const char *path, GError **error)
{
    double format = value_get_number(baseline, "format", 0);

    if (format > BASELINE_FORMAT) {
        fail(error, "%s has format %g, and this stilltrue reads format %d", path, format, BASELINE_FORMAT);
        return fail_hint(error, "upgrade stilltrue");
    }
    if (format != BASELINE_FORMAT)
        return fail(error, "%s is not a stilltrue baseline: it has no \"format\": %d", path, BASELINE_FORMAT);
    if (!require_kind(baseline, "mellea", VALUE_STRING, error) || !require_kind(baseline, "entries", VALUE_MAP, error))
        return false;
    VALUE_EACH (entry, value_get(baseline, "entries"))
        if (!check_entry(entry, error))
            return false;
    VALUE_EACH (accepted, value_get(baseline, "documents"))
        if (!require_kind(accepted, "entries", VALUE_MAP, error))
            return false;
    return true;
}

struct value *baseline_load(const char *path, GError **error)
{
    if (!g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK))
        return value_new_map();
    g_autoptr(Value) baseline = json_load(path, error);

    if (!baseline)
        fail_hint(error, "restore the baseline from git, or delete it and make a new one with --accept");
    return baseline && check_form(baseline, path, error) ? g_steal_pointer(&baseline) : NULL;
}

static size_t likeness(const struct value *accepted, const struct document *document)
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
        size_t score = likeness(accepted, document);
        if (score > best_score) {
            best = accepted;
            best_score = score;
        }
    }
    return best;
}

const struct value *baseline_digests(const struct value *baseline, const struct document *document)
{
    return value_get(find_accepted(baseline, document), "entries");
}

static struct value *copy_map(const struct value *map)
{
    struct value *copy = value_new_map();

    value_merge(copy, map);
    return copy;
}

static struct value *keep_claim(const struct value *result)
{
    struct value *kept = value_pick(result, (const char *[]){"outcome", "observed", "reason", "terms", NULL});

    if (value_count(value_get(result, "model")))
        value_set_take(kept, "model", value_pick(value_get(result, "model"), (const char *[]){"name", "digest", NULL}));
    return kept;
}

static void merge_entry(struct value *entries, const struct value *judged, const struct value *ran)
{
    const char *id = value_get_string(judged, "id");
    struct value *entry = value_set_take(entries, id, copy_map(value_get(entries, id)));
    g_autoptr(Value) claims = copy_map(value_get(entry, "claims"));

    VALUE_EACH (claim, value_get(judged, "claims")) {
        g_autofree char *key =
            g_strconcat(value_get_string(claim, "id"), "@", value_get_string(claim, "provider"), NULL);
        if (value_get_is(claim, "outcome", "gone"))
            value_remove(claims, key);
    }
    VALUE_EACH (result, value_get(ran, "claims")) {
        const char *key = value_key_at(value_get(ran, "claims"), result_index);
        if (value_get_is(result, "outcome", "skipped"))
            value_remove(claims, key);
        else
            value_set_take(claims, key, keep_claim(result));
    }
    value_sort_keys(claims);
    if (ran)
        value_set(entry, "fixture", value_get(ran, "fixture"));
    value_set(entry, "claims", claims);
    if (!value_count(claims))
        value_remove(entries, id);
}

static bool check_one_version(const struct value *entries, const struct value *old, const struct value *run,
                              GError **error)
{
    if (value_equal(value_get(old, "mellea"), value_get(run, "mellea")))
        return true;
    VALUE_EACH (entry, entries) {
        const char *id = value_key_at(entries, entry_index);
        const struct value *ran = value_get(value_get(value_get(run, "entries"), id), "claims");
        VALUE_EACH (claim, value_get(entry, "claims")) {
            if (value_get(ran, value_key_at(value_get(entry, "claims"), claim_index)))
                continue;
            fail(error, "not accepted: the baseline is of mellea %s, and this run of %s left out claims, some of %s",
                 value_get_string(old, "mellea"), value_get_string(run, "mellea"), id);
            return fail_hint(error, "a new version is accepted whole: drop --filter, --shard and the fixtures' names");
        }
    }
    return true;
}

static struct value *merge_documents(const struct value *old, const struct value *report,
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
    VALUE_EACH (entry, value_get(report, "entries")) {
        const char *id = value_get_string(entry, "id");

        if (!document_find(document, id))
            value_remove(digests, id);
        else if (value_get_string(entry, "fixture") && !value_get_bool(entry, "partial"))
            value_set(digests, id, value_get(entry, "digest"));
    }
    value_sort_keys(digests);
    return documents;
}

static bool merge_into_file(const char *path, const struct value *run, const struct value *report,
                            const struct document *document, GError **error)
{
    g_autoptr(Value) old = baseline_load(path, error);
    g_autoptr(Value) entries = copy_map(value_get(old, "entries"));
    g_autoptr(Value) baseline = value_new_map();
    g_autoptr(GString) text = g_string_new(NULL);

    if (!old)
        return false;
    VALUE_EACH (judged, value_get(report, "entries"))
        merge_entry(entries, judged, value_get(value_get(run, "entries"), value_get_string(judged, "id")));
    if (!check_one_version(entries, old, run, error))
        return false;
    value_sort_keys(entries);
    value_set_number(baseline, "format", BASELINE_FORMAT);
    value_set(baseline, "mellea", value_get(run, "mellea"));
    value_set(baseline, "versions", value_get(run, "versions"));
    value_set(baseline, "entries", entries);
    value_set_take(baseline, "documents", merge_documents(old, report, document));
    json_append(text, baseline, JSON_PRETTY);
    g_string_append_c(text, '\n');
    return file_replace(path, text->str, text->len, error);
}

/* The folder is locked, and the file read again, so that shards that accept at the same time lose nothing. */
bool baseline_accept(const char *path, const struct value *run, const struct value *report,
                     const struct document *document, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    int lock = open(folder, O_RDONLY | O_CLOEXEC);

    flock(lock, LOCK_EX);
    bool merged = merge_into_file(path, run, report, document, error);
    close(lock);
    return merged;
}
