#include "tests/unit/unit.h"

#include "core/csv.h"
#include "core/json.h"
#include "core/text.h"
#include "core/yaml.h"

struct example {
    const char *input;
    const char *expected; /* compact JSON, or a part of the error */
};

typedef struct value *(*parser)(const char *text, GError **error);

static struct value *from_json(const char *text, GError **error)
{
    return json_parse(text, strlen(text), error);
}

static struct value *from_yaml(const char *text, GError **error)
{
    return yaml_parse(text, strlen(text), "f.yaml", error);
}

static struct value *from_csv(const char *text, GError **error)
{
    assert_true(g_file_set_contents("t.csv", text, -1, NULL));
    return csv_load("t.csv", error);
}

static void assert_reads(parser parse, const struct example *examples)
{
    for (; examples->input; examples++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Value) read = parse(examples->input, &error);
        g_autofree char *printed = json_print(read, JSON_COMPACT);
        assert_string_equal(error ? error->message : printed, examples->expected);
    }
}

static void assert_refuses(parser parse, const struct example *examples)
{
    for (; examples->input; examples++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Value) read = parse(examples->input, &error);
        assert_contains(error ? error->message : examples->input, examples->expected);
        assert_null(read);
    }
}

TEST(json_round_trips)
{
    assert_reads(from_json,
                 (struct example[]){
                     {" {\"a\": [1, true, null], \"A\": {}} ", "{\"a\":[1,true,null],\"A\":{}}"},
                     {"{\"a\":1,\"b\":2,\"a\":3}", "{\"a\":3,\"b\":2}"},
                     {"{\"k\\u0000x\":\"a\\u0000b\"}", "{\"k\\u0000x\":\"a\\u0000b\"}"},
                     {"\"\\ud83d\\ude00 \\ud800 \\\\u0000\"", "\"😀 \uFFFD \\\\u0000\""},
                     {"[1000000000000000,12345678901234567890,1.0,-0]", "[1000000000000000,12345678901234567890,1,0]"},
                     {"[0.1,0.30000000000000004,1e21,1.5e-7,0.000001,1e20]",
                      "[0.1,0.30000000000000004,1e+21,1.5e-7,0.000001,100000000000000000000]"},
                     {"0.50000000000000000000000000000000000000000000000000000000000000000000000", "0.5"},
                     {0},
                 });
}

TEST(json_is_strict)
{
    assert_refuses(from_json, (struct example[]){
                                  {"42 is the answer", "column 4"},
                                  {"01", "unexpected"},
                                  {"1.", "unexpected"},
                                  {"\"a\nb\"", "line break"},
                                  {"\"\\uZZZZ\"", "escape"},
                                  {"[1,]", "misplaced"},
                                  {"{\"a\":1,}", "misplaced"},
                                  {"", "missing"},
                                  {"1 2", "more text"},
                                  {"nul", "unexpected"},
                                  {"\"\xff\"", "UTF-8"},
                                  {"\xEF\xBB\xBF{}", "unexpected"},
                                  {"\"a\\", "escape"},
                                  {"[1 2]", "misplaced"},
                                  {"\f1", "unexpected"},
                                  {0},
                              });
}

TEST(yaml_has_core_scalars_and_merges)
{
    assert_reads(from_yaml,
                 (struct example[]){
                     {"[no, 010, 1e3, 0x1f, 0o17, ~, True, 2026-04-28, '1', !!str 2, 1_0, .5, 0.7.0, +]",
                      "[\"no\",10,1000,31,15,null,true,\"2026-04-28\",\"1\",\"2\",\"1_0\",0.5,\"0.7.0\",\"+\"]"},
                     {"- &a {x: 1, y: 2}\n- {<<: *a, y: 3}\n- {y: 4, <<: [*a, {x: 9, z: 5}]}",
                      "[{\"x\":1,\"y\":2},{\"x\":1,\"y\":3},{\"y\":4,\"x\":1,\"z\":5}]"},
                     {"---\n1: a\n---\n", "{\"1\":\"a\"}"},
                     {"é: ['\\ud83d\\ude00', \"é\\ud83d\\uDE00\", \"\\\\ud83d\\\\ude00\"]",
                      "{\"é\":[\"\\\\ud83d\\\\ude00\",\"é😀\",\"\\\\ud83d\\\\ude00\"]}"},
                     {"", "null"},
                     {0},
                 });
}

