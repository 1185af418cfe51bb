#include "tests/unit/unit.h"

#include "core/json.h"
#include "core/secrets.h"
#include "core/yaml.h"

TEST(names_of_secrets)
{
    static const char *const secret[] = {"apiKey", "X-Auth-Token", "Authorization", "DB_PASSWORD", "key",
                                         "sig",    "APIKEY",       "MYSQL_PWD",     "API_KEY_2",   NULL};
    static const char *const plain[] = {"max_tokens", "apiKeyEnvar", "prompt_cache_key", "author", "monkey",
                                        "PWD",        "OLDPWD",      "keyName",          "",       NULL};

    for (const char *const *name = secret; *name; name++)
        assert_true(is_secret_name(*name));
    for (const char *const *name = plain; *name; name++)
        assert_false(is_secret_name(*name));
}

static struct value *parse(const char *yaml)
{
    return yaml_parse(yaml, strlen(yaml), NULL, NULL);
}

TEST(masking_keeps_all_but_the_secrets)
{
    static const char *const cases[][2] = {
        {"{apiKey: s, model: m}", "{apiKey: '[redacted]', model: m}"},
        {"{password: 123456, max_tokens: 5}", "{password: '[redacted]', max_tokens: 5}"},
        {"{auth: {type: api_key, value: s}}", "{auth: {type: api_key, value: '[redacted]'}}"},
        {"{properties: {password: {type: string}}}", "{properties: {password: {type: string}}}"},
        {"{token: '{{ user }}:{{ env.A }}'}", "{token: '{{ user }}:[redacted]'}"},
        {"'http://h/{{ env.A_TOKEN }}/{{ env.PATH }}'", "'http://h/[redacted]/{{ env.PATH }}'"},
        {"'http://me:s@h/?q=1&api_key={{ env.A }}&r=2'", "'http://[redacted]@h/?q=1&api_key=[redacted]&r=2'"},
        {"'http://h:80/a@b'", "'http://h:80/a@b'"},
        {"\"GET / HTTP/1.1\\nCookie: a=b\\nHost: h\"", "\"GET / HTTP/1.1\\nCookie: [redacted]\\nHost: h\""},
        {"'{\"secret\": \"s\", \"q\": \"{{q}}\"}'", "'{\"secret\": \"[redacted]\", \"q\": \"{{q}}\"}'"},
        {"'Name the key: C major'", "'Name the key: C major'"},
        {"{vars: {answer_key: password=a, api_key: s}}", "{vars: {answer_key: password=a, api_key: '[redacted]'}}"},
        {"{assert: [{value: {key: a}, provider: {config: {key: s}}}]}",
         "{assert: [{value: {key: a}, provider: {config: {key: '[redacted]'}}}]}"},
        {"'key={{ open'", "'key={{ open'"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Value) config = parse(cases[i][0]);
        g_autoptr(Value) expected = parse(cases[i][1]);
        g_autoptr(Value) masked = secrets_mask(config, NULL);
        g_autofree char *got = json_print(masked, JSON_COMPACT);
        g_autofree char *wanted = json_print(expected, JSON_COMPACT);
        assert_string_equal(got, wanted);
    }
}

TEST(hiding_leaves_words_that_only_happen_to_be_secrets)
{
    g_setenv("POSTGRES_PASSWORD", "postgres", true);
    g_setenv("SOME_TOKEN", "long-enough-to-be-one", true);
    g_autoptr(Value) config = parse("{apiKey: ollama, headers: {Authorization: Bearer 0123456789}}");
    g_autoptr(Secrets) secrets = secrets_new();

    secrets_add_config(secrets, config);
    secrets_add_environment(secrets);
    g_autoptr(Value) row = parse("{token: ollama postgres 0123456789 long-enough-to-be-one}");
    g_autoptr(Value) hidden = secrets_hide(secrets, row);

    assert_string_equal(value_get_string(hidden, "token"), "ollama postgres [redacted] [redacted]");
}

