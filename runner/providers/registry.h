/* Makes every command's providers. A new kind is a file, and a row in registry.c. */
#pragma once

#include "runner/providers/settings.h"

struct provider_kind {
    const char *const *ids;          /* NULL-terminated. One that ends in a colon stands for all that begin so */
    bool (*accepts)(const char *id); /* in place of `ids` */
    /* Sets `type`, and `id` where that is not the one written. The settings outlast the provider. */
    struct provider *(*make)(struct settings *settings, GError **error);
    bool can_embed;
};

/* Makes a provider from its id, or from a map with `id`, `config` and `env`. Nothing is started yet. An unsupported
 * one is an error that names it. `own_kind` is a row that only this caller accepts, or NULL. */
struct provider *provider_new(struct engine *engine, const struct value *description,
                              const struct provider_kind *own_kind, GError **error);
/* For struct grader_source. */
struct provider *provider_new_grader(struct engine *engine, const struct value *description, bool embeds,
                                     GError **error);
void provider_free(struct provider *provider);
