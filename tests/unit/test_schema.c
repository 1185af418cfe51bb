/* Runs the JSON Schema organisation's test suite, from Debian's json-schema-test-suite package. */
#include "tests/unit/unit.h"

#include "assertions/schema.h"
#include "core/json.h"
#include "core/yaml.h"

#include <glob.h>

#define SUITE "/usr/share/json-schema-test-suite/"

/* Other documents are never fetched, so the suite's are bundled under their addresses, as a user would do. */
static struct value *bundle_remotes(const struct value *document)
{
    static const char *const names[] = {"integer.json", "name.json", "subSchemas.json", "folder/folderInteger.json"};
    struct value *bundle = value_copy(document);

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_strconcat(SUITE "remotes/", names[i], NULL);
        g_autofree char *json = json_print(document, JSON_COMPACT);
        g_autofree char *file_name = g_path_get_basename(path);

        if (!strstr(json, file_name))
            continue;
        struct value *remote =
            value_set_take(value_ensure(bundle, "$defs", VALUE_MAP), names[i], json_load(path, NULL));
        value_set_take(remote, "$id", value_new_format("http://localhost:1234/%s", names[i]));
    }
    return bundle;
}

static bool agrees(const struct value *group, const struct value *test)
{
    g_autoptr(Value) document = bundle_remotes(value_get(group, "schema"));
    g_autoptr(GError) error = NULL;
    g_autoptr(Schema) schema = schema_new(document, &error);
    g_autofree char *mismatch = NULL;

    if (schema && schema_validate(schema, SCHEMA_SIBLINGS_IGNORED, value_get(test, "data"), &mismatch, &error) &&
        !mismatch == value_get_bool(test, "valid"))
        return true;
    print_error("%s, %s: %s\n", value_get_string(group, "description"), value_get_string(test, "description"),
                error ? error->message : "wrong answer");
    return false;
}

static void run_fixtures(const char *pattern, size_t at_least)
{
    size_t agreed = 0;
    size_t total = 0;
    glob_t files;

    if (!g_file_test(SUITE, G_FILE_TEST_IS_DIR))
        skip();
    assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        g_autoptr(Value) groups = json_load(files.gl_pathv[i], NULL);

        VALUE_EACH (group, groups) {
            VALUE_EACH (test, value_get(group, "tests")) {
                agreed += agrees(group, test);
                total++;
            }
        }
    }
    globfree(&files);
    print_message("%zu of %zu\n", agreed, total);
    assert_int_equal(agreed, total);
    assert_true(total >= at_least);
}

TEST(the_draft_07_suite_passes)
{
    run_fixtures(SUITE "tests/draft7/*.json", 400);
}

TEST(the_suite_of_supported_formats_passes)
{
    run_fixtures(SUITE "tests/draft7/optional/format/{date,email,host,ipv,json,re,time,uri}*.json", 100);
}

static struct schema *load(const char *text, GError **error)
{
    g_autoptr(Value) document = yaml_parse(text, strlen(text), NULL, NULL);

    return schema_new(document, error);
}

TEST(what_is_not_understood_is_refused)
{
    static const char *const rows[][2] = {
        {"{requird: [a]}", "unknown schema keyword 'requird'; did you mean 'required'?"},
        {"{items: {prefixItems: []}}", "unknown schema keyword 'prefixItems'"},
        {"{$ref: '#/$defs/a', $defs: {a: {colour: red}}}", "unknown schema keyword 'colour'"},
        {"{format: colour}", "format 'colour' is not supported"},
        {"{$schema: 'https://json-schema.org/draft/2020-12/schema'}", "is not supported"},
        {"{$ref: 'other.json'}", "other documents are not read"},
        {"{$ref: '#/definitions/none'}", "names nothing"},
        {"{$ref: '#%zz'}", "names nothing"},
        {"{type: strin}", "'type' must be"},
        {"{required: true}", "'required' must be"},
        {"{minLength: -1}", "'minLength' must be"},
        {"{properties: {a: string}}", "a schema must be a map"},
        {"{pattern: '('}", "pattern '(' is unusable"},
        {"{pattern: \"a\\0b\"}", "cannot hold NUL"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(GError) error = NULL;

        assert_null(load(rows[i][0], &error));
        assert_contains(error->message, rows[i][1]);
    }
}

TEST(a_mismatch_says_where_and_how)
{
    g_autoptr(Schema) schema = load("{properties: {a b: {items: {anyOf: [{type: string}], maximum: 3}}}}", NULL);
    const char *text = "{\"a b\": [\"x\", 4]}";
    g_autoptr(Value) instance = json_parse(text, strlen(text), NULL);
    g_autofree char *mismatch = NULL;

    assert_true(schema_validate(schema, SCHEMA_SIBLINGS_IGNORED, instance, &mismatch, NULL));
    assert_string_equal(mismatch, "at [\"a b\"][1]: 4 does not meet maximum: 3");
}

TEST(a_reference_to_itself_is_an_error_even_under_not)
{
    g_autoptr(Schema) schema = load("{not: {$ref: '#/$defs/a'}, $defs: {a: {$ref: '#/$defs/a'}}}", NULL);
    g_autoptr(Value) instance = value_new_null();
    g_autoptr(GError) error = NULL;
    char *mismatch;

    assert_false(schema_validate(schema, SCHEMA_SIBLINGS_IGNORED, instance, &mismatch, &error));
    assert_contains(error->message, "lead back to itself");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_draft_07_suite_passes),
        cmocka_unit_test(the_suite_of_supported_formats_passes),
        cmocka_unit_test(what_is_not_understood_is_refused),
        cmocka_unit_test(a_mismatch_says_where_and_how),
        cmocka_unit_test(a_reference_to_itself_is_an_error_even_under_not),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
