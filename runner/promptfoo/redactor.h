/* Knows where in a promptfoo config and report a provider's settings can be, and so where secrets are. It adds those
 * that it finds to the config's set. */
#pragma once

#include "runner/promptfoo/config/config.h"

/* Learns the secrets of the providers inside tests or prompts. Call it for all of them before anything is hidden. */
void redactor_learn_inside(struct config *config, const struct value *item);

/* The value with such settings masked and the config's secrets hidden, sharing what does not change. */
struct value *redactor_hide(const struct config *config, const struct value *item);

/* The same for the whole config, whose `env` loses all its values. */
struct value *redactor_hide_config(const struct config *config);
