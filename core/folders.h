/* What a folder holds, and where stilltrue keeps its own files. Those paths are the caller's, and may not exist yet. */
#pragma once

#include "core/value.h"

/* All that is directly in the folder, as a map from name to path, in byte order. The paths in "." are bare names. */
struct value *folders_list(const char *folder, GError **error);

/* $XDG_CACHE_HOME/stilltrue/NAME: what can be made again. */
char *folders_cache(const char *name);

/* $XDG_STATE_HOME/stilltrue/NAME: what cannot, but does not belong in git. */
char *folders_state(const char *name);

/* The fixtures that came with this binary: share/stilltrue/fixtures under its prefix, or those of the checkout that
 * it was built in. NULL if there are none. */
char *folders_shipped_fixtures(void);

/* Whether `path` is inside an installed copy of the fixtures, which is never written to. */
bool folders_is_installed(const char *path);

#define FOLDERS_INIT "tests/promptfoo"

/* The fixtures meant when none are named: ./fixtures or FOLDERS_INIT, whichever has a baseline, or else ./fixtures, or
 * else the shipped ones. */
char *folders_usual_fixtures(void);
