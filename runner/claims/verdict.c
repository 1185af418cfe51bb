#include "runner/claims/verdict.h"

#include "runner/claims/statement.h"

/* One entry while it is being judged. */
struct judgement {
    const struct verdict_inputs *inputs;
    struct entry_result *entry;
    const struct fixture *fixture;      /* NULL if there is none */
    const struct document_entry *prose; /* NULL if the document lacks it */
    const struct entry_result *before;  /* its earlier claims, or NULL */

    unsigned held;
    unsigned changed;
    unsigned quirks_held_before;
    unsigned quirks_stopped;
    unsigned errors;
    unsigned disputes;
    unsigned undecided;
    unsigned new_failures;
    unsigned gone;
    unsigned not_run;
    unsigned edited;
};

static void compare_with_document(struct judgement *judgement, const struct value *test, struct claim_result *claim)
{
    statement_locate(judgement->inputs->document, judgement->prose, test, claim);
    judgement->held += !claim->watch && claim->outcome == OUTCOME_HOLDS;
    judgement->undecided += !claim->watch && claim->outcome == OUTCOME_INCONCLUSIVE;
    if (claim->outcome != OUTCOME_FAILS)
        return;
    claim->disputes = !claim->watch && !claim->corrected;
    claim->correction = g_strdup(value_get_string(value_get(test, "correction"), "text"));
    judgement->disputes += claim->disputes;
}

/* A claim that was loosened or silenced still holds, or no longer counts, so no outcome would show it. */
static void compare_with_accepted_terms(struct judgement *judgement, struct claim_result *claim)
{
    const struct claim_result *accepted =
        entry_find_claim(run_find_entry(judgement->inputs->accepted, judgement->entry->id), claim->id, claim->provider);

    claim->edited = accepted && accepted->terms && !g_str_equal(accepted->terms, claim->terms);
    judgement->edited += claim->edited;
}

static void note_before(struct claim_result *claim, const struct claim_result *before, enum change change)
{
    claim->change = change;
    claim->before = change == CHANGE_NEW ? NULL : record_ref(before);
    claim->baseline = claim->before ? before->outcome : OUTCOME_NONE;
}

static void compare_with_before(struct judgement *judgement, const struct claim_result *before,
                                struct claim_result *claim)
{
    bool fails = claim->outcome == OUTCOME_FAILS;

    note_before(claim, before, change_between(before, claim));
    judgement->changed += change_counts(claim->change);
    judgement->new_failures += claim->change == CHANGE_NEW && fails;
    judgement->errors += claim->outcome == OUTCOME_ERROR;
    judgement->entry->not_compared += claim->baseline == OUTCOME_ERROR;
    if (claim->quirk && claim->baseline == OUTCOME_HOLDS)
        judgement->quirks_stopped += claim->change == CHANGE_OUTCOME && fails && !claim->raised && !claim->overrun;
}

static void add_gone(struct judgement *judgement, const struct claim_result *before)
{
    g_autofree char *key = claim_key(before);

    if (!run_filters_match(judgement->inputs->options, judgement->entry->id, key, NULL)) {
        judgement->not_run++;
        return;
    }
    struct claim_result *claim = RECORD_NEW(claim_result);
    claim->id = g_strdup(before->id);
    claim->provider = g_strdup(before->provider);
    claim->outcome = OUTCOME_GONE;
    claim->observed = g_strdup("no longer in the fixture");
    note_before(claim, before, CHANGE_GONE);
    g_ptr_array_add(judgement->entry->claims, claim);
    judgement->gone++;
}

static void add_skipped(struct judgement *judgement, const struct claim *claim, const struct claim_result *before)
{
    const struct verdict_inputs *inputs = judgement->inputs;

    /* A range that now leaves out the very version on which the claim was accepted removes it, as deleting it does. */
    if (before && before->outcome != OUTCOME_SKIPPED && g_str_equal(inputs->before->mellea, inputs->run->mellea))
        add_gone(judgement, before);
    else
        value_append_take(judgement->entry->skipped, value_new_string(claim->key));
}

