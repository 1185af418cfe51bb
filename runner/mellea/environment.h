/* Python environments with a chosen mellea, installed with uv and cached. */
#pragma once

#include "runner/process/loop.h"

/* The interpreter that --python and --mellea choose; either may be NULL, and python3 is the default. `spec` is a
 * version, "latest", a wheel, a source folder, a git URL (with @REVISION if wanted), or "baseline" for the version in
 * the file `baseline_path`. */
char *environment_choose(struct loop *loop, const char *python, const char *spec, const char *baseline_path,
                         GError **error);

/* The version of the newest release that uv finds, or of the newest below `below` if that is not NULL. */
char *environment_newest_release(struct loop *loop, const char *below, GError **error);

/* The same for a command that loads no fixtures: the baseline is that of folders_usual_fixtures(). */
char *environment_choose_here(struct loop *loop, const char *python, const char *spec, GError **error);
