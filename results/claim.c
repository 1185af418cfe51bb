#include "results/claim.h"

const char *const outcome_names[] = {"", "holds", "fails", "inconclusive", "error", "skipped", "gone", NULL};
const char *const evidence_names[] = {"none", "scripted", "replayed", "live", NULL};
static const char *const change_names[] = {"", "new", "other-model", "message", "outcome", "reason", "gone", NULL};
static const char *const kind_names[] = {"comparison", "rate", "once", NULL};
static const char *const kept_of_before[] = {"outcome", "observed", "reason", "model", "details", NULL};

static bool fails(const void *claim)
{
    return ((const struct claim_result *)claim)->outcome == OUTCOME_FAILS;
}

static bool may_dispute(const void *claim)
{
    return fails(claim) || ((const struct claim_result *)claim)->disputes;
}

static bool is_in_fixture(const void *claim)
{
    return ((const struct claim_result *)claim)->outcome != OUTCOME_GONE;
}

// clang-format off
SHAPE(model_identity,
    MEMBER(model_identity, name, NULLABLE),
    MEMBER(model_identity, digest, NULLABLE),
    MEMBER(model_identity, server, NULLABLE),
    MEMBER(model_identity, recorded, NULLABLE));

SHAPE(arm_result,
    MEMBER(arm_result, name, ALWAYS),
    MEMBER(arm_result, successes, ALWAYS),
    MEMBER(arm_result, samples, ALWAYS),
    MEMBER(arm_result, errors, ALWAYS),
    MEMBER_AS("estimate", arm_result, rate.estimate, ALWAYS),
    MEMBER_AS("low", arm_result, rate.low, ALWAYS),
    MEMBER_AS("high", arm_result, rate.high, ALWAYS));

SHAPE(arm_difference,
    MEMBER_AS("estimate", arm_difference, interval.estimate, ALWAYS),
    MEMBER_AS("low", arm_difference, interval.low, ALWAYS),
    MEMBER_AS("high", arm_difference, interval.high, ALWAYS));

SHAPE(experiment_result,
    MEMBER(experiment_result, kind, ALWAYS, .words = kind_names),
    MEMBER(experiment_result, arms, ALWAYS, .shape = &arm_result_shape),
    MEMBER(experiment_result, difference, OMITTED, .shape = &arm_difference_shape),
    MEMBER(experiment_result, target, NULLABLE),
    MEMBER(experiment_result, note, NULLABLE));

static const struct member claim_members[] = {
    MEMBER(claim_result, id, REQUIRED),
    MEMBER(claim_result, provider, ALWAYS),
    MEMBER(claim_result, description, NULLABLE, .applies = is_in_fixture),
    MEMBER(claim_result, outcome, REQUIRED, .words = outcome_names),
    MEMBER(claim_result, evidence, ALWAYS, .words = evidence_names),
    MEMBER(claim_result, observed, ALWAYS),
    MEMBER(claim_result, problem, OMITTED),
    MEMBER(claim_result, reason, OMITTED),
    MEMBER(claim_result, failures, OMITTED),
    MEMBER(claim_result, raised, OMITTED),
    MEMBER(claim_result, overrun, OMITTED),
    MEMBER(claim_result, model, OMITTED, .shape = &model_identity_shape),
    MEMBER(claim_result, experiment, OMITTED, .shape = &experiment_result_shape),
    MEMBER(claim_result, details, OMITTED),
    MEMBER(claim_result, samples, OMITTED),
    MEMBER(claim_result, quirk, ALWAYS, .applies = is_in_fixture),
    MEMBER(claim_result, watch, ALWAYS, .applies = is_in_fixture),
    MEMBER(claim_result, source, OMITTED),
    MEMBER(claim_result, digest, OMITTED),
    MEMBER(claim_result, terms, OMITTED),
    MEMBER(claim_result, probe, NULLABLE, .applies = is_in_fixture),
    MEMBER(claim_result, rerun, OMITTED),
    MEMBER(claim_result, baseline, NULLABLE, .words = outcome_names),
    MEMBER(claim_result, change, NULLABLE, .words = change_names),
    MEMBER(claim_result, before, OMITTED, .shape = &claim_outcome_shape, .keys = kept_of_before),
    MEMBER(claim_result, requests, OMITTED),
    MEMBER(claim_result, line, NULLABLE),
    MEMBER(claim_result, says, OMITTED),
    MEMBER(claim_result, lines, OMITTED),
    MEMBER(claim_result, corrected, ALWAYS, .applies = fails),
    MEMBER(claim_result, quote, OMITTED),
    MEMBER(claim_result, lacks, OMITTED),
    MEMBER(claim_result, disputes, ALWAYS, .applies = may_dispute),
    MEMBER(claim_result, correction, NULLABLE, .applies = may_dispute),
    MEMBER(claim_result, example, OMITTED, .words = outcome_names),
    MEMBER(claim_result, edited, OMITTED),
    {},
};
// clang-format on

const struct shape claim_result_shape = {sizeof(struct claim_result), claim_members};
const struct shape claim_outcome_shape = {sizeof(struct claim_result), claim_members + 1};

char *claim_key(const struct claim_result *claim)
{
    return g_strconcat(claim->id, "@", claim->provider, NULL);
}

bool claim_is_known(const struct claim_result *claim)
{
    return claim && (claim->outcome == OUTCOME_HOLDS || claim->outcome == OUTCOME_FAILS ||
                     claim->outcome == OUTCOME_INCONCLUSIVE);
}

static bool differ(const char *a, const char *b)
{
    return g_strcmp0(a, b) != 0;
}

bool model_is_same(const struct model_identity *a, const struct model_identity *b)
{
    return !differ(a->name, b->name) && !differ(a->digest, b->digest);
}

enum change change_between(const struct claim_result *before, const struct claim_result *now)
{
    if (before && before->outcome == OUTCOME_HOLDS && now && now->outcome == OUTCOME_SKIPPED)
        return CHANGE_OUTCOME;
    if (!now || !claim_is_known(now) || (before && before->outcome == OUTCOME_ERROR))
        return CHANGE_NONE;
    if (!before || !claim_is_known(before))
        return CHANGE_NEW;
    if (before->model && now->model && !model_is_same(before->model, now->model)) {
        /* Whoever asks for that name now gets the new build. */
        bool was_updated = !differ(before->model->name, now->model->name);
        return was_updated && before->outcome != now->outcome ? CHANGE_OUTCOME : CHANGE_OTHER_MODEL;
    }
    if (before->outcome != now->outcome) {
        /* Fresh samples wander across the line between decided and undecided; replayed ones cannot. */
        bool undecided = before->outcome == OUTCOME_INCONCLUSIVE || now->outcome == OUTCOME_INCONCLUSIVE;
        return undecided && now->evidence == EVIDENCE_LIVE ? CHANGE_NONE : CHANGE_OUTCOME;
    }
    if (!fails(now))
        return CHANGE_NONE;
    if (differ(before->reason, now->reason))
        return CHANGE_REASON;
    return differ(before->observed, now->observed) ? CHANGE_MESSAGE : CHANGE_NONE;
}

bool change_counts(enum change change)
{
    return change == CHANGE_OUTCOME || change == CHANGE_REASON || change == CHANGE_GONE;
}

bool claim_has_changed(const struct claim_result *claim)
{
    return change_counts(claim->change) || (claim->change == CHANGE_NEW && fails(claim));
}

bool claim_fails_as_expected(const struct claim_result *claim)
{
    return fails(claim) && !claim_has_changed(claim) && !claim->disputes && (claim->corrected || claim->watch);
}
