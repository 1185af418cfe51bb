/* The input is {schema, data} as JSON: data fits either the schema or its negation. Any other input is a regular
 * expression, a line break and a text: a replacement changes the text only if there is a match. */
#include "tests/fuzz/harness.h"

#include "assertions/schema.h"
#include "core/json.h"
#include "core/regex.h"

#include <string.h>

enum fit { FITS, DOES_NOT_FIT, UNKNOWN };

static enum fit validate(const struct value *document, enum schema_siblings siblings, const struct value *data)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Schema) schema = schema_new(document, &error);
    g_autofree char *mismatch = NULL;
    bool decided = schema && schema_validate(schema, siblings, data, &mismatch, &error);

    PROMISE_ERROR_UNLESS(decided, error);
    return !decided ? UNKNOWN : mismatch ? DOES_NOT_FIT : FITS;
}

static void try_schema(const struct value *document, enum schema_siblings siblings, const struct value *data)
{
    g_autofree char *json = json_print(document, JSON_COMPACT);
    g_autoptr(Value) negation = value_new_map();
    enum fit fit = validate(document, siblings, data);

    /* References count from the root, which the negation moves. */
    if (fit == UNKNOWN || strstr(json, "$ref"))
        return;
    value_set(negation, "not", document);
    PROMISE(validate(negation, siblings, data) != fit);
}

static void try_regex(const char *pattern, size_t pattern_length, unsigned flags, const char *text, size_t length)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Regex) regex = regex_new(pattern, pattern_length, flags, &error);
    bool found = false;
    bool decided = regex && regex_test(regex, text, length, &found, &error);

    PROMISE_ERROR_UNLESS(decided, error);
    if (!decided || !g_utf8_validate_len(text, length, NULL))
        return;
    g_autoptr(GString) marked = regex_replace(regex, text, length, "<$&$1>", flags & REGEX_MULTILINE, NULL);
    if (marked)
        PROMISE(found ? marked->len > length : marked->len == length && memcmp(marked->str, text, length) == 0);
}

void fuzz_one(const char *bytes, size_t length)
{
    g_autoptr(Value) input = json_parse(bytes, length, NULL);
    const char *end = length ? memchr(bytes, '\n', length) : NULL;

    if (value_get(input, "schema") && value_get(input, "data"))
        try_schema(value_get(input, "schema"), length % 2 ? SCHEMA_SIBLINGS_IGNORED : SCHEMA_SIBLINGS_APPLIED,
                   value_get(input, "data"));
    else if (end)
        try_regex(bytes, end - bytes, length % (REGEX_DOT_ALL << 1), end + 1, bytes + length - end - 1);
}
