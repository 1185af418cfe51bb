#include "reports/phrases.h"

#include "core/text.h"

#include <string.h>

const char *provider_backend(const char *provider)
{
    return g_str_has_prefix(or_empty(provider), "mellea:") ? provider + strlen("mellea:") : or_empty(provider);
}

char *entry_counts(const struct entry_result *entry)
{
    static const char *const several[OUTCOME_GONE + 1] = {
        [OUTCOME_HOLDS] = "hold", [OUTCOME_FAILS] = "fail", [OUTCOME_ERROR] = "errors"};
    GString *counts = g_string_new(NULL);
    unsigned expected = 0;

    EACH (const struct claim_result, claim, entry->claims)
        expected += claim_fails_as_expected(claim);
    for (enum outcome outcome = OUTCOME_HOLDS; outcome <= OUTCOME_GONE; outcome++) {
        unsigned count = entry_count_outcome(entry, outcome) - (outcome == OUTCOME_FAILS ? expected : 0);
        if (count && outcome != OUTCOME_SKIPPED)
            append_phrase(counts, "%u %s", count,
                          first_text(count > 1 ? several[outcome] : NULL, outcome_names[outcome]));
    }
    if (expected)
        append_phrase(counts, "%u %s as expected", expected, expected == 1 ? "fails" : "fail");
    if (value_count(entry->skipped))
        append_phrase(counts, "%zu skipped", value_count(entry->skipped));
    return g_string_free(counts, false);
}

char *entry_evidence(const struct entry_result *entry)
{
    GString *words = g_string_new(NULL);
    unsigned seen = 0;

    EACH (const struct claim_result, claim, entry->claims)
        seen |= 1u << claim->evidence;
    for (enum evidence evidence = EVIDENCE_NONE + 1; evidence_names[evidence]; evidence++)
        if (seen & 1u << evidence)
            append_phrase(words, "%s", evidence_names[evidence]);
    if (seen && !words->len)
        g_string_append(words, "no model calls");
    return g_string_free(words, false);
}

GPtrArray *entries_by_urgency(const GPtrArray *entries)
{
    GPtrArray *sorted = g_ptr_array_new();

    for (int urgency = 2; urgency >= 0; urgency--)
        EACH (struct entry_result, entry, entries)
            if (urgency == (entry->exit != EXIT_OK ? 2 : entry->verdict != VERDICT_VERIFIED))
                g_ptr_array_add(sorted, entry);
    return sorted;
}

char *claim_headline(const struct claim_result *claim)
{
    const char *before = outcome_names[claim->baseline];
    const char *now = outcome_names[claim->outcome];

    switch (claim->change) {
    case CHANGE_NONE:
        return g_strdup(now);
    case CHANGE_OUTCOME:
        return g_strdup_printf("%s → %s", before, now);
    case CHANGE_REASON:
        return g_strdup("still fails, for another reason");
    case CHANGE_GONE:
        return g_strdup("is in the baseline, and gone from its fixture");
    case CHANGE_MESSAGE:
        return g_strdup_printf("still %s, in other words", now);
    case CHANGE_OTHER_MODEL:
        return g_strdup_printf("%s on this model, %s on the baseline's", now, before);
    case CHANGE_NEW:
        return g_strdup_printf("%s, and is not in the baseline", now);
    }
    unreachable();
}

static void add_statement(GPtrArray *notes, const char *kb, const struct claim_result *claim)
{
    if (claim->line && kb)
        notes_add_format(notes, "document", "%s:%u", kb, claim->line);
    else
        notes_add(notes, "fixture", claim->source);
    notes_add(notes, "says", claim->quote);
    if (!claim->disputes)
        return;
    VALUE_EACH (other, claim->lines)
        if (other_index > 0)
            notes_add_format(notes, "also at", "%s:%.0f", or_empty(kb), value_number(other));
    if (claim->lacks)
        notes_add_format(notes, "lacks",
                         "“%s”: the entry has lost the false words, but not gained those of the correction",
                         claim->lacks);
}

void notes_add_dispute(GPtrArray *notes, const char *kb, const struct claim_result *claim)
{
    add_statement(notes, kb, claim);
    notes_add(notes, "observed", claim->observed);
    notes_add(notes, "correction", claim->correction);
}

/* As "an exception that nothing expects: ..." does. They are compared as shown, since only one can hold a NUL. */
static bool repeats(const struct value *failure, const char *observed)
{
    g_autofree char *whole = text_printable(or_empty(value_string(failure)), value_string_length(failure));
    g_autofree char *end = text_printable(observed, strlen(observed));

    return strlen(observed) > GLANCE_BYTES && g_str_has_suffix(whole, end);
}

void notes_add_claim(GPtrArray *notes, const char *kb, const struct claim_result *claim)
{
    const char *before = claim->before ? claim->before->observed : NULL;
    const char *now = or_empty(claim->observed);

    if (claim->outcome == OUTCOME_ERROR)
        notes_add(notes, "problem", first_text(claim->problem, now));
    else if (claim->outcome == OUTCOME_GONE)
        notes_add(notes, "before", before);
    else if (before && (claim->change != CHANGE_NONE || strcmp(before, now) != 0))
        notes_add_comparison(notes, "before", before, "now", now);
    else
        notes_add(notes, "observed", now);

    if (claim->change == CHANGE_REASON && claim->before)
        notes_add(notes, "failed on", claim->before->reason);
    VALUE_EACH (failure, claim->failures)
        if (!repeats(failure, now))
            notes_add_value(notes, "failure", failure);
    if (claim->disputes || claim->line)
        add_statement(notes, kb, claim);
    if (claim->disputes)
        notes_add(notes, "correction", claim->correction);
}

static void add_arm(GPtrArray *notes, const struct arm_result *arm)
{
    GString *text = notes_add_format(notes, first_text(arm->name, "rate"), "%u of %u, 95%% interval %.0f%% to %.0f%%",
                                     arm->successes, arm->samples, 100 * arm->rate.low, 100 * arm->rate.high)
                        ->text;

    if (arm->errors)
        append_phrase(text, "%u could not be run", arm->errors);
}

void notes_add_experiment(GPtrArray *notes, const struct claim_result *claim)
{
    const struct experiment_result *experiment = claim->experiment ? claim->experiment : &(struct experiment_result){};
    const struct interval *difference = experiment->difference ? &experiment->difference->interval : NULL;
    const struct model_identity *model = claim->model;

    EACH (const struct arm_result, arm, experiment->arms)
        if (arm->samples)
            add_arm(notes, arm);
    if (difference)
        notes_add_format(notes, "difference", "%+.0f points, 95%% interval %+.1f to %+.1f", 100 * difference->estimate,
                         100 * difference->low, 100 * difference->high);
    if (experiment->kind == EXPERIMENT_RATE)
        notes_add(notes, "target", experiment->target);
    notes_add(notes, "note", experiment->note);
    if (model && *or_empty(model->name))
        notes_add_format(notes, "model", "%s, %s%s%.10s", model->name, evidence_names[claim->evidence],
                         *or_empty(model->recorded) ? ", recorded " : "", or_empty(model->recorded));
}

void notes_add_all(GPtrArray *notes, const char *kb, const struct claim_result *claim)
{
    notes_add_claim(notes, kb, claim);
    notes_add_experiment(notes, claim);
    notes_add_rerun(notes, claim->rerun);
}
