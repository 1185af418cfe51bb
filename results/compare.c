#include "results/compare.h"

const char *const scenario_names[] = {"",        "agreeable", "refusing", "truncated",
                                      "failing", "scripted",  "recorded", NULL};
const char *const program_outcome_names[] = {"error", "same", "differs", "breaks", NULL};
const char *const difference_kind_names[] = {"raised", "exit", "request", "calls", "output", "warning", NULL};

// clang-format off
SHAPE(compare_side,
    MEMBER(compare_side, spec, ALWAYS),
    MEMBER(compare_side, mellea, REQUIRED),
    MEMBER(compare_side, versions, ALWAYS),
    MEMBER(compare_side, note, OMITTED));

SHAPE(program_result,
    MEMBER(program_result, id, REQUIRED),
    MEMBER(program_result, result, REQUIRED, .words = program_outcome_names),
    MEMBER(program_result, problem, OMITTED),
    MEMBER(program_result, calls, ALWAYS),
    MEMBER(program_result, borrowed, OMITTED),
    MEMBER(program_result, refused, OMITTED),
    MEMBER(program_result, uncalled, OMITTED),
    MEMBER(program_result, rerun, OMITTED));

SHAPE(difference,
    MEMBER(difference, id, REQUIRED),
    MEMBER(difference, kind, REQUIRED, .words = difference_kind_names),
    MEMBER(difference, breaks, ALWAYS),
    MEMBER(difference, summary, REQUIRED),
    MEMBER(difference, field, ALWAYS),
    MEMBER(difference, old, NULLABLE),
    MEMBER(difference, new, NULLABLE),
    MEMBER(difference, at, NULLABLE),
    MEMBER(difference, programs, ALWAYS),
    MEMBER(difference, scenarios, ALWAYS),
    MEMBER(difference, borrowed, OMITTED),
    MEMBER(difference, accepted, ALWAYS),
    MEMBER(difference, since, OMITTED),
    MEMBER(difference, subject, OMITTED),
    MEMBER(difference, rerun, OMITTED));

SHAPE(compare_result,
    MEMBER(compare_result, exit, REQUIRED),
    MEMBER(compare_result, runs, ALWAYS),
    MEMBER(compare_result, started, ALWAYS),
    MEMBER(compare_result, seconds, ALWAYS),
    MEMBER(compare_result, interrupted, ALWAYS),
    MEMBER(compare_result, old, REQUIRED, .shape = &compare_side_shape),
    MEMBER(compare_result, new, REQUIRED, .shape = &compare_side_shape),
    MEMBER(compare_result, programs, REQUIRED, .shape = &program_result_shape),
    MEMBER(compare_result, differences, REQUIRED, .shape = &difference_shape),
    MEMBER(compare_result, noise, ALWAYS, .shape = &difference_shape),
    MEMBER(compare_result, accepted_file, NULLABLE),
    MEMBER(compare_result, accepted, ALWAYS));
// clang-format on
