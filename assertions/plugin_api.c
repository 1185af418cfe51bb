#include "assertions/plugin_api.h"

#include "assertions/check.h"
#include "core/json.h"

#include <string.h>

G_STATIC_ASSERT(STILLTRUE_NULL == 1 << VALUE_NULL && STILLTRUE_TEXT == 1 << VALUE_STRING);
G_STATIC_ASSERT(STILLTRUE_NUMBER == 1 << VALUE_NUMBER && STILLTRUE_MAP == 1 << VALUE_MAP);

enum stilltrue_kind plugin_kind_of(const struct value *item)
{
    return item ? 1 << value_kind(item) : STILLTRUE_ABSENT;
}

static struct stilltrue_data hand_out(struct stilltrue_check *check, const struct value *item)
{
    const struct value *text = item ? check_note_take(check, json_as_text(item)) : NULL;

    return (struct stilltrue_data){
        .kind = plugin_kind_of(item),
        .bytes = text ? value_string(text) : "",
        .length = value_string_length(text),
        .number = value_number(item),
    };
}

static struct stilltrue_data get_subject(struct stilltrue_check *check)
{
    return hand_out(check, check->subject);
}

static struct stilltrue_data get_setting(struct stilltrue_check *check, const char *key)
{
    return hand_out(check, strcmp(key, "value") == 0 ? check->value : check_setting(check, key));
}

static void decide(struct stilltrue_check *check, bool holds, const char *expectation)
{
    check_decide(check, holds, expectation ? expectation : "pass", NULL);
}

static void set_score(struct stilltrue_check *check, double score)
{
    if (score >= 0 && score <= 1)
        check_score(check, score);
    else
        check_error(check, "'%s' gave a score that is not from 0 to 1", check->assertion->type->name);
}

static void report_error(struct stilltrue_check *check, const char *why)
{
    check_error(check, "%s", why ? why : "the check could not tell");
}

const struct stilltrue_api plugin_api = {
    .subject = get_subject,
    .setting = get_setting,
    .decide = decide,
    .score = set_score,
    .error = report_error,
};
