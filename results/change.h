/* Whether a claim has changed between two runs. */
#pragma once

#include "core/value.h"

enum change {
    CHANGE_NONE,
    CHANGE_NEW,         /* there is no earlier outcome */
    CHANGE_OTHER_MODEL, /* it is about a model, and the earlier outcome is from another */
    CHANGE_MESSAGE,     /* it fails as it did, with other words: shown, not counted */
    CHANGE_OUTCOME,
    CHANGE_REASON, /* it fails on another assertion or exception type */
};

/* Compares two results of a claim; `before` may be NULL. An error or a skipped claim is never a change. */
enum change change_between(const struct value *before, const struct value *now);

/* True for CHANGE_OUTCOME and CHANGE_REASON. */
bool change_counts(enum change change);
