/* One run of one test on one provider: prepare, ask the provider, refine, grade.
 *
 * Embed a trial at the start of your own struct, zero it, fill in the first group and hand it to the engine. */
#pragma once

#include "assertions/grade.h"
#include "runner/gateway/gateway.h"

struct engine;
struct provider;

struct trial {
    /* Set by the owner, and borrowed until `done`. */
    struct provider *provider;
    const struct value *provider_description; /* {id, label, config}, for assertions; or NULL */
    const struct checklist *checklist;        /* NULL to gather evidence only */
    const struct value *test;
    const struct value *vars;
    const struct value *prompt;        /* text, unless the provider's header says otherwise */
    const struct value *prompt_source; /* {raw, label} of the template, for scripts; or NULL */
    size_t test_index;
    struct route_options route;
    gint64 timeout_ms; /* for the provider's answer; 0 for none */
    /* Optional steps before and after the provider. Each ends, at once or later, with trial_continue() or
     * trial_fail(). */
    void (*prepare)(struct trial *trial);
    void (*refine)(struct trial *trial);
    /* Called once, last. It may free the trial and submit others. */
    void (*done)(struct trial *trial);

    /* Results, freed by trial_clear(). The evidence is a map. Unless the provider's header says otherwise, it is
     * {output, tokenUsage, finishReason, cost, cached, latencyMs, metadata}. */
    struct value *evidence;
    struct route_log log;
    char *problem;       /* why we could not tell. Then there is no grade */
    struct value *grade; /* see assertions/grade.h */
    double latency_ms;
    bool interrupted; /* the run was stopped first; there is a problem too */

    /* For the provider, while it works on the trial. */
    struct engine *engine;
    void *provider_state;

    struct trial_progress *progress; /* the engine's own */
};

/* The trial's route, opened on first use. The engine closes it when the provider has answered. */
struct route *trial_route(struct trial *trial);

/* A provider ends its work with one of these two, at once or later. */
void trial_answer_take(struct trial *trial, struct value *evidence);
void trial_fail(struct trial *trial, const char *format, ...) G_GNUC_PRINTF(2, 3);

void trial_continue(struct trial *trial);
void trial_clear(struct trial *trial);
