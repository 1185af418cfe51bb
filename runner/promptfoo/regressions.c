#include "runner/promptfoo/regressions.h"

#include "core/json.h"
#include "core/phrase.h"
#include "core/secrets.h"
#include "results/eval.h"
#include "results/record.h"
#include "runner/promptfoo/config/sheet.h"
#include "runner/promptfoo/config/source.h"

/* The repeats of one case in one column. */
struct outcomes {
    const struct value *row; /* the first that did not pass, or else the first */
    unsigned passed;
    unsigned runs;
};

struct value *regressions_load_results(const char *path, GError **error)
{
    g_autoptr(Value) report = json_load(path, error);
    const struct value *results = value_get(report, "results");
    bool is_whole =
        value_is(value_get(results, "results"), VALUE_LIST) && value_is(value_get(results, "prompts"), VALUE_LIST);

    VALUE_EACH (row, value_get(results, "results")) {
        double column = value_get_number(row, "promptIdx", -1);
        is_whole &= value_is(value_get(row, "success"), VALUE_BOOL) && column >= 0 &&
                    column < (double)value_count(value_get(results, "prompts"));
    }
    if (report && !is_whole) {
        fail(error, "%s is not the JSON report of an eval", path);
        fail_hint(error, "write one with 'stilltrue eval -o FILE.json'");
    }
    if (!is_whole)
        return NULL;
    struct value *earlier = value_copy(results);

    value_set(earlier, "basePath", value_get(value_get(report, "config"), "basePath"));
    return earlier;
}

/* promptfoo's reports have a file's absolute path, JSON text without its spaces, keys in JavaScript's order, and a mark
 * of their own for a secret. */
static struct value *comparable(const struct value *item, const char *folder)
{
    if (source_reference(item) && folder && g_path_is_absolute(folder)) {
        g_autofree char *path = g_canonicalize_filename(source_reference(item), folder);
        return value_new_format("file://%s", path);
    }
    g_autoptr(Value) parsed = json_from_text(item);
    bool is_json = value_is_container(parsed);
    struct value *copy = value_copy(is_json ? parsed : item);

    VALUE_EACH (part, is_json ? parsed : item) {
        const char *key = value_key_at(copy, part_index);
        value_replace_take(copy, part_index,
                           key && is_secret_name_in_data(key) ? value_new_null() : comparable(part, folder));
    }
    if (value_is(copy, VALUE_MAP))
        value_sort_keys(copy);
    return copy;
}

char *regressions_case_key(const struct value *before, const struct value *description, const struct value *vars)
{
    const char *text = value_string(description);
    GString *key = g_string_new(text && !g_str_has_prefix(text, SHEET_ROW_NAME) ? text : "");
    g_autoptr(Value) plain =
        value_is(vars, VALUE_MAP) ? comparable(vars, value_get_string(before, "basePath")) : value_new_map();

    json_append(key, plain, JSON_COMPACT);
    return g_string_free(key, false);
}

static char *column_key(const struct value *column, const char *const *members)
{
    g_autoptr(Value) picked = value_pick(column, members);

    return json_print(picked, JSON_COMPACT);
}

/* Gives each column that has no partner the first earlier one that is not taken and has the same `members`. Returns
 * how many it paired. */
static size_t pair_by(const char *const *members, const struct value *before, const struct value *now, int *partners,
                      bool *taken)
{
    g_autoptr(GHashTable) alike = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);
    size_t paired = 0;

    VALUE_EACH (column, before) {
        g_autofree char *key = column_key(column, members);
        if (!g_hash_table_contains(alike, key))
            g_hash_table_insert(alike, g_strdup(key), g_queue_new());
        if (!taken[column_index])
            g_queue_push_tail(g_hash_table_lookup(alike, key), GINT_TO_POINTER((int)column_index));
    }
    VALUE_EACH (column, now) {
        g_autofree char *key = column_key(column, members);
        GQueue *candidates = g_hash_table_lookup(alike, key);
        if (partners[column_index] >= 0 || !candidates || !candidates->length)
            continue;
        partners[column_index] = GPOINTER_TO_INT(g_queue_pop_head(candidates));
        taken[partners[column_index]] = true;
        paired++;
    }
    return paired;
}

