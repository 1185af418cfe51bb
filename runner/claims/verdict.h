/* Judges each entry: its claims against the baseline, and its failures against what the document says.
 * docs/check.md has the rules. */
#pragma once

#include "runner/claims/baseline.h"
#include "runner/claims/run.h"
#include "runner/document/document.h"

struct verdict_inputs {
    const struct fixture_set *set;
    const struct run_options *options; /* for the filters */
    const struct run_result *run;      /* from run_fixtures() */
    const struct run_result *baseline; /* as the run found it; NULL if there is none */
    const struct run_result *before;   /* what changes are counted from: that, or the run of --against */
    const struct baseline *accepted;   /* the baseline as the run leaves it */
    const struct document *document;   /* may be NULL */
    const struct document *our_kb;     /* from examples_load_document(); may be NULL */
    bool strict;
};

/* The entries that the paths and filters select, in the order of the report: those with a fixture, those of the
 * baseline whose fixture is gone, and those of the document that have none. `run` is not looked at. */
GPtrArray *verdict_selected_entries(const struct verdict_inputs *inputs);

/* Appends the named entries to `report`. `ids` may have gaps (NULL), for those of other shards. */
void verdict_judge(const struct verdict_inputs *inputs, const GPtrArray *ids, struct run_result *report);
