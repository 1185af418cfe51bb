#include "reports/phrases.h"

#include "core/json.h"

#include <string.h>

const char *report_started(const struct value *report)
{
    return *text_of(report, "started") ? text_of(report, "started")
                                       : text_of(value_get(report, "results"), "timestamp");
}

const char *claim_backend(const struct value *claim)
{
    const char *provider = text_of(claim, "provider");

    return g_str_has_prefix(provider, "mellea:") ? provider + strlen("mellea:") : provider;
}

bool json_claim_has_changed(const struct value *claim)
{
    if (value_get_is(claim, "change", "new"))
        return value_get_is(claim, "outcome", "fails");
    return value_get_is(claim, "change", "outcome") || value_get_is(claim, "change", "reason") ||
           value_get_is(claim, "change", "gone");
}

bool json_claim_fails_as_expected(const struct value *claim)
{
    return value_get_is(claim, "outcome", "fails") && !json_claim_has_changed(claim) &&
           (value_get_bool(claim, "corrected") || value_get_bool(claim, "watch"));
}

static size_t count_claims(const struct value *entry, const char *key, const char *word)
{
    size_t count = 0;

    VALUE_EACH (claim, value_get(entry, "claims"))
        count += value_get_is(claim, key, word);
    return count;
}

char *entry_counts(const struct value *entry)
{
    static const struct {
        const char *outcome;
        const char *several;
    } words[] = {
        {"holds", "hold"}, {"fails", "fail"}, {"inconclusive", "inconclusive"}, {"error", "errors"}, {"gone", "gone"},
    };
    GString *counts = g_string_new(NULL);
    size_t expected = 0;
    size_t skipped = value_count(value_get(entry, "skipped"));

    VALUE_EACH (claim, value_get(entry, "claims"))
        expected += json_claim_fails_as_expected(claim);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        size_t count = count_claims(entry, "outcome", words[i].outcome);
        if (strcmp(words[i].outcome, "fails") == 0)
            count -= expected;
        if (count)
            append_phrase(counts, "%zu %s", count, count == 1 ? words[i].outcome : words[i].several);
    }
    if (expected)
        append_phrase(counts, "%zu %s as expected", expected, expected == 1 ? "fails" : "fail");
    if (skipped)
        append_phrase(counts, "%zu skipped", skipped);
    return g_string_free(counts, false);
}

char *entry_evidence(const struct value *entry)
{
    static const char *const kinds[] = {"scripted", "replayed", "live"};
    GString *evidence = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (count_claims(entry, "evidence", kinds[i]))
            append_phrase(evidence, "%s", kinds[i]);
    if (!evidence->len && count_claims(entry, "evidence", "none"))
        g_string_append(evidence, "no model calls");
    return g_string_free(evidence, false);
}

static int urgency(const struct value *entry)
{
    return value_get_number(entry, "exit", 0) != 0 ? 2 : !value_get_is(entry, "verdict", "verified");
}

struct value *entries_by_urgency(const struct value *report)
{
    struct value *entries = value_new_list();

    for (int level = 2; level >= 0; level--)
        VALUE_EACH (entry, value_get(report, "entries"))
            if (urgency(entry) == level)
                value_append(entries, entry);
    return entries;
}

char *eval_prompt_title(const struct value *prompt)
{
    return g_strdup_printf("[%s] %s", text_of(prompt, "provider"), text_of(prompt, "label"));
}
