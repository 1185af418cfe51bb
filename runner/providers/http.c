/* Any HTTP endpoint. A trial goes through transformRequest, the request, validateStatus and transformResponse. */
#include "core/json.h"
#include "core/script_source.h"
#include "runner/process/script.h"
#include "runner/providers/exchange.h"
#include "runner/providers/http_request.h"
#include "runner/providers/kinds.h"

#include <string.h>

struct http {
    struct provider provider;
    struct value *config;
    struct value *masked;
    struct account *account;
    /* Requests for script_call(), without their arguments; or NULL. */
    struct value *transform_request;
    struct value *validate_status;
    struct value *transform_response;
    char **response_path; /* the steps of a transformResponse such as json.choices[0].text, which needs no Node */
};

static const struct http *http_of(const struct trial *trial)
{
    return (const struct http *)trial->provider;
}

/* The trial's state is its response: {status, headers, data, cached, latencyMs}. */
static void http_cancel(struct provider *, struct trial *trial)
{
    script_cancel(engine_scripts(trial->engine), trial);
    value_unref(g_steal_pointer(&trial->provider_state));
}

static void give_up(struct trial *trial, const char *problem)
{
    value_unref(g_steal_pointer(&trial->provider_state));
    settings_fail_trial(trial->provider->settings, trial, problem);
}

static void call_hook_take(struct trial *trial, const struct value *hook, struct value *arguments, host_reply reply)
{
    g_autoptr(Value) request = value_copy(hook);

    value_set_take(request, "arguments", arguments);
    script_call(engine_scripts(trial->engine), request, reply, trial);
}

/* Ends the trial if the hook did not get to return. */
static bool hook_failed(struct trial *trial, const char *name, const struct value *answer, const char *problem)
{
    if (!problem && !value_get(answer, "thrown"))
        return false;
    g_autofree char *message =
        g_strdup_printf("%s failed: %s", name, problem ? problem : value_get_string(answer, "thrown"));

    give_up(trial, message);
    return true;
}

/* Where validateStatus decides, an empty reply such as a 204 may be just what is expected. */
static bool is_no_answer(const struct http *http, const struct value *output)
{
    return !http->validate_status && provider_is_silent(output);
}

static void answer_with(struct trial *trial, const struct value *result, bool may_be_response)
{
    g_autoptr(Value) response = g_steal_pointer(&trial->provider_state);
    g_autoptr(Value) json = json_from_text(value_get(response, "data"));
    g_autoptr(Value) evidence = value_new_map();
    struct value *details = value_ensure(value_ensure(evidence, "metadata", VALUE_MAP), "http", VALUE_MAP);

    value_set(details, "status", value_get(response, "status"));
    value_set(details, "headers", value_get(response, "headers"));
    value_set(evidence, "raw", value_get(response, "data"));
    value_set(evidence, "cached", value_get(response, "cached"));
    value_set(evidence, "latencyMs", value_get(response, "latencyMs"));
    if (value_is(value_get(json, "tokenUsage"), VALUE_MAP))
        value_set(evidence, "tokenUsage", value_get(json, "tokenUsage"));
    if (may_be_response && (value_get(result, "output") || value_get(result, "error")))
        value_merge(evidence, result);
    else
        value_set(evidence, "output", result);
    if (!provider_holds_error(evidence) && is_no_answer(http_of(trial), value_get(evidence, "output")))
        trial_fail(trial, "the reply holds no answer");
    else
        provider_answer_from_script(trial, evidence);
}

static void on_response_transformed(const struct value *answer, const char *problem, void *trial)
{
    if (!hook_failed(trial, "transformResponse", answer, problem))
        answer_with(trial, value_get(answer, "value"), true);
}

static const struct value *follow(const struct value *item, char **steps)
{
    for (; *steps; steps++) {
        if (**steps && value_is(item, VALUE_LIST))
            item = g_ascii_isdigit(**steps) ? value_at(item, g_ascii_strtoull(*steps, NULL, 10)) : NULL;
        else if (**steps)
            item = value_get(item, *steps);
    }
    return item;
}

static void transform_response(struct trial *trial)
{
    const struct http *http = http_of(trial);
    g_autoptr(Value) response = value_ref(trial->provider_state);
    g_autoptr(Value) json = json_from_text(value_get(response, "data"));
    const struct value *text = value_get(response, "data");
    const struct value *found = http->response_path ? follow(json, http->response_path) : NULL;

    if (!http->transform_response) {
        answer_with(trial, value_kind(json) == VALUE_NULL ? text : json, false);
    } else if (found) {
        answer_with(trial, found, true);
    } else {
        g_autoptr(Value) context = value_new_map();
        value_set(context, "response", response);
        call_hook_take(trial, http->transform_response, VALUES(json, text, context), on_response_transformed);
    }
}

