/* What a result comes to: its answer, and which of its parts are red. Reports only put these into words. */
#pragma once

#include "results/compare.h"
#include "results/eval.h"
#include "results/matrix.h"

enum answer {
    ANSWER_YES,
    ANSWER_YES_AS_TESTED, /* something was left out */
    ANSWER_ACCEPTED,
    ANSWER_NO,          /* claims changed */
    ANSWER_DISPUTED,    /* none did, but an entry is disputed */
    ANSWER_UNCONFIRMED, /* nor that, but an entry is not verified */
    ANSWER_NOT_STRICTLY,
    ANSWER_CANNOT_TELL,
    ANSWER_NOTHING_COMPARED,
    ANSWER_VERSIONS_DIFFER,
    ANSWER_PASSED,
    ANSWER_TOLERATED, /* tests failed, within what is allowed */
    ANSWER_FAILED,
};

struct run_totals {
    unsigned ran;
    unsigned compared;
    unsigned changed;
    unsigned new_failures;
    unsigned errors;
    unsigned not_compared; /* they were errors in the earlier run */
    unsigned unverified;   /* entries */
};

struct matrix_totals {
    unsigned changed;  /* rows */
    unsigned errors;   /* cells */
    unsigned compared; /* rows with an outcome on every version */
    unsigned missing;  /* versions that could not be run */
};

struct compare_totals {
    unsigned programs[PROGRAM_BREAKS + 1]; /* by outcome */
    unsigned open;                         /* differences that are not accepted */
    unsigned breaking;                     /* of those */
    unsigned accepted;
};

unsigned run_count_verdict(const struct run_result *run, enum verdict verdict);
bool run_is_upgrade(const struct run_result *run);

/* The first three also give the counts that the answer rests on. */
enum answer run_answer(const struct run_result *run, struct run_totals *totals);
enum answer matrix_answer(const struct matrix_result *matrix, struct matrix_totals *totals);
enum answer compare_answer(const struct compare_result *result, struct compare_totals *totals);
enum answer eval_answer(const struct value *report);

/* How a part stands as a test case. What does not hold, but fails no run, is set aside. */
enum standing { STANDING_PASSED, STANDING_FAILED, STANDING_ERROR, STANDING_ASIDE };

enum standing outcome_standing(enum outcome outcome, bool changed);
enum standing program_standing(const struct program_result *program, bool has_open_difference);
enum standing test_standing(enum test_outcome outcome);

/* What an entry's verdict adds to its claims: it fails if the entry does and none of them is red. */
enum standing verdict_standing(const struct run_result *run, const struct entry_result *entry);

/* Whether the part is a cause of that exit code. Nothing is red in a run that passes. */
bool standing_is_red(enum standing standing, enum exit_code exit);
