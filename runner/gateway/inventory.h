/* Finding cassettes, and saying what they hold. Unlike a run, this takes a missing file for a mistake. */
#pragma once

#include "runner/gateway/cassette.h"

#include <stdio.h>

/* The cassettes that `paths` name or hold (with none, those of fixtures/cassettes), as the sorted keys of a map. */
struct value *inventory_find(char *const *paths, GError **error);

/* cassette_open() and cassette_read_all(), for a file that must exist. */
struct cassette *inventory_open(const char *path, bool writable, GError **error);
struct value *inventory_read(const char *path, GError **error);

/* Gives each key of inventory_find() a list of the builds in it: {model, digest, server, count, from, to}. */
bool inventory_builds(struct value *cassettes, GError **error);

/* [label, prompt, answer] for each recording. */
struct value *inventory_index(const struct value *recordings);

/* Writes in full the recordings whose label starts with the text or whose bodies hold it. Returns how many.
 * With a NULL text, writes them all in the form that is meant for diffs. */
size_t inventory_export(const struct value *recordings, const char *text, FILE *out);
