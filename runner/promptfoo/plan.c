#include "runner/promptfoo/plan.h"
#include "core/script_source.h"
#include "runner/claims/digest.h"

#include "core/file.h"
#include "core/json.h"
#include "core/secrets.h"
#include "results/formula.h"
#include "runner/promptfoo/config/misreading.h"
#include "runner/promptfoo/config/prompts.h"
#include "runner/promptfoo/config/source.h"
#include "runner/promptfoo/config/targets.h"
#include "runner/promptfoo/selection.h"
#include "runner/promptfoo/settings.h"
#include "runner/promptfoo/template/coerce.h"
#include "runner/providers/registry.h"

#include <string.h>

static void target_free(void *data)
{
    struct target *target = data;

    provider_free(target->provider);
    value_unref(target->description);
    value_unref(target->shown);
    value_unref(target->transform);
    g_free(target);
}

static void column_clear(void *column)
{
    value_unref(((struct column *)column)->prompt_id);
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    g_array_unref(plan->columns);
    g_hash_table_unref(plan->targets);
    value_unref(plan->descriptions);
    value_unref(plan->configured);
    value_unref(plan->prompts);
    value_unref(plan->defaults);
    value_unref(plan->tests);
    assertion_table_free(plan->types);
    g_free(plan);
}

const struct column *plan_column(const struct plan *plan, size_t index)
{
    return &g_array_index(plan->columns, struct column, index);
}

bool plan_has_case(const struct plan *plan, size_t number)
{
    return number % plan->shard.count == plan->shard.index - 1;
}

/* Makes the request for a transform, if one is written. */
static bool load_transform(const struct plan *plan, const struct value *written, struct value **request, GError **error)
{
    if (coerce_truth(written))
        *request = source_transform(written, plan->config->folder, "output", error);
    return *request || !coerce_truth(written);
}

/* A script that cannot say keeps its file's name, and its rows tell what is wrong with it. */
static struct value *own_id(const struct plan *plan, const struct provider *provider)
{
    g_autoptr(Value) no_arguments = value_new_list();
    g_autoptr(Value) id = provider->id_request
                              ? source_call(plan->engine, provider->id_request, no_arguments, (struct place){0}, NULL)
                              : NULL;

    return value_string_length(id) ? secrets_hide(plan->config->secrets, id) : value_new_string(provider->id);
}

static const struct target *find_target(struct plan *plan, const struct value *description, GError **error)
{
    g_autofree char *key = json_print(description, JSON_COMPACT);
    struct target *target = g_hash_table_lookup(plan->targets, key);

    if (target)
        return target;
    target = g_new0(struct target, 1);
    g_hash_table_insert(plan->targets, g_steal_pointer(&key), target);
    target->description = value_ref(description);
    target->provider = provider_new(plan->engine, description, NULL, error);
    if (!target->provider || !load_transform(plan, value_get(description, "transform"), &target->transform, error))
        return NULL;
    const char *label = value_get_string(description, "label");
    g_autoptr(Value) names = value_new_map();
    value_set_take(names, "id", own_id(plan, target->provider));
    value_set_string(names, "label", label ? label : "");
    target->shown = secrets_mask(names, NULL);
    return target;
}

/* Whether a test's or a provider's reference names it: exactly, as `start*`, or as its part before a colon. */
static bool is_meant(const struct value *reference, const struct value *item)
{
    const char *start = value_string(reference);
    size_t length = start ? strlen(start) : 0;

    for (const char *const *key = KEYS("label", "id"); length && *key; key++) {
        const char *name = value_get_string(item, *key);
        bool is_open = start[length - 1] == '*';
        if (name && strncmp(name, start, length - is_open) == 0 && (is_open || !name[length] || name[length] == ':'))
            return true;
    }
    return false;
}

/* No list allows every provider or prompt. */
static bool is_allowed(const struct value *references, const struct value *item)
{
    VALUE_EACH (reference, references)
        if (is_meant(reference, item))
            return true;
    return !references;
}

static bool check_references(const struct value *references, const struct value *items, const char *what,
                             GError **error)
{
    VALUE_EACH (reference, references) {
        bool found = false;

        VALUE_EACH (item, items)
            found |= is_meant(reference, item);
        if (found)
            continue;
        if (!value_check_kind(reference, VALUE_STRING, what, error))
            return false;
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        VALUE_EACH (item, items)
            g_ptr_array_add(names, (char *)target_name(item));
        g_ptr_array_add(names, NULL);
        return fail_unknown(error, value_place(reference), what, value_string(reference),
                            (const char *const *)names->pdata);
    }
    return true;
}

