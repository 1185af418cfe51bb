/* A provider's `config`, with its environment, its templates and the files that it names. */
#pragma once

#include "runner/engine/engine.h"

struct settings {
    struct engine *engine;
    struct value *description;
    struct place place;
    bool embeds;                /* it is to give {embedding} instead of {output} */
    struct value *env;          /* the provider's own variables, which come before the environment's; or NULL */
    char *id;                   /* with the environment's variables filled in */
    char *masked_id;            /* the same without secrets */
    struct value *config;       /* a map, with the environment's variables filled in */
    struct value *masked;       /* the same without secrets, for what is stored and shown */
    struct value *taken;        /* what was masked, as it was written */
    struct value *taken_values; /* the same with the variables filled in */
    struct secrets *secrets;    /* their values, and the environment's */
    struct value *files;        /* what has been loaded, by reference */
};

/* `description` is an id, or a map with `id`, `config` and `env`. */
struct settings *settings_new(struct engine *engine, const struct value *description, bool embeds, GError **error);
void settings_free(struct settings *settings);

/* A variable that is set and not empty, or NULL. `name` may be NULL. */
const char *settings_getenv(const struct settings *settings, const char *name);
/* The name of the first of the NULL-terminated `names` that is set, or NULL. The provider's own variables come first,
 * then the config's, then the environment's. */
const char *settings_first_set(const struct settings *settings, const char *const *names);
/* The absolute path of a file that the config names. */
char *settings_path(const struct settings *settings, const char *path);

/* Fills the templates in every text of `item` from a test's variables. */
struct value *settings_render(const struct settings *settings, const struct value *item, const struct value *vars,
                              GError **error);

/* Puts the content of each file://PATH in its place: data for JSON and YAML, else text. A path with a template in it
 * is left alone. */
struct value *settings_load_files(struct settings *settings, const struct value *item, GError **error);

/* Fails at the first key of `config` that is among the NULL-terminated `unsupported`. */
bool settings_refuse_keys(const struct settings *settings, const struct value *config, const char *const *unsupported,
                          GError **error);
/* Warns of each key that is in none of the NULL-terminated lists: promptfoo ignores such keys silently. */
void settings_warn_of_unknown_keys(const struct settings *settings, const char *const *const *known);

/* Like trial_fail(), with no secret left in the message. */
void settings_fail_trial(const struct settings *settings, struct trial *trial, const char *message);
