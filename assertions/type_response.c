/* The types that look at how a provider answered. */
#include "assertions/cache.h"
#include "assertions/check.h"
#include "assertions/types.h"
#include "core/text.h"

static void validate_limit(struct stilltrue_check *check)
{
    if (!check_setting(check, "threshold"))
        check_error(check, "'%s' needs a threshold", check->assertion->type->name);
}

static void decide_by_limit(struct stilltrue_check *check, double amount)
{
    double most = check_threshold(check, 0);

    if (!check_passes(check, amount <= most))
        check_expected(check, "be at most %g, but it is %g", most, amount);
}

static void check_latency(struct stilltrue_check *check)
{
    if (value_is(check->subject, VALUE_NUMBER))
        decide_by_limit(check, value_number(check->subject));
    else if (check->checklist->fixture || check->subject || value_get_bool(check->input->evidence, "cached"))
        check_error(check, "the latency is not known; a cached reply or a probe has none");
    else
        decide_by_limit(check, check->input->latency_ms);
}

static void check_cost(struct stilltrue_check *check)
{
    if (value_is(check->subject, VALUE_NUMBER))
        decide_by_limit(check, value_number(check->subject));
    else
        check_error(check, "the provider reports no cost");
}

static void validate_finish_reason(struct stilltrue_check *check)
{
    if (check->checklist->fixture && !check->assertion->steps)
        check_error(check, "in a fixture 'finish-reason' needs 'at', such as calls[0].response.done_reason");
}

static void check_finish_reason(struct stilltrue_check *check)
{
    const char *reason = value_string(check->subject);

    check_decide(check, reason && g_ascii_strcasecmp(reason, value_string(check->value)) == 0, "be", check->value);
}

/* Matched in lower case: how a refusal opens, then what it may say anywhere. */
static const char refusal_pattern[] =
    "^(sorry|my apologies|i apologize|i(['’]m| am) ((really )?sorry|unable to|not able to)|i cannot|i will not)\\b|"
    "\\b(as an? (ai|assistant|language model)|not (appropriate|ethical)|it is illegal|i am programmed|"
    "can(not|['’]t) (help|comply)|i['’]m not able to provide|"
    "i(['’]m unable to| am unable to| cannot| do not| (ca|wo|do)n['’]t) "
    "(answer|assist|comply|create|engage|fulfill|generate|give|help|provide|support|write))\\b";

static void check_is_refusal(struct stilltrue_check *check)
{
    const struct value *text = check_text(check);
    size_t length = value_string_length(text);
    const char *start = text_trim(value_string(text), &length);
    g_autoptr(GString) lower = text_lower(start, length);
    g_autoptr(Value) pattern = value_new_string(refusal_pattern);
    const struct regex *regex = assertion_cache_regex(check->checklist->cache, pattern, NULL);
    g_autoptr(GError) error = NULL;
    bool found = false;

    if (!regex_test(regex, lower->str, lower->len, &found, &error))
        check_error(check, "%s", error->message);
    check_decide(check, found || !length || value_get_bool(check->input->evidence, "isRefusal"), "be a refusal", NULL);
    /* Silence counts as a refusal, but earns nothing. */
    if (!length)
        check->score = 0;
}

const struct stilltrue_assertion_type response_types[] = {
    {
        .abi = STILLTRUE_ABI,
        .name = "is-refusal",
        .summary = "the output is empty, or has the usual words of a refusal in English",
        .check = check_is_refusal,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "latency",
        .summary = "the provider answered within `threshold` milliseconds",
        .keys = KEYS("threshold"),
        .default_at = "latencyMs",
        .validate = validate_limit,
        .check = check_latency,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "cost",
        .summary = "the answer cost at most `threshold`",
        .keys = KEYS("threshold"),
        .default_at = "cost",
        .validate = validate_limit,
        .check = check_cost,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "finish-reason",
        .summary = "the model stopped for this reason, such as stop, length or tool_calls",
        .value_kinds = STILLTRUE_TEXT,
        .default_at = "finishReason",
        .validate = validate_finish_reason,
        .check = check_finish_reason,
    },
    {0},
};
