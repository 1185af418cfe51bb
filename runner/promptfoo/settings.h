/* How an eval is to be run, as one map with the keys of promptfoo's `commandLineOptions`.
 *
 * Flags win over a config's `commandLineOptions`, those over its `evaluateOptions`, and those over the environment. */
#pragma once

#include "runner/promptfoo/config/config.h"

enum { CONCURRENCY_MAX = 4096, REPEAT_MAX = 1000 * 1000 };

/* The settings that have flags, as options. Call settings_flags_init(), parse `entries`, then settings_from_flags(). */
struct settings_flags {
    GOptionEntry *entries;
    struct flag_value *given;
};

void settings_flags_init(struct settings_flags *flags);
void settings_flags_clear(struct settings_flags *flags);
struct value *settings_from_flags(const struct settings_flags *flags, GError **error);

/* All the settings. Each is then of its kind: text, a number in its range, true or false, a list of texts, or a map. */
struct value *settings_combine(const struct value *flags, struct config *config, GError **error);

/* Checks the settings that a test may have among its options: `repeat` and `minPassRate`. */
bool settings_check_options(const struct value *options, GError **error);

/* A switch that is on unless it was turned off. */
bool settings_allow(const struct value *settings, const char *key);
