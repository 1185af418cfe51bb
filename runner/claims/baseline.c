#include "runner/claims/baseline.h"

#include "core/file.h"
#include "core/json.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* Format 1 lacks only an entry's `accepted`, so it is read as it is. */
enum { BASELINE_FORMAT = 2 };

/* Stands for both the path and the digest, for claims that were accepted with no text. */
#define NO_TEXT "none"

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
        claim->record.shape = &claim_result_shape; /* so that the id is freed with it */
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
    return true;
}

static bool check_format(const struct value *baseline, const char *path, GError **error)
{
    double format = value_get_number(baseline, "format", 0);

    if (format > BASELINE_FORMAT) {
        fail(error, "%s has format %g, and this stilltrue reads format %d", path, format, BASELINE_FORMAT);
        return fail_hint(error, "upgrade stilltrue");
    }
    return format == 1 || format == BASELINE_FORMAT ||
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

enum review baseline_review(const struct baseline *baseline, const struct fixture *fixture, const char *text)
{
    const struct value *accepted =
        value_get(value_get(value_get(baseline->json, "entries"), fixture->entry), "accepted");

    if (!accepted)
        return REVIEW_NEVER;
    if (!value_get_is(accepted, "claims", fixture->digest))
        return REVIEW_OTHER_CLAIMS;
    VALUE_EACH (digest, value_get(accepted, "texts"))
        if (value_string_is(digest, text ? text : NO_TEXT))
            return REVIEW_ACCEPTED;
    return REVIEW_OTHER_TEXT;
}

static struct value *copy_map(const struct value *map)
{
    struct value *copy = value_new_map();

    value_merge(copy, map);
    return copy;
}

static struct value *keep_claim(const struct claim_result *result)
{
    struct value *kept = record_write(result, (const char *[]){"outcome", "observed", "reason", "digest", NULL});

    if (result->model)
        value_set_take(kept, "model", record_write(result->model, (const char *[]){"name", "digest", NULL}));
    return kept;
}

/* The way from `folder` to `path`, which is the same in every checkout. */
static char *path_from(const char *folder, const char *path)
{
    g_autofree char *from = g_canonicalize_filename(folder, NULL);
    g_autofree char *to = g_canonicalize_filename(path, NULL);
    g_auto(GStrv) ups = g_strsplit(from, "/", -1);
    g_auto(GStrv) downs = g_strsplit(to, "/", -1);
    GString *way = g_string_new(NULL);
    size_t shared = 0;

    while (ups[shared] && g_strcmp0(ups[shared], downs[shared]) == 0)
        shared++;
    for (size_t i = shared; ups[i]; i++)
        g_string_append(way, "../");
    g_autofree char *rest = g_strjoinv("/", downs + shared);
    return g_string_free(g_string_append(way, rest), false);
}

/* The texts of other documents stay accepted as long as the claims do. */
static void accept_pair(struct value *entry, const struct fixture *fixture, const char *document, const char *text)
{
    const struct value *old = value_get(entry, "accepted");
    struct value *accepted = value_new_map();

    value_set_string(accepted, "claims", fixture->digest);
    struct value *texts = value_set_take(
        accepted, "texts", copy_map(value_get_is(old, "claims", fixture->digest) ? value_get(old, "texts") : NULL));
    value_set_string(texts, document ? document : NO_TEXT, text ? text : NO_TEXT);
    value_sort_keys(texts);
    value_set_take(entry, "accepted", accepted);
}

static void merge_entry(struct value *entries, const struct entry_result *judged, const struct fixture *fixture,
                        const char *document)
{
    struct value *entry = value_set_take(entries, judged->id, copy_map(value_get(entries, judged->id)));
    g_autoptr(Value) claims = copy_map(value_get(entry, "claims"));

    EACH (const struct claim_result, claim, judged->claims) {
        g_autofree char *key = claim_key(claim);
        if (!claim_is_known(claim) || claim->example)
            value_remove(claims, key);
        else
            value_set_take(claims, key, keep_claim(claim));
    }
    VALUE_EACH (key, judged->skipped)
        value_remove(claims, value_string(key));
    value_sort_keys(claims);
    if (fixture)
        value_set_string(entry, "fixture", fixture->name);
    if (fixture && !judged->partial)
        accept_pair(entry, fixture, judged->digest ? document : NULL, judged->digest);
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

static bool merge_into_file(const char *path, const struct fixture_set *set, const struct run_result *report,
                            GError **error)
{
    g_autoptr(Baseline) old = baseline_load(path, error);

    if (!old || !check_one_version(old->run, report, error))
        return false;
    g_autoptr(Value) entries = copy_map(value_get(old->json, "entries"));
    g_autoptr(Value) baseline = value_new_map();
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *document = report->kb ? path_from(set->home, report->kb) : NULL;

    EACH (const struct entry_result, judged, report->entries)
        merge_entry(entries, judged, fixture_set_find(set, judged->id), document);
    value_sort_keys(entries);
    value_set_number(baseline, "format", BASELINE_FORMAT);
    value_set_string(baseline, "mellea", report->mellea);
    value_set(baseline, "versions", report->versions);
    value_set(baseline, "entries", entries);
    json_append(text, baseline, JSON_PRETTY);
    g_string_append_c(text, '\n');
    return file_replace(path, text->str, text->len, error);
}

/* The folder is locked, and the file read again, so that shards that accept at the same time lose nothing. */
bool baseline_accept(const char *path, const struct fixture_set *set, const struct run_result *report, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    int lock = open(folder, O_RDONLY | O_CLOEXEC);

    flock(lock, LOCK_EX);
    bool merged = merge_into_file(path, set, report, error);
    close(lock);
    return merged;
}
