/* What a model's answer cost. */
#include "runner/providers/model.h"

#include <string.h>

/* The shortest prompt for which one of these models has a higher rate. */
enum { LISTED_PROMPT_TOKENS_MAX = 100 * 1000 };

/* US dollars for a million tokens. They are those of promptfoo 0.126.0. */
static const struct price {
    const char *vendor;
    const char *const *models;
    double input;
    double output;
} prices[] = {
    {"openai", KEYS("gpt-3.5-turbo", "gpt-3.5-turbo-0125"), 0.5, 1.5},
    {"openai", KEYS("gpt-4", "gpt-4-0613"), 30, 60},
    {"openai", KEYS("gpt-4-turbo", "gpt-4-turbo-2024-04-09"), 10, 30},
    {"openai", KEYS("gpt-4o", "gpt-4o-2024-08-06", "gpt-4o-2024-11-20"), 2.5, 10},
    {"openai", KEYS("gpt-4o-mini", "gpt-4o-mini-2024-07-18"), 0.15, 0.6},
    {"openai", KEYS("gpt-4.1", "gpt-4.1-2025-04-14", "o3"), 2, 8},
    {"openai", KEYS("gpt-4.1-mini", "gpt-4.1-mini-2025-04-14"), 0.4, 1.6},
    {"openai", KEYS("gpt-4.1-nano", "gpt-4.1-nano-2025-04-14"), 0.1, 0.4},
    {"openai", KEYS("o1"), 15, 60},
    {"openai", KEYS("o3-mini", "o4-mini"), 1.1, 4.4},
    {"openai", KEYS("gpt-5", "gpt-5.1"), 1.25, 10},
    {"openai", KEYS("gpt-5-mini"), 0.25, 2},
    {"openai", KEYS("gpt-5-nano"), 0.05, 0.4},
    {"openai", KEYS("gpt-5.2"), 1.75, 14},
    {"openai", KEYS("gpt-5.4"), 2.5, 15},
    {"openai", KEYS("gpt-5.4-mini"), 0.75, 4.5},
    {"openai", KEYS("gpt-5.4-nano"), 0.2, 1.25},
    {"openai", KEYS("gpt-5.5"), 5, 30},
    {"anthropic", KEYS("claude-3-5-haiku-20241022"), 0.8, 4},
    {"anthropic", KEYS("claude-haiku-4-5", "claude-haiku-4-5-20251001"), 1, 5},
    {"anthropic", KEYS("claude-haiku-5-5"), 0.1, 0.5},
    {"anthropic", KEYS("claude-3-5-sonnet-20241022", "claude-3-7-sonnet-20250219", "claude-sonnet-4-20250514"), 3, 15},
    {"anthropic", KEYS("claude-sonnet-4-5", "claude-sonnet-4-5-20250929", "claude-sonnet-4-6"), 3, 15},
    {"anthropic", KEYS("claude-sonnet-5", "claude-sonnet-5-5"), 2, 10},
    {"anthropic", KEYS("claude-opus-4-5", "claude-opus-4-6", "claude-opus-4-7", "claude-opus-4-8", "claude-opus-5"), 5,
     25},
    {"anthropic", KEYS("claude-opus-5-5"), 4, 20},
    {"google", KEYS("gemini-2.0-flash", "gemini-2.5-flash-lite"), 0.1, 0.4},
    {"google", KEYS("gemini-2.5-flash", "gemini-3.5-flash-lite"), 0.3, 2.5},
    {"google", KEYS("gemini-3-flash-preview"), 0.5, 3},
    {"google", KEYS("gemini-3.1-flash-lite"), 0.25, 1.5},
    {"google", KEYS("gemini-3.6-flash", "gemini-3.7-flash", "gemini-3.8-flash"), 1.5, 7.5},
};

static struct price list_price(const struct model_call *call, const struct value *usage)
{
    bool may_cost_extra = value_get_number(usage, "prompt", 0) > LISTED_PROMPT_TOKENS_MAX ||
                          value_get_number(value_get(usage, "completionDetails"), "cacheCreationInputTokens", 0) > 0;

    for (const char *const *key = KEYS("service_tier", "passthrough", "extra_body"); *key; key++)
        may_cost_extra |= value_get(call->config, *key) != NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(prices) && !may_cost_extra; i++)
        if (strcmp(prices[i].vendor, call->vendor->name) == 0 && g_strv_contains(prices[i].models, call->model))
            return prices[i];
    return (struct price){.input = -1, .output = -1};
}

void prices_set_cost(struct value *evidence, const struct model_call *call)
{
    const struct value *usage = value_get(evidence, "tokenUsage");
    struct price listed = list_price(call, usage);
    double input =
        value_get_number(call->config, "inputCost", value_get_number(call->config, "cost", listed.input / 1e6));
    double output =
        value_get_number(call->config, "outputCost", value_get_number(call->config, "cost", listed.output / 1e6));
    double read = value_get_number(usage, "prompt", 0);
    /* Gemini's thoughts are paid for as output, and counted only in the total. */
    double written = MAX(value_get_number(usage, "completion", 0), value_get_number(usage, "total", 0) - read);

    if (input >= 0 && output >= 0 && value_get(usage, "prompt") && value_get(usage, "completion"))
        value_set_number(evidence, "cost", input * read + output * written);
}
