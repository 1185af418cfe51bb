#include "runner/promptfoo/config/config.h"

#include "core/file.h"
#include "core/text.h"
#include "runner/promptfoo/config/dotenv.h"
#include "runner/promptfoo/config/references.h"
#include "runner/promptfoo/config/source.h"
#include "runner/promptfoo/template/coerce.h"

#include <string.h>

static const char *const config_keys[] = {
    "description",     "tags",
    "providers",       "targets",
    "prompts",         "tests",
    "scenarios",       "defaultTest",
    "evaluateOptions", "commandLineOptions",
    "outputPath",      "env",
    "plugins",         "metadata",
    "sharing",         "writeLatestResults",
    "derivedMetrics",  "assertionTemplates",
    "extensions",      "redteam",
    "nunjucksFilters", "tracing",
    "definitions",     "$schema",
    "basePath",        NULL,
};
static const char *const map_keys[] = {"evaluateOptions", "commandLineOptions", "env", "tags", NULL};

struct value *config_as_list(const struct value *item)
{
    if (value_is(item, VALUE_LIST))
        return value_ref(item);
    struct value *list = value_set_place(value_new_list(), value_place(item));

    if (coerce_is_present(item))
        value_append(list, item);
    return list;
}

struct value *config_overlay(const struct value *under, const struct value *over)
{
    if (value_count(under) == 0 || value_count(over) == 0)
        return value_ref(value_count(over) || !under ? over : under);
    struct value *merged = value_copy(under);

    if (value_is(over, VALUE_MAP))
        value_merge(merged, over);
    else
        value_append_flat(merged, over);
    return merged;
}

bool config_check_keys(struct config *config, const struct value *map, const char *const *known, const char *what,
                       GError **error)
{
    const char *key;

    for (size_t i = 0; (key = value_key_at(map, i)); i++) {
        if (g_strv_contains(known, key) || g_str_has_prefix(key, "x-") || value_get(config->warned, key))
            continue;
        if (nearest_word(key, known))
            return fail_unknown(error, value_key_place(map, i), "key", key, known);
        if (!what)
            continue;
        struct place place = value_key_place(map, i);
        g_autofree char *message = g_strdup_printf("ignoring the unknown key '%s' of %s (%s:%u)", key, what,
                                                   place.file ? place.file : "generated", place.line);
        g_autofree char *printable = text_printable(message, strlen(message));
        g_printerr("warning: %s\n", printable);
        value_set_bool(config->warned, key, true);
    }
    return true;
}

bool config_refuse_stray_assertions(const struct value *map, const char *key, const char *owner, GError **error)
{
    if (!value_count(value_get(map, key)))
        return true;
    fail_at(error, value_place(value_get(map, key)), "the assertions under this '%s' would never be checked", key);
    return fail_hint(error, "they belong under 'assert', directly in %s", owner);
}

/* `tag` starts with "{{" and is `length` long. */
static bool is_ready_env_tag(struct config *config, const char *tag, size_t length)
{
    const char *start = tag + 2 + strspn(tag + 2, " \t\n");

    if (strncmp(start, "env.", strlen("env.")) != 0 && strncmp(start, "env[", strlen("env[")) != 0)
        return false;
    start += strlen("env.");
    start += strspn(start, "'\"");
    g_autofree char *name = g_strndup(start, strcspn(start, " \t\n'\"|.[]}~+"));
    secrets_add_variable(config->secrets, name, value_get_string(config->env, name), SECRETS_SHOWN);
    return value_get(config->env, name) || memchr(tag, '|', length);
}

static struct value *fill_env_in_text(struct config *config, const struct value *text, GError **error)
{
    const char *copied = value_string(text);
    const char *close;

    if (!template_has_tags(text) || !strstr(copied, "env"))
        return value_ref(text);
    g_autoptr(GString) out = g_string_new(NULL);
    for (const char *tag = copied; (tag = strstr(tag, "{{")) && (close = strstr(tag, "}}")); tag = close) {
        if (!is_ready_env_tag(config, tag, close - tag))
            continue;
        g_autoptr(Value) source = value_set_place(value_new_bytes(tag, close + 2 - tag), value_place(text));
        g_autoptr(Value) filled = templates_render(config->templates, source, NULL, error);
        if (!filled)
            return NULL;
        g_string_append_len(out, copied, tag - copied);
        coerce_append_text(out, filled);
        copied = close + 2;
    }
    g_string_append_len(out, copied, value_string(text) + value_string_length(text) - copied);
    return value_set_place(value_new_bytes(out->str, out->len), value_place(text));
}

