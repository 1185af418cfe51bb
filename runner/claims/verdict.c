#include "runner/claims/verdict.h"

#include "core/exit_code.h"
#include "results/change.h"
#include "runner/document/statement.h"

#include <string.h>

/* One entry while it is being judged. */
struct judgement {
    const struct verdict_inputs *inputs;
    const char *id;
    const struct fixture *fixture;      /* NULL if there is none */
    const struct document_entry *prose; /* NULL if the document lacks it */
    const struct value *before;         /* its earlier claims */
    struct value *claims;
    struct value *skipped;

    unsigned held;
    unsigned changed;
    unsigned quirks_held_before;
    unsigned quirks_stopped;
    unsigned errors;
    unsigned not_compared; /* they were errors in the earlier run */
    unsigned disputes;
    unsigned undecided;
    unsigned new_failures;
    unsigned gone;
    unsigned not_run;
    unsigned edited;
};

static const struct value *claims_of(const struct value *run, const char *id)
{
    return value_get(value_get(value_get(run, "entries"), id), "claims");
}

static void compare_with_document(struct judgement *judgement, const struct value *test, struct value *claim)
{
    bool counts = !value_get_bool(test, "watch");

    statement_locate(judgement->inputs->document, judgement->prose, test, claim);
    judgement->held += counts && value_get_is(claim, "outcome", "holds");
    judgement->undecided += counts && value_get_is(claim, "outcome", "inconclusive");
    if (!value_get_is(claim, "outcome", "fails"))
        return;
    bool disputes = counts && !value_get_bool(claim, "corrected");
    value_set_bool(claim, "disputes", disputes);
    value_set(claim, "correction", value_get(value_get(test, "correction"), "text"));
    judgement->disputes += disputes;
}

/* A claim that was loosened or silenced still holds, or no longer counts, so no outcome would show it. */
static void compare_with_accepted_terms(struct judgement *judgement, const char *key, struct value *claim)
{
    const struct value *accepted =
        value_get(value_get(claims_of(judgement->inputs->baseline, judgement->id), key), "terms");

    if (!accepted || value_equal(accepted, value_get(claim, "terms")))
        return;
    value_set_bool(claim, "edited", true);
    judgement->edited++;
}

static void note_before(struct value *claim, const struct value *before, const char *change)
{
    value_set(claim, "baseline", value_get(before, "outcome"));
    value_set_string(claim, "change", change);
    if (!before)
        return;
    struct value *kept = value_ensure(claim, "before", VALUE_MAP);
    for (const char *const *key = (const char *[]){"outcome", "observed", "reason", "model", "details", NULL}; *key;
         key++)
        if (value_get(before, *key))
            value_set(kept, *key, value_get(before, *key));
}

static void compare_with_before(struct judgement *judgement, const struct value *before, struct value *claim)
{
    static const char *const names[] = {
        [CHANGE_NONE] = NULL,         [CHANGE_NEW] = "new",         [CHANGE_OTHER_MODEL] = "other-model",
        [CHANGE_MESSAGE] = "message", [CHANGE_OUTCOME] = "outcome", [CHANGE_REASON] = "reason",
    };
    enum change change = change_between(before, claim);
    bool fails = value_get_is(claim, "outcome", "fails");

    note_before(claim, change == CHANGE_NEW ? NULL : before, names[change]);
    judgement->changed += change_counts(change);
    judgement->new_failures += change == CHANGE_NEW && fails;
    judgement->errors += value_get_is(claim, "outcome", "error");
    judgement->not_compared += value_get_is(before, "outcome", "error");
    if (value_get_bool(claim, "quirk") && value_get_is(before, "outcome", "holds"))
        judgement->quirks_stopped += change == CHANGE_OUTCOME && fails && !value_get_string(claim, "raised") &&
                                     !value_get_bool(claim, "overrun");
}

