#include "runner/claims/verdict.h"

#include "runner/claims/claim.h"
#include "runner/claims/examples.h"
#include "runner/claims/statement.h"

#include <string.h>

/* One entry while it is being judged. */
struct judgement {
    const struct verdict_inputs *inputs;
    struct entry_result *entry;
    const struct fixture *fixture;      /* NULL if there is none */
    const struct document_entry *prose; /* NULL if the document lacks it */
    GPtrArray *tests_run;
    GPtrArray *tests_skipped;

    unsigned held;
    unsigned changed;
    unsigned quirks_held_before;
    unsigned quirks_stopped;
    unsigned errors;
    unsigned disputes;
    unsigned examples;
    unsigned on_other_model;
    unsigned undecided;
    unsigned new_failures;
    unsigned gone;
    unsigned not_run;
    const char *broken;      /* the id of a claim that fails for a reason which is not mellea's */
    unsigned other_outcomes; /* than those that were accepted, which --against does not count as changes */
};

static const struct claim_result *find(const struct run_result *run, const struct claim *claim)
{
    return entry_find_claim(run_find_entry(run, claim->fixture->entry), claim->id, claim->provider);
}

static bool is_our_text(const struct judgement *judgement)
{
    const struct document *our_kb = judgement->inputs->our_kb;
    const struct document_entry *ours = our_kb ? document_find(our_kb, judgement->entry->id) : NULL;

    return ours && judgement->prose && g_str_equal(ours->digest, judgement->prose->digest);
}

/* Examples stand in for recordings that were never made, and not for those that were lost. */
static void make_example(struct claim_result *claim, const struct claim_result *accepted)
{
    bool lacks_recording = claim->outcome == OUTCOME_ERROR;
    g_autofree char *observed = g_steal_pointer(&claim->observed);

    g_clear_pointer(&claim->problem, g_free);
    g_clear_pointer(&claim->reason, g_free);
    g_clear_pointer(&claim->failures, value_unref);
    if (accepted && accepted->model && !examples_are_of(accepted->model->digest)) {
        claim->outcome = OUTCOME_ERROR;
        claim->observed =
            g_strdup_printf("it was accepted on %s, whose recordings were not used", accepted->model->name);
        claim->problem =
            g_strconcat(claim->observed, "\n  hint: restore its cassette, or make another with --mode record", NULL);
        return;
    }
    claim->example = lacks_recording ? OUTCOME_INCONCLUSIVE : claim->outcome;
    claim->outcome = OUTCOME_INCONCLUSIVE;
    claim->observed = lacks_recording
                          ? g_strdup("not recorded on your model, and no shipped example fits")
                          : g_strconcat("not recorded on your model; in the shipped example: ", observed, NULL);
}

static void compare_with_document(struct judgement *judgement, const struct value *test, bool on_accepted_model,
                                  struct claim_result *claim)
{
    statement_judge(judgement->inputs->document, judgement->prose, test, claim);
    if (claim->watch && !claim->line && !claim->corrected && !claim->disputes)
        return;
    claim->disputes &= on_accepted_model;
    judgement->disputes += claim->disputes;
    judgement->held += !claim->watch && claim->outcome == OUTCOME_HOLDS;
    if (claim->example)
        judgement->examples++;
    else if (!on_accepted_model)
        judgement->on_other_model++;
    else
        judgement->undecided += claim->outcome == OUTCOME_INCONCLUSIVE;
}

static void note_before(struct claim_result *claim, const struct claim_result *before, enum change change)
{
    claim->change = change;
    claim->before = change == CHANGE_NEW ? NULL : record_ref(before);
    claim->baseline = claim->before ? before->outcome : OUTCOME_NONE;
}

