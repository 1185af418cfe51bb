/* `$ref` in a config or a file of tests. */
#pragma once

#include "core/value.h"

/* Replaces each {$ref: "FILE#/POINTER"} by what it points at; keys beside it override that. `path` is the document's
 * file. References may add as much as YAML aliases may, and a cycle is an error.
 *
 * Inside an assertion's value, a provider's config, options, vars or metadata, a reference that leads nowhere in the
 * document stays as it is: it belongs to a JSON schema. */
struct value *references_resolve(const struct value *document, const char *path, GError **error);