static void refuse_status(struct trial *trial)
{
    const struct value *response = trial->provider_state;
    const struct value *text = value_get(response, "data");
    g_autofree char *what = g_strdup_printf("HTTP call failed with status %g", value_get_number(response, "status", 0));
    g_autoptr(GError) error = NULL;

    exchange_fail(&error, what, value_string(text), value_string_length(text));
    give_up(trial, error->message);
}

static void on_status_validated(const struct value *answer, const char *problem, void *trial)
{
    if (hook_failed(trial, "validateStatus", answer, problem))
        return;
    if (value_get_bool(answer, "value"))
        transform_response(trial);
    else
        refuse_status(trial);
}

static void on_reply(const struct http_reply *reply, void *data)
{
    struct trial *trial = data;

    if (reply->problem) {
        give_up(trial, reply->problem);
        return;
    }
    struct value *response = trial->provider_state = value_new_map();

    value_set_number(response, "status", reply->status);
    value_set_string(value_ensure(response, "headers", VALUE_MAP), "content-type", reply->content_type);
    value_set_take(response, "data", value_new_bytes(reply->body, reply->body_length));
    value_set_bool(response, "cached", reply->replayed);
    value_set_number(response, "latencyMs", reply->latency_ms);
    if (http_of(trial)->validate_status)
        call_hook_take(trial, http_of(trial)->validate_status, VALUES(value_get(response, "status")),
                       on_status_validated);
    else if (reply->status / 100 != 2)
        refuse_status(trial);
    else
        transform_response(trial);
}

static bool worth_keeping(const struct http_reply *reply, void *trial)
{
    const struct http *http = http_of(trial);
    g_autoptr(Value) text = value_new_bytes(reply->body, reply->body_length);
    g_autoptr(Value) json = json_from_text(text);

    const struct value *output = http->response_path ? follow(json, http->response_path) : text;

    if (is_no_answer(http, output) || (provider_is_silent(output) && reply->status == 200 &&
                                       checklist_has_negation(((struct trial *)trial)->checklist)))
        return false;
    if (!json)
        return !reply->content_type || !g_str_has_prefix(reply->content_type, "application/json");
    return !provider_holds_error(json) &&
           (!http->response_path || value_kind(follow(json, http->response_path)) != VALUE_NULL);
}

static struct value *template_vars(const struct trial *trial, const struct value *prompt)
{
    struct value *vars = trial->vars ? value_copy(trial->vars) : value_new_map();

    value_set(vars, "prompt", prompt);
    for (const char *const *key = KEYS("tools", "tool_choice"); *key; key++) {
        const struct value *own = value_get(value_get(trial->test, "promptConfig"), *key);
        if (own || (own = value_get(http_of(trial)->config, *key)))
            value_set_take(vars, *key, json_as_text(own));
    }
    return vars;
}

static void send_request(struct trial *trial, const struct value *prompt)
{
    const struct http *http = http_of(trial);
    const struct settings *settings = http->provider.settings;
    g_autoptr(GError) error = NULL;
    g_autoptr(Value) vars = template_vars(trial, prompt);
    g_autoptr(Value) request = http_request_write(settings, http->config, vars, &error);
    g_autoptr(Value) masked = NULL;

    if (request)
        masked = value_count(settings->taken) ? http_request_write(settings, http->masked, vars, &error)
                                              : value_ref(request);
    if (!masked) {
        give_up(trial, error->message);
        return;
    }
    /* Two providers may differ only in who they sign in as, so how a secret was written counts, though not its value.
     */
    g_autoptr(Value) variant = value_copy(settings->taken);

    value_append(variant, value_get(masked, "headers"));
    value_append(variant, value_get(masked, "url")); /* the gateway hides ?token=... even if a test filled it in */
    exchange_start(trial, &(struct exchange){request, masked, variant, http->account, .worth_keeping = worth_keeping,
                                             .done = on_reply});
}

static void on_request_transformed(const struct value *answer, const char *problem, void *trial)
{
    if (hook_failed(trial, "transformRequest", answer, problem))
        return;
    if (value_kind(value_get(answer, "value")) == VALUE_NULL)
        give_up(trial, "transformRequest returned nothing");
    else
        send_request(trial, value_get(answer, "value"));
}

static void http_start(struct provider *, struct trial *trial)
{
    if (!http_of(trial)->transform_request) {
        send_request(trial, trial->prompt);
        return;
    }
    g_autoptr(Value) vars = template_vars(trial, trial->prompt);
    g_autoptr(Value) context = provider_script_context(trial);

    call_hook_take(trial, http_of(trial)->transform_request, VALUES(trial->prompt, vars, context),
                   on_request_transformed);
}

static void http_clear(struct provider *provider)
{
    struct http *http = (struct http *)provider;

    value_unref(http->config);
    value_unref(http->masked);
    account_free(http->account);
    value_unref(http->transform_request);
    value_unref(http->validate_status);
    value_unref(http->transform_response);
    g_strfreev(http->response_path);
}

/* Inline code is an expression, a function, or statements with a `return`. */
static struct value *hook_new(const struct value *setting, const char *const *parameters)
{
    const char *code = value_string(setting);

