#include "runner/promptfoo/config/sheet.h"

#include "core/csv.h"
#include "runner/promptfoo/config/misreading.h"
#include "runner/promptfoo/config/source.h"
#include "runner/promptfoo/template/coerce.h"

#include <math.h>
#include <string.h>

struct sheet {
    const struct assertion_table *types;
    struct value *columns;           /* each name, trimmed, and whether it is special */
    struct value *threshold_columns; /* from an __expected column to the one that holds its threshold */
    const char *metric_column;
};

static struct value *trimmed_at(const char *text, struct place place)
{
    return value_set_place(coerce_trim(text, strlen(text)), place);
}

/* Splits at commas outside double quotes. In quotes, \" and "" are a quote. */
static struct value *split_choices(const char *text)
{
    struct value *choices = value_new_list();

    for (const char *c = text; *(c += strspn(c, " ,"));) {
        g_autoptr(GString) quoted = g_string_new(NULL);

        if (*c != '"') {
            value_append_take(choices, coerce_trim(c, strcspn(c, ",")));
            c += strcspn(c, ",");
            continue;
        }
        for (c++; *c && (*c != '"' || c[1] == '"'); c++) {
            c += *c == '"' || (*c == '\\' && (c[1] == '"' || c[1] == '\\'));
            g_string_append_c(quoted, *c);
        }
        c += *c == '"';
        value_append_take(choices, value_new_string(quoted->str));
    }
    return choices;
}

/* Types for which a cell without "(THRESHOLD)" gets promptfoo's. */
static double default_threshold(const char *type)
{
    if (strcmp(type, "similar") == 0)
        return 0.8;
    return g_strv_contains(KEYS("answer-relevance", "classifier", "context-faithfulness", "context-recall",
                                "context-relevance", "cost", "latency", "levenshtein", "perplexity", "perplexity-score",
                                "rouge-n", "starts-with"),
                           type)
               ? 0.75
               : NAN;
}

/* Reads TYPE, TYPE(THRESHOLD), and either followed by ":VALUE". */
static bool read_typed(struct value *assertion, const struct value *cell, const struct sheet *sheet)
{
    const char *text = value_string(cell);
    const char *rest = text + strspn(text, G_CSET_a_2_z G_CSET_DIGITS "-");
    g_autofree char *type = g_strndup(text, rest - text);
    const char *plain = g_str_has_prefix(type, "not-") ? type + strlen("not-") : type;
    double threshold = default_threshold(plain);
    size_t digits = *rest == '(' ? strspn(rest + 1, G_CSET_DIGITS ".") : 0;

    if (digits && rest[digits + 1] == ')') {
        threshold = g_ascii_strtod(rest + 1, NULL);
        rest += digits + 2;
    }
    if ((*rest && *rest != ':') || (!assertion_table_find(sheet->types, plain, (struct place){0}, NULL) &&
                                    !assertion_table_lacks(sheet->types, plain)))
        return false;
    value_set_take(assertion, "type", trimmed_at(type, value_place(cell)));
    if (*rest && g_strv_contains(KEYS("contains-all", "contains-any", "icontains-all", "icontains-any"), plain))
        value_set_take(assertion, "value", split_choices(rest + 1));
    else if (*rest)
        value_set_take(assertion, "value", trimmed_at(rest + 1, value_place(cell)));
    if (!isnan(threshold))
        value_set_number(assertion, "threshold", threshold);
    return true;
}

static struct value *read_assertion(const struct value *written, const struct sheet *sheet)
{
    static const char *const aliases[][2] = {{"fn:", "javascript"}, {"eval:", "javascript"}, {"grade:", "llm-rubric"}};
    g_autoptr(Value) cell = trimmed_at(value_string(written), value_place(written));
    struct value *assertion = value_set_place(value_new_map(), value_place(cell));

    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++) {
        if (g_str_has_prefix(value_string(cell), aliases[i][0])) {
            value_set_string(assertion, "type", aliases[i][1]);
            value_set_take(assertion, "value",
                           trimmed_at(value_string(cell) + strlen(aliases[i][0]), value_place(cell)));
            return assertion;
        }
    }
    if (read_typed(assertion, cell, sheet))
        return assertion;
    if (source_reference(cell) && source_is_script(cell))
        value_set_string(assertion, "type", strstr(value_string(cell), ".py") ? "python" : "javascript");
    else
        value_set_string(assertion, "type", "equals");
    value_set(assertion, "value", cell);
    return assertion;
}

static bool is_blank(const struct value *cell)
{
    const char *end = value_string(cell) + value_string_length(cell);

    return !cell || coerce_skip_space(value_string(cell), end) == end;
}

static bool set_threshold(struct value *target, const struct value *cell, GError **error)
{
    if (is_blank(cell))
        return true;
    if (!isfinite(coerce_number(cell))) {
        fail_at(error, value_place(cell), "a threshold must be a number, not '%s'", value_string(cell));
        return fail_hint(error, "write it like 0.5");
    }
    value_set_number(target, "threshold", coerce_number(cell));
    return true;
}

static bool add_assertion(struct value *test, const struct value *row, size_t column, const struct sheet *sheet,
                          GError **error)
{
    struct value *assertions = value_ensure(test, "assert", VALUE_LIST);
    struct value *assertion = value_append_take(assertions, read_assertion(value_at(row, column), sheet));
    const char *name = value_key_at(sheet->columns, column);

    if (!is_blank(value_get(row, sheet->metric_column)))
        value_set(assertion, "metric", value_get(row, sheet->metric_column));
    return set_threshold(assertion, value_get(row, value_get_string(sheet->threshold_columns, name)), error);
}

