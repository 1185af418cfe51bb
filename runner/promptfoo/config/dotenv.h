/* Files of environment variables, such as `.env`. */
#pragma once

#include "core/value.h"

/* Sets the file's variables in this process. One that is already set changes only if `overrides`.
 *
 * A line is NAME=VALUE, perhaps after `export`; any other is skipped. A value in quotes may have several lines, and
 * \n in double quotes is a newline. A bare value ends at `#`. Nothing is expanded. */
bool dotenv_load(const char *path, bool overrides, GError **error);

/* Loads each of a text or list of texts, which may name several files between commas. All must exist. */
bool dotenv_load_named(const struct value *paths, GError **error);