struct value *config_fill_env(struct config *config, const struct value *item, GError **error)
{
    if (value_is(item, VALUE_STRING))
        return fill_env_in_text(config, item, error);
    g_autoptr(Value) result = value_ref(item);

    VALUE_EACH (part, item) {
        if (value_is(part, VALUE_MAP) && g_strcmp0(value_key_at(item, part_index), "provider") == 0)
            continue;
        struct value *filled = config_fill_env(config, part, error);
        if (!filled)
            return NULL;
        value_update_take(&result, part_index, filled);
    }
    return g_steal_pointer(&result);
}

static void read_environment(struct config *config)
{
    g_auto(GStrv) names = g_listenv();

    for (size_t i = 0; names[i]; i++)
        value_set_string(config->env, names[i], g_getenv(names[i]));
}

static bool set_environment(struct config *config, const struct value *document, GError **error)
{
    const struct value *variables = value_get(document, "env");
    const struct value *files = value_get(value_get(document, "commandLineOptions"), "envPath");

    if (!dotenv_load_named(files, error))
        return false;
    read_environment(config);
    VALUE_EACH (variable, variables) {
        const char *name = value_key_at(variables, variable_index);
        g_autoptr(Value) filled = templates_render(config->templates, variable, NULL, error);
        g_autoptr(Value) text = coerce_text(filled);

        if (!filled)
            return false;
        if (!*name || strchr(name, '='))
            return fail_at(error, value_key_place(variables, variable_index), "'%s' cannot name a variable", name);
        if (!coerce_is_present(variable) || (template_has_tags(variable) && !value_string_length(text)))
            continue;
        g_setenv(name, value_string(text), true);
        value_set(config->env, name, text);
    }
    return true;
}

static bool check_form(struct config *config, const struct value *document, const char *path, GError **error)
{
    if (!value_is(document, VALUE_MAP))
        return fail_at(error, (struct place){.file = g_intern_string(path)}, "a config must be a map, not %s",
                       value_kind_name(value_kind(document)));
    if (value_get(document, "entry") && !value_get(document, "prompts")) {
        fail_at(error, value_place(document), "this is a fixture, not a promptfoo config");
        return fail_hint(error, "run it with 'stilltrue check FILE'");
    }
    VALUE_EACH (member, document) {
        const char *key = value_key_at(document, member_index);

        /* promptfoo's eval, too, runs only the tests that are written out. */
        if (strcmp(key, "redteam") == 0 && coerce_is_present(value_get(document, "tests")))
            g_printerr("warning: no attacks are generated from 'redteam'; only the config's own tests run\n");
        else if (g_strv_contains(KEYS("extensions", "redteam", "nunjucksFilters"), key) &&
                 (value_count(member) || value_string_length(member)))
            return fail_at(error, value_key_place(document, member_index), "promptfoo's '%s' is not supported", key);
        if (g_strv_contains(map_keys, key) && coerce_is_present(member) &&
            !value_check_kind(member, VALUE_MAP, key, error))
            return false;
    }
    if (value_get(document, "targets") && value_get(document, "providers"))
        return fail_at(error, value_place(value_get(document, "targets")), "give 'providers' or 'targets', not both");
    if (!config_refuse_stray_assertions(document, "assert", "defaultTest", error))
        return false;
    return config_check_keys(config, document, config_keys, "the config", error);
}

/* Prompts may be written as a map from each to its label. */
static struct value *labelled_prompts(const struct value *labels)
{
    struct value *prompts = value_new_list();

    VALUE_EACH (label, labels) {
        struct place place = value_key_place(labels, label_index);
        struct value *prompt = value_append_take(prompts, value_set_place(value_new_map(), place));
        value_set_take(prompt, "raw", value_set_place(value_new_string(value_key_at(labels, label_index)), place));
        value_set(prompt, "label", label);
    }
    return prompts;
}

static void merge_list(struct value *root, const char *key, const struct value *member)
{
    bool is_prompts = strcmp(key, "prompts") == 0;
    bool drops_repeats = is_prompts || strcmp(key, "providers") == 0;
    const struct value *earlier = value_get(root, key);
    g_autoptr(Value) items =
        is_prompts && value_is(member, VALUE_MAP) ? labelled_prompts(member) : config_as_list(member);
    g_autoptr(Value) added = value_set_place(value_new_list(), value_place(member));

    VALUE_EACH (item, items)
        if (!drops_repeats || !value_holds(earlier, item))
            value_append(added, item);
    value_set_take(root, key, config_overlay(earlier, added));
}

