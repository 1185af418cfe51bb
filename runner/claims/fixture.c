#include "runner/claims/fixture.h"

#include "core/file.h"
#include "core/version.h"
#include "core/yaml.h"
#include "runner/claims/experiment.h"
#include "runner/gateway/network.h"
#include "runner/gateway/script.h"
#include "runner/mellea/provider.h"

#include <string.h>

enum { CLAIMS_MAX = 1000 * 1000, TIMEOUT_MAX_S = 24 * 60 * 60 };

static const char *const fixture_keys[] = {"entry",   "heading",     "description", "providers", "setup",
                                           "plugins", "defaultTest", "tests",       NULL};
static const char *const test_keys[] = {"id",         "description", "probe",       "assert",        "replies", "vars",
                                        "mellea",     "providers",   "timeout",     "quirk",         "watch",   "says",
                                        "correction", "options",     "allow_hosts", EXPERIMENT_KEYS, NULL};

struct typed_key {
    const char *key;
    enum value_kind kind;
};

/* What the claims of one test share. */
struct test {
    struct value *source;
    struct checklist *checklist;
    struct value *script;
    struct experiment *experiment;
};

static void test_free(void *data)
{
    struct test *test = data;

    g_clear_pointer(&test->checklist, checklist_free);
    g_clear_pointer(&test->script, value_unref);
    g_clear_pointer(&test->experiment, experiment_free);
    value_unref(test->source);
    g_free(test);
}

static void claim_clear(void *data)
{
    struct claim *claim = data;

    g_free(claim->key);
}

void fixture_free(struct fixture *fixture)
{
    g_array_unref(fixture->claims);
    g_ptr_array_unref(fixture->tests);
    value_unref(fixture->source);
    g_free(fixture->path);
    g_free(fixture->name);
    g_free(fixture);
}

static bool check_kinds(const struct value *map, const struct typed_key *fields, GError **error)
{
    for (; fields->key; fields++) {
        const struct value *member = value_get(map, fields->key);
        g_autofree char *what = member && !value_is(member, fields->kind) ? g_strdup_printf("'%s'", fields->key) : NULL;
        if (what)
            return value_check_kind(member, fields->kind, what, error);
    }
    return true;
}

static bool is_blank(const char *text)
{
    return !text || !text[strspn(text, " \t\n")];
}

static bool require(const struct value *map, const char *key, const char *owner, const char *hint, GError **error)
{
    const struct value *member = value_get(map, key);

    if (value_count(member) || !is_blank(value_string(member)))
        return true;
    fail_at(error, value_place(member ? member : map), "%s has no '%s'", owner, key);
    return fail_hint(error, "%s", hint);
}

/* Names go into commands, file formats and the KB's stamps, so they stay on one line. */
static bool check_name(const struct value *name, const char *what, GError **error)
{
    const char *text = value_string(name);

    for (size_t i = 0; i < value_string_length(name); i++)
        if (g_ascii_iscntrl(text[i]) || text[i] == '@')
            return fail_at(error, value_place(name), "%s cannot hold '@', a line break or a control code", what);
    return true;
}

static bool check_words(const struct value *says, GError **error)
{
    bool is_list = value_is(says, VALUE_LIST);

    if (is_list && !value_count(says))
        return fail_at(error, value_place(says), "'says' is empty");
    for (size_t i = 0; says && i < MAX(is_list ? value_count(says) : 1, 1); i++) {
        const struct value *words = is_list ? value_at(says, i) : says;
        if (!value_check_kind(words, VALUE_STRING, "'says'", error))
            return false;
        if (is_blank(value_string(words)))
            return fail_at(error, value_place(words), "'says' is empty");
    }
    return true;
}

static bool check_correction(const struct value *correction, GError **error)
{
    return !correction ||
           (value_check_keys(correction, (const char *[]){"text", "says", NULL}, error) &&
            check_kinds(correction, (struct typed_key[]){{"text", VALUE_STRING}, {0}}, error) &&
            require(correction, "text", "this correction", "write what the document should say instead", error) &&
            check_words(value_get(correction, "says"), error));
}

static bool check_limits(const struct value *test, GError **error)
{
    const struct value *range = value_get(test, "mellea");
    double timeout = value_get_number(test, "timeout", 1);

    VALUE_EACH (host, value_get(test, "allow_hosts"))
        if (!network_check_host(value_string(host), value_place(host), error))
            return false;
    if (!(timeout >= 0.001 && timeout <= TIMEOUT_MAX_S))
        return fail_at(error, value_place(value_get(test, "timeout")), "'timeout' is in seconds, above 0 and up to %d",
                       TIMEOUT_MAX_S);
    if (!range || version_range_is_valid(value_string(range)))
        return true;
    fail_at(error, value_place(range), "'%s' is not a range of versions", value_string(range));
    return fail_hint(error, "write conditions such as \">=0.5, <0.8\"");
}

