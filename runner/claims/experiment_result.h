/* From an experiment's observations to its claim's result. For the experiment*.c files only. */
#pragma once

#include "runner/claims/experiment_design.h"
#include "runner/claims/experiment_sample.h"

/* One sample, in each arm. */
struct row {
    struct observation arms[ARMS_MAX];
};

/* Whether the two arms are known to have sent the same requests in each of the first `count` rows. */
bool rows_sent_same_requests(const struct row *rows, size_t count);

/* The result of a comparison whose rehearsal showed that there is nothing to compare. */
struct claim_result *experiment_result_unsampled(const struct experiment *experiment);

/* `rows` has one for each sample. All of them have run, unless one is an error. */
struct claim_result *experiment_result_sampled(const struct experiment *experiment, const struct row *rows);