static void add_gone(struct judgement *judgement, const char *key, const struct value *before)
{
    const char *at = strrchr(key, '@');

    if (!run_filters_match(judgement->inputs->options, judgement->id, key, NULL)) {
        judgement->not_run++;
        return;
    }
    struct value *claim = value_append_take(judgement->claims, value_new_map());
    value_set_take(claim, "id", value_new_bytes(key, at ? (size_t)(at - key) : strlen(key)));
    value_set_string(claim, "provider", at ? at + 1 : "");
    value_set_string(claim, "outcome", "gone");
    value_set_string(claim, "evidence", "none");
    value_set_string(claim, "observed", "no longer in the fixture");
    value_set(claim, "line", NULL);
    note_before(claim, before, "gone");
    judgement->gone++;
}

static void add_skipped(struct judgement *judgement, const struct claim *claim, const struct value *before)
{
    const struct verdict_inputs *inputs = judgement->inputs;

    /* A range that now leaves out the very version on which the claim was accepted removes it, as deleting it does. */
    if (before && !value_get_is(before, "outcome", "skipped") &&
        value_equal(value_get(inputs->before, "mellea"), value_get(inputs->run, "mellea")))
        add_gone(judgement, claim->key, before);
    else
        value_append_take(judgement->skipped, value_new_string(claim->key));
}

static void judge_claims(struct judgement *judgement)
{
    const struct value *results = claims_of(judgement->inputs->run, judgement->id);
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; judgement->fixture && i < judgement->fixture->claims->len; i++) {
        const struct claim *claim = &g_array_index(judgement->fixture->claims, struct claim, i);
        const struct value *result = value_get(results, claim->key);
        const struct value *before = value_get(judgement->before, claim->key);

        g_hash_table_add(present, claim->key);
        if (value_get_is(result, "outcome", "skipped")) {
            add_skipped(judgement, claim, before);
            continue;
        }
        judgement->quirks_held_before +=
            value_get_bool(claim->test, "quirk") && value_get_is(before, "outcome", "holds");
        if (!result) {
            judgement->not_run++;
            continue;
        }
        struct value *judged = value_append_take(judgement->claims, value_copy(result));
        compare_with_before(judgement, before, judged);
        compare_with_document(judgement, claim->test, judged);
        compare_with_accepted_terms(judgement, claim->key, judged);
    }
    VALUE_EACH (before, judgement->before)
        if (!g_hash_table_contains(present, value_key_at(judgement->before, before_index)))
            add_gone(judgement, value_key_at(judgement->before, before_index), before);
}

