#include "runner/promptfoo/config/tests.h"

#include "core/value_loading.h"
#include "runner/promptfoo/config/references.h"
#include "runner/promptfoo/config/sheet.h"
#include "runner/promptfoo/config/source.h"
#include "runner/promptfoo/config/targets.h"
#include "runner/promptfoo/template/coerce.h"

#include <string.h>

static const char *const test_keys[] = {
    "vars",    "assert",         "description",           "options", "threshold", "metadata", "provider", "providers",
    "prompts", "providerOutput", "assertScoringFunction", NULL,
};

/* Any other option is a setting for the provider. */
static const char *const *const own_options =
    KEYS("transform", "postprocess", "transformVars", "prefix", "suffix", "provider", "rubricPrompt", "repeat",
         "minPassRate", "storeOutputAs", "disableVarExpansion", "disableDefaultAsserts", "disableConversationVar",
         "runSerially");

static struct value *load_vars_files(const struct value *references, GError **error)
{
    g_autoptr(Value) list = config_as_list(references);
    g_autoptr(Value) vars = value_new_map();

    VALUE_EACH (reference, list) {
        if (!value_is(reference, VALUE_STRING) && !value_check_kind(references, VALUE_MAP, "vars", error))
            return NULL;
        g_autoptr(Value) files = source_load_items(reference, error);
        if (!files)
            return NULL;
        VALUE_EACH (file, files) {
            if (!value_check_kind(file, VALUE_MAP, "a file of vars", error))
                return NULL;
            value_merge(vars, file);
        }
    }
    return g_steal_pointer(&vars);
}

/* Adds the variable to `choices`, or the files that it matches. Their names stay relative to the config. */
static bool add_choices(const char *folder, const struct value *variable, struct value *choices, GError **error)
{
    if (!source_reference(variable) || source_is_script(variable)) {
        g_autoptr(Value) script = source_reference(variable) ? source_script(variable, folder, NULL, error) : NULL;
        value_append(choices, variable);
        return script || !source_reference(variable);
    }
    const char *pattern = source_reference(variable);
    g_autoptr(Value) paths = source_glob(folder, pattern, value_place(variable), error);
    size_t skipped = g_path_is_absolute(pattern) || strcmp(folder, ".") == 0 ? 0 : strlen(folder) + 1;

    VALUE_EACH (path, paths)
        value_append_take(choices, value_new_format("file://%s", value_string(path) + skipped));
    return paths != NULL;
}

static bool names_files(const struct value *variable)
{
    bool found = source_reference(variable);

    for (size_t i = 0; value_is(variable, VALUE_LIST) && i < value_count(variable); i++)
        found |= source_reference(value_at(variable, i)) != NULL;
    return found;
}

static struct value *check_vars(const struct test_loader *loader, const struct value *written, GError **error)
{
    g_autoptr(Value) vars = value_is(written, VALUE_MAP) ? value_ref(written) : load_vars_files(written, error);
    g_autoptr(Value) result = value_ref(vars);

    VALUE_EACH (variable, vars) {
        if (!names_files(variable))
            continue;
        g_autoptr(Value) items = config_as_list(variable);
        g_autoptr(Value) choices = value_new_list();
        VALUE_EACH (item, items)
            if (!add_choices(loader->config->folder, item, choices, error))
                return NULL;
        bool is_one = value_is(variable, VALUE_STRING) && value_count(choices) == 1;
        value_update_take(&result, variable_index, value_ref(is_one ? value_at(choices, 0) : choices));
    }
    return g_steal_pointer(&result);
}

static struct value *check_assertions(const struct value *written, GError **error)
{
    if (!names_files(written))
        return value_check_kind(written, VALUE_LIST, "assert", error) ? value_ref(written) : NULL;
    g_autoptr(Value) items = config_as_list(written);
    g_autoptr(Value) assertions = value_new_list();

    VALUE_EACH (item, items) {
        g_autoptr(Value) loaded = source_reference(item) ? source_load_items(item, error) : config_as_list(item);
        if (!loaded)
            return NULL;
        value_append_flat(assertions, loaded);
    }
    return g_steal_pointer(&assertions);
}

