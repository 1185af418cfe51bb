/* The recordings that we ship. They are of a small model that nobody else chose, so they decide entries of our own KB
 * and are examples to every other. */
#pragma once

#include "results/claim.h"
#include "runner/claims/fixture_set.h"
#include "runner/document/document.h"

/* Whether a model of this digest, which may be NULL, is the one that we recorded. */
bool examples_are_of(const char *digest);

/* Whether these replies are among those that we ship, wherever their cassette is now. `model` may be NULL. */
bool examples_include(const struct model_identity *model);

/* The path of the shipped cassette that has examples for a claim of this name, or NULL. */
char *examples_cassette_path(const struct claim *claim);

/* Our own KB, or NULL if it is not beside the program. */
struct document *examples_load_document(void);
