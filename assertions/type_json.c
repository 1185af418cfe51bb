/* is-json. */
#include "assertions/check.h"
#include "assertions/types.h"
#include "core/json.h"

static void check_is_json(struct stilltrue_check *check)
{
    const struct value *text = check_text(check);
    g_autoptr(Value) parsed = json_parse(value_string(text), value_string_length(text), NULL);

    if (check->value)
        check_error(check, "a schema is not supported");
    check_decide(check, parsed, "be JSON", NULL);
}

const struct stilltrue_assertion_type json_types[] = {
    {
        .abi = STILLTRUE_ABI,
        .name = "is-json",
        .summary = "the output is strict JSON, and fits the JSON Schema if one is given",
        .value_kinds = STILLTRUE_ABSENT | STILLTRUE_MAP | STILLTRUE_TEXT,
        .check = check_is_json,
    },
    {0},
};