    if (!code)
        return NULL;
    struct value *request = g_str_has_prefix(code, "file://") ? script_source_file(code) : NULL;
    if (request)
        return request;
    g_autofree char *trimmed = g_strstrip(g_strdup(code));
    bool is_function = g_regex_match_simple("^(async\\s*)?(function\\b|(\\([^()]*\\)|\\w+)\\s*=>)", trimmed, 0, 0);
    bool has_statements = g_regex_match_simple("^(const|let|var|if|for|try|return|//)(\\s|\\(|\\{)", trimmed, 0, 0);

    request = value_new_map();
    value_set_string(request, "language", "javascript");
    value_set_take(request, "body", value_new_format(has_statements && !is_function ? "\n%s" : "\nreturn %s", trimmed));
    value_set_bool(request, "callResult", true);
    value_set_take(request, "parameters", value_new_strings(parameters));
    return request;
}

static struct value *prepare_config(struct settings *settings, const struct value *written, const char *id,
                                    GError **error)
{
    g_autoptr(Value) config = value_copy(written);

    for (const char *const *key = KEYS("body", "request", "tools"); *key; key++) {
        if (!value_get(config, *key))
            continue;
        struct value *loaded = settings_load_files(settings, value_get(config, *key), error);
        if (!loaded)
            return NULL;
        value_set_take(config, *key, loaded);
    }
    bool uses_https = g_str_has_prefix(id, "https") || value_get_bool(config, "useHttps");

    if (value_get(config, "request") && !http_request_unpack(config, value_get(config, "request"), uses_https, error))
        return NULL;
    if (!value_get(config, "url") && strchr(id, ':'))
        value_set_string(config, "url", id);
    if (value_get(config, "url"))
        return g_steal_pointer(&config);
    fail_at(error, settings->place, "an http provider needs a `url`, or a raw `request`");
    return NULL;
}

static bool check_config(const struct settings *settings, GError **error)
{
    static const char *const unsupported[] = {
        "signatureAuth",        "tls", "multipart", "session", "sessionParser", "tokenEstimation",
        "transformToolsFormat", NULL};
    static const char *const texts[] = {
        "url", "method", "request", "responseParser", "validateStatus", "transformRequest", "transformResponse", NULL};
    static const char *const maps[] = {"headers", "queryParams", "auth", NULL};
    static const char *const others[] = {"body", "tools", "tool_choice", "useHttps", "maxRetries", "stateful", NULL};
    const struct value *config = settings->config;
    const struct value *auth = value_get(config, "auth");
    const char *transform = value_get_string(config, "transformResponse");

    if (!value_check_members(config, texts, VALUE_STRING, error) ||
        !value_check_members(config, maps, VALUE_MAP, error))
        return false;
    if (auth && !value_get_is(auth, "type", "bearer") && !value_get_is(auth, "type", "basic") &&
        !(value_get_is(auth, "type", "api_key") && value_get_string(auth, "keyName")))
        return fail_at(error, settings->place, "`auth` supports the types bearer, basic, and api_key with a keyName");
    if (transform && strstr(transform, "response.headers") && !strstr(transform, "content-type"))
        return fail_at(error, value_place(value_get(config, "transformResponse")),
                       "of a reply's headers only content-type is supported, since the others are not recorded");
    if (!settings_refuse_keys(settings, config, unsupported, error))
        return false;
    settings_warn_of_unknown_keys(settings, (const char *const *const[]){texts, maps, others, unsupported, NULL});
    return true;
}

struct provider *http_new(struct settings *settings, GError **error)
{
    static const struct provider_type type = {.start = http_start, .cancel = http_cancel, .clear = http_clear};

    if (!check_config(settings, error))
        return NULL;
    g_autoptr(Value) config = prepare_config(settings, settings->config, settings->id, error);
    g_autoptr(Value) masked = config ? prepare_config(settings, settings->masked, settings->masked_id, error) : NULL;
    if (!masked)
        return NULL;
    const struct value *transform =
        value_get(config, value_get(config, "transformResponse") ? "transformResponse" : "responseParser");
    struct http *http = g_new0(struct http, 1);

    *http = (struct http){.provider.type = &type,
                          .provider.id = g_strdup(value_get_string(settings->masked, "url")),
                          .config = value_ref(config),
                          .masked = value_ref(masked),
                          .account = account_new(settings, NULL, NULL),
                          .transform_request =
                              hook_new(value_get(config, "transformRequest"), KEYS("prompt", "vars", "context")),
                          .validate_status = hook_new(value_get(config, "validateStatus"), KEYS("status")),
                          .transform_response = hook_new(transform, KEYS("json", "text", "context"))};
    if (transform &&
        g_regex_match_simple("^json(\\.[A-Za-z_]\\w*|\\[(0|[1-9]\\d*)\\])+$", value_string(transform), 0, 0))
        http->response_path = g_strsplit_set(value_string(transform) + strlen("json"), ".[]\n", -1);
    return &http->provider;
}
