/* The input is a template. It renders the same twice, changes no variable, and is itself if it has no tag. */
#include "tests/fuzz/harness.h"

#include "core/json.h"
#include "runner/promptfoo/template/template.h"

#include <string.h>

static const char variables[] =
    "{\"name\": \"Zo\\u00eb \\ud83d\\udea2\", \"s\": \" a,b <c>\\n\", \"n\": 3, \"x\": -0.5, "
    "\"yes\": true, \"nil\": null, \"list\": [3, \"b\", [1], {\"a\": 2}], \"empty\": [], "
    "\"map\": {\"b\": 1, \"a\": {\"c\": \"d\"}}, \"rows\": [{\"a\": 2}, {\"a\": 1}]}";

void fuzz_one(const char *bytes, size_t length)
{
    g_autoptr(Value) vars = json_parse(variables, strlen(variables), NULL);
    g_autoptr(Value) untouched = json_parse(variables, strlen(variables), NULL);
    g_autoptr(Templates) templates = templates_new(value_get(vars, "map"));
    g_autoptr(Value) text = value_new_bytes(bytes, length);
    g_autoptr(GError) error = NULL;
    g_autoptr(Value) first = templates_render(templates, text, vars, &error);

    PROMISE_ERROR_UNLESS(first, error);
    PROMISE(value_equal(vars, untouched));
    if (!template_has_tags(text))
        PROMISE(value_equal(first, text));
    if (!first || g_strstr_len(bytes, length, "random"))
        return;
    g_autoptr(Value) second = templates_render(templates, text, vars, NULL);
    PROMISE(value_is(first, VALUE_STRING) && value_equal(first, second));
}
