#pragma once

#include "runner/engine/provider.h"

/* Where a fixture names no grader the claim's own model grades, so that no second server is needed. */
extern const struct grader_source claim_graders;
