#include "results/answer.h"

unsigned run_count_verdict(const struct run_result *run, enum verdict verdict)
{
    unsigned count = 0;

    EACH (const struct entry_result, entry, run->entries)
        count += entry->verdict == verdict;
    return count;
}

bool run_is_upgrade(const struct run_result *run)
{
    return !run->against || g_strcmp0(run->mellea, run->against->mellea) != 0;
}

static void total_entry(struct run_totals *totals, const struct entry_result *entry)
{
    EACH (const struct claim_result, claim, entry->claims) {
        bool is_error = claim->outcome == OUTCOME_ERROR;

        totals->ran += claim->outcome != OUTCOME_GONE;
        totals->errors += is_error;
        totals->compared += claim->baseline != OUTCOME_NONE && !is_error && claim->change != CHANGE_OTHER_MODEL;
        *(claim->change == CHANGE_NEW ? &totals->new_failures : &totals->changed) += claim_has_changed(claim);
    }
    totals->not_compared += entry->not_compared;
    totals->unverified += entry->verdict != VERDICT_VERIFIED;
}

enum answer run_answer(const struct run_result *run, struct run_totals *totals)
{
    *totals = (struct run_totals){};
    EACH (const struct entry_result, entry, run->entries)
        total_entry(totals, entry);
    if (run->accepted)
        return ANSWER_ACCEPTED;
    if (totals->changed || totals->new_failures)
        return run_is_upgrade(run) ? ANSWER_NOT_YET : ANSWER_NO;
    if (!totals->errors && run->exit != EXIT_OK && totals->unverified && run->strict)
        return ANSWER_NOT_STRICTLY;
    if (totals->errors || totals->not_compared || run->exit != EXIT_OK)
        return ANSWER_CANNOT_TELL;
    if (!totals->compared)
        return ANSWER_NOTHING_COMPARED;
    bool partial =
        run->shard || !run->whole || run_count_verdict(run, VERDICT_UNTESTED) || totals->compared < totals->ran;
    return partial ? ANSWER_YES_AS_TESTED : ANSWER_YES;
}

enum answer matrix_answer(const struct matrix_result *matrix, struct matrix_totals *totals)
{
    *totals = (struct matrix_totals){};
    EACH (const struct matrix_row, row, matrix->rows) {
        totals->changed += row->changed;
        EACH (const struct matrix_cell, cell, row->cells)
            totals->errors += cell && cell->outcome == OUTCOME_ERROR;
    }
    EACH (const struct matrix_column, column, matrix->columns)
        totals->missing += column->problem != NULL;
    if (totals->changed)
        return ANSWER_VERSIONS_DIFFER;
    return totals->errors || totals->missing || matrix->columns->len < 2 ? ANSWER_CANNOT_TELL : ANSWER_YES;
}

enum answer eval_answer(const struct value *report)
{
    const struct value *stats = value_get(value_get(report, "results"), "stats");

    if (value_get_number(report, "exit", EXIT_USAGE) != EXIT_OK)
        return ANSWER_FAILED;
    return value_get_number(stats, "failures", 0) + value_get_number(stats, "errors", 0) > 0 ? ANSWER_TOLERATED
                                                                                             : ANSWER_PASSED;
}

enum standing outcome_standing(enum outcome outcome, bool changed)
{
    if (outcome == OUTCOME_ERROR)
        return STANDING_ERROR;
    return changed ? STANDING_FAILED : outcome == OUTCOME_HOLDS ? STANDING_PASSED : STANDING_ASIDE;
}

enum standing test_standing(enum test_outcome outcome)
{
    return outcome == TEST_PASS ? STANDING_PASSED : outcome == TEST_FAIL ? STANDING_FAILED : STANDING_ERROR;
}

enum standing verdict_standing(const struct run_result *run, const struct entry_result *entry)
{
    bool is_explained = entry->exit == EXIT_OK;

    EACH (const struct claim_result, claim, entry->claims)
        is_explained |= standing_is_red(outcome_standing(claim->outcome, claim_has_changed(claim)), run->exit);
    return !is_explained ? STANDING_FAILED : entry->verdict == VERDICT_UNTESTED ? STANDING_ASIDE : STANDING_PASSED;
}

bool standing_is_red(enum standing standing, enum exit_code exit)
{
    return exit != EXIT_OK && (standing == STANDING_FAILED || standing == STANDING_ERROR);
}
