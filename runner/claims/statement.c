#include "runner/claims/statement.h"

#include <string.h>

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

/* The claim holds, so what was written because it failed is false. */
static void judge_correction(const struct document *document, const struct document_entry *entry,
                             const struct value *test, struct claim_result *result)
{
    const struct value *corrected = corrected_says(test);

    if (!entry || !corrected || first_lacking(document, entry, corrected))
        return;
    /* As "validated" is of "not validated", its words may be a mere part of the statement. */
    if (result->says && !words_at(corrected, 1) && strstr(result->says, words_at(corrected, 0)))
        return;
    result->line = 0;
    g_clear_pointer(&result->lines, value_unref);
    note_places(document, entry, corrected, result);
    result->disputes = true;
    result->correction = g_strdup("This was written when the claim failed, and now it holds. Say what it shows again.");
}

static void judge_failure(const struct document *document, const struct document_entry *entry, const struct value *test,
                          struct claim_result *result)
{
    const struct value *says = value_get(test, "says");

    if (entry && says && !result->line && corrected_says(test)) {
        result->lacks = g_strdup(first_lacking(document, entry, corrected_says(test)));
        result->corrected = !result->lacks;
    }
    /* Without the text, nothing shows that the statement is gone from it. */
    bool stands = entry ? result->line != 0 : says != NULL;
    result->disputes = stands || (!result->watch && !result->corrected);
    result->correction = g_strdup(value_get_string(value_get(test, "correction"), "text"));
}

void statement_judge(const struct document *document, const struct document_entry *entry, const struct value *test,
                     struct claim_result *result)
{
    if (entry)
        note_places(document, entry, value_get(test, "says"), result);
    /* A correction is a statement too, and an undecided claim leaves it open. */
    if (entry && !result->line && result->outcome == OUTCOME_INCONCLUSIVE &&
        !first_lacking(document, entry, corrected_says(test)))
        note_places(document, entry, corrected_says(test), result);
    if (result->outcome == OUTCOME_HOLDS)
        judge_correction(document, entry, test, result);
    if (result->outcome == OUTCOME_FAILS)
        judge_failure(document, entry, test, result);
    if (result->line && (result->disputes || result->outcome == OUTCOME_FAILS))
        result->quote = document_line(document, result->line);
}

/* Maps each locator of the tests, in the form in which words are compared, to how it is written. */
static GHashTable *locators_of(const GPtrArray *tests)
{
    GHashTable *locators = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *words;

    EACH (const struct value, test, tests)
        for (int corrected = 0; corrected < 2; corrected++)
            for (size_t i = 0; (words = words_at(corrected ? corrected_says(test) : value_get(test, "says"), i)); i++)
                g_hash_table_insert(locators, markup_words(words, strlen(words)), (char *)words);
    return locators;
}

const char *statement_left_untested(const struct document *document, const struct document_entry *entry,
                                    const GPtrArray *skipped, const GPtrArray *ran)
{
    if (!skipped->len)
        return NULL;
    g_autoptr(GHashTable) untested = locators_of(skipped);
    g_autoptr(GHashTable) tested = locators_of(ran);
    g_autoptr(GList) keys = g_list_sort(g_hash_table_get_keys(untested), (GCompareFunc)strcmp);

    for (const GList *key = keys; entry && key; key = key->next) {
        const char *words = g_hash_table_lookup(untested, key->data);
        if (!g_hash_table_contains(tested, key->data) && document_says(document, entry, words))
            return words;
    }
    return NULL;
}
