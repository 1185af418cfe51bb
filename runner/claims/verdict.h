/* Judges each entry: its claims against the baseline, and its failures against what the document says.
 * docs/check.md has the rules. */
#pragma once

#include "runner/claims/run.h"
#include "runner/document/document.h"

struct verdict_inputs {
    const struct fixture_set *set;
    const struct run_options *options; /* for the filters */
    const struct value *run;           /* from run_fixtures() */
    const struct value *before;        /* the baseline, or another run */
    const struct value *baseline;      /* the file, whatever `before` is */
    const struct document *document;   /* may be NULL */
    const struct value *digests;       /* from baseline_digests(); may be NULL */
    bool strict;
};

/* The entries that the paths and filters select, in the order of the report: those with a fixture, those of the
 * baseline whose fixture is gone, and those of the document that have none. `run` is not looked at. */
GPtrArray *verdict_selected_entries(const struct verdict_inputs *inputs);

/* The named entries as the JSON report has them. `ids` may have gaps (NULL), for those of other shards. */
struct value *verdict_judge(const struct verdict_inputs *inputs, const GPtrArray *ids);

/* The exit code of a run with these entries. */
int verdict_exit_code(const struct value *entries);
