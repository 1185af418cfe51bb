/* Providers turn a trial's prompt into evidence. Each kind embeds this struct at the start of its own. */
#pragma once

#include "runner/engine/engine.h"

struct provider_type {
    /* Ends with trial_answer_take() or trial_fail(), at once or later. */
    void (*start)(struct provider *provider, struct trial *trial);
    /* Stops work on a trial that has timed out or been interrupted, and never touches it again. NULL if the provider
     * only ever waits on the trial's route and holds nothing for it. */
    void (*cancel)(struct provider *provider, struct trial *trial);
    /* Frees all but the members below. */
    void (*free)(struct provider *provider);
    /* Its client calls route_url(), so the evidence gains the `calls` that the gateway saw. */
    bool reports_calls;
};

struct provider {
    const struct provider_type *type;
    char *id;                  /* such as "openai:chat:gpt-4o" */
    char *label;               /* or NULL */
    struct value *id_request;  /* a script_call() that gives the name it chooses for itself, or NULL */
    struct settings *settings; /* of one that provider_new() made */
};

/* Makes any provider of a promptfoo config from its id, or from a map with `id`, `label` and `config`. Nothing is
 * started yet. An unsupported one is an error that names it. */
struct provider *provider_new(struct engine *engine, const struct value *description, GError **error);
/* The same, for a provider whose evidence is {embedding: [numbers]}. */
struct provider *provider_new_embedder(struct engine *engine, const struct value *description, GError **error);
void provider_free(struct provider *provider);
