/* A command, given the prompt, the options and the context as its last three arguments. No shell is involved. */
#include "core/json.h"
#include "runner/process/orphan_reaper.h"
#include "runner/process/script.h"
#include "runner/providers/kinds.h"

#include <string.h>

struct exec {
    struct provider provider;
    char **words;
    char **environment;
    char *options;
    char *folder;
    GRegex *terminal_codes;
};

static void exec_cancel(struct provider *, struct trial *trial)
{
    orphan_reaper_free_process(script_pool_orphan_reaper(engine_scripts(trial->engine)),
                               g_steal_pointer(&trial->provider_state));
}

static char *clean(const struct exec *exec, const GString *printed)
{
    g_autofree char *valid = g_utf8_make_valid(printed->str, (gssize)printed->len);

    return g_regex_replace_literal(exec->terminal_codes, g_strstrip(valid), -1, 0, "", 0, NULL);
}

static void on_command_exit(const struct process_result *result, void *data)
{
    struct trial *trial = data;
    const struct exec *exec = (const struct exec *)trial->provider;
    g_autofree char *output = clean(exec, result->out);
    g_autofree char *complaint = clean(exec, result->err);
    g_autofree char *problem = NULL;

    if (result->failure || (!*output && *complaint))
        problem =
            g_strchomp(g_strdup_printf("%s %s\n%s", exec->words[0],
                                       result->failure ? result->failure : "wrote only to standard error", complaint));
    exec_cancel(trial->provider, trial);
    if (problem) {
        settings_fail_trial(exec->provider.settings, trial, problem);
        return;
    }
    g_autoptr(Value) response = value_new_map();

    value_set_string(response, "output", output);
    provider_answer_from_script(trial, response);
}

static void exec_start(struct provider *provider, struct trial *trial)
{
    const struct exec *exec = (const struct exec *)provider;
    g_autoptr(Value) context = provider_script_context(trial);
    g_autofree char *context_text = json_print(context, JSON_COMPACT);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autoptr(GError) error = NULL;

    if (strlen(value_string(trial->prompt)) != value_string_length(trial->prompt)) {
        trial_fail(trial, "the prompt holds a NUL, which a command's argument cannot");
        return;
    }
    g_strv_builder_addv(builder, (const char **)exec->words);
    g_strv_builder_add_many(builder, value_string(trial->prompt), exec->options, context_text, NULL);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    struct process_options options = {.argv = (const char *const *)argv,
                                      .environment = exec->environment,
                                      .folder = exec->folder,
                                      .timeout_ms = trial->timeout_ms ? 0 : SCRIPT_FILE_TIMEOUT_MS,
                                      .on_exit = on_command_exit,
                                      .data = trial};

    trial->provider_state =
        orphan_reaper_start_process(script_pool_orphan_reaper(engine_scripts(trial->engine)), &options, &error);
    if (!trial->provider_state)
        settings_fail_trial(provider->settings, trial, error->message);
}

static void exec_clear(struct provider *provider)
{
    struct exec *exec = (struct exec *)provider;

    g_strfreev(exec->words);
    g_strfreev(exec->environment);
    g_free(exec->options);
    g_free(exec->folder);
    g_regex_unref(exec->terminal_codes);
}

struct provider *exec_new(struct settings *settings, GError **error)
{
    static const struct provider_type type = {.start = exec_start, .cancel = exec_cancel, .clear = exec_clear};
    g_autoptr(GError) cause = NULL;
    char **words = NULL;

    if (!value_check_members(settings->config, KEYS("basePath"), VALUE_STRING, error))
        return NULL;
    if (!g_shell_parse_argv(settings->id + strlen("exec:"), NULL, &words, &cause)) {
        fail_at(error, settings->place, "provider '%s' needs a command, with its quotes closed", settings->masked_id);
        return NULL;
    }
    g_autoptr(Value) options = provider_script_options(settings, settings->config);
    struct exec *exec = g_new0(struct exec, 1);

    *exec = (struct exec){.provider.type = &type,
                          .words = words,
                          .environment = process_environment(settings->env),
                          .options = json_print(options, JSON_COMPACT),
                          .folder = g_strdup(value_get_string(value_get(options, "config"), "basePath")),
                          .terminal_codes = g_regex_new("\\e(?:\\[[0-?]*[ -/]*[@-~]|[@-_])", G_REGEX_RAW, 0, NULL)};
    return &exec->provider;
}
