#include "runner/promptfoo/config/misreading.h"

#include "core/json.h"
#include "core/phrase.h"
#include "core/text.h"
#include "reports/terminal/problem.h"
#include "runner/promptfoo/config/fill.h"
#include "runner/promptfoo/config/source.h"

#include <string.h>

struct reading {
    struct config *config;
    const struct value *defaults;
    struct value *names; /* that the prompts and the default assertions use, as fill_note_names() has them */
    char *mentions;      /* their text and the providers', where a script may name a variable */
    GError **error;
};

bool misreading_is_expectation(const char *column)
{
    return g_ascii_strncasecmp(column + strspn(column, "_"), "expected", strlen("expected")) == 0;
}

bool misreading_fail_title(const struct value *row, GError **error)
{
    fail_at(error, value_place(row), "this row looks like the header, but an earlier one was read as the header");
    return fail_hint(error, "the first row must name the columns: delete the title above it, or the repeated header");
}

/* Without case, spaces and punctuation. */
static char *essence_of(const char *name)
{
    GString *folded = text_fold(name, strlen(name));
    char *kept = folded->str;

    for (const char *c = folded->str; *c; c++)
        if (!g_ascii_isspace(*c) && !g_ascii_ispunct(*c))
            *kept++ = *c;
    *kept = '\0';
    return g_string_free(folded, false);
}

static bool is_spelling_of(const char *written, const char *name)
{
    g_autofree char *left = essence_of(written);
    g_autofree char *right = essence_of(name);

    return g_str_equal(left, right);
}

bool misreading_fail_unchecked(const char *column, const struct value *row, GError **error)
{
    fail_at(error, value_place(row), "the column '%s' is only a variable, so what it expects would never be checked",
            column);
    return fail_hint(error, "name it __expected, or use it in an assertion of defaultTest");
}

static bool is_from_sheet(const struct value *test)
{
    return value_place(test).file && source_has_extension(value_place(test).file, ".csv .tsv");
}

G_GNUC_PRINTF(2, 3)
static void warn_once(const struct reading *reading, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!value_get(reading->config->warned, message))
        problem_print("warning", message);
    value_set_bool(reading->config->warned, message, true);
}

bool misreading_holds_name(const struct value *cell, const char *name)
{
    g_auto(GStrv) pieces = g_strsplit_set(value_string(cell) ? value_string(cell) : "", ";\t", -1);

    for (char **piece = pieces; *piece; piece++)
        if (g_str_equal(g_strstrip(*piece), name))
            return true;
    return false;
}

static bool check_missing(const struct reading *reading, const struct value *test, const struct value *names,
                          const char *name)
{
    const struct value *vars = value_get(test, "vars");

    VALUE_EACH (variable, vars) {
        const char *written = value_key_at(vars, variable_index);
        if (value_get(names, written) || value_get(reading->names, written))
            continue;
        if (is_spelling_of(written, name)) {
            fail_at(reading->error, value_place(test), "this test has '%s' but no '%s', so {{%s}} would be empty",
                    written, name, name);
            return fail_hint(reading->error, "spell the %s as the template does",
                             is_from_sheet(test) ? "column's name" : "variable");
        }
        if (is_from_sheet(test) && misreading_holds_name(variable, name))
            return misreading_fail_title(test, reading->error);
    }
    /* {{prompt}} is the prompt of a config that has none, whose provider may read the variables itself. */
    if (is_from_sheet(test) && *name != '_' && !g_str_equal(name, "prompt"))
        warn_once(reading, "%s has no column '%s' for {{%s}}", value_place(test).file, name, name);
    return true;
}

static bool check_names(const struct reading *reading, const struct value *test, const struct value *names)
{
    VALUE_EACH (is_needed, names) {
        const char *name = value_key_at(names, is_needed_index);
        if (value_is_true(is_needed) && !value_get(value_get(test, "vars"), name) &&
            !value_get(value_get(reading->defaults, "vars"), name) && !check_missing(reading, test, names, name))
            return false;
    }
    return true;
}

/* A sheet with no assertions of its own, and a column such as "Expected answer" that nothing reads. */
static bool check_expectations(const struct reading *reading, const struct value *test)
{
    const struct value *vars = value_get(test, "vars");

    VALUE_EACH (variable, vars) {
        const char *name = value_key_at(vars, variable_index);
        if (!misreading_is_expectation(name) || strstr(reading->mentions, name))
            continue;
        if (value_count(value_get(reading->defaults, "assert"))) {
            if (!strstr(reading->mentions, "file://"))
                warn_once(reading, "nothing checks the column '%s' of %s; as __expected it would be", name,
                          value_place(test).file);
            continue;
        }
        return misreading_fail_unchecked(name, test, reading->error);
    }
    return true;
}

static bool check_test(const struct reading *reading, const struct value *test)
{
    g_autoptr(Value) own_names = value_new_map();

    VALUE_EACH (assertion, value_get(test, "assert"))
        if (template_has_tags(value_get(assertion, "value")))
            fill_note_names(own_names, value_get(assertion, "value"));
    return check_names(reading, test, reading->names) && check_names(reading, test, own_names) &&
           (value_get(test, "assert") || !is_from_sheet(test) || check_expectations(reading, test));
}

bool misreading_check(struct config *config, const struct value *prompts, const struct value *defaults,
                      const struct value *tests, GError **error)
{
    g_autoptr(Value) names = value_new_map();
    g_autoptr(Value) readers = VALUES(prompts, defaults, value_get(config->root, "providers"));
    g_autofree char *mentions = json_print(readers, JSON_COMPACT);
    struct reading reading = {config, defaults, names, mentions, error};

    VALUE_EACH (prompt, prompts)
        if (!value_get(prompt, "function"))
            fill_note_names(names, value_get(prompt, "raw"));
    VALUE_EACH (assertion, value_get(defaults, "assert"))
        fill_note_names(names, value_get(assertion, "value"));
    const struct value *bare = NULL; /* the first of the rows that assert nothing */
    size_t bare_count = 0;

    VALUE_EACH (test, tests) {
        if (!check_test(&reading, test))
            return false;
        if (is_from_sheet(test) && !value_get(test, "assert") && bare_count++ == 0)
            bare = test;
    }
    /* Such as a row of totals. If no test asserts anything, the run says so itself. */
    if (bare && bare_count < value_count(tests) && !value_count(value_get(defaults, "assert")))
        warn_once(&reading, "%zu row%s with nothing under __expected will pass with any answer; the first is %s:%u",
                  bare_count, plural(bare_count), value_place(bare).file, value_place(bare).line);
    return true;
}