static struct value *check_options(const struct test_loader *loader, const struct value *written, GError **error)
{
    static const char *const texts[] = {"prefix", "suffix", "storeOutputAs"};
    const struct value *grader = value_get(written, "provider");

    if (!value_check_kind(written, VALUE_MAP, "options", error) ||
        !config_check_keys(loader->config, written, own_options, NULL, error))
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (coerce_is_present(value_get(written, texts[i])) &&
            !value_check_kind(value_get(written, texts[i]), VALUE_STRING, texts[i], error))
            return NULL;
    if (!source_reference(grader))
        return value_ref(written);
    struct value *description = targets_describe_one(loader->config, grader, error);
    struct value *options = description ? value_copy(written) : NULL;
    if (options)
        value_set_take(options, "provider", description);
    return options;
}

static struct value *check_member(const struct test_loader *loader, const char *key, const struct value *member,
                                  GError **error)
{
    static const struct {
        const char *key;
        enum value_kind kind;
    } kinds[] = {{"metadata", VALUE_MAP},
                 {"threshold", VALUE_NUMBER},
                 {"providers", VALUE_LIST},
                 {"prompts", VALUE_LIST},
                 {"assertScoringFunction", VALUE_STRING}};

    if (strcmp(key, "vars") == 0)
        return check_vars(loader, member, error);
    if (strcmp(key, "assert") == 0)
        return check_assertions(member, error);
    if (strcmp(key, "options") == 0)
        return check_options(loader, member, error);
    if (strcmp(key, "provider") == 0)
        return targets_describe_one(loader->config, member, error);
    if (strcmp(key, "description") == 0)
        return coerce_text(member);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (strcmp(key, kinds[i].key) == 0 && !value_check_kind(member, kinds[i].kind, key, error))
            return NULL;
    return value_ref(member);
}

/* Such as a row of plain data, whose test would have no variables and check nothing. */
static bool has_only_strange_keys(const struct value *test)
{
    bool strange = false;
    const char *key;

    if (value_get(test, "vars") || value_get(test, "assert"))
        return false;
    for (size_t i = 0; (key = value_key_at(test, i)); i++) {
        if (nearest_word(key, test_keys) && strcmp(key, "description") != 0)
            return false;
        strange |= !nearest_word(key, test_keys) && !g_str_has_prefix(key, "x-");
    }
    return strange;
}

struct value *tests_check(const struct test_loader *loader, const struct value *test, GError **error)
{
    g_autoptr(Value) changed = NULL;

    if (!value_check_kind(test, VALUE_MAP, "a test", error))
        return NULL;
    if (has_only_strange_keys(test)) {
        fail_at(error, value_place(test), "this test has neither 'vars' nor 'assert'");
        fail_hint(error, "put its variables under 'vars'");
        return NULL;
    }
    if (!config_refuse_stray_assertions(test, "assertions", "the test", error) ||
        !config_refuse_stray_assertions(value_get(test, "options"), "assert", "the test", error) ||
        !config_check_keys(loader->config, test, test_keys, "a test", error))
        return NULL;
    VALUE_EACH (member, test) {
        const char *key = value_key_at(test, member_index);
        g_autoptr(Value) checked = coerce_is_present(member) ? check_member(loader, key, member, error) : NULL;

        if (!checked && coerce_is_present(member))
            return NULL;
        if (checked == member)
            continue;
        changed = changed ? changed : value_copy(test);
        if (checked)
            value_set(changed, key, checked);
        else
            value_remove(changed, key);
    }
    return value_ref(changed ? changed : test);
}

static struct value *generate_tests(const struct test_loader *loader, const struct value *reference,
                                    const struct value *settings, GError **error)
{
    g_autoptr(Value) request = source_script(reference, NULL, "generate_tests", error);
    g_autoptr(Value) arguments = settings ? VALUES(settings) : value_new_list();

    if (!request)
        return NULL;
    value_set_bool(request, "orValue", true);
    return source_call(loader->engine, request, arguments, value_place(reference), error);
}