TEST(yaml_mistakes_name_their_place)
{
    assert_refuses(from_yaml, (struct example[]){
                                  {"a: 1\nb: 2\na: 3", "duplicate key 'a'\n  f.yaml:3:1"},
                                  {"{<<: {a: 1}, a: 2, a: 3}", "duplicate key 'a'"},
                                  {"a: {{x}}", "quote text that starts with '{{'"},
                                  {"&a [*a]", "no finished anchor"},
                                  {"a: !include b", "'!include' is not supported"},
                                  {"a: 1\n---\nb: 2", "second YAML document"},
                                  {"a: 1\nb: \x01", "f.yaml:2"},
                                  {"a:\n\t- b", "spaces, not tabs"},
                                  {"<<: 3", "must be a map"},
                                  {0},
                              });
}

TEST(depth_and_alias_limits_hold)
{
    g_autofree char *deep = g_strnfill(100000, '[');
    g_autoptr(GString) laughs = g_string_new("a0: &a0 [x, x]\n");

    for (int i = 1; i < 40; i++)
        g_string_append_printf(laughs, "a%d: &a%d [*a%d, *a%d]\n", i, i, i - 1, i - 1);
    assert_refuses(from_json, (struct example[]){{deep, "limit of 256"}, {0}});
    assert_refuses(from_yaml, (struct example[]){{deep, "limit of 256"}, {laughs->str, "limit of 100 MB"}, {0}});
}

TEST(csv_as_spreadsheets_save_it)
{
    assert_reads(from_csv, (struct example[]){
                               {"a,b\n1,\"x,\ny\"\n", "[{\"a\":\"1\",\"b\":\"x,\\ny\"}]"},
                               {"\xEF\xBB\xBF"
                                "a;b;\r\n;;\r\n1,5;é;\r\n\r\n2",
                                "[{\"a\":\"1,5\",\"b\":\"é\"},{\"a\":\"2\",\"b\":\"\"}]"},
                               {"a, b;c\n1, 2;3", "[{\"a, b\":\"1, 2\",\"c\":\"3\"}]"},
                               {"a, b\n1,2;3", "[{\"a\":\"1\",\"b\":\"2;3\"}]"},
                               {"sep=|\r\na|b\r\n1,5|2", "[{\"a\":\"1,5\",\"b\":\"2\"}]"},
                               {"a\n\"1\r2\"\n", "[{\"a\":\"1\\r2\"}]"},
                               {"a\tb\n1\t 2", "[{\"a\":\"1\",\"b\":\" 2\"}]"},
                               {0},
                           });
    assert_refuses(from_csv, (struct example[]){
                                 {"a,b\n\"1\n1\",2\n1,2,3\n", "t.csv:4"},
                                 {"a,a\n", "two columns"},
                                 {"sep=;\na;a\n", "t.csv:2"},
                                 {"Title;\na;b\n", "no title above it"},
                                 {"a\n\"open\n", "never closed"},
                                 {"a\ncaf\xe9\n", "t.csv:2: this is not UTF-8"},
                                 {0},
                             });
}

TEST(text_is_lowered_measured_and_made_printable)
{
    g_autoptr(GString) lower = text_lower("ÉΟΔΟΣ ß İ", strlen("ÉΟΔΟΣ ß İ"));
    g_autofree char *line = text_one_line("a\n\x1b[0m\xff日本語", 16, 15);

    assert_string_equal(lower->str, "éοδος ß i\u0307");
    assert_string_equal(line, "a\\n\\x1b[0m\uFFFD日…");
    assert_int_equal(text_width("e\u0301日", 6), 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_round_trips),
        cmocka_unit_test(json_is_strict),
        cmocka_unit_test(yaml_has_core_scalars_and_merges),
        cmocka_unit_test(yaml_mistakes_name_their_place),
        cmocka_unit_test(depth_and_alias_limits_hold),
        cmocka_unit_test(csv_as_spreadsheets_save_it),
        cmocka_unit_test(text_is_lowered_measured_and_made_printable),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