static void judge_claims(struct judgement *judgement)
{
    const struct entry_result *ran = run_find_entry(judgement->inputs->run, judgement->entry->id);
    g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);

    for (size_t i = 0; judgement->fixture && i < judgement->fixture->claims->len; i++) {
        const struct claim *claim = &g_array_index(judgement->fixture->claims, struct claim, i);
        const struct claim_result *result = entry_find_claim(ran, claim->id, claim->provider);
        const struct claim_result *before = entry_find_claim(judgement->before, claim->id, claim->provider);

        g_hash_table_add(present, (void *)before);
        if (result && result->outcome == OUTCOME_SKIPPED) {
            add_skipped(judgement, claim, before);
            continue;
        }
        judgement->quirks_held_before +=
            value_get_bool(claim->test, "quirk") && before && before->outcome == OUTCOME_HOLDS;
        if (!result) {
            judgement->not_run++;
            continue;
        }
        struct claim_result *judged = record_copy(result);
        g_ptr_array_add(judgement->entry->claims, judged);
        compare_with_before(judgement, before, judged);
        compare_with_document(judgement, claim->test, judged);
        compare_with_accepted_terms(judgement, judged);
    }
    if (judgement->before)
        EACH (const struct claim_result, before, judgement->before->claims)
            if (!g_hash_table_contains(present, before))
                add_gone(judgement, before);
}

/* Why the fixture cannot speak for what the document says under its id, or NULL. Accepting the text settles it. */
static const char *doubt_about_text(const struct judgement *judgement)
{
    const struct value *accepted = value_get(judgement->inputs->digests, judgement->entry->id);

    if (!judgement->prose)
        return accepted ? "it is gone from the document: restore its heading, or --accept" : NULL;
    if (accepted)
        return value_string_is(accepted, judgement->prose->digest)
                   ? NULL
                   : "its text was edited: check that the fixture covers it, then --accept";
    return statement_misfit(judgement->inputs->document, judgement->prose, judgement->fixture)
               ? "its fixture seems to be about something else: check its number and 'says', or --accept"
               : NULL;
}

static void set_verdict(struct entry_result *entry, enum verdict verdict, unsigned count, const char *one,
                        const char *many)
{
    entry->verdict = verdict;
    entry->why = many ? g_strdup_printf("%u %s", count, count == 1 ? one : many) : g_strdup(one);
}

/* The first verdict that fits. */
static void decide(const struct judgement *j, struct entry_result *entry)
{
    const char *doubt;

    if (j->quirks_stopped && j->quirks_stopped == j->quirks_held_before && j->changed == j->quirks_stopped &&
        !j->not_run && !j->gone)
        set_verdict(entry, VERDICT_RESOLVED, 0, "the quirk has stopped: the workaround can go", NULL);
    else if (j->changed)
        set_verdict(entry, VERDICT_REGRESSED, j->changed, "claim changed", "claims changed");
    else if (j->errors)
        set_verdict(entry, VERDICT_ERROR, j->errors, "claim could not be run", "claims could not be run");
    else if (j->disputes)
        set_verdict(entry, VERDICT_DISPUTED, j->disputes, "claim fails", "claims fail");
    else if (j->undecided)
        set_verdict(entry, VERDICT_INCONCLUSIVE, j->undecided, "claim about the model is undecided",
                    "claims about the model are undecided");
    else if (!j->fixture)
        set_verdict(entry, VERDICT_UNTESTED, 0, j->gone ? "its fixture is gone" : "no fixture covers it", NULL);
    else if (j->gone)
        set_verdict(entry, VERDICT_UNTESTED, j->gone, "claim of the baseline is gone",
                    "claims of the baseline are gone");
    else if (j->not_run)
        set_verdict(entry, VERDICT_UNTESTED, j->not_run, "of its claims was not run", "of its claims were not run");
    else if (!j->held)
        set_verdict(entry, VERDICT_UNTESTED, 0, "nothing that it claims was shown to hold", NULL);
    else if (j->edited)
        set_verdict(entry, VERDICT_UNTESTED, j->edited,
                    "claim has other assertions or 'watch' than when accepted: review, then --accept",
                    "claims have other assertions or 'watch' than when accepted: review, then --accept");
    else if ((doubt = doubt_about_text(j)))
        set_verdict(entry, VERDICT_UNTESTED, 0, doubt, NULL);
    else
        set_verdict(entry, VERDICT_VERIFIED, 0, NULL, NULL);
}