static struct value *read_tests_file(const struct test_loader *loader, const char *path, struct place place,
                                     GError **error)
{
    if (source_has_extension(path, ".csv .tsv"))
        return sheet_load_tests(path, loader->types, error);
    if (source_has_extension(path, ".xlsx .xls")) {
        fail_at(error, place, "tests in Excel files are not supported");
        fail_hint(error, "save the sheet as CSV");
        return NULL;
    }
    g_autoptr(Value) loaded = source_load(path, place, error);

    return loaded ? references_resolve(loaded, path, error) : NULL;
}

static bool add_checked(const struct test_loader *loader, const struct value *written, struct value *tests,
                        GError **error)
{
    g_autoptr(Value) list = config_as_list(written);

    if (value_count(tests) + value_count(list) > TABLE_ROWS_MAX)
        return fail_at(error, value_place(written), "this goes past the limit of %d tests", TABLE_ROWS_MAX);
    VALUE_EACH (test, list) {
        struct value *checked = tests_check(loader, test, error);
        if (!checked)
            return false;
        value_append_take(tests, checked);
    }
    return written != NULL;
}

static bool add_from_files(const struct test_loader *loader, const struct value *reference,
                           const struct value *settings, struct value *tests, GError **error)
{
    if (source_is_script(reference)) {
        g_autoptr(Value) generated = generate_tests(loader, reference, settings, error);
        return add_checked(loader, generated, tests, error);
    }
    g_autoptr(Value) paths = source_files(reference, error);

    VALUE_EACH (path, paths) {
        g_autoptr(Value) loaded = read_tests_file(loader, value_string(path), value_place(reference), error);
        if (!add_checked(loader, loaded, tests, error))
            return false;
    }
    return paths != NULL;
}

static bool add_entry(const struct test_loader *loader, const struct value *entry, struct value *tests, GError **error)
{
    const struct value *reference = value_is(entry, VALUE_MAP) ? value_get(entry, "path") : entry;
    size_t before = value_count(tests);

    if (!value_is(reference, VALUE_STRING))
        return value_check_kind(entry, VALUE_MAP, "a test", error) && add_checked(loader, entry, tests, error);
    if (!add_from_files(loader, reference, value_get(entry, "config"), tests, error))
        return false;
    return value_count(tests) > before ||
           fail_at(error, value_place(reference), "%s holds no tests", source_path(reference));
}

static struct value *load_entries(const struct test_loader *loader, const struct value *written, GError **error)
{
    g_autoptr(Value) entries = config_as_list(written);
    g_autoptr(Value) tests = value_new_list();

    VALUE_EACH (entry, entries)
        if (!add_entry(loader, entry, tests, error))
            return NULL;
    return g_steal_pointer(&tests);
}

/* `over`, with the vars, options, metadata and assertions of `under` below its own, and any of `keys` that it lacks. */
static struct value *stack_tests(const struct value *under, const struct value *over, const char *const *keys,
                                 bool with_assertions)
{
    struct value *test = value_copy(over);

    for (const char *const *key = KEYS("vars", "options", "metadata", with_assertions ? "assert" : NULL); *key; key++)
        if (value_get(under, *key))
            value_set_take(test, *key, config_overlay(value_get(under, *key), value_get(over, *key)));
    for (; *keys; keys++)
        if (value_get(under, *keys) && !value_get(test, *keys))
            value_set(test, *keys, value_get(under, *keys));
    return test;
}

struct value *tests_inherit(const struct value *defaults, const struct value *test)
{
    struct value *whole =
        stack_tests(defaults, test, KEYS("threshold", "provider", "providers", "prompts", "assertScoringFunction"),
                    !value_get_bool(value_get(test, "options"), "disableDefaultAsserts"));

    value_ensure(whole, "vars", VALUE_MAP);
    return whole;
}

struct value *tests_provider_settings(const struct value *test)
{
    struct value *settings = value_copy(value_get(test, "options"));

