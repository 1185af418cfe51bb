#include "runner/claims/statement.h"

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

static void note_places(const struct document *document, const struct document_entry *entry, const struct value *says,
                        struct claim_result *result)
{
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(unsigned));
    const char *words;

    for (size_t i = 0; (words = words_at(says, i)); i++) {
        unsigned line = document_says(document, entry, words);
        if (!line)
            continue;
        g_array_append_val(found, line);
        if (!result->line || line < result->line) {
            g_free(result->says);
            result->line = line;
            result->says = g_strdup(words);
        }
    }
    g_array_sort(found, compare_lines);
    result->lines = found->len ? value_new_list() : NULL;
    for (size_t i = 0; i < found->len; i++)
        if (i == 0 || g_array_index(found, unsigned, i) != g_array_index(found, unsigned, i - 1))
            value_append_take(result->lines, value_new_number(g_array_index(found, unsigned, i)));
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
                      struct claim_result *result)
{
    const struct value *says = value_get(test, "says");

    if (entry)
        note_places(document, entry, says, result);
    if (result->outcome != OUTCOME_FAILS)
        return;
    if (result->line) {
        result->quote = document_line(document, result->line);
    } else if (entry && says && corrected_says(test)) {
        result->lacks = g_strdup(first_lacking(document, entry, corrected_says(test)));
        result->corrected = !result->lacks;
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
