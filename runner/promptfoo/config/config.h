/* promptfoo configs: read, checked and merged into one. */
#pragma once

#include "core/secrets.h"
#include "runner/promptfoo/template/template.h"

typedef struct config Config;

struct config {
    /* `prompts`, `providers`, `tests`, `scenarios` and `plugins` are lists if they are there, and `defaultTest` is a
     * map. What their items point at has not been read yet. */
    struct value *root;
    char *path;   /* of the first file, or NULL if there was none */
    char *folder; /* its folder, which most paths are relative to */
    struct templates *templates;

    struct secrets *secrets; /* of the variables that were filled in, and those that the redactor learns */
    bool tests_hold_secrets; /* in the settings of their own providers */
    struct value *env;       /* what the templates see */
    struct value *warned;    /* the unknown keys that have had their warning */
};

/* `paths` is a list of files, folders and globs, or NULL for the promptfooconfig of the working folder, if there is
 * one. A config's `env` and `commandLineOptions.envPath` are set in this process. */
struct config *config_load(const struct value *paths, GError **error);
void config_free(struct config *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)

/* Applies what the command line replaces or adds; see runner/promptfoo/settings.h. */
bool config_override(struct config *config, const struct value *settings, GError **error);

/* Fills in each `{{ env.NAME }}` that is set or has a filter, and leaves every other tag for later. A provider
 * fills in its own, so that it can tell its secrets. */
struct value *config_fill_env(struct config *config, const struct value *item, GError **error);

/* A near miss of a known key is an error. Any other unknown key gets one warning a run, unless `what`, which names the
 * map in it, is NULL. */
bool config_check_keys(struct config *config, const struct value *map, const char *const *known, const char *what,
                       GError **error);

/* Fails if `key` holds anything: promptfoo ignores it there, and passes. `owner` is where it should be. */
bool config_refuse_stray_assertions(const struct value *map, const char *key, const char *owner, GError **error);

/* A list as it is, nothing as an empty list, and anything else as a list of one. */
struct value *config_as_list(const struct value *item);
/* The members of one map, overridden by those of the other; or the items of one list, then those of the other.
 * If either has none, the other is shared. */
struct value *config_overlay(const struct value *under, const struct value *over);
