/* The file of accepted differences: their ids, sorted, each with its summary for whoever reads the file's diff. */
#pragma once

#include "results/compare.h"

#define ACCEPTED_FILE "accepted-differences.json"

/* A map of ids. A missing file gives an empty one; one that is damaged or from a newer release is an error. */
struct value *accepted_load(const char *path, GError **error);

/* Adds the result's differences to the file, and sets its `accepted`. */
bool accepted_add(const char *path, struct compare_result *result, GError **error);

/* Marks the differences that are among `ids`, or all if the result was accepted, and sets the exit code. */
void accepted_apply(const struct value *ids, struct compare_result *result);
