/* Paths into evidence, as `at:` writes them: calls[0].request.messages[-1].content, calls[*].text, output["odd key"].
 */
#pragma once

#include "core/value.h"

/* Returns the steps as a list: text for a key, a number for an index, null for [*]. Fails at `text` if it is malformed,
 * or does not start with a key of the NULL-terminated `roots`. */
struct value *path_parse(const struct value *text, const char *const *roots, GError **error);

/* Returns what the steps select; with [*], one flat list of all that they select. Returns NULL if anything is missing,
 * for any item, or if [*] finds no items. `*why` then says what, and is the caller's. */
struct value *path_select(const struct value *steps, const struct value *evidence, char **why);

/* Where a list's item is. A negative index counts from the end. Returns false if there is no such item. */
bool path_resolve_index(const struct value *list, double index, size_t *position);

/* Puts the step to `key`, or to `index` if that is NULL, in front of a path. */
void path_prepend_step(GString *path, const char *key, size_t index);