static bool add_column(struct plan *plan, const struct target *target, const struct value *prompt, GError **error)
{
    const char *raw = value_get_string(prompt, "raw");
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, value_get_string(prompt, "label"), -1);
    struct column column = {
        .target = target,
        .prompt = prompt,
        .prompt_id = value_new_string(digest),
        .uses_conversation = strstr(raw, "_conversation"),
        .uses_run_vars = value_get(prompt, "function") || strstr(raw, "__"),
    };

    g_array_append_val(plan->columns, column);
    plan->is_serial |= column.uses_conversation;
    return plan->columns->len <= COLUMNS_MAX ||
           fail(error, "providers times prompts is more than the limit of %d", COLUMNS_MAX);
}

static bool add_columns(struct plan *plan, GError **error)
{
    g_autoptr(Value) descriptions = selection_by_name(plan->descriptions, plan->settings, "filterProviders", error);
    g_autoptr(Value) prompts =
        descriptions ? selection_by_name(plan->prompts, plan->settings, "filterPrompts", error) : NULL;

    if (!prompts)
        return false;
    VALUE_EACH (description, descriptions) {
        const struct value *wanted = value_get(description, "prompts");
        const struct target *target = find_target(plan, description, error);

        if (!target || !check_references(wanted, plan->prompts, "prompt", error))
            return false;
        VALUE_EACH (prompt, prompts)
            if (is_allowed(wanted, prompt) && !add_column(plan, target, prompt, error))
                return false;
    }
    return true;
}

/* A provider that the command line names keeps what the config says of it. */
static struct value *choose_providers(const struct value *described, const struct value *names)
{
    struct value *entries = value_new_list();

    VALUE_EACH (name, names) {
        size_t before = value_count(entries);
        VALUE_EACH (description, described)
            if (value_equal(name, value_get(description, "label")) || value_equal(name, value_get(description, "id")))
                value_append(entries, description);
        if (value_count(entries) == before)
            value_append(entries, name);
    }
    return entries;
}

static bool describe_providers(struct plan *plan, GError **error)
{
    const struct value *names = value_get(plan->settings, "providers");
    g_autoptr(Value) described = targets_describe(plan->config, value_get(plan->config->root, "providers"), error);
    g_autoptr(Value) chosen = described && names ? choose_providers(described, names) : NULL;

    plan->descriptions = chosen ? targets_describe(plan->config, chosen, error) : value_ref(described);
    if (!plan->descriptions)
        return false;
    plan->configured = value_ref(described);
    engine_options(plan->engine)->providers = plan->configured;
    secrets_add_config(plan->config->secrets, described);
    secrets_add_config(plan->config->secrets, chosen);
    secrets_add_config(plan->config->secrets, value_get(plan->settings, "grader"));
    if (value_count(plan->descriptions))
        return true;
    if (plan->config->path)
        return fail(error, "%s names no providers", plan->config->path);
    fail(error, "there is no promptfooconfig.yaml here");
    return fail_hint(error, "name a config with -c FILE");
}

static bool load_plugins(struct plan *plan, GError **error)
{
    g_autoptr(Value) plugins =
        config_overlay(value_get(plan->config->root, "plugins"), value_get(plan->settings, "plugins"));

    VALUE_EACH (plugin, plugins) {
        if (!value_check_kind(plugin, VALUE_STRING, "a plugin", error))
            return false;
        g_autofree char *path = file_beside(value_place(plugin).file, source_path(plugin));
        if (!assertion_table_load_plugin(plan->types, path, value_place(plugin), error))
            return false;
    }
    return true;
}

static bool check_derived_metrics(const struct value *metrics, GError **error)
{
    VALUE_EACH (metric, metrics) {
        if (!value_get_string(metric, "name") || !value_get(metric, "value"))
            return fail_at(error, value_place(metric), "a derived metric needs a 'name' and a 'value'");
        if (!formula_check(value_get(metric, "value"), error))
            return false;
    }
    return true;
}

/* What `transformVars` returns is laid over the test's variables, before lists among them are expanded. */
static struct value *transform_vars(const struct plan *plan, const struct value *test, const struct value *written,
                                    GError **error)
{
    g_autoptr(Value) request = source_transform(written, plan->config->folder, "vars", error);
    g_autoptr(Value) whole = tests_inherit(plan->defaults, test);
    g_autoptr(Value) arguments = VALUES(value_get(whole, "vars"));
    struct value *context = value_append_take(arguments, value_new_map());
    g_autofree char *uuid = g_uuid_string_random();

    value_ensure(context, "prompt", VALUE_MAP);
    value_set_string(context, "uuid", uuid);
    g_autoptr(Value) result =
        request ? source_call(plan->engine, request, arguments, value_place(written), error) : NULL;
    if (result && !value_is(result, VALUE_MAP))
        fail_at(error, value_place(written), "transformVars must return a map, not %s",
                value_kind_name(value_kind(result)));
    if (!value_is(result, VALUE_MAP))
        return NULL;
    struct value *changed = value_copy(test);
    value_set_take(changed, "vars", config_overlay(value_get(test, "vars"), result));
    return changed;
}

