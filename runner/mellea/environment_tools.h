/* The door to uv, and the Pythons that environments are made with. */
#pragma once

#include "core/value.h"
#include "runner/process/loop.h"

/* The real path of that version of Python, or of the default one for NULL. uv is asked once, and the cache keeps to
 * its answer, so that environments that are made on different days or from different shells have the same Python. */
char *environment_base_python(struct loop *loop, const char *version, GError **error);

/* The answer of install_worker.py to the NULL-terminated words that follow UV there. */
struct value *environment_ask_uv(struct loop *loop, const char *const *words, GError **error);
