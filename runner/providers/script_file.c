/* A Python file with call_api(prompt, options, context), or a JavaScript file that exports a class with callApi(). */
#include "core/script_source.h"
#include "runner/process/script.h"
#include "runner/providers/kinds.h"

#include <string.h>

struct script_file {
    struct provider provider;
    struct value *request; /* all but the arguments */
    struct value *options;
    bool is_python;
    bool embeds;
};

static void on_answer(const struct value *answer, const char *problem, void *data)
{
    struct trial *trial = data;
    const struct script_file *script = (const struct script_file *)trial->provider;
    const struct value *response = value_get(answer, "value");
    const char *wanted = script->embeds ? "embedding" : "output";

    if (!problem)
        problem = value_get_string(answer, "thrown");
    if (problem)
        settings_fail_trial(script->provider.settings, trial, problem);
    else if (!value_get(response, wanted) && !value_get(response, "error"))
        trial_fail(trial, "%s must return a map with `%s` or `error`, not %s",
                   value_get_string(script->request, "function"), wanted,
                   value_is(response, VALUE_MAP) ? "one without" : value_kind_name(value_kind(response)));
    else
        provider_answer_from_script(trial, response);
}

static void script_file_start(struct provider *provider, struct trial *trial)
{
    const struct script_file *script = (const struct script_file *)provider;
    g_autoptr(Value) request = value_copy(script->request);
    struct value *arguments = value_ensure(request, "arguments", VALUE_LIST);

    if (!value_get_number(request, "timeoutMs", 0))
        value_set_number(request, "timeoutMs", (double)trial->timeout_ms);
    value_append(arguments, trial->prompt);
    if (script->is_python)
        value_append(arguments, script->options);
    if (!script->embeds)
        value_append_take(arguments, provider_script_context(trial));
    if (!script->embeds && !script->is_python)
        value_append_take(arguments, value_new_map());
    script_call(engine_scripts(trial->engine), request, on_answer, trial);
}

static void script_file_cancel(struct provider *, struct trial *trial)
{
    script_cancel(engine_scripts(trial->engine), trial);
}

static void script_file_clear(struct provider *provider)
{
    struct script_file *script = (struct script_file *)provider;

    value_unref(script->request);
    value_unref(script->options);
}

static void prepare_python(struct script_file *script, const struct settings *settings)
{
    const char *executable = value_get_string(settings->config, "pythonExecutable");
    const char *workers = settings_getenv(settings, "PROMPTFOO_PYTHON_WORKERS");

    if (!value_get(script->request, "function"))
        value_set_string(script->request, "function", script->embeds ? "call_embedding_api" : "call_api");
    if (executable || (executable = settings_getenv(settings, "PROMPTFOO_PYTHON")))
        value_set_string(script->request, "executable", executable);
    value_set_number(script->request, "timeoutMs", value_get_number(settings->config, "timeout", 0));
    value_set_number(script->request, "workers",
                     value_get_number(settings->config, "workers", workers ? g_ascii_strtod(workers, NULL) : 0));
}

static void prepare_javascript(struct script_file *script)
{
    if (value_get(script->request, "function"))
        value_set(script->request, "export", value_get(script->request, "function"));
    value_set_string(script->request, "function", script->embeds ? "callEmbeddingApi" : "callApi");
    value_append(value_ensure(script->request, "construct", VALUE_LIST), script->options);
    script->provider.id_request = value_copy(script->request);
    value_set_string(script->provider.id_request, "function", "id");
}

static struct value *source_of(const char *id)
{
    return script_source_file(id + (g_str_has_prefix(id, "python:") ? strlen("python:") : 0));
}

bool script_file_accepts(const char *id)
{
    g_autoptr(Value) source = source_of(id);

    return source;
}

struct provider *script_file_new(struct settings *settings, GError **error)
{
    static const struct provider_type type = {
        .start = script_file_start, .cancel = script_file_cancel, .clear = script_file_clear};
    g_autoptr(Value) source = source_of(settings->id);
    g_autofree char *path = settings_path(settings, value_get_string(source, "file"));
    bool is_python = value_get_is(source, "language", "python");

    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        fail_at(error, settings->place, "the provider's file %s does not exist", value_get_string(source, "file"));
        return NULL;
    }
    g_autoptr(Value) config =
        is_python ? settings_load_files(settings, settings->config, error) : value_ref(settings->config);
    if (!config)
        return NULL;
    struct script_file *script = g_new0(struct script_file, 1);

    *script = (struct script_file){.provider.type = &type,
                                   .request = value_copy(source),
                                   .options = provider_script_options(settings, config),
                                   .is_python = is_python,
                                   .embeds = settings->embeds};
    value_set_bool(script->request, "persistent", true);
    if (settings->env)
        value_set(script->request, "environment", settings->env);
    if (is_python)
        prepare_python(script, settings);
    else
        prepare_javascript(script);
    return &script->provider;
}