static bool check_test_form(const struct value *test, const char *what, GError **error)
{
    static const struct typed_key fields[] = {
        {"id", VALUE_STRING},        {"description", VALUE_STRING},
        {"probe", VALUE_STRING},     {"assert", VALUE_LIST},
        {"vars", VALUE_MAP},         {"providers", VALUE_LIST},
        {"mellea", VALUE_STRING},    {"timeout", VALUE_NUMBER},
        {"quirk", VALUE_BOOL},       {"watch", VALUE_BOOL},
        {"correction", VALUE_MAP},   {"options", VALUE_MAP},
        {"allow_hosts", VALUE_LIST}, {0},
    };

    return value_check_kind(test, VALUE_MAP, what, error) && value_check_keys(test, test_keys, error) &&
           check_kinds(test, fields, error) && check_words(value_get(test, "says"), error) &&
           value_check_keys(value_get(test, "options"), (const char *[]){"provider", "rubricPrompt", NULL}, error) &&
           check_correction(value_get(test, "correction"), error) && check_limits(test, error);
}

static struct value *apply_defaults(const struct value *test, const struct value *defaults)
{
    struct value *merged = value_copy(test);

    VALUE_EACH (shared, defaults) {
        const char *key = value_key_at(defaults, shared_index);
        const struct value *own = value_get(test, key);

        if (!own)
            value_set(merged, key, shared);
        else if (g_str_equal(key, "vars"))
            value_merge(value_set_take(merged, key, value_copy(shared)), own);
        else if (g_str_equal(key, "assert")) {
            struct value *all = value_set_take(merged, key, value_copy(own));
            VALUE_EACH (assertion, shared)
                value_append(all, assertion);
        }
    }
    return merged;
}

static bool load_test(struct test *test, const struct fixture *fixture, struct assertion_table *assertions,
                      GError **error)
{
    const struct value *source = test->source;
    const struct value *replies = value_get(source, "replies");
    g_autofree char *folder = g_path_get_dirname(fixture->path);

    if (!require(source, "id", "this claim", "the baseline knows a claim by its id, such as 'id: default-is-lazy'",
                 error) ||
        !check_name(value_get(source, "id"), "an id", error) ||
        (fixture->judged &&
         !require(source, "assert", "this claim", "a claim without assertions could never fail", error)) ||
        !experiment_load(source, &test->experiment, error))
        return false;
    if (!value_get(source, "arms") && !require(source, "probe", "this claim", "a probe is the Python to run", error))
        return false;
    if (replies && !(test->script = script_load(replies, error)))
        return false;
    if (!value_count(value_get(source, "assert")))
        return true;
    test->checklist = checklist_load(assertions, value_get(source, "assert"), CHECKLIST_FIXTURE, folder, error);
    return test->checklist != NULL;
}

static bool read_provider(const struct value *provider, struct claim *claim, GError **error)
{
    bool is_map = value_is(provider, VALUE_MAP);
    const struct value *id = is_map ? value_get(provider, "id") : provider;
    const struct value *config = value_get(provider, "config");

    if (is_map && !(value_check_keys(provider, (const char *[]){"id", "config", NULL}, error) &&
                    value_check_kind(config, VALUE_MAP, "'config'", error) &&
                    value_check_keys(config, (const char *[]){"model", NULL}, error) &&
                    value_check_kind(value_get(config, "model"), VALUE_STRING, "'model'", error) &&
                    require(provider, "id", "this provider", "use mellea:ollama or mellea:openai", error)))
        return false;
    if (!value_check_kind(id, VALUE_STRING, "a provider", error))
        return false;
    claim->provider = value_string(id);
    claim->model = value_get_string(config, "model");
    return g_strv_contains(mellea_provider_ids, claim->provider) ||
           fail_unknown(error, value_place(id), "provider", claim->provider, mellea_provider_ids);
}

