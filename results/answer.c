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
    return run->against && g_strcmp0(run->mellea, run->against->mellea) != 0;
}

static void total_entry(struct run_totals *totals, const struct entry_result *entry)
{
    EACH (const struct claim_result, claim, entry->claims) {
        bool is_error = claim->outcome == OUTCOME_ERROR;

        totals->ran += claim->outcome != OUTCOME_GONE && claim->outcome != OUTCOME_SKIPPED;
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
        return ANSWER_NO;
    if (!totals->errors && run->exit != EXIT_OK && totals->unverified && run->strict)
        return ANSWER_NOT_STRICTLY;
    if (totals->errors || totals->not_compared || run->exit != EXIT_OK)
        return ANSWER_CANNOT_TELL;
    if (run_count_verdict(run, VERDICT_DISPUTED))
        return ANSWER_DISPUTED;
    if (!totals->compared)
        return ANSWER_NOTHING_COMPARED;
    if (totals->unverified)
        return ANSWER_UNCONFIRMED;
    return run->shard || !run->whole ? ANSWER_YES_AS_TESTED : ANSWER_YES;
}

enum answer matrix_answer(const struct matrix_result *matrix, struct matrix_totals *totals)
{
    *totals = (struct matrix_totals){};
    EACH (const struct matrix_row, row, matrix->rows) {
        bool has_gap = false;

        EACH (const struct matrix_cell, cell, row->cells) {
            totals->errors += cell && cell->outcome == OUTCOME_ERROR;
            has_gap |= !cell || cell->outcome == OUTCOME_SKIPPED;
        }
        totals->changed += row->changed;
        totals->compared += !has_gap;
    }
    EACH (const struct matrix_column, column, matrix->columns)
        totals->missing += column->problem != NULL;
    if (totals->changed)
        return ANSWER_VERSIONS_DIFFER;
    if (totals->errors || totals->missing || !totals->compared || matrix->columns->len < 2)
        return ANSWER_CANNOT_TELL;
    return totals->compared < matrix->rows->len ? ANSWER_YES_AS_TESTED : ANSWER_YES;
}

enum answer compare_answer(const struct compare_result *result, struct compare_totals *totals)
{
    *totals = (struct compare_totals){};
    EACH (const struct program_result, program, result->programs)
        totals->programs[program->result]++;
    EACH (const struct difference, difference, result->differences) {
        totals->accepted += difference->accepted;
        totals->open += !difference->accepted;
        totals->breaking += !difference->accepted && difference->breaks;
    }
    if (totals->open)
        return totals->breaking ? ANSWER_NO : ANSWER_VERSIONS_DIFFER;
    if (totals->programs[PROGRAM_ERROR] || !result->programs->len || result->exit != EXIT_OK)
        return ANSWER_CANNOT_TELL;
    return totals->programs[PROGRAM_SAME] < result->programs->len || totals->accepted ? ANSWER_ACCEPTED
                                                                                      : ANSWER_YES_AS_TESTED;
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

enum standing program_standing(const struct program_result *program, bool has_open_difference)
{
    if (program->result == PROGRAM_ERROR)
        return STANDING_ERROR;
    return has_open_difference ? STANDING_FAILED : program->result == PROGRAM_SAME ? STANDING_PASSED : STANDING_ASIDE;
}

enum standing test_standing(enum test_outcome outcome)
{
    return outcome == TEST_PASS ? STANDING_PASSED : outcome == TEST_FAIL ? STANDING_FAILED : STANDING_ERROR;
}

enum standing verdict_standing(const struct run_result *run, const struct entry_result *entry)
{
    bool is_explained = entry->exit == EXIT_OK;
    bool all_pass = true;

    EACH (const struct claim_result, claim, entry->claims) {
        enum standing standing = outcome_standing(claim->outcome, claim_has_changed(claim));

        is_explained |= standing_is_red(standing, run->exit);
        all_pass &= standing == STANDING_PASSED;
    }
    if (!is_explained)
        return STANDING_FAILED;
    bool waits = entry->verdict == VERDICT_UNTESTED || entry->verdict == VERDICT_UNREVIEWED;
    return waits || (all_pass && entry->verdict != VERDICT_VERIFIED) ? STANDING_ASIDE : STANDING_PASSED;
}

bool standing_is_red(enum standing standing, enum exit_code exit)
{
    return exit != EXIT_OK && (standing == STANDING_FAILED || standing == STANDING_ERROR);
}
