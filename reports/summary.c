#include "reports/summary.h"

#include "core/text.h"
#include "reports/phrases.h"

#include <string.h>

enum { NAMED_ENTRIES_MAX = 6, NAMED_COLUMNS_MAX = 12, COLUMN_TITLE_COLUMNS = 60 };

struct claim_totals {
    size_t ran;
    size_t compared;
    size_t changed;
    size_t new_failures;
    size_t errors;
    size_t not_compared; /* they were errors in the earlier run */
    size_t changed_entries;
    GString *changed_ids;
};

static void conclude(struct summary *summary, enum style style, const char *answer)
{
    summary->style = style;
    summary->answer = answer;
}

static size_t count_entries(const struct value *report, const char *verdict)
{
    size_t count = 0;

    VALUE_EACH (entry, value_get(report, "entries"))
        count += value_get_is(entry, "verdict", verdict);
    return count;
}

static void total_entry(struct claim_totals *totals, const struct value *entry)
{
    bool changed = false;

    VALUE_EACH (claim, value_get(entry, "claims")) {
        bool is_new = value_get_is(claim, "change", "new");
        bool is_error = value_get_is(claim, "outcome", "error");

        totals->ran += !value_get_is(claim, "outcome", "gone");
        totals->errors += is_error;
        totals->compared += *text_of(claim, "baseline") && !is_error && !value_get_is(claim, "change", "other-model");
        if (json_claim_has_changed(claim)) {
            changed = true;
            *(is_new ? &totals->new_failures : &totals->changed) += 1;
        }
    }
    totals->not_compared += value_get_number(entry, "not_compared", 0);
    if (changed && ++totals->changed_entries <= NAMED_ENTRIES_MAX)
        append_phrase(totals->changed_ids, "%s", text_of(entry, "id"));
}

static void tally_check(GString *tally, const struct value *report, const struct claim_totals *totals)
{
    static const char *const verdicts[] = {"verified", "resolved",     "regressed", "error",
                                           "disputed", "inconclusive", "untested"};
    g_autoptr(GString) counts = g_string_new(NULL);
    size_t entries = value_count(value_get(report, "entries"));

    for (size_t i = 0; i < G_N_ELEMENTS(verdicts); i++) {
        size_t count = count_entries(report, verdicts[i]);
        if (count)
            append_phrase(counts, "%zu %s", count, verdicts[i]);
    }
    g_string_printf(tally, "%zu %s%s%s. %zu claim%s in %.1f s.", entries, entries == 1 ? "entry" : "entries",
                    counts->len ? ": " : "", counts->str, totals->ran, plural(totals->ran),
                    value_get_number(report, "seconds", 0));
}

static void explain_changes(GString *reason, const struct claim_totals *totals)
{
    if (totals->changed)
        append_phrase(reason, "%zu claim%s changed", totals->changed, plural(totals->changed));
    if (totals->new_failures)
        g_string_append_printf(reason, "%s%zu new %s", reason->len ? " and " : "", totals->new_failures,
                               totals->new_failures == 1 ? "claim fails" : "claims fail");
    append_phrase(reason, "in %s", totals->changed_ids->str);
    if (totals->changed_entries > NAMED_ENTRIES_MAX)
        g_string_append_printf(reason, " and %zu more", totals->changed_entries - NAMED_ENTRIES_MAX);
    g_string_append_c(reason, '.');
}

/* A yes covers only what was compared, and says so. */
static void answer_unchanged(struct summary *summary, const struct value *report, const struct claim_totals *totals)
{
    bool partial = value_is(value_get(report, "shard"), VALUE_MAP) || !value_get_bool(report, "whole") ||
                   count_entries(report, "untested") || totals->compared < totals->ran;
    size_t disputed = count_entries(report, "disputed");

    conclude(summary, STYLE_GOOD, partial ? "Yes, as far as tested" : "Yes");
    g_string_printf(summary->reason, "%zu claim%s compared, and none changed.", totals->compared,
                    totals->compared == 1 ? " was" : "s were");
    if (disputed)
        g_string_append_printf(summary->reason, " %zu %s disputed.", disputed,
                               disputed == 1 ? "entry is" : "entries are");
}

