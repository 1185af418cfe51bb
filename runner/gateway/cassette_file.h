/* Opening and making a cassette's SQLite file, so that no crash leaves one that cannot be read. */
#pragma once

#include "core/diagnostic.h"

#include <sqlite3.h>

enum { CASSETTE_FORMAT = 1 };

/* Opens a file that exists, and checks that it is a cassette of a known format. */
sqlite3 *cassette_file_open(const char *path, bool writable, GError **error);

/* Makes an empty cassette and its folders, unless the file is there. It appears whole or not at all. */
bool cassette_file_create(const char *path, GError **error);

/* Fails with what SQLite last reported. `action` is "read" or "write". */
bool cassette_file_fail(sqlite3 *database, const char *action, const char *path, GError **error);
bool cassette_file_fail_damaged(const char *path, const char *detail, GError **error);