/* For each column of now, the index of the earlier one, or -1. */
static int *pair_columns(const struct value *before, const struct value *now)
{
    static const char *const ways[][3] = {{"label", "provider"}, {"raw", "provider"}, {"label"}, {"raw"}, {"provider"}};
    int *partners = g_new(int, value_count(now));
    g_autofree bool *taken = g_new0(bool, value_count(before));
    size_t paired = 0;

    for (size_t i = 0; i < value_count(now); i++)
        partners[i] = -1;
    for (size_t i = 0; i < G_N_ELEMENTS(ways); i++)
        paired += pair_by(ways[i], before, now, partners, taken);
    if (paired + 1 == value_count(before) && paired + 1 == value_count(now))
        pair_by((const char *const[]){NULL}, before, now, partners, taken);
    return partners;
}

/* Tests that differ only in their assertions are told apart where possible. */
static char *row_key(const struct value *before, const struct value *row, int column, bool with_assertions)
{
    const struct value *test = value_get(row, "testCase");
    g_autofree char *name = regressions_case_key(before, value_get(test, "description"), value_get(row, "vars"));
    GString *key = g_string_new(NULL);

    g_string_printf(key, "%d %d %s", with_assertions, column, name);
    VALUE_EACH (assertion, with_assertions ? value_get(test, "assert") : NULL) {
        g_string_append(key, text_of(assertion, "type"));
        g_autoptr(Value) expected = comparable(value_get(assertion, "value"), value_get_string(before, "basePath"));
        append_value_text(key, expected);
    }
    return g_string_free(key, false);
}

/* Returns the outcomes if the row is the first of them. */
static struct outcomes *count_row_take(GHashTable *table, char *key, const struct value *row)
{
    struct outcomes *outcomes = g_hash_table_lookup(table, key);

    if (outcomes)
        g_free(key);
    else
        g_hash_table_insert(table, key, outcomes = g_new0(struct outcomes, 1));
    if (!outcomes->row || (outcomes->passed == outcomes->runs && !value_get_bool(row, "success")))
        outcomes->row = row;
    outcomes->passed += value_get_bool(row, "success");
    return ++outcomes->runs == 1 ? outcomes : NULL;
}

static int column_of(const struct value *row)
{
    return (int)value_get_number(row, "promptIdx", 0);
}

static struct value *describe(const struct outcomes *outcomes)
{
    if (outcomes->runs == 1)
        return value_new_string(test_outcome_names[eval_row_outcome(outcomes->row)]);
    return value_new_format("%u of %u passed", outcomes->passed, outcomes->runs);
}

static struct value *new_regression(const struct outcomes *before, const struct outcomes *now,
                                    const struct value *column)
{
    struct value *regression = value_new_map();
    g_autofree char *title = eval_row_title(now->row);

    value_set(regression, "testIdx", value_get(now->row, "testIdx"));
    value_set(regression, "promptIdx", value_get(now->row, "promptIdx"));
    value_set_string(regression, "description", title);
    value_set(regression, "provider", value_get(column, "provider"));
    value_set(regression, "prompt", value_get(column, "label"));
    value_set_take(regression, "before", describe(before));
    value_set_take(regression, "now", describe(now));
    value_set(regression, "reason", eval_row_reason(now->row));
    return regression;
}

void regressions_add(struct value *report, const struct value *before)
{
    const struct value *now = value_get(report, "results");
    g_autofree int *partners = pair_columns(value_get(before, "prompts"), value_get(now, "prompts"));
    g_autoptr(GHashTable) earlier = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) current = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GPtrArray) cases = g_ptr_array_new();
    struct value *regressions = value_ensure(report, "regressions", VALUE_LIST);
    struct value *unpaired = value_ensure(report, "unpaired", VALUE_LIST);

    VALUE_EACH (row, value_get(before, "results")) {
        count_row_take(earlier, row_key(before, row, column_of(row), true), row);
        count_row_take(earlier, row_key(before, row, column_of(row), false), row);
    }
    VALUE_EACH (row, value_get(now, "results")) {
        struct outcomes *first = count_row_take(current, row_key(before, row, column_of(row), true), row);
        if (first)
            g_ptr_array_add(cases, first);
    }
    EACH (const struct outcomes, outcomes, cases) {
        int column = column_of(outcomes->row);
        g_autofree char *exact = row_key(before, outcomes->row, partners[column], true);
        g_autofree char *loose =
            g_hash_table_contains(earlier, exact) ? NULL : row_key(before, outcomes->row, partners[column], false);
        const struct outcomes *old = g_hash_table_lookup(earlier, loose ? loose : exact);

        if (!old)
            value_append_take(unpaired, value_pick(outcomes->row, KEYS("testIdx", "promptIdx")));
        else if ((guint64)outcomes->passed * old->runs < (guint64)old->passed * outcomes->runs)
            value_append_take(regressions, new_regression(old, outcomes, value_at(value_get(now, "prompts"), column)));
    }
}