static struct value *load_default_test(const struct value *reference, GError **error)
{
    g_autoptr(Value) paths = source_files(reference, error);
    const char *path = value_string(value_at(paths, 0));
    g_autoptr(Value) loaded = path ? source_load(path, value_place(reference), error) : NULL;

    if (loaded && value_count(paths) > 1)
        fail_at(error, value_place(reference), "defaultTest takes one file, not %zu", value_count(paths));
    return loaded && value_count(paths) == 1 ? references_resolve(loaded, path, error) : NULL;
}

static bool merge_default_test(struct value *root, const struct value *member, GError **error)
{
    g_autoptr(Value) test = value_string(member) ? load_default_test(member, error) : value_ref(member);
    const struct value *earlier = value_get(root, "defaultTest");

    if (!test || !value_check_kind(test, VALUE_MAP, "defaultTest", error))
        return false;
    struct value *merged = value_copy(earlier ? earlier : test);
    for (size_t i = 0; earlier && i < value_count(test); i++) {
        const char *key = value_key_at(test, i);
        const struct value *old = value_get(earlier, key);
        const struct value *part = value_at(test, i);
        g_autoptr(Value) old_list = config_as_list(old);
        g_autoptr(Value) list = config_as_list(part);

        if (strcmp(key, "assert") == 0)
            value_set_take(merged, key, config_overlay(old_list, list));
        else if (value_is(old, VALUE_MAP) && value_is(part, VALUE_MAP) && strcmp(key, "provider") != 0)
            value_set_take(merged, key, config_overlay(old, part));
        else
            value_set(merged, key, part);
    }
    value_set_take(root, "defaultTest", merged);
    return true;
}

static bool merge_member(struct config *config, const char *key, const struct value *written, GError **error)
{
    /* What is only there to be referred to has done its job, and must not reach a report. */
    if (!g_strv_contains(config_keys, key) || strcmp(key, "definitions") == 0 || strcmp(key, "assertionTemplates") == 0)
        return true;
    bool stays = strcmp(key, "providers") == 0 || strcmp(key, "env") == 0;
    g_autoptr(Value) member = stays ? value_ref(written) : config_fill_env(config, written, error);
    const struct value *earlier = value_get(config->root, key);

    if (!coerce_is_present(member))
        return member != NULL;
    if (strcmp(key, "defaultTest") == 0)
        return merge_default_test(config->root, member, error);
    if (g_strv_contains(KEYS("prompts", "providers", "tests", "scenarios", "plugins"), key) ||
        strcmp(key, "derivedMetrics") == 0 || strcmp(key, "outputPath") == 0)
        merge_list(config->root, key, member);
    else if (g_strv_contains(map_keys, key))
        value_set_take(config->root, key, config_overlay(earlier, member));
    else if (!earlier)
        value_set(config->root, key, member);
    return true;
}

static bool add_file(struct config *config, const char *path, GError **error)
{
    if (source_has_extension(path, ".js .cjs .mjs .ts .cts .mts")) {
        fail(error, "%s: configs in JavaScript or TypeScript are not supported", path);
        return fail_hint(error, "write it as YAML or JSON; tests, prompts and assertions can still be scripts");
    }
    g_autoptr(Value) loaded = source_load(path, (struct place){0}, error);
    g_autoptr(Value) document = loaded ? references_resolve(loaded, path, error) : NULL;

    if (!document || !check_form(config, document, path, error) || !set_environment(config, document, error))
        return false;
    if (!config->path)
        config->path = g_strdup(path);
    VALUE_EACH (member, document) {
        const char *key = value_key_at(document, member_index);
        if (!merge_member(config, strcmp(key, "targets") == 0 ? "providers" : key, member, error))
            return false;
    }
    return true;
}

