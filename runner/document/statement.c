#include "runner/document/statement.h"

/* `says` is a text or a list of them. */
static const char *words_at(const struct value *says, size_t index)
{
    return value_string(value_is(says, VALUE_LIST) ? value_at(says, index) : index == 0 ? says : NULL);
}

static const struct value *corrected_says(const struct value *test)
{
    return value_get(value_get(test, "correction"), "says");
}

static int compare_lines(const void *a, const void *b)
{
    return (int)*(const unsigned *)a - (int)*(const unsigned *)b;
}

/* Returns the first line, or 0. */
static unsigned note_places(const struct document *document, const struct document_entry *entry,
                            const struct value *says, struct value *result)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(unsigned));
    unsigned first = 0;
    const char *words;

    for (size_t i = 0; (words = words_at(says, i)); i++) {
        unsigned line = document_says(document, entry, words);
        if (!line)
            continue;
        g_array_append_val(found, line);
        if (!first || line < first) {
            first = line;
            value_set_number(result, "line", line);
            value_set_string(result, "says", words);
        }
    }
    g_array_sort(found, compare_lines);
    for (size_t i = 0; i < found->len; i++)
        if (i == 0 || g_array_index(found, unsigned, i) != g_array_index(found, unsigned, i - 1))
            value_append_take(value_ensure(result, "lines", VALUE_LIST),
                              value_new_number(g_array_index(found, unsigned, i)));
    return first;
}

static const char *first_lacking(const struct document *document, const struct document_entry *entry,
                                 const struct value *says)
{
    size_t i = 0;

    while (words_at(says, i) && document_says(document, entry, words_at(says, i)))
        i++;
    return words_at(says, i);
}

void statement_locate(const struct document *document, const struct document_entry *entry, const struct value *test,
                      struct value *result)
{
    const struct value *says = value_get(test, "says");

    value_set(result, "line", NULL);
    unsigned line = entry ? note_places(document, entry, says, result) : 0;
    if (!value_get_is(result, "outcome", "fails"))
        return;
    value_set_bool(result, "corrected", false);
    if (line) {
        g_autofree char *quote = document_line(document, line);
        value_set_string(result, "quote", quote);
    } else if (entry && says && corrected_says(test)) {
        const char *lacking = first_lacking(document, entry, corrected_says(test));
        if (lacking)
            value_set_string(result, "lacks", lacking);
        value_set_bool(result, "corrected", !lacking);
    }
}

static bool says_any(const struct document *document, const struct document_entry *entry, const struct value *says)
{
    for (size_t i = 0; words_at(says, i); i++)
        if (document_says(document, entry, words_at(says, i)))
            return true;
    return false;
}

static size_t count_made(const struct document *document, const struct document_entry *entry, const GPtrArray *tests)
{
    size_t count = 0;

    for (size_t i = 0; i < tests->len; i++)
        count += says_any(document, entry, value_get(tests->pdata[i], "says")) ||
                 says_any(document, entry, corrected_says(tests->pdata[i]));
    return count;
}

/* One test for each distinct `says`: claims often share theirs. */
static GPtrArray *statements_of(const struct fixture *fixture)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *tests = g_ptr_array_new();

    for (size_t i = 0; i < fixture->claims->len; i++) {
        const struct value *test = g_array_index(fixture->claims, struct claim, i).test;
        const char *words = words_at(value_get(test, "says"), 0);

        if (words && g_hash_table_add(seen, (char *)words))
            g_ptr_array_add(tests, (struct value *)test);
    }
    return tests;
}

bool statement_misfit(const struct document *document, const struct document_entry *entry,
                      const struct fixture *fixture)
{
    g_autoptr(GPtrArray) tests = statements_of(fixture);
    const struct document_entry *other;
    size_t made = count_made(document, entry, tests);
    if (!made)
        return tests->len > 0;
    for (size_t i = 0; 2 * made < tests->len && (other = document_entry_at(document, i)); i++)
        if (count_made(document, other, tests) > 2 * made)
            return true;
    return false;
}
