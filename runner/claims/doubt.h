/* The rules by which a claim has tested nothing. docs/fixtures.md lists them.
 *
 * Each function returns a message, with what to change on its second line, or NULL. The message is the caller's. */
#pragma once

#include "runner/engine/trial.h"

/* Why the trial says nothing about mellea, though its assertions failed. */
char *doubt_about_failure(const struct trial *trial);

/* Why the probe did not do what it was written to do. That explains a failure, and leaves it one. */
char *doubt_about_probe(const struct trial *trial);

/* Why the claim cannot hold, though its assertions passed. */
char *doubt_about_success(const struct trial *trial);