static void judge_claim(struct judgement *judgement, const struct claim *claim, const struct claim_result *result)
{
    const struct claim_result *accepted = find(judgement->inputs->accepted->run, claim);
    const struct claim_result *before = find(judgement->inputs->before, claim);
    struct claim_result *judged = record_copy(result);
    bool on_accepted_model =
        !result->model || (accepted && accepted->model && model_is_same(accepted->model, result->model));

    g_ptr_array_add(judgement->entry->claims, judged);
    claim_check_comparable(judged, before);
    if (result->on_examples && !is_our_text(judgement))
        make_example(judged, accepted);
    if (!judged->example) {
        note_before(judged, before, change_between(before, judged));
        judgement->other_outcomes += change_counts(change_between(accepted, judged));
    }
    judged->edited = accepted && accepted->digest && !g_str_equal(accepted->digest, claim->digest);
    compare_with_document(judgement, claim->test, on_accepted_model, judged);

    bool fails = judged->outcome == OUTCOME_FAILS;
    if (claim_never_started(judged) || (fails && value_get(value_get(judged->details, "doubts"), "broken")))
        judgement->broken = claim->id;
    judgement->changed += change_counts(judged->change);
    judgement->new_failures += judged->change == CHANGE_NEW && fails;
    judgement->errors += judged->outcome == OUTCOME_ERROR;
    judgement->entry->not_compared += judged->baseline == OUTCOME_ERROR;
    if (judged->quirk && judged->baseline == OUTCOME_HOLDS && on_accepted_model)
        judgement->quirks_stopped += judged->change == CHANGE_OUTCOME && fails && !judged->raised && !judged->overrun &&
                                     (!before->digest || g_str_equal(before->digest, claim->digest));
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

static void add_skipped(struct judgement *judgement, const struct claim *claim, const struct claim_result *result)
{
    const struct verdict_inputs *inputs = judgement->inputs;
    const struct claim_result *in_baseline = find(inputs->baseline, claim);

    /* A range that now leaves out the very version on which the claim was accepted removes it, as deleting it does. */
    if (in_baseline && g_str_equal(inputs->baseline->mellea, inputs->run->mellea)) {
        add_gone(judgement, in_baseline);
        return;
    }
    value_append_take(judgement->entry->skipped, value_new_string(claim->key));
    if (change_counts(change_between(find(inputs->before, claim), result)))
        judge_claim(judgement, claim, result);
    else
        judgement->other_outcomes += find(inputs->accepted->run, claim) != NULL;
}

static void judge_claims(struct judgement *judgement)
{
    const struct verdict_inputs *inputs = judgement->inputs;
    const struct entry_result *in_baseline = run_find_entry(inputs->baseline, judgement->entry->id);
    g_autoptr(GHashTable) present = g_hash_table_new(NULL, NULL);

    for (size_t i = 0; judgement->fixture && i < judgement->fixture->claims->len; i++) {
        const struct claim *claim = &g_array_index(judgement->fixture->claims, struct claim, i);
        const struct claim_result *result = find(inputs->run, claim);
        const struct claim_result *before = find(inputs->before, claim);

        g_hash_table_add(present, entry_find_claim(in_baseline, claim->id, claim->provider));
        judgement->quirks_held_before +=
            value_get_bool(claim->test, "quirk") && before && before->outcome == OUTCOME_HOLDS;
        if (!result) {
            judgement->not_run++;
        } else if (result->outcome == OUTCOME_SKIPPED) {
            g_ptr_array_add(judgement->tests_skipped, (void *)claim->test);
            add_skipped(judgement, claim, result);
        } else {
            g_ptr_array_add(judgement->tests_run, (void *)claim->test);
            judge_claim(judgement, claim, result);
        }
    }
    if (in_baseline)
        EACH (const struct claim_result, claim, in_baseline->claims)
            if (!g_hash_table_contains(present, claim))
                add_gone(judgement, claim);
}

static bool has_quirk(const GPtrArray *tests)
{
    EACH (const struct value, test, tests)
        if (value_get_bool(test, "quirk"))
            return true;
    return false;
}

/* NULL if its claims ran, and tested what it says. */
static char *why_untested(const struct judgement *j)
{
    const char *words = statement_left_untested(j->inputs->document, j->prose, j->tests_skipped, j->tests_run);

    if (!j->fixture)
        return g_strdup(j->gone ? "its fixture is gone" : "no fixture covers it");
    if (j->not_run)
        return g_strdup_printf("%u of its claims %s not run", j->not_run, j->not_run == 1 ? "was" : "were");
    if (j->broken)
        return g_strdup_printf("%s fails before it tests mellea: mend its probe", j->broken);
    if (words)
        return g_strdup_printf("no claim for this mellea tests “%s”", words);
    if (has_quirk(j->tests_skipped) && !has_quirk(j->tests_run))
        return g_strdup("no claim for this mellea tests its quirk");
    return j->held ? NULL : g_strdup("nothing that it claims was shown to hold");
}

/* A document can have only entries with a number or a heading. Other fixtures are about no text of ours. */
static bool belongs_in_document(const struct fixture *fixture)
{
    return value_get(fixture->source, "heading") ||
           g_regex_match_simple("^KB ?\\d", fixture->entry, G_REGEX_CASELESS, 0);
}

/* NULL if someone accepted this text together with these claims, and these outcomes. */
static const char *why_unreviewed(const struct judgement *j)
{
    if (j->inputs->document && !j->prose && belongs_in_document(j->fixture))
        return "the document has no such entry: restore its heading, or delete its fixture";
    switch (baseline_review(j->inputs->accepted, j->fixture, j->prose ? j->prose->digest : NULL)) {
    case REVIEW_ACCEPTED:
        return j->other_outcomes ? "its outcomes are not those of the baseline: review, then --accept" : NULL;
    case REVIEW_NEVER:
        return "not accepted yet: check that its claims test what it says, then --accept";
    case REVIEW_OTHER_CLAIMS:
        return "its claims, or files that they use, were edited: review, then --accept";
    case REVIEW_OTHER_TEXT:
        return j->prose ? "this text was not accepted: check that its claims test it, then --accept"
                        : "it was accepted with a document: name that with --kb";
    }
    unreachable();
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
    g_autofree char *untested = why_untested(j);
    const char *unreviewed = untested ? NULL : why_unreviewed(j);

    if (j->quirks_stopped && j->quirks_stopped == j->quirks_held_before && j->changed == j->quirks_stopped &&
        !j->not_run && !j->gone && !j->errors)
        set_verdict(entry, VERDICT_RESOLVED, 0, "the quirk has stopped: the workaround can go", NULL);
    else if (j->changed)
        set_verdict(entry, VERDICT_REGRESSED, j->changed, "claim changed", "claims changed");
    else if (j->errors)
        set_verdict(entry, VERDICT_ERROR, j->errors, "claim could not be run", "claims could not be run");
    else if (j->disputes)
        set_verdict(entry, VERDICT_DISPUTED, j->disputes, "claim contradicts it", "claims contradict it");
    else if (j->examples)
        set_verdict(entry, VERDICT_INCONCLUSIVE, j->examples, "claim is not recorded on your model",
                    "claims are not recorded on your model");
    else if (j->on_other_model)
        set_verdict(entry, VERDICT_INCONCLUSIVE, j->on_other_model,
                    "claim ran on a model that --accept has not accepted",
                    "claims ran on a model that --accept has not accepted");
    else if (j->undecided)
        set_verdict(entry, VERDICT_INCONCLUSIVE, j->undecided, "claim about the model is undecided",
                    "claims about the model are undecided");
    else if (untested)
        set_verdict(entry, VERDICT_UNTESTED, 0, untested, NULL);
    else if (unreviewed)
        set_verdict(entry, VERDICT_UNREVIEWED, 0, unreviewed, NULL);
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
    g_autoptr(GPtrArray) tests_run = g_ptr_array_new();
    g_autoptr(GPtrArray) tests_skipped = g_ptr_array_new();
    struct judgement judgement = {
        inputs, entry, fixture, prose, .tests_run = tests_run, .tests_skipped = tests_skipped};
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
    entry->stamp = prose ? document_stamp(inputs->document, prose) : NULL;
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
    const GPtrArray *earlier = inputs->baseline ? inputs->baseline->entries : NULL;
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
        if (!fixture_set_find(set, prose->id) && !run_find_entry(inputs->baseline, prose->id) &&
            run_filters_match(inputs->options, prose->id, "", NULL))
            g_ptr_array_add(ids, prose->id);
    return ids;
}
