/* Keeps secrets out of an eval's report. */
#pragma once

#include "runner/promptfoo/config/config.h"

struct redactor *redactor_new(const struct config *config);
void redactor_free(struct redactor *redactor);

/* Learns the secrets of a provider's description, or of the providers inside a test or a prompt. Call these for all of
 * them before the first of the functions below. */
void redactor_learn_provider(struct redactor *redactor, const struct value *description);
void redactor_learn_inside(struct redactor *redactor, const struct value *item);

/* The list of them, with those of the environment. */
const struct value *redactor_secrets(struct redactor *redactor);

/* The value without the secrets that were learnt or are in the environment, sharing what does not change. */
struct value *redactor_hide(struct redactor *redactor, const struct value *item);

/* The same for text that a script prints, which may come while secrets are still being learnt. */
struct value *redactor_hide_printed(struct redactor *redactor, const struct value *text);

/* The same for the whole config, whose `env` loses all its values. */
struct value *redactor_hide_config(struct redactor *redactor, const struct value *root);