static void answer_check(struct summary *summary, const struct value *report, const struct claim_totals *totals,
                         bool is_upgrade)
{
    double exit_code = value_get_number(report, "exit", 1);
    size_t unverified = value_count(value_get(report, "entries")) - count_entries(report, "verified");

    if (value_get_bool(report, "accepted")) {
        g_string_truncate(summary->question, 0);
        conclude(summary, STYLE_NOTICE, "Accepted");
        g_string_printf(summary->reason, "This run on mellea %s is now the baseline.", text_of(report, "mellea"));
    } else if (totals->changed_entries) {
        conclude(summary, STYLE_BAD, is_upgrade ? "Not yet" : "No");
        explain_changes(summary->reason, totals);
        if (totals->errors)
            g_string_append_printf(summary->reason, " %zu could not be run.", totals->errors);
    } else if (totals->errors) {
        conclude(summary, STYLE_ERROR, "Cannot tell");
        g_string_printf(summary->reason, "%zu claim%s could not be run.", totals->errors, plural(totals->errors));
    } else if (exit_code != 0 && unverified && value_get_bool(report, "strict")) {
        conclude(summary, STYLE_BAD, "Not under --strict");
        g_string_printf(summary->reason, "No claim changed, but %zu %s not verified.", unverified,
                        unverified == 1 ? "entry is" : "entries are");
    } else if (totals->not_compared) {
        conclude(summary, STYLE_ERROR, "Cannot tell");
        g_string_printf(summary->reason, "%zu claim%s could not be run on mellea %s, and so cannot be compared.",
                        totals->not_compared, plural(totals->not_compared),
                        text_of(value_get(report, "against"), "mellea"));
    } else if (exit_code != 0) {
        conclude(summary, STYLE_ERROR, "Cannot tell");
        g_string_printf(summary->reason, "The run ended with exit code %.0f.", exit_code);
    } else if (!totals->compared) {
        conclude(summary, STYLE_WARNING, "Cannot tell");
        g_string_assign(summary->reason, totals->ran
                                             ? "No claim had a baseline to be compared with; --accept makes one."
                                             : "No claim was run.");
    } else {
        answer_unchanged(summary, report, totals);
    }
}

static void note_dependencies(struct summary *summary, const struct value *before, const struct value *now)
{
    g_autoptr(GString) moves = g_string_new(NULL);

    VALUE_EACH (version, value_is(now, VALUE_MAP) ? now : NULL) {
        const char *name = value_key_at(now, version_index);
        const char *old = value_get_string(before, name);
        if (!old || strcmp(name, "mellea") == 0 || value_string_is(version, old))
            continue;
        if (strcmp(name, "source") != 0)
            append_phrase(moves, "%s %s → %s", name, old, value_string(version) ? value_string(version) : "none");
        else if (value_equal(value_get(before, "mellea"), value_get(now, "mellea")))
            append_phrase(moves, "mellea's own files, under the same version");
    }
    if (moves->len)
        value_set_string(summary->facts, "Also changed", moves->str);
}

static void summarise_check(struct summary *summary, const struct value *report)
{
    g_autoptr(GString) changed_ids = g_string_new(NULL);
    struct claim_totals totals = {.changed_ids = changed_ids};
    const struct value *against = value_get(report, "against");
    const char *now = text_of(report, "mellea");
    const char *before = text_of(against, "mellea");
    bool is_upgrade = strcmp(now, before) != 0;

    VALUE_EACH (entry, value_get(report, "entries"))
        total_entry(&totals, entry);
    g_string_printf(summary->title, "mellea %s%s%s", now, *before ? " against " : "", before);
    g_string_printf(summary->question,
                    is_upgrade ? "Can we upgrade to mellea %s?" : "Does mellea %s still match its baseline?", now);
    tally_check(summary->tally, report, &totals);
    answer_check(summary, report, &totals, is_upgrade);
    note_dependencies(summary, value_get(against, "versions"), value_get(report, "versions"));
}

static void summarise_matrix(struct summary *summary, const struct value *report)
{
    size_t rows = value_count(value_get(report, "rows"));
    size_t columns = value_count(value_get(report, "columns"));
    size_t changed = 0;
    size_t errors = 0;
    size_t missing = 0;

    VALUE_EACH (row, value_get(report, "rows")) {
        changed += value_get_bool(row, "changed");
        VALUE_EACH (cell, value_get(row, "cells"))
            errors += value_get_is(cell, "outcome", "error");
    }
    VALUE_EACH (column, value_get(report, "columns"))
        missing += *text_of(column, "problem") != '\0';

    g_string_printf(summary->title, "%zu claim%s on %zu version%s of mellea", rows, plural(rows), columns,
                    plural(columns));
    g_string_assign(summary->question, "Do the versions behave alike?");
    if (changed)
        conclude(summary, STYLE_WARNING, "No");
    else if (errors || missing || columns < 2)
        conclude(summary, STYLE_ERROR, "Cannot tell");
    else
        conclude(summary, STYLE_GOOD, "Yes");
    append_phrase(summary->reason, "%zu of %zu claim%s changed", changed, rows, plural(rows));
    if (errors)
        append_phrase(summary->reason, "%zu run%s ended in an error", errors, plural(errors));
    if (missing)
        append_phrase(summary->reason, "%zu version%s could not be run", missing, plural(missing));
    g_string_append_c(summary->reason, '.');
}