static bool transform_all_vars(const struct plan *plan, struct value *tests, GError **error)
{
    const struct value *usual = value_get(value_get(plan->defaults, "options"), "transformVars");

    for (size_t i = 0; i < value_count(tests); i++) {
        const struct value *own = value_get(value_get(value_at(tests, i), "options"), "transformVars");
        if (!coerce_truth(own ? own : usual))
            continue;
        struct value *changed = transform_vars(plan, value_at(tests, i), own ? own : usual, error);
        if (!changed)
            return false;
        value_replace_take(tests, i, changed);
    }
    return true;
}

static bool load_tests(struct plan *plan, GError **error)
{
    struct test_loader loader = {plan->config, plan->engine, plan->types};
    g_autoptr(Value) defaults = tests_check(&loader, value_get(plan->config->root, "defaultTest"), error);
    g_autoptr(Value) tests = defaults ? tests_load(&loader, error) : NULL;

    if (!tests)
        return false;
    plan->defaults = value_copy(defaults);
    if (value_get(plan->settings, "var"))
        value_set_take(plan->defaults, "vars",
                       config_overlay(value_get(defaults, "vars"), value_get(plan->settings, "var")));
    redactor_learn_inside(plan->config, plan->prompts);
    redactor_learn_inside(plan->config, plan->defaults);
    redactor_learn_inside(plan->config, tests);
    if (transform_all_vars(plan, tests, error) &&
        misreading_check(plan->config, plan->prompts, plan->defaults, tests, error))
        plan->tests = selection_of_tests(tests, plan->defaults, plan->settings, plan->config, error);
    return plan->tests != NULL;
}

static void planned_test_clear(void *data)
{
    struct planned_test *planned = data;

    value_unref(planned->test);
    value_unref(planned->transform);
    value_unref(planned->scoring);
    checklist_free(planned->checklist);
}

void planned_test_unref(struct planned_test *planned)
{
    if (planned)
        g_rc_box_release_full(planned, planned_test_clear);
}

static bool choose_columns(const struct plan *plan, struct planned_test *planned, GError **error)
{
    const struct value *providers = value_get(planned->test, "providers");
    const struct value *prompts = value_get(planned->test, "prompts");

    for (size_t i = 0; i < plan->columns->len; i++) {
        const struct column *column = plan_column(plan, i);
        planned->runs_in[i] = is_allowed(providers, column->target->description) && is_allowed(prompts, column->prompt);
        planned->column_count += planned->runs_in[i];
    }
    /* Providers from the command line need not be those that the tests have in mind. */
    return (value_get(plan->settings, "providers") ||
            check_references(providers, plan->descriptions, "provider", error)) &&
           check_references(prompts, plan->prompts, "prompt", error);
}

static bool fill_planned_test(struct plan *plan, struct planned_test *planned, GError **error)
{
    const struct value *options = value_get(planned->test, "options");
    const struct value *transform = value_get(options, value_get(options, "transform") ? "transform" : "postprocess");
    const struct value *scoring = value_get(planned->test, "assertScoringFunction");
    const struct value *provider = value_get(planned->test, "provider");
    double cases = tests_count_cases(planned->test);

    if (!settings_check_options(options, error) || !choose_columns(plan, planned, error) ||
        !load_transform(plan, transform, &planned->transform, error))
        return false;
    if (scoring && !(planned->scoring = source_script(scoring, plan->config->folder, "func", error)))
        return false;
    if (provider && !(planned->own_target = find_target(plan, provider, error)))
        return false;
    planned->cases = (size_t)MIN(cases, ROWS_MAX + 1.0);
    planned->repeats = (size_t)value_get_number(options, "repeat", value_get_number(plan->settings, "repeat", 1));
    planned->checklist =
        checklist_load(plan->types, value_get(planned->test, "assert"), CHECKLIST_PROMPTFOO, plan->folder, error);
    return planned->checklist != NULL;
}

struct planned_test *plan_test(struct plan *plan, size_t index, GError **error)
{
    struct planned_test *planned = g_rc_box_alloc0(sizeof *planned + plan->columns->len * sizeof planned->runs_in[0]);

    planned->test = tests_inherit(plan->defaults, value_at(plan->tests, index));
    if (!fill_planned_test(plan, planned, error))
        g_clear_pointer(&planned, planned_test_unref);
    return planned;
}

