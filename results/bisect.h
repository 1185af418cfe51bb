/* Where along the versions of mellea each claim changed. All is borrowed from the search. */
#pragma once

#include "results/claim.h"

/* A claim at two steps of the lineage, with no outcome at those between them. */
struct claim_turn {
    const char *entry;
    size_t before_step;
    size_t after_step;
    const struct claim_result *before; /* NULL for a claim that could not be run at `after_step` */
    const struct claim_result *after;
};

struct bisect_result {
    const struct value *steps; /* a list of {name, subject} */
    const char *noun;          /* "releases" or "commits" */
    size_t tried;
    GArray *turns;  /* struct claim_turn; those of one claim follow each other */
    GArray *errors; /* likewise, for claims that could not be run at one end */
    unsigned claims;
    unsigned changed;
    unsigned left_out; /* limited to other versions, or run on another model */
    bool may_miss;     /* a change that was later undone */
};
