/* What one sample showed in one arm. For the experiment*.c files only. */
#pragma once

#include "runner/claims/claim.h"

/* All NULL until the sample has run. */
struct observation {
    char *requests; /* a digest of what was sent, seeds aside; NULL unless it called a model and ran to its end */
    struct value *replies;         /* the text of each reply */
    struct claim_result *judgment; /* one that holds is a success, and an error is no evidence */
    char *empty_path;              /* an assertion's `at` that selected nothing, or NULL */
};

/* Notes only the requests of a trial with stand-in replies. */
void observation_init_rehearsed(struct observation *observation, const struct trial *trial);
void observation_init_sampled(struct observation *observation, const struct trial *trial);
void observation_clear(struct observation *observation);

bool observation_is(const struct observation *observation, enum outcome outcome);