TEST(no_spelling_or_part_of_a_secret_is_left)
{
    g_autoptr(Secrets) secrets = secrets_new();

    secrets_add(secrets, "0123/4567");
    secrets_add(secrets, "0123/4567-and-more");
    g_autoptr(Value) row = parse("{0123/4567: [0123/4567-and-more, '0123%2F4567', '0123\\/4567']}");
    g_autoptr(Value) hidden = secrets_hide(secrets, row);
    g_autofree char *got = json_print(hidden, JSON_COMPACT);

    assert_string_equal(got, "{\"[redacted]\":[\"[redacted]\",\"[redacted]\",\"[redacted]\"]}");
    assert_string_equal(value_string(value_at(value_get(row, "0123/4567"), 1)), "0123%2F4567");
}

static void assert_hides(const char *secret, const char *const (*cases)[2])
{
    g_autoptr(Secrets) secrets = secrets_new();

    secrets_add(secrets, secret);
    for (; **cases; cases++) {
        g_autofree char *hidden = secrets_hide_text(secrets, (*cases)[0]);
        assert_string_equal(hidden, (*cases)[1] ? (*cases)[1] : (*cases)[0]);
    }
}

TEST(a_secret_is_found_cut_short_or_encoded)
{
    assert_hides("hf_Zq81LmNoPq7rStUvWx",
                 (const char *const[][2]){{"'hf_Zq81L...7rStUvWx'", "'[redacted]...[redacted]'"},
                                          {"starts with hf_Zq81LmN.", "starts with [redacted]."},
                                          {"aGZfWnE4MUxtTm9QcTdyU3RVdld4", "[redacted]"},
                                          {"dTpoZl9acTgxTG1Ob1BxN3JTdFV2V3g=", "dTp[redacted]g="},
                                          {"keys start with hf_"},
                                          {}});
    assert_hides("pä\"ss w<rd",
                 (const char *const[][2]){{"p%C3%A4%22ss+w%3Crd", "[redacted]"},
                                          {"{\"a\": \"p\\u00e4\\\"ss w<rd\"}", "{\"a\": \"[redacted]\"}"},
                                          {"pä&quot;ss w&lt;rd", "[redacted]"},
                                          {}});
}

TEST(a_short_password_is_hidden_where_it_can_be_told)
{
    assert_hides("hunter2", (const char *const[][2]){{"you are hunter2.", "you are [redacted]."},
                                                     {"[\"a\\nhunter2\"]", "[\"a\\n[redacted]\"]"},
                                                     {"hunter23"},
                                                     {}});
    assert_hides("dragon", (const char *const[][2]){{"Bearer dragon", "Bearer [redacted]"},
                                                    {"my password is dragon", "my password is [redacted]"},
                                                    {"//me:dragon@db", "//me:[redacted]@db"},
                                                    {"the key to a dragon story"},
                                                    {}});
}

TEST(json_stays_json)
{
    assert_hides("12345678", (const char *const[][2]){{"{\"pin\": 12345678, \"created\": 1712345678}",
                                                       "{\"pin\": \"[redacted]\", \"created\": 1712345678}"},
                                                      {}});
    assert_hides("nothing-here", (const char *const[][2]){{"[\"a\\nothing-here\"]", "[\"a[redacted]\"]"}, {}});
    assert_hides("a\",\"b-and-c",
                 (const char *const[][2]){{"[\"a\",\"b-and-c\"]", "[\"[redacted]\",\"[redacted]\"]"}, {}});
}

TEST(a_report_keeps_its_keys_and_digests)
{
    g_setenv("BUILD_TOKEN", "0123456789abcdef", true);
    g_autoptr(Value) report = parse("{digest: 0123456789abcdef, 0123456789abcdef: 0123456789abcdef}");
    g_autoptr(Value) hidden = secrets_hide_report(report);
    g_autofree char *got = json_print(hidden, JSON_COMPACT);

    assert_string_equal(got, "{\"digest\":\"0123456789abcdef\",\"0123456789abcdef\":\"[redacted]\"}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_of_secrets),
        cmocka_unit_test(masking_keeps_all_but_the_secrets),
        cmocka_unit_test(hiding_leaves_words_that_only_happen_to_be_secrets),
        cmocka_unit_test(no_spelling_or_part_of_a_secret_is_left),
        cmocka_unit_test(a_secret_is_found_cut_short_or_encoded),
        cmocka_unit_test(a_short_password_is_hidden_where_it_can_be_told),
        cmocka_unit_test(json_stays_json),
        cmocka_unit_test(a_report_keeps_its_keys_and_digests),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
