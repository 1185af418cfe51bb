#include "assertions/checklist.h"

#include "assertions/cache.h"
#include "assertions/check.h"
#include "assertions/path.h"
#include "assertions/script_request.h"

#include <math.h>
#include <string.h>

enum { KEYS_MAX = 64 };

struct loader {
    const struct assertion_table *table;
    struct checklist *checklist;
    GError **error;
};

static const char *const common_keys[] = {"type", "value", "at", "weight", "metric", "transform", "description", NULL};
static const char *const set_keys[] = {"type", "assert", "threshold", "weight", "metric", "description", NULL};
/* promptfoo lets any assertion have these. */
static const char *const promptfoo_keys[] = {
    "threshold", "config", "provider", "rubricPrompt", "contextTransform", "normalizeUnicode", NULL,
};

const char *const *checklist_evidence_keys(const struct checklist *checklist)
{
    static const char *const mellea[] = {"output", "raised", "warnings", "calls", NULL};
    static const char *const any[] = {
        "output", "raised", "warnings",  "calls",    "tokenUsage", "finishReason",
        "cost",   "cached", "latencyMs", "metadata", NULL,
    };

    return checklist->fixture ? mellea : any;
}

static size_t add_keys(const char **known, size_t count, const char *const *more)
{
    for (; more && *more && count < KEYS_MAX; more++)
        known[count++] = *more;
    return count;
}

static bool check_keys(const struct loader *loader, const struct assertion *assertion)
{
    const struct value *source = assertion->source;
    const char *known[KEYS_MAX + 1];
    size_t count = add_keys(known, 0, assertion->type ? common_keys : set_keys);

    count = add_keys(known, count, assertion->type ? assertion->type->keys : NULL);
    count = add_keys(known, count, loader->checklist->fixture ? NULL : promptfoo_keys);
    known[count] = NULL;
    if (loader->checklist->fixture)
        return value_check_keys(source, known, loader->error);
    for (size_t i = 0; i < value_count(source); i++) {
        const char *key = value_key_at(source, i);

        if (g_strv_contains(known, key) || g_str_has_prefix(key, "x-"))
            continue;
        if (nearest_word(key, known))
            return fail_unknown(loader->error, value_key_place(source, i), "key", key, known);
        assertion_cache_warn(loader->checklist->cache, "ignoring the unknown key '%s' of an assertion", key);
    }
    return true;
}

static bool check_settings(const struct value *source, GError **error)
{
    static const char *const forms[] = {"NFC", "NFD", "NFKC", "NFKD", NULL};
    const struct value *form = value_get(source, "normalizeUnicode");
    const struct value *weight = value_get(source, "weight");

    if (value_is(form, VALUE_STRING) && !g_strv_contains(forms, value_string(form)))
        return fail_unknown(error, value_place(form), "normal form", value_string(form), forms);
    if (!value_check_kind(weight, VALUE_NUMBER, "weight", error))
        return false;
    if (!isfinite(value_number(weight)))
        return fail_at(error, value_place(weight), "weight must be a finite number");
    return value_check_kind(value_get(source, "threshold"), VALUE_NUMBER, "threshold", error) &&
           value_check_kind(value_get(source, "metric"), VALUE_STRING, "metric", error) &&
           value_check_kind(value_get(source, "transform"), VALUE_STRING, "transform", error);
}

/* Quoting a place reads its file, which is too slow for an error that each of a config's tests may have. */
static struct place place_unless_deferred(const struct checklist *checklist, const struct value *written)
{
    return value_place(checklist->fixture ? written : NULL);
}

static struct value *request_for_file(const struct loader *loader, const struct value *written,
                                      const char *python_function)
{
    struct value *request = script_request_for_file(value_string(written), loader->checklist->folder, python_function);

    if (!request)
        fail_at(loader->error, place_unless_deferred(loader->checklist, written),
                "there is no Python or JavaScript file %s", value_string(written) + strlen(FILE_PREFIX));
    return request;
}

static bool names_file(const struct value *written)
{
    return value_is(written, VALUE_STRING) && g_str_has_prefix(value_string(written), FILE_PREFIX);
}

