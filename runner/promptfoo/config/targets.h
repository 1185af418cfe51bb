/* The providers that a config puts under test, in all the ways that it can write them. */
#pragma once

#include "runner/promptfoo/config/config.h"

/* Returns a list of maps for provider_new(), each with an `id`, and perhaps `label`, `config`, `prompts`, `transform`,
 * `delay` and `env`. An entry is an id, such a map, a map from an id to the rest, or a YAML or JSON file of those. */
struct value *targets_describe(struct config *config, const struct value *entries, GError **error);
struct value *targets_describe_one(struct config *config, const struct value *entry, GError **error);

/* Its label, or else its id. */
const char *target_name(const struct value *description);
