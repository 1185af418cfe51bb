/* Answers with the prompt. */
#include "runner/providers/kinds.h"

static void echo_start(G_GNUC_UNUSED struct provider *provider, struct trial *trial)
{
    struct value *evidence = value_new_map();
    struct value *usage = value_new_map();

    value_set_number(usage, "total", 0);
    value_set_number(usage, "prompt", 0);
    value_set_number(usage, "completion", 0);
    value_set_number(usage, "numRequests", 1);
    value_set(evidence, "output", trial->prompt);
    value_set_number(evidence, "cost", 0);
    value_set_bool(evidence, "cached", false);
    value_set_take(evidence, "tokenUsage", usage);
    trial_answer_take(trial, evidence);
}

struct provider *echo_new(struct settings *, GError **)
{
    static const struct provider_type type = {.start = echo_start};
    struct provider *provider = g_new0(struct provider, 1);

    provider->type = &type;
    return provider;
}