    for (const char *const *key = own_options; settings && *key; key++)
        value_remove(settings, *key);
    return settings;
}

static void add_scenario_test(const struct test_loader *loader, const struct value *setting, const struct value *test,
                              size_t conversation, struct value *tests)
{
    const struct value *description = value_get(value_get(loader->config->root, "defaultTest"), "description");
    struct value *whole = value_append_take(tests, stack_tests(setting, test, test_keys, true));
    g_autoptr(Value) metadata = value_new_map();

    value_set_take(metadata, "conversationId", value_new_format("__scenario_%zu__", conversation));
    value_set_take(whole, "metadata", config_overlay(metadata, value_get(whole, "metadata")));
    if (value_is(description, VALUE_STRING) && !value_get(whole, "description"))
        value_set(whole, "description", description);
}

static bool add_scenario(const struct test_loader *loader, const struct value *scenario, size_t *conversations,
                         struct value *tests, GError **error)
{
    if (!value_check_kind(scenario, VALUE_MAP, "a scenario", error) ||
        !config_check_keys(loader->config, scenario, KEYS("description", "config", "tests"), "a scenario", error))
        return false;
    g_autoptr(Value) settings = load_entries(loader, value_get(scenario, "config"), error);
    g_autoptr(Value) own = settings ? load_entries(loader, value_get(scenario, "tests"), error) : NULL;
    if (!own)
        return false;
    if (value_count(settings) == 0)
        return fail_at(error, value_place(scenario), "a scenario needs at least one set of variables under 'config'");
    if (value_count(own) == 0)
        value_append_take(own, value_new_map());
    if (value_count(tests) + value_count(settings) * value_count(own) > SCENARIO_TESTS_MAX)
        return fail_at(error, value_place(scenario), "this scenario goes past the limit of %d tests",
                       SCENARIO_TESTS_MAX);
    VALUE_EACH (setting, settings) {
        VALUE_EACH (test, own)
            add_scenario_test(loader, setting, test, *conversations, tests);
        ++*conversations;
    }
    return true;
}

struct value *tests_load(const struct test_loader *loader, GError **error)
{
    g_autoptr(Value) tests = load_entries(loader, value_get(loader->config->root, "tests"), error);
    size_t conversations = 0;

    if (!tests)
        return NULL;
    VALUE_EACH (entry, value_get(loader->config->root, "scenarios")) {
        g_autoptr(Value) scenarios = value_string(entry) ? source_load_items(entry, error) : config_as_list(entry);
        if (!scenarios)
            return NULL;
        VALUE_EACH (scenario, scenarios)
            if (!add_scenario(loader, scenario, &conversations, tests, error))
                return NULL;
    }
    if (value_count(tests) == 0 && value_count(value_get(loader->config->root, "scenarios"))) {
        fail_at(error, value_place(value_get(loader->config->root, "scenarios")), "these files hold no scenarios");
        return NULL;
    }
    if (value_count(tests) == 0)
        value_append_take(tests, value_new_map());
    return g_steal_pointer(&tests);
}

static size_t count_choices(const struct value *test, const struct value *variable)
{
    bool expands = value_is(variable, VALUE_LIST) && value_is(value_at(variable, 0), VALUE_STRING) &&
                   !value_get_bool(value_get(test, "options"), "disableVarExpansion");

    return expands ? value_count(variable) : 0;
}

double tests_count_cases(const struct value *test)
{
    double count = 1;

    VALUE_EACH (variable, value_get(test, "vars"))
        count *= (double)MAX(count_choices(test, variable), 1);
    return count;
}

struct value *tests_case_vars(const struct value *test, size_t index)
{
    const struct value *vars = value_get(test, "vars");
    struct value *chosen = value_ref(vars);

    for (size_t i = value_count(vars); i > 0; i--) {
        size_t count = count_choices(test, value_at(vars, i - 1));
        if (count == 0)
            continue;
        value_update_take(&chosen, i - 1, value_ref(value_at(value_at(vars, i - 1), index % count)));
        index /= count;
    }
    return chosen;
}