/* A key that ends in [] takes a list between commas, where \, is a comma. */
static void add_metadata(struct value *test, const char *key, const struct value *cell)
{
    struct value *metadata = value_ensure(test, "metadata", VALUE_MAP);

    if (!g_str_has_suffix(key, "[]")) {
        value_set(metadata, key, cell);
        return;
    }
    g_autofree char *name = g_strndup(key, strlen(key) - strlen("[]"));
    value_set_take(metadata, name, sheet_split_list(value_string(cell)));
}

struct value *sheet_split_list(const char *text)
{
    struct value *items = value_new_list();
    g_autoptr(GString) item = g_string_new(NULL);

    for (const char *c = text;; c++) {
        if (*c && *c != ',') {
            c += *c == '\\' && c[1] == ',';
            g_string_append_c(item, *c);
            continue;
        }
        value_append_take(items, coerce_trim(item->str, item->len));
        g_string_truncate(item, 0);
        if (!*c)
            return items;
    }
}

/* Whether the cell is TYPE:VALUE. */
static bool is_written_as_assertion(const struct value *cell, const struct sheet *sheet)
{
    g_autoptr(Value) assertion = value_new_map();

    return read_typed(assertion, cell, sheet) && value_get(assertion, "value");
}

static bool read_variable(struct value *test, const char *name, const struct value *cell, const struct sheet *sheet,
                          GError **error)
{
    if (strstr(value_string(cell), "__expected") &&
        (misreading_holds_name(cell, "__expected") || misreading_holds_name(cell, "__expected1")))
        return misreading_fail_title(test, error);
    if (misreading_is_expectation(name) && is_written_as_assertion(cell, sheet))
        return misreading_fail_unchecked(name, test, error);
    value_set(value_ensure(test, "vars", VALUE_MAP), name, cell);
    return true;
}

static bool read_cell(struct value *test, const struct value *row, size_t column, const struct sheet *sheet,
                      GError **error)
{
    const char *name = value_key_at(sheet->columns, column);
    const struct value *cell = value_at(row, column);
    bool is_affix = strcmp(name, "__prefix") == 0 || strcmp(name, "__suffix") == 0;

    if (!value_is_true(value_at(sheet->columns, column)))
        return read_variable(test, name, cell, sheet, error);
    if (value_string_is(cell, name))
        return misreading_fail_title(test, error);
    if (is_affix && value_string_length(cell))
        value_set(value_ensure(test, "options", VALUE_MAP), name + strlen("__"), cell);
    else if (is_blank(cell))
        return true;
    else if (g_str_has_prefix(name, "__expected"))
        return add_assertion(test, row, column, sheet, error);
    else if (strcmp(name, "__threshold") == 0)
        return set_threshold(test, cell, error);
    else if (strcmp(name, "__description") == 0 || strcmp(name, "__providerOutput") == 0)
        value_set(test, name + strlen("__"), cell);
    else if (g_str_has_prefix(name, "__metadata:"))
        add_metadata(test, name + strlen("__metadata:"), cell);
    return true;
}

static bool note_config_column(struct sheet *sheet, const char *name, const char *written, struct place place,
                               GError **error)
{
    g_auto(GStrv) parts = g_strsplit(name, ":", -1);

    if (g_strv_length(parts) != 3 || strcmp(parts[2], "threshold") != 0)
        return fail_at(error, place, "the column '%s' should be named like __config:__expected:threshold", name);
    value_set_string(sheet->threshold_columns, parts[1], written);
    if (strcmp(parts[1], "__expected") == 0 || strcmp(parts[1], "__expected1") == 0)
        value_set_string(sheet->threshold_columns, parts[1][strlen("__expected")] ? "__expected" : "__expected1",
                         written);
    return true;
}

static bool read_columns(struct sheet *sheet, const struct value *row, GError **error)
{
    static const char *const special[] = {"__expected",  "__description", "__prefix",         "__suffix",
                                          "__threshold", "__metric",      "__providerOutput", NULL};
    struct place place = {.file = value_place(row).file};
    const char *written;

    for (size_t i = 0; (written = value_key_at(row, i)); i++) {
        g_autofree char *name = g_strstrip(g_strdup(written));
        bool is_config = g_str_has_prefix(name, "__config:");
        bool is_special = is_config || g_strv_contains(special, name) || g_str_has_prefix(name, "__expected") ||
                          g_str_has_prefix(name, "__metadata:");

        if (!is_special && *name == '_' && nearest_word(name, special))
            return fail_unknown(error, place, "column", name, special);
        if (value_get(sheet->columns, name))
            return fail_at(error, place, "two columns are named '%s'", name);
        if (is_config && !note_config_column(sheet, name, written, place, error))
            return false;
        if (strcmp(name, "__metric") == 0)
            sheet->metric_column = written;
        value_set_bool(sheet->columns, name, is_special);
    }
    return true;
}

struct value *sheet_load_tests(const char *path, const struct assertion_table *types, GError **error)
{
    g_autoptr(Value) rows = csv_load(path, error);
    g_autoptr(Value) columns = value_new_map();
    g_autoptr(Value) threshold_columns = value_new_map();
    g_autoptr(Value) tests = value_new_list();
    struct sheet sheet = {.types = types, .columns = columns, .threshold_columns = threshold_columns};

    if (!rows || !read_columns(&sheet, value_at(rows, 0), error))
        return NULL;
    VALUE_EACH (row, rows) {
        struct value *test = value_append_take(tests, value_set_place(value_new_map(), value_place(row)));

        value_set_take(test, "description", value_new_format(SHEET_ROW_NAME "%zu", row_index + 1));
        for (size_t i = 0; i < value_count(row); i++)
            if (!read_cell(test, row, i, &sheet, error))
                return NULL;
    }
    return g_steal_pointer(&tests);
}