static char *find_in_folder(const char *folder)
{
    static const char *const extensions[] = {"yaml", "yml", "json", "cjs", "cts", "js", "mjs", "mts", "ts"};

    for (size_t i = 0; i < G_N_ELEMENTS(extensions); i++) {
        g_autofree char *name = g_strconcat("promptfooconfig.", extensions[i], NULL);
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
    return NULL;
}

static bool add_named(struct config *config, const struct value *name, GError **error)
{
    if (g_file_test(value_string(name), G_FILE_TEST_IS_DIR)) {
        g_autofree char *path = find_in_folder(value_string(name));
        return path ? add_file(config, path, error)
                    : fail(error, "there is no promptfooconfig.yaml in %s", value_string(name));
    }
    g_autoptr(Value) paths = source_files(name, error);

    VALUE_EACH (path, paths)
        if (!add_file(config, value_string(path), error))
            return false;
    return paths != NULL;
}

struct config *config_load(const struct value *paths, GError **error)
{
    g_autoptr(Config) config = g_new0(struct config, 1);
    g_autofree char *usual = paths ? NULL : find_in_folder("");

    config->root = value_new_map();
    config->warned = value_new_map();
    config->secrets = secrets_new();
    config->env = value_new_map();
    config->templates = templates_new(config->env);
    if (usual && !add_file(config, usual, error))
        return NULL;
    VALUE_EACH (path, paths)
        if (!add_named(config, path, error))
            return NULL;
    if (!config->path)
        read_environment(config);
    config->folder = g_path_get_dirname(config->path ? config->path : ".");
    const char *authority = g_getenv("PROMPTFOO_CA_CERT_PATH");
    g_autofree char *beside = authority && *authority ? file_beside(config->path, authority) : NULL;
    if (beside)
        g_setenv("PROMPTFOO_CA_CERT_PATH", beside, true);
    return g_steal_pointer(&config);
}

void config_free(struct config *config)
{
    if (!config)
        return;
    value_unref(config->root);
    value_unref(config->warned);
    secrets_free(config->secrets);
    value_unref(config->env);
    templates_free(config->templates);
    g_free(config->path);
    g_free(config->folder);
    g_free(config);
}

/* Makes the member a map of the container's own, which can be changed. */
static struct value *own_map(struct value *container, const char *key)
{
    const struct value *member = value_get(container, key);

    return value_set_take(container, key, value_is(member, VALUE_MAP) ? value_copy(member) : value_new_map());
}

/* Grades outputs that were made elsewhere: each becomes a test whose prompt is that output. */
static bool use_model_outputs(struct config *config, const struct value *settings, GError **error)
{
    if (!value_get(settings, "assertions") || !value_get(settings, "modelOutputs"))
        return fail(error, "--assertions and --model-outputs go together");
    g_autoptr(Value) assertions = source_load_items(value_get(settings, "assertions"), error);
    g_autoptr(Value) outputs = assertions ? source_load_items(value_get(settings, "modelOutputs"), error) : NULL;
    struct value *tests = value_set_take(config->root, "tests", value_new_list());

    value_append_take(value_set_take(config->root, "prompts", value_new_list()), value_new_string("{{output}}"));
    value_append_take(value_set_take(config->root, "providers", value_new_list()), value_new_string("echo"));
    VALUE_EACH (output, outputs) {
        struct value *test = value_append_take(tests, value_new_map());
        value_set(own_map(test, "vars"), "output", value_is(output, VALUE_MAP) ? value_get(output, "output") : output);
        value_set(test, "assert", assertions);
    }
    if (outputs && !value_count(outputs))
        return fail(error, "%s holds no outputs", value_get_string(settings, "modelOutputs"));
    return outputs != NULL;
}

bool config_override(struct config *config, const struct value *settings, GError **error)
{
    static const char *const options[][2] = {{"promptPrefix", "prefix"}, {"promptSuffix", "suffix"}};
    struct value *root = config->root;
    struct value *defaults = own_map(root, "defaultTest");
    const struct value *tests = value_get(settings, value_get(settings, "tests") ? "tests" : "vars");

    if (value_get(settings, "prompts"))
        value_set(root, "prompts", value_get(settings, "prompts"));
    if (tests)
        value_set_take(root, "tests", config_as_list(tests));
    if (value_get(settings, "description"))
        value_set(root, "description", value_get(settings, "description"));
    if (value_get(settings, "tags"))
        value_merge(own_map(root, "tags"), value_get(settings, "tags"));
    if (value_get(settings, "grader") && value_get(value_get(defaults, "options"), "provider"))
        value_remove(own_map(defaults, "options"), "provider");
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        if (value_get(settings, options[i][0]))
            value_set(own_map(defaults, "options"), options[i][1], value_get(settings, options[i][0]));
    if (value_get(settings, "assertions") || value_get(settings, "modelOutputs"))
        return use_model_outputs(config, settings, error);
    return true;
}