static bool add_claims(struct fixture *fixture, const struct test *test, GError **error)
{
    const struct value *own = value_get(test->source, "providers");
    const struct value *providers = own ? own : value_get(fixture->source, "providers");
    size_t first = fixture->claims->len;

    if (providers && !value_count(providers))
        return fail_at(error, value_place(providers), "'providers' is empty, so nothing would run");
    for (size_t i = 0; i < MAX(value_count(providers), 1); i++) {
        struct claim claim = {
            .fixture = fixture,
            .id = value_get_string(test->source, "id"),
            .provider = mellea_provider_ids[0],
            .test = test->source,
            .checklist = test->checklist,
            .script = test->script,
            .experiment = test->experiment,
        };
        if (providers && !read_provider(value_at(providers, i), &claim, error))
            return false;
        for (size_t earlier = first; earlier < fixture->claims->len; earlier++)
            if (g_str_equal(g_array_index(fixture->claims, struct claim, earlier).provider, claim.provider))
                return fail_at(error, value_place(value_at(providers, i)), "%s is listed twice", claim.provider);
        claim.key = g_strconcat(claim.id, "@", claim.provider, NULL);
        g_array_append_val(fixture->claims, claim);
    }
    return true;
}

static bool load_tests(struct fixture *fixture, struct assertion_table *assertions, GError **error)
{
    const struct value *tests = value_get(fixture->source, "tests");
    const struct value *defaults = value_get(fixture->source, "defaultTest");
    g_autoptr(Value) ids = value_new_map();

    if (value_count(tests) > CLAIMS_MAX)
        return fail_at(error, value_place(tests), "more claims than the limit of %d", CLAIMS_MAX);
    if (defaults && !check_test_form(defaults, "'defaultTest'", error))
        return false;
    VALUE_EACH (source, tests) {
        if (!check_test_form(source, "a claim", error))
            return false;
        struct test *test = g_new0(struct test, 1);
        test->source = apply_defaults(source, defaults);
        g_ptr_array_add(fixture->tests, test);
        if (!load_test(test, fixture, assertions, error) || !add_claims(fixture, test, error))
            return false;

        const struct value *id = value_get(test->source, "id");
        const struct value *earlier = value_get(ids, value_string(id));
        if (earlier) {
            fail_at(error, value_place(id), "two claims have the id '%s'", value_string(id));
            return fail_hint(error, "the first is on line %u", value_place(earlier).line);
        }
        value_set(ids, value_string(id), id);
    }
    return true;
}

static bool load_plugins(const struct fixture *fixture, struct assertion_table *assertions, GError **error)
{
    VALUE_EACH (plugin, value_get(fixture->source, "plugins")) {
        if (!value_check_kind(plugin, VALUE_STRING, "a plugin", error))
            return false;
        g_autofree char *path = file_beside(fixture->path, value_string(plugin));
        if (!assertion_table_load_plugin(assertions, path, value_place(plugin), error))
            return false;
    }
    return true;
}

static bool check_fixture_form(const struct value *source, GError **error)
{
    static const struct typed_key fields[] = {
        {"entry", VALUE_STRING}, {"heading", VALUE_STRING}, {"description", VALUE_STRING}, {"providers", VALUE_LIST},
        {"setup", VALUE_STRING}, {"plugins", VALUE_LIST},   {"tests", VALUE_LIST},         {0},
    };

    if (value_get(source, "prompts") && !value_get(source, "entry")) {
        fail_at(error, value_place(source), "this is a promptfoo config, not a fixture");
        return fail_hint(error, "run it with 'stilltrue eval -c FILE'");
    }
    return value_check_kind(source, VALUE_MAP, "a fixture", error) && value_check_keys(source, fixture_keys, error) &&
           check_kinds(source, fields, error) &&
           require(source, "entry", "this fixture", "name the KB entry that it tests, such as 'entry: KB3'", error) &&
           check_name(value_get(source, "entry"), "an entry", error) &&
           require(source, "tests", "this fixture", "list at least one claim", error);
}

struct fixture *fixture_load(const char *path, struct assertion_table *assertions, bool judged, GError **error)
{
    struct fixture *fixture = g_new0(struct fixture, 1);

    fixture->path = g_strdup(path);
    fixture->judged = judged;
    fixture->source = yaml_load(path, error);
    fixture->entry = value_get_string(fixture->source, "entry");
    fixture->tests = g_ptr_array_new_with_free_func(test_free);
    fixture->claims = g_array_new(false, false, sizeof(struct claim));
    g_array_set_clear_func(fixture->claims, claim_clear);
    if (fixture->source && check_fixture_form(fixture->source, error) && load_plugins(fixture, assertions, error) &&
        load_tests(fixture, assertions, error))
        return fixture;
    fixture_free(fixture);
    return NULL;
}