static void note_gates(struct summary *summary, const struct value *report)
{
    const struct value *rates = value_get(report, "passRates");
    const struct value *regressions = value_get(report, "regressions");
    size_t met = 0;

    VALUE_EACH (rate, rates)
        met += value_get_bool(rate, "pass");
    if (value_count(rates))
        value_set_take(
            summary->facts, "Pass rate",
            value_new_format("met by %zu of %zu test%s", met, value_count(rates), plural(value_count(rates))));
    if (value_is(regressions, VALUE_LIST))
        value_set_take(summary->facts, "Regressions", value_new_format("%zu", value_count(regressions)));
}

/* How one prompt did on one provider. A metric is the weighted mean of its scores, or the value of its formula. */
static void note_column(struct summary *summary, const struct value *prompt, size_t index, bool has_rivals)
{
    const struct value *metrics = value_get(prompt, "metrics");
    const struct value *scores = value_get(metrics, "namedScores");
    double passed = value_get_number(metrics, "testPassCount", 0);
    double ran =
        passed + value_get_number(metrics, "testFailCount", 0) + value_get_number(metrics, "testErrorCount", 0);

    if (ran <= 0 || (!has_rivals && !value_count(scores)))
        return;
    g_autofree char *title = eval_prompt_title(prompt);
    g_autofree char *short_title = text_one_line(title, strlen(title), COLUMN_TITLE_COLUMNS);
    g_autofree char *label = g_strdup_printf("Column %zu, %s", index + 1, short_title);
    g_autoptr(GString) text = g_string_new(NULL);

    append_phrase(text, "%.0f of %.0f passed", passed, ran);
    VALUE_EACH (score, value_is(scores, VALUE_MAP) ? scores : NULL) {
        const char *name = value_key_at(scores, score_index);
        double weight = value_get_number(value_get(metrics, "namedScoreWeights"), name, 1);
        append_phrase(text, "%s %.2f", name, weight > 0 ? value_number(score) / weight : 0);
    }
    value_set_string(summary->facts, label, text->str);
}

static void summarise_eval(struct summary *summary, const struct value *report)
{
    const struct value *stats = value_get(value_get(report, "results"), "stats");
    const struct value *prompts = value_get(value_get(report, "results"), "prompts");
    const struct value *tokens = value_get(stats, "tokenUsage");
    const char *description = text_of(value_get(report, "config"), "description");
    double passed = value_get_number(stats, "successes", 0);
    double failed = value_get_number(stats, "failures", 0);
    double errors = value_get_number(stats, "errors", 0);

    g_string_assign(summary->title, *description ? description : "eval");
    if (value_get_number(report, "exit", 1) != 0)
        conclude(summary, STYLE_BAD, "Failed");
    else if (failed + errors > 0)
        conclude(summary, STYLE_WARNING, "Passed, with failures that are tolerated");
    else
        conclude(summary, STYLE_GOOD, "Passed");
    g_string_printf(summary->reason, "%.0f passed, %.0f failed, %.0f error%s in %.1f s.", passed, failed, errors,
                    errors == 1 ? "" : "s", value_get_number(stats, "durationMs", 0) / 1000);
    if (value_get_number(tokens, "total", 0) > 0)
        value_set_take(summary->facts, "Tokens",
                       value_new_format("%.0f, of which %.0f cached", value_get_number(tokens, "total", 0),
                                        value_get_number(tokens, "cached", 0)));
    VALUE_EACH (prompt, value_count(prompts) <= NAMED_COLUMNS_MAX ? prompts : NULL)
        note_column(summary, prompt, prompt_index, value_count(prompts) > 1);
    note_gates(summary, report);
}

struct summary *summary_new(const struct value *report)
{
    struct summary *summary = g_new0(struct summary, 1);
    const struct value *shard = value_get(report, "shard");

    summary->title = g_string_new(NULL);
    summary->question = g_string_new(NULL);
    summary->reason = g_string_new(NULL);
    summary->tally = g_string_new(NULL);
    summary->facts = value_new_map();
    if (value_get_is(report, "command", "eval"))
        summarise_eval(summary, report);
    else if (value_get_is(report, "command", "matrix"))
        summarise_matrix(summary, report);
    else
        summarise_check(summary, report);

    if (value_is(shard, VALUE_MAP))
        g_string_append_printf(summary->title, ", shard %.0f of %.0f", value_get_number(shard, "index", 0),
                               value_get_number(shard, "count", 0));
    if (value_get_bool(report, "interrupted")) {
        conclude(summary, STYLE_ERROR, "Interrupted");
        g_string_prepend(summary->reason, "Of what finished: ");
    }
    return summary;
}

void summary_free(struct summary *summary)
{
    if (!summary)
        return;
    g_string_free(summary->title, true);
    g_string_free(summary->question, true);
    g_string_free(summary->reason, true);
    g_string_free(summary->tally, true);
    value_unref(summary->facts);
    g_free(summary);
}
