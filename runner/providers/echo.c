/* Answers with the prompt. */
#include "runner/providers/kinds.h"
#include "runner/providers/wire.h"

static void echo_start(struct provider *, struct trial *trial)
{
    struct value *evidence = value_new_map();

    value_set(evidence, "output", trial->prompt);
    value_set_number(evidence, "cost", 0);
    value_set_bool(evidence, "cached", false);
    wire_set_usage(evidence, 0, 0);
    value_ensure(evidence, "metadata", VALUE_MAP);
    trial_answer_take(trial, evidence);
}

struct provider *echo_new(struct settings *, GError **)
{
    static const struct provider_type type = {.start = echo_start};
    struct provider *provider = g_new0(struct provider, 1);

    provider->type = &type;
    return provider;
}