/* Why the fixture cannot speak for what the document says under its id, or NULL. Accepting the text settles it. */
static const char *doubt_about_text(const struct judgement *judgement)
{
    const struct value *accepted = value_get(judgement->inputs->digests, judgement->id);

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

static void set_verdict(struct value *entry, const char *verdict, unsigned count, const char *one, const char *many)
{
    value_set_string(entry, "verdict", verdict);
    if (!many)
        value_set_string(entry, "why", one);
    else
        value_set_take(entry, "why", value_new_format("%u %s", count, count == 1 ? one : many));
}

/* The first verdict that fits. */
static void decide(const struct judgement *j, struct value *entry)
{
    const char *doubt;

    if (j->quirks_stopped && j->quirks_stopped == j->quirks_held_before && j->changed == j->quirks_stopped &&
        !j->not_run && !j->gone)
        set_verdict(entry, "resolved", 0, "the quirk has stopped: the workaround can go", NULL);
    else if (j->changed)
        set_verdict(entry, "regressed", j->changed, "claim changed", "claims changed");
    else if (j->errors)
        set_verdict(entry, "error", j->errors, "claim could not be run", "claims could not be run");
    else if (j->disputes)
        set_verdict(entry, "disputed", j->disputes, "claim fails", "claims fail");
    else if (j->undecided)
        set_verdict(entry, "inconclusive", j->undecided, "claim about the model is undecided",
                    "claims about the model are undecided");
    else if (!j->fixture)
        set_verdict(entry, "untested", 0, j->gone ? "its fixture is gone" : "no fixture covers it", NULL);
    else if (j->gone)
        set_verdict(entry, "untested", j->gone, "claim of the baseline is gone", "claims of the baseline are gone");
    else if (j->not_run)
        set_verdict(entry, "untested", j->not_run, "of its claims was not run", "of its claims were not run");
    else if (!j->held)
        set_verdict(entry, "untested", 0, "nothing that it claims was shown to hold", NULL);
    else if (j->edited)
        set_verdict(entry, "untested", j->edited,
                    "claim has other assertions or 'watch' than when accepted: review, then --accept",
                    "claims have other assertions or 'watch' than when accepted: review, then --accept");
    else if ((doubt = doubt_about_text(j)))
        set_verdict(entry, "untested", 0, doubt, NULL);
    else
        set_verdict(entry, "verified", 0, NULL, NULL);
}

static int exit_code_of(const struct judgement *judgement, const struct value *entry)
{
    if (judgement->changed || judgement->new_failures || judgement->gone ||
        (judgement->inputs->strict && !value_get_is(entry, "verdict", "verified")))
        return EXIT_CHANGED;
    return judgement->errors || judgement->not_compared ? EXIT_UNDECIDED : EXIT_OK;
}

static struct value *judge_entry(const struct verdict_inputs *inputs, const char *id, size_t position)
{
    g_autoptr(Value) claims = value_new_list();
    g_autoptr(Value) skipped = value_new_list();
    struct judgement judgement = {
        .inputs = inputs,
        .id = id,
        .fixture = fixture_set_find(inputs->set, id),
        .prose = inputs->document ? document_find(inputs->document, id) : NULL,
        .before = claims_of(inputs->before, id),
        .claims = claims,
        .skipped = skipped,
    };
    const struct fixture *fixture = judgement.fixture;
    const char *description = fixture ? value_get_string(fixture->source, "description") : NULL;
    struct value *entry = value_new_map();

    judge_claims(&judgement);
    value_set_string(entry, "id", id);
    value_set_string(entry, "description", !description && judgement.prose ? judgement.prose->title : description);
    decide(&judgement, entry);
    value_set_number(entry, "exit", exit_code_of(&judgement, entry));
    value_set_number(entry, "position", position);
    value_set_bool(entry, "partial", judgement.not_run);
    value_set_number(entry, "not_compared", judgement.not_compared);
    value_set_string(entry, "fixture", fixture ? fixture->path : NULL);
    value_set(entry, "heading", fixture ? value_get(fixture->source, "heading") : NULL);
    value_set_take(entry, "line", judgement.prose ? value_new_number(judgement.prose->line) : NULL);
    value_set_string(entry, "digest", judgement.prose ? judgement.prose->digest : NULL);
    value_set(entry, "skipped", skipped);
    value_set(entry, "claims", claims);
    return entry;
}

struct value *verdict_judge(const struct verdict_inputs *inputs, const GPtrArray *ids)
{
    struct value *entries = value_new_list();

    for (size_t i = 0; i < ids->len; i++)
        if (ids->pdata[i])
            value_append_take(entries, judge_entry(inputs, ids->pdata[i], i));
    return entries;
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
    const struct value *earlier = value_get(inputs->before, "entries");
    GPtrArray *ids = g_ptr_array_new();
    const struct document_entry *prose;

    for (size_t i = 0; i < set->fixtures->len; i++) {
        const struct fixture *fixture = set->fixtures->pdata[i];
        if (selects_a_claim(inputs->options, fixture))
            g_ptr_array_add(ids, (char *)fixture->entry);
    }
    VALUE_EACH (entry, earlier) {
        const char *id = value_key_at(earlier, entry_index);
        if (!fixture_set_find(set, id) && fixture_set_covers(set, value_get_string(entry, "fixture")) &&
            run_filters_match(inputs->options, id, "", NULL))
            g_ptr_array_add(ids, (char *)id);
    }
    /* Only a search of the whole home shows that an entry has no fixture. */
    if (!inputs->document || !fixture_set_covers(set, ""))
        return ids;
    for (size_t i = 0; (prose = document_entry_at(inputs->document, i)); i++)
        if (!fixture_set_find(set, prose->id) && !value_get(earlier, prose->id) &&
            run_filters_match(inputs->options, prose->id, "", NULL))
            g_ptr_array_add(ids, prose->id);
    return ids;
}

int verdict_exit_code(const struct value *entries)
{
    int code = EXIT_OK;

    VALUE_EACH (entry, entries) {
        int own = (int)value_get_number(entry, "exit", EXIT_UNDECIDED);
        if (own != EXIT_OK && code != EXIT_CHANGED)
            code = own;
    }
    return code;
}
