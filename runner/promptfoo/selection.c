#include "runner/promptfoo/selection.h"

#include "core/regex.h"
#include "results/eval.h"
#include "runner/promptfoo/config/sheet.h"
#include "runner/promptfoo/config/tests.h"
#include "runner/promptfoo/regressions.h"
#include "runner/promptfoo/template/coerce.h"

#include <string.h>

struct selector {
    const struct value *defaults;
    const struct value *settings;
    const struct config *config;
    GError **error;
};

static struct value *keep_matching(const struct value *items, const struct value *pattern, const char *const *keys,
                                   GError **error)
{
    g_autoptr(Regex) regex = regex_new(value_string(pattern), value_string_length(pattern), REGEX_PLAIN, error);
    g_autoptr(Value) kept = value_new_list();

    if (!regex) {
        g_prefix_error(error, "the filter '%s' is not a usable regular expression: ", value_string(pattern));
        return NULL;
    }
    VALUE_EACH (item, items) {
        bool found = false;
        for (const char *const *key = keys; *key && !found; key++) {
            const struct value *text = value_get(item, *key);
            if (value_string(text) && !regex_test(regex, value_string(text), value_string_length(text), &found, error))
                return NULL;
        }
        if (found)
            value_append(kept, item);
    }
    return g_steal_pointer(&kept);
}

struct value *selection_by_name(const struct value *items, const struct value *settings, const char *key,
                                GError **error)
{
    const struct value *pattern = value_get(settings, key);
    g_autoptr(Value) kept = pattern ? keep_matching(items, pattern, KEYS("id", "label"), error) : value_ref(items);

    if (kept && value_count(kept) == 0)
        fail(error, "no %s matches '%s'", strcmp(key, "filterPrompts") == 0 ? "prompt" : "provider",
             value_string(pattern));
    return value_count(kept) ? g_steal_pointer(&kept) : NULL;
}

static struct value *by_description(const struct selector *selector, const struct value *tests, const char *key)
{
    return keep_matching(tests, value_get(selector->settings, key), KEYS("description"), selector->error);
}

/* As in promptfoo, a part of the metadata's text is enough. */
static bool has_any(const struct value *metadata, const struct value *wanted)
{
    g_autoptr(Value) items = config_as_list(metadata);

    VALUE_EACH (item, items) {
        g_autoptr(Value) text = coerce_text(item);
        VALUE_EACH (part, wanted)
            if (value_string_length(part) && strstr(value_string(text), value_string(part)))
                return true;
    }
    return false;
}

static struct value *by_metadata(const struct selector *selector, const struct value *tests, const char *key)
{
    g_autoptr(Value) kept = value_ref(tests);

    VALUE_EACH (condition, value_get(selector->settings, key)) {
        g_auto(GStrv) pair = g_strsplit(value_string(condition), "=", 2);
        if (g_strv_length(pair) != 2 || !*pair[0] || !*pair[1]) {
            fail(selector->error, "--filter-metadata takes KEY=VALUE, not '%s'", value_string(condition));
            return NULL;
        }
        g_autoptr(Value) wanted = sheet_split_list(pair[1]);
        g_autoptr(Value) candidates = kept;
        kept = value_new_list();
        VALUE_EACH (test, candidates)
            if (has_any(value_get(value_get(test, "metadata"), pair[0]), wanted))
                value_append(kept, test);
    }
    return g_steal_pointer(&kept);
}

static bool has_case_in(const struct selector *selector, const struct value *test, const struct value *earlier,
                        GHashTable *cases)
{
    g_autoptr(Value) whole = tests_inherit(selector->defaults, test);
    g_autoptr(Value) shown = redactor_hide(selector->config, whole);
    double count = tests_count_cases(shown);

    /* One with too many cases is kept, for the plan to refuse. */
    for (size_t i = 0; (double)i < count && count <= ROWS_MAX; i++) {
        g_autoptr(Value) vars = tests_case_vars(shown, i);
        g_autofree char *key = regressions_case_key(earlier, value_get(shown, "description"), vars);
        if (g_hash_table_contains(cases, key))
            return true;
    }
    return count > ROWS_MAX;
}

