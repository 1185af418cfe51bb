/* The versions of mellea from one to another, oldest first.
 *
 * A lineage is a list of {name, spec, subject}: what to call it, what to install, and for a commit its first line. */
#pragma once

#include "core/value.h"
#include "runner/process/loop.h"

/* The final releases that the user's index offers between two versions, which are not among them. Each spec has
 * the `extras`, from spec_extras(). */
struct value *lineage_releases_between(struct loop *loop, const char *good, const char *bad, const char *extras,
                                       GError **error);

/* The commits of the clone `repository` from `good` to `bad`, both included, following first parents, so that a merged
 * branch is one step. A revision may also be a version, whose tag starts with a v. Extras on either go to every spec.
 * The clone is only read. */
struct value *lineage_commits(struct loop *loop, const char *repository, const char *good, const char *bad,
                              GError **error);

/* One step of a lineage. `subject` may be NULL. */
struct value *lineage_step(const char *name, const char *spec, const char *subject);
