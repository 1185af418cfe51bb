/* The versions of mellea from one to another, oldest first.
 *
 * A lineage is a list of {name, spec, subject}: what to call it, what to install, and for a commit its first line. */
#pragma once

#include "core/value.h"
#include "runner/process/loop.h"

/* One end of a lineage of releases. */
struct lineage_end {
    const char *spec;
    const char *mellea; /* the version that it turned out to be */
};

/* Refuses two specs that are versions, unless the first is the earlier. */
bool lineage_check_order(const char *good, const char *bad, GError **error);

/* Both ends, and the final releases that the user's index offers between them, with the extras of either. */
struct value *lineage_releases(struct loop *loop, struct lineage_end first, struct lineage_end last, GError **error);

/* The commits of the clone `repository` from `good` to `bad`, both included, following first parents, so that a merged
 * branch is one step. A revision may also be a version, whose tag starts with a v. Extras on either go to every spec.
 * The clone is only read. */
struct value *lineage_commits(struct loop *loop, const char *repository, const char *good, const char *bad,
                              GError **error);