static struct value *by_earlier_outcome(const struct selector *selector, const struct value *tests, const char *key)
{
    g_autoptr(Value) earlier = regressions_load_results(value_get_string(selector->settings, key), selector->error);
    g_autoptr(GHashTable) cases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    enum test_outcome unwanted = strcmp(key, "filterFailingOnly") == 0  ? TEST_ERROR
                                 : strcmp(key, "filterErrorsOnly") == 0 ? TEST_FAIL
                                                                        : TEST_PASS;

    if (!earlier)
        return NULL;
    VALUE_EACH (row, value_get(earlier, "results"))
        if (!value_get_bool(row, "success") && eval_row_outcome(row) != unwanted)
            g_hash_table_add(cases, regressions_case_key(earlier, value_get(value_get(row, "testCase"), "description"),
                                                         value_get(row, "vars")));
    struct value *kept = value_new_list();
    VALUE_EACH (test, tests)
        if (has_case_in(selector, test, earlier, cases))
            value_append(kept, test);
    return kept;
}

static bool read_bound(const char *text, guint64 *bound)
{
    return !*text || g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32, bound, NULL);
}

static struct value *by_range(const struct selector *selector, const struct value *tests, const char *key)
{
    const char *range = value_get_string(selector->settings, key);
    g_auto(GStrv) bounds = g_strsplit(range, ":", -1);
    guint64 start = 0;
    guint64 end = G_MAXUINT32;

    if (g_strv_length(bounds) == 2 && read_bound(bounds[0], &start) && read_bound(bounds[1], &end))
        return value_slice(tests, start, end);
    fail(selector->error, "--filter-range takes START:END, such as 0:10 or 10:, not '%s'", range);
    return NULL;
}

static struct value *by_count(const struct selector *selector, const struct value *tests, const char *key)
{
    return value_slice(tests, 0, (guint64)value_get_number(selector->settings, key, 0));
}

static struct value *by_chance(const struct selector *selector, const struct value *tests, const char *key)
{
    const struct value *seed = value_get(selector->settings, "filterSampleSeed");
    g_autoptr(GRand) random = seed ? g_rand_new_with_seed((guint32)value_number(seed)) : g_rand_new();
    double wanted = value_get_number(selector->settings, key, 0);

    if (!seed && value_get(selector->settings, "shard")) {
        fail(selector->error, "shards would each draw another sample");
        fail_hint(selector->error, "add --filter-sample-seed N");
        return NULL;
    }
    struct value *kept = value_new_list();
    VALUE_EACH (test, tests)
        if (g_rand_double(random) * (double)(value_count(tests) - test_index) < wanted - (double)value_count(kept))
            value_append(kept, test);
    return kept;
}

struct value *selection_of_tests(const struct value *tests, const struct value *defaults, const struct value *settings,
                                 const struct config *config, GError **error)
{
    static const struct {
        const char *key;
        const char *flag;
        struct value *(*apply)(const struct selector *selector, const struct value *tests, const char *key);
    } filters[] = {
        {"filterMetadata", "metadata", by_metadata},
        {"filterFailing", "failing", by_earlier_outcome},
        {"filterFailingOnly", "failing-only", by_earlier_outcome},
        {"filterErrorsOnly", "errors-only", by_earlier_outcome},
        {"filterPattern", "pattern", by_description},
        {"filterRange", "range", by_range},
        {"filterFirstN", "first-n", by_count},
        {"filterSample", "sample", by_chance},
    };
    struct selector selector = {defaults, settings, config, error};
    g_autoptr(Value) kept = value_ref(tests);

    for (size_t i = 0; i < G_N_ELEMENTS(filters) && kept; i++) {
        if (!value_get(settings, filters[i].key))
            continue;
        g_autoptr(Value) candidates = kept;
        kept = filters[i].apply(&selector, candidates, filters[i].key);
        if (kept && value_count(kept) == 0) {
            fail(error, "--filter-%s leaves no test to run", filters[i].flag);
            return NULL;
        }
    }
    return g_steal_pointer(&kept);
}