const struct value *checklist_resolve_file(const struct checklist *checklist, const struct value *written,
                                           GError **error)
{
    if (!names_file(written))
        return written;
    g_autofree char *path = g_canonicalize_filename(value_string(written) + strlen(FILE_PREFIX), checklist->folder);
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        fail_at(error, place_unless_deferred(checklist, written), "there is no file %s", path);
        return NULL;
    }
    return assertion_cache_file(checklist->cache, path, error);
}

static bool load_list_value(const struct loader *loader, struct assertion *assertion, const struct value *written)
{
    assertion->value = value_set_place(value_new_list(), value_place(written));
    VALUE_EACH (item, written) {
        const struct value *resolved = checklist_resolve_file(loader->checklist, item, loader->error);

        if (!resolved)
            return false;
        value_append(assertion->value, resolved);
        assertion->templated |= check_is_template(item);
    }
    return true;
}

static bool load_value(const struct loader *loader, struct assertion *assertion)
{
    const struct value *written = value_get(assertion->source, "value");

    if (!written)
        return true;
    if (value_is(written, VALUE_LIST))
        return load_list_value(loader, assertion, written);
    if (names_file(written) && script_request_names_file(value_string(written))) {
        assertion->value_script = request_for_file(loader, written, "get_assert");
        return assertion->value_script;
    }
    assertion->templated = check_is_template(written);
    assertion->value = value_ref(checklist_resolve_file(loader->checklist, written, loader->error));
    return assertion->value;
}

static bool load_transform(const struct loader *loader, struct assertion *assertion)
{
    const struct value *written = value_get(assertion->source, "transform");

    if (!value_string_length(written))
        return true;
    if (names_file(written))
        assertion->transform = request_for_file(loader, written, "get_transform");
    else
        assertion->transform = script_request_for_code("javascript", written);
    return assertion->transform;
}

/* In a promptfoo config an unusable value is an error of that test alone, so it is left until then. */
static bool validate_early(const struct loader *loader, const struct assertion *assertion)
{
    if (!loader->checklist->fixture || assertion->value_script)
        return true;
    const struct value *written = value_get(assertion->source, "value");
    struct stilltrue_check check;

    check_init(&check, loader->checklist, assertion);
    check.value = value_ref(assertion->value);
    bool valid = check_validate(&check);
    if (!valid)
        fail_at(loader->error, value_place(written ? written : assertion->source), "%s", value_string(check.reason));
    check_clear(&check);
    return valid;
}

static bool is_set(const struct value *source)
{
    return value_get_is(source, "type", "assert-set");
}

/* In a promptfoo config, what spoils one assertion is an error of its own test, and the others still run. */
static bool defer_error(const struct loader *loader, struct assertion *assertion)
{
    static const struct stilltrue_assertion_type unusable = {.name = "unusable"};

    if (loader->checklist->fixture)
        return false;
    assertion->type = &unusable;
    assertion->problem = g_strdup((*loader->error)->message);
    g_clear_error(loader->error);
    return true;
}

static bool load_assertions(const struct loader *loader, const struct value *list);

static bool load_set(const struct loader *loader, struct assertion *set)
{
    const struct value *members = value_get(set->source, "assert");
    size_t before = loader->checklist->count;

    if (!check_keys(loader, set))
        return false;
    if (!value_count(members)) {
        fail_at(loader->error,
                members ? place_unless_deferred(loader->checklist, set->source) : value_place(set->source),
                "an assert-set needs assertions under 'assert'");
        return members && defer_error(loader, set);
    }
    if (!load_assertions(loader, members))
        return false;
    set->descendants = loader->checklist->count - before;
    return true;
}