/* How many of the first `count` cases belong to this shard. */
static size_t cases_in_shard(const struct plan *plan, size_t count)
{
    return (count + plan->shard.count - plan->shard.index) / plan->shard.count;
}

static bool check_tests(struct plan *plan, GError **error)
{
    size_t cases = 0;
    size_t rows = 0;
    size_t places = 0; /* tests that run nowhere still take their turns */

    VALUE_EACH (test, plan->tests) {
        struct planned_test *planned = plan_test(plan, test_index, error);
        if (!planned)
            return false;
        size_t rows_a_case = planned->repeats * planned->column_count;
        plan->rows += (cases_in_shard(plan, cases + planned->cases) - cases_in_shard(plan, cases)) * rows_a_case;
        plan->is_serial |= coerce_truth(value_get(value_get(planned->test, "options"), "storeOutputAs"));
        plan->has_lone_tests |= value_get_bool(value_get(planned->test, "options"), "runSerially");
        cases += planned->cases;
        rows += planned->cases * rows_a_case;
        places += planned->cases * MAX(rows_a_case, planned->repeats);
        planned_test_unref(planned);
        if (places > ROWS_MAX)
            return fail_at(error, value_place(test), "with this test the run goes past the limit of %d rows", ROWS_MAX);
    }
    if (plan->is_serial && plan->shard.count > 1)
        return fail(error, "a run that uses storeOutputAs or _conversation cannot be split into shards");
    return rows || fail(error, "there is nothing to run: no test applies to these providers and prompts");
}

struct plan *plan_new(struct config *config, const struct value *settings, struct engine *engine, GError **error)
{
    g_autoptr(Plan) plan = g_new0(struct plan, 1);
    g_autofree char *folder = g_canonicalize_filename(config->folder, NULL);

    secrets_add_environment(config->secrets);
    secrets_add_config(config->secrets, value_get(config->root, "env"));
    *plan = (struct plan){
        .config = config,
        .settings = settings,
        .engine = engine,
        .folder = g_intern_string(folder),
        .types = assertion_table_new(),
        .targets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, target_free),
        .columns = g_array_new(false, false, sizeof(struct column)),
    };
    g_array_set_clear_func(plan->columns, column_clear);
    bool ready = shard_parse(value_get_string(settings, "shard"), &plan->shard, error) &&
                 check_derived_metrics(value_get(config->root, "derivedMetrics"), error) && load_plugins(plan, error) &&
                 describe_providers(plan, error) && (plan->prompts = prompts_load(config, error)) &&
                 add_columns(plan, error) && load_tests(plan, error) && check_tests(plan, error);
    return ready ? g_steal_pointer(&plan) : NULL;
}

/* The files that are read only when a test runs: scripts, and the values of assertions. */
static void digest_named_files(const struct plan *plan, GChecksum *checksum, const struct value *item)
{
    const char *name = source_reference(item);

    VALUE_EACH (part, item)
        digest_named_files(plan, checksum, part);
    if (!name)
        return;
    g_autoptr(Value) script = script_source_file(name);
    g_autofree char *path = file_beside(plan->config->path, script ? value_get_string(script, "file") : name);
    g_autofree char *digest = digest_file(path);

    g_checksum_update(checksum, (const guchar *)digest, -1);
}

static void digest_value(const struct plan *plan, GChecksum *checksum, const struct value *item)
{
    g_autoptr(Value) shown = item ? redactor_hide(plan->config, item) : NULL;
    g_autofree char *json = json_print(shown, JSON_COMPACT);

    g_checksum_update(checksum, (const guchar *)json, (gssize)strlen(json) + 1);
    digest_named_files(plan, checksum, item);
}

char *plan_digest(const struct plan *plan)
{
    enum { DIGITS = 16 };
    static const char *const deciding[] = {"repeat", "minPassRate", "passRateThreshold", "failedTestExitCode",
                                           "grader"};
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(Value) compares = value_new_bool(value_get(plan->settings, "against"));

    for (size_t i = 0; i < G_N_ELEMENTS(deciding); i++)
        digest_value(plan, checksum, value_get(plan->settings, deciding[i]));
    for (size_t i = 0; i < plan->columns->len; i++) {
        digest_value(plan, checksum, plan_column(plan, i)->target->description);
        digest_value(plan, checksum, value_get(plan_column(plan, i)->prompt, "raw"));
        digest_value(plan, checksum, value_get(plan_column(plan, i)->prompt, "config"));
    }
    digest_value(plan, checksum, compares);
    digest_value(plan, checksum, plan->defaults);
    VALUE_EACH (test, plan->tests)
        digest_value(plan, checksum, test);
    return g_strndup(g_checksum_get_string(checksum), DIGITS);
}
