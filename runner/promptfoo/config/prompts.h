/* A config's prompts, from itself and from its files. */
#pragma once

#include "runner/promptfoo/config/config.h"

/* Returns a list of {raw, label}, each perhaps with the `id` and `config` that it was given. One that a script makes
 * has `function` too: a request for script_call() without its argument. */
struct value *prompts_load(struct config *config, GError **error);
