/* The kinds of provider that provider_new() chooses from. */
#pragma once

#include "runner/providers/provider.h"

/* Borrowed during the call. */
struct provider_spec {
    struct engine *engine;
    const char *id;
    const char *label;          /* or NULL */
    const struct value *config; /* a map */
    const struct value *env;    /* the provider's own variables, which come before the environment's; or NULL */
    struct place place;
    bool embeds; /* it is asked for {embedding}, not for {output} */
};

/* Each sets `type`, and `id` only where reports know the provider by another than spec->id. */
struct provider *echo_new(const struct provider_spec *spec, GError **error);