static bool load_assertion(const struct loader *loader, const struct value *source)
{
    struct assertion *assertion = &loader->checklist->assertions[loader->checklist->count++];
    const struct value *type = value_get(source, "type");
    const struct value *at = value_get(source, "at");

    assertion->source = source;
    if (!value_check_kind(source, VALUE_MAP, "an assertion", loader->error))
        return false;
    if (!type)
        return fail_at(loader->error, value_place(source), "an assertion needs a 'type'");
    if (!value_check_kind(type, VALUE_STRING, "type", loader->error) || !check_settings(source, loader->error))
        return false;
    if (is_set(source))
        return load_set(loader, assertion);
    assertion->negated = g_str_has_prefix(value_string(type), "not-");
    const char *name = value_string(type) + (assertion->negated ? strlen("not-") : 0);
    bool lacking = assertion_table_lacks(loader->table, name);
    struct place place = lacking ? place_unless_deferred(loader->checklist, type) : value_place(type);
    assertion->type = assertion_table_find(loader->table, name, place, loader->error);
    if (!assertion->type)
        return lacking && defer_error(loader, assertion);
    if (!check_keys(loader, assertion))
        return false;
    assertion->steps = at ? path_parse(at, checklist_evidence_keys(loader->checklist), loader->error) : NULL;
    if (at && !assertion->steps)
        return false;
    if (!load_value(loader, assertion) || !load_transform(loader, assertion))
        return defer_error(loader, assertion);
    return validate_early(loader, assertion);
}

static bool load_assertions(const struct loader *loader, const struct value *list)
{
    if (!value_check_kind(list, VALUE_LIST, "assert", loader->error))
        return false;
    VALUE_EACH (source, list)
        if (!load_assertion(loader, source))
            return false;
    return true;
}

static size_t count_assertions(const struct value *list)
{
    size_t count = value_count(list);

    VALUE_EACH (source, list)
        if (is_set(source))
            count += count_assertions(value_get(source, "assert"));
    return count;
}

static const char *intern_folder(const char *folder)
{
    g_autofree char *absolute =
        folder && g_path_is_absolute(folder) ? NULL : g_canonicalize_filename(folder ? folder : ".", NULL);

    return g_intern_string(absolute ? absolute : folder);
}

struct checklist *checklist_load(const struct assertion_table *table, const struct value *assertions,
                                 enum checklist_dialect dialect, const char *folder, GError **error)
{
    struct checklist *checklist =
        g_malloc0(sizeof *checklist + count_assertions(assertions) * sizeof(struct assertion));
    GError *problem = NULL;
    struct loader loader = {.table = table, .checklist = checklist, .error = &problem};

    checklist->cache = assertion_table_cache(table);
    checklist->source = value_ref(assertions);
    checklist->folder = intern_folder(folder);
    checklist->fixture = dialect == CHECKLIST_FIXTURE;
    if (load_assertions(&loader, assertions))
        return checklist;
    g_propagate_error(error, problem);
    checklist_free(checklist);
    return NULL;
}

void checklist_free(struct checklist *checklist)
{
    if (!checklist)
        return;
    for (size_t i = 0; i < checklist->count; i++) {
        value_unref(checklist->assertions[i].value);
        value_unref(checklist->assertions[i].steps);
        value_unref(checklist->assertions[i].value_script);
        value_unref(checklist->assertions[i].transform);
        g_free(checklist->assertions[i].problem);
    }
    value_unref(checklist->source);
    g_free(checklist);
}

bool checklist_expects_exception(const struct checklist *checklist)
{
    for (size_t i = 0; i < checklist->count; i++) {
        const struct assertion *assertion = &checklist->assertions[i];
        bool aims_elsewhere = assertion->steps && !value_string_is(value_at(assertion->steps, 0), "raised");

        if (value_get_is(assertion->source, "type", "raises") && !aims_elsewhere)
            return true;
    }
    return false;
}

bool checklist_has_negation(const struct checklist *checklist)
{
    for (size_t i = 0; checklist && i < checklist->count; i++)
        if (checklist->assertions[i].negated && !checklist->assertions[i].steps)
            return true;
    return false;
}

bool checklist_asks_model(const struct checklist *checklist)
{
    for (size_t i = 0; i < checklist->count; i++) {
        const struct stilltrue_assertion_type *type = checklist->assertions[i].type;

        if (type && type->keys && g_strv_contains(type->keys, "provider"))
            return true;
    }
    return false;
}
