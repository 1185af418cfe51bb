/* Requests for the host's run_script(), still without their arguments: the output and a context. */
#pragma once

#include "core/value.h"

/* Whether a `file://` text names Python or JavaScript, with or without a `:function`. */
bool script_request_names_file(const char *reference);

/* NULL if there is no such script. A Python file's function is `python_function` unless one is named. */
struct value *script_request_for_file(const char *reference, const char *folder, const char *python_function);

struct value *script_request_for_code(const char *language, const struct value *code);
