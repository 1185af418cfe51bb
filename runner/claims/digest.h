/* Digests of all that decides what claims do. They are the same wherever the checkout lives. */
#pragma once

#include "runner/claims/fixture_set.h"

/* Sets the `digest` of each claim and fixture. `plugins` are those of the command line, and may be NULL.
 *
 * Every key of a claim and of its fixture counts, but for `description` and those that start with "x-". So does every
 * file that they name: after file://, or by its name alone if it is in the fixture's folder, as a module that a probe
 * imports is. The files that those scripts name count in turn. */
void digest_fixtures(struct fixture_set *set, const char *const *plugins);

/* Of a file's content, whatever its line ends. "" if it is no regular file. */
char *digest_file(const char *path);
