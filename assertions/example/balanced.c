/* An example plugin. Build it with
 *
 *   cc -shared -fPIC -o balanced.so balanced.c
 *
 * and use it as {type: balanced}, or with brackets of your own as {type: balanced, value: "<>"}. */
#include <stilltrue/plugin.h>

#include <stdlib.h>
#include <string.h>

static const char *bracket_pairs(struct stilltrue_check *check)
{
    struct stilltrue_data value = stilltrue_setting(check, "value");

    return value.kind == STILLTRUE_ABSENT ? "()[]{}" : value.bytes;
}

static void validate_balanced(struct stilltrue_check *check)
{
    size_t length = strlen(bracket_pairs(check));

    if (length == 0 || length % 2 != 0)
        stilltrue_error(check, "the value of 'balanced' must be pairs of brackets, such as \"()<>\"");
}

static void check_balanced(struct stilltrue_check *check)
{
    struct stilltrue_data text = stilltrue_subject(check);
    const char *pairs = bracket_pairs(check);
    char *awaited = malloc(text.length + 1);
    size_t depth = 0;
    bool matched = true;

    if (!awaited) {
        stilltrue_error(check, "out of memory");
        return;
    }
    for (size_t i = 0; i < text.length && matched; i++) {
        const char *bracket = text.bytes[i] ? strchr(pairs, text.bytes[i]) : NULL;

        if (bracket && (bracket - pairs) % 2 == 0)
            awaited[depth++] = bracket[1];
        else if (bracket)
            matched = depth-- > 0 ? awaited[depth] == *bracket : false;
    }
    free(awaited);
    stilltrue_decide(check, matched && depth == 0, "close every bracket that it opens");
}

const struct stilltrue_assertion_type stilltrue_assertion_types[] = {
    {
        .abi = STILLTRUE_ABI,
        .name = "balanced",
        .summary = "the output closes every bracket that it opens, in order",
        .value_kinds = STILLTRUE_ABSENT | STILLTRUE_TEXT,
        .validate = validate_balanced,
        .check = check_balanced,
    },
    {0},
};
