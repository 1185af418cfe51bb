/* Providers turn a trial's prompt into evidence. Each kind embeds this struct at the start of its own. */
#pragma once

#include "runner/engine/trial.h"

struct provider_type {
    /* Ends with trial_answer_take() or trial_fail(), at once or later. */
    void (*start)(struct provider *provider, struct trial *trial);
    /* Stops work on a trial that has timed out or been interrupted, and never touches it again. NULL if the provider
     * only ever waits on the trial's route and holds nothing for it. */
    void (*cancel)(struct provider *provider, struct trial *trial);
    /* Frees what the kind has added to struct provider; or NULL. */
    void (*clear)(struct provider *provider);
    /* Its client calls route_url(), so the evidence gains the `calls` that the gateway saw. */
    bool reports_calls;
};

struct provider {
    const struct provider_type *type;
    char *id;                  /* such as "openai:chat:gpt-4o" */
    struct value *id_request;  /* a script_call() that gives the name it chooses for itself, or NULL */
    struct settings *settings; /* the registry's own; NULL for one that it did not make */
};

/* Where the engine gets the providers that grade. */
struct grader_source {
    /* Appends the descriptions of those to try, in order, where nothing names one. */
    void (*add_usual)(struct value *candidates, const struct route_options *route, bool embeds);
    /* One that `embeds` gives {embedding: [numbers]}. */
    struct provider *(*make)(struct engine *engine, const struct value *description, bool embeds, GError **error);
    void (*free)(struct provider *provider);
};
