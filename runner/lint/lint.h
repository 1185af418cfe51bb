/* Lints a project's Python files against one mellea, without running or importing any of them. */
#pragma once

#include "results/run.h"
#include "runner/lint/walk/sources.h"

enum { LINT_VERSION = 1 };

/* Returns the report that docs/lint.md describes, without its `exit`. `python` has the target mellea, and parses the
 * files. With `uses`, the report also lists under that key the places that rely on an entry. */
struct value *lint_sources(struct loop *loop, struct sources *sources, const char *python, bool uses, GError **error);

/* Gives each changed entry of a check's report its `places`, and the report its `project` (docs/reports.md). */
void lint_attach(struct run_result *check, const struct value *lint, const char *folder);
