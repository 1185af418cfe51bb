/* The input is JSON. What is read can be written, as JSON or as YAML, and reads back the same. */
#include "tests/fuzz/harness.h"

#include "core/json.h"
#include "core/yaml.h"

#include <string.h>

static void check_reads_back(const struct value *item, enum json_style style, const char *compact)
{
    g_autofree char *printed = json_print(item, style);
    g_autoptr(Value) again = json_parse(printed, strlen(printed), NULL);

    PROMISE(g_utf8_validate(printed, -1, NULL));
    PROMISE(again != NULL);
    g_autofree char *reprinted = json_print(again, JSON_COMPACT);
    PROMISE(g_str_equal(reprinted, compact));
}

static void check_reads_back_as_yaml(const struct value *item)
{
    g_autoptr(GString) yaml = g_string_new(NULL);

    yaml_append(yaml, item);
    g_autoptr(Value) again = yaml_parse(yaml->str, yaml->len, NULL, NULL);
    PROMISE(again != NULL);
    PROMISE(value_equal(again, item));
}

void fuzz_one(const char *bytes, size_t length)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Value) item = json_parse(bytes, length, &error);

    PROMISE_ERROR_UNLESS(item, error);
    if (!item)
        return;
    g_autofree char *compact = json_print(item, JSON_COMPACT);
    g_autoptr(Value) settled = json_parse(compact, strlen(compact), NULL);
    check_reads_back(item, JSON_COMPACT, compact);
    check_reads_back(item, JSON_PRETTY, compact);
    check_reads_back_as_yaml(settled);
}