static enum exit_code exit_code_of(const struct judgement *judgement, const struct entry_result *entry)
{
    if (judgement->changed || judgement->new_failures || judgement->gone ||
        (judgement->inputs->strict && entry->verdict != VERDICT_VERIFIED))
        return EXIT_CHANGED;
    return judgement->errors || entry->not_compared ? EXIT_UNDECIDED : EXIT_OK;
}

static void judge_entry(const struct verdict_inputs *inputs, struct entry_result *entry)
{
    const struct fixture *fixture = fixture_set_find(inputs->set, entry->id);
    const struct document_entry *prose = inputs->document ? document_find(inputs->document, entry->id) : NULL;
    struct judgement judgement = {inputs, entry, fixture, prose, .before = run_find_entry(inputs->before, entry->id)};
    const char *description = fixture ? value_get_string(fixture->source, "description") : NULL;

    entry->skipped = value_new_list();
    judge_claims(&judgement);
    decide(&judgement, entry);
    entry->description = g_strdup(!description && prose ? prose->title : description);
    entry->exit = exit_code_of(&judgement, entry);
    entry->partial = judgement.not_run;
    entry->fixture = fixture ? g_strdup(fixture->path) : NULL;
    entry->heading = fixture ? g_strdup(value_get_string(fixture->source, "heading")) : NULL;
    entry->line = prose ? prose->line : 0;
    entry->digest = prose ? g_strdup(prose->digest) : NULL;
}

void verdict_judge(const struct verdict_inputs *inputs, const GPtrArray *ids, struct run_result *report)
{
    EACH (const char, id, ids) {
        if (!id)
            continue;
        struct entry_result *entry = run_ensure_entry(report, id);
        entry->position = id_index;
        judge_entry(inputs, entry);
    }
}

static bool selects_a_claim(const struct run_options *options, const struct fixture *fixture)
{
    for (size_t i = 0; i < fixture->claims->len; i++)
        if (run_selects(options, &g_array_index(fixture->claims, struct claim, i)))
            return true;
    return false;
}

GPtrArray *verdict_selected_entries(const struct verdict_inputs *inputs)
{
    const struct fixture_set *set = inputs->set;
    const GPtrArray *earlier = inputs->before ? inputs->before->entries : NULL;
    GPtrArray *ids = g_ptr_array_new();
    const struct document_entry *prose;

    for (size_t i = 0; i < set->fixtures->len; i++) {
        const struct fixture *fixture = set->fixtures->pdata[i];
        if (selects_a_claim(inputs->options, fixture))
            g_ptr_array_add(ids, (char *)fixture->entry);
    }
    EACH (const struct entry_result, entry, earlier)
        if (!fixture_set_find(set, entry->id) && fixture_set_covers(set, entry->fixture) &&
            run_filters_match(inputs->options, entry->id, "", NULL))
            g_ptr_array_add(ids, entry->id);
    /* Only a search of the whole home shows that an entry has no fixture. */
    if (!inputs->document || !fixture_set_covers(set, ""))
        return ids;
    for (size_t i = 0; (prose = document_entry_at(inputs->document, i)); i++)
        if (!fixture_set_find(set, prose->id) && !run_find_entry(inputs->before, prose->id) &&
            run_filters_match(inputs->options, prose->id, "", NULL))
            g_ptr_array_add(ids, prose->id);
    return ids;
}
