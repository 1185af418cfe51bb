/* What one claim did on one mellea, and how that compares with before. docs/reports.md describes each member. */
#pragma once

#include "results/record.h"

enum outcome : unsigned {
    OUTCOME_NONE, /* nothing ran */
    OUTCOME_HOLDS,
    OUTCOME_FAILS,
    OUTCOME_INCONCLUSIVE,
    OUTCOME_ERROR,
    OUTCOME_SKIPPED, /* outside its version range */
    OUTCOME_GONE,    /* only in the baseline */
};

/* Where the model's replies came from. */
enum evidence : unsigned { EVIDENCE_NONE, EVIDENCE_SCRIPTED, EVIDENCE_REPLAYED, EVIDENCE_LIVE };

enum change : unsigned {
    CHANGE_NONE,
    CHANGE_NEW,         /* there is no earlier outcome */
    CHANGE_OTHER_MODEL, /* it is about a model, and the earlier outcome is from another */
    CHANGE_MESSAGE,     /* it fails as it did, with other words */
    CHANGE_OUTCOME,
    CHANGE_REASON, /* it fails on another assertion or exception type */
    CHANGE_GONE,
};

enum experiment_kind : unsigned {
    EXPERIMENT_COMPARISON, /* the first arm succeeds more often than the second */
    EXPERIMENT_RATE,
    EXPERIMENT_ONCE,
};

/* By value, as the JSON has them. */
extern const char *const outcome_names[], *const evidence_names[];

struct model_identity {
    struct record record;
    char *name;
    char *digest;
    char *server;
    char *recorded; /* YYYY-MM-DD */
};

/* An arm's rate, or the difference between two, with its 95% interval. */
struct interval {
    double estimate;
    double low;
    double high;
};

struct arm_result {
    struct record record;
    char *name;
    unsigned successes;
    unsigned samples;
    unsigned errors;
    struct interval rate;
};

struct arm_difference {
    struct record record;
    struct interval interval;
};

struct experiment_result {
    struct record record;
    enum experiment_kind kind;
    GPtrArray *arms;                   /* struct arm_result */
    struct arm_difference *difference; /* NULL unless two arms were sampled */
    char *target;
    char *note;
};

/* Any pointer but `id` may be NULL. In the baseline and the history even that is. */
struct claim_result {
    struct record record;

    /* From the fixture. */
    char *id;
    char *provider;
    char *description;
    bool quirk;
    bool watch;
    char *source; /* FILE:LINE */
    char *digest;
    char *terms;
    char *probe;
    char *rerun;

    /* From the run. */
    enum outcome outcome;
    enum evidence evidence;
    char *observed;
    char *problem;          /* of an error */
    char *reason;           /* of a failure */
    struct value *failures; /* a list of sentences */
    char *raised;
    bool overrun;
    bool missed; /* the problem is a request with no recording. It is not in the JSON */
    struct model_identity *model;
    bool on_examples; /* it ran on the recordings that we ship, or lacked one there. Not in the JSON */
    struct experiment_result *experiment;
    struct value *details;
    struct value *samples;

    /* From the comparison with the baseline, or with another run. */
    enum outcome baseline;
    enum change change;
    struct claim_result *before;
    struct value *requests; /* how they differ from those of another run: a list of sentences, or NULL */
    bool edited;

    /* From the KB document. */
    unsigned line; /* 0 if it is not found there */
    struct value *lines;
    char *says;
    char *quote;
    char *lacks;
    char *correction;
    bool corrected;
    bool disputes;
    enum outcome example; /* what those recordings showed, where they may not decide */
};

extern const struct shape model_identity_shape, arm_result_shape, arm_difference_shape, experiment_result_shape;
/* The first refuses a claim without an id, and the second does not. */
extern const struct shape claim_result_shape, claim_outcome_shape;

/* ID@PROVIDER */
char *claim_key(const struct claim_result *claim);

/* By name and digest. */
bool model_is_same(const struct model_identity *a, const struct model_identity *b);

/* Whether a result says anything about mellea: it is there, and holds, fails or is inconclusive. */
bool claim_is_known(const struct claim_result *claim);

/* Compares two results of a claim; `before` may be NULL. An error is never a change, and a skip is one if the
 * claim held. */
enum change change_between(const struct claim_result *before, const struct claim_result *now);

/* Whether it is a change in behaviour, as opposed to one that is only shown. */
bool change_counts(enum change change);

/* Whether a judged claim fails the run: its change counts, or it is new and fails. */
bool claim_has_changed(const struct claim_result *claim);

/* Whether it fails as is known and agreed: the document was corrected, or never said it. */
bool claim_fails_as_expected(const struct claim_result *claim);
