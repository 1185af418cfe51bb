/* How a config names code: inline, or as a function in a file. */
#pragma once

#include "core/value.h"

/* The body of a function for inline code, with the `return` that one line implies. */
struct value *script_source_body(const struct value *code, bool is_python);

/* For "PATH" or "PATH:FUNCTION", with or without file://, returns the start of a request for script_call():
 * {language, file, function}. Returns NULL if the path is not that of a Python or JavaScript file. */
struct value *script_source_file(const char *reference);
