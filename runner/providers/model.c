#include "runner/providers/model.h"

#include "core/json.h"
#include "core/secrets.h"
#include "runner/providers/exchange.h"
#include "runner/providers/kinds.h"

#include <string.h>

struct model {
    struct provider provider;
    const struct vendor *vendor;
    const struct protocol *protocol;
    char *name;
    char *base;
    char *url;
    char *masked_url;
    struct value *key; /* as its header has it, or NULL */
    struct account *account;
    char *unsendable;
    struct value *config;
    struct value *masked; /* NULL where the body holds no secret */
};

static const char *const common_keys[] = {"apiKey",     "apiKeyEnvar",  "apiKeyRequired", "apiBaseUrl", "apiHost",
                                          "recordAs",   "headers",      "model",          "cost",       "inputCost",
                                          "outputCost", "showThinking", "maxRetries",     NULL};
static const char *const unsupported_keys[] = {
    "mcp", "functionToolCallbacks", "audio", "background", "region", "config", "vertexai", "azureClientId", NULL};
/* These can name files and use a test's variables. */
static const char *const expanded_keys[] = {"tools",           "functions",
                                            "response_format", "output_format",
                                            "reasoning",       "reasoning_effort",
                                            "instructions",    "systemInstruction",
                                            "responseSchema",  NULL};

/* Without a trial, it only reads the files that need no variable, so that a bad one is found before the run. */
static struct value *expand(struct settings *settings, const struct value *config, const struct trial *trial,
                            GError **error)
{
    g_autoptr(Value) expanded = value_copy(config);

    for (const char *const *key = expanded_keys; *key; key++) {
        const struct value *setting = value_get(config, *key);
        if (!setting)
            continue;
        g_autoptr(Value) loaded = settings_load_files(settings, setting, error);
        g_autoptr(Value) filled =
            loaded && trial ? settings_render(settings, loaded, trial->vars, error) : value_ref(loaded);
        /* Again, since a variable can complete a path, and a file can name another. */
        g_autoptr(Value) whole = filled ? settings_load_files(settings, filled, error) : NULL;
        if (!whole)
            return NULL;
        struct value *flat =
            value_set_take(expanded, *key, value_is(whole, VALUE_LIST) ? value_new_list() : value_ref(whole));
        VALUE_EACH (item, flat == whole ? NULL : whole)
            value_append_flat(flat, item);
    }
    return g_steal_pointer(&expanded);
}

static struct value *config_for_trial(const struct value *config, const struct trial *trial, GError **error)
{
    struct settings *settings = trial->provider->settings;
    const struct value *own = value_get(trial->test, "promptConfig");
    g_autoptr(Value) merged = value_copy(config);

    if (!settings_refuse_keys(settings, own, unsupported_keys, error))
        return NULL;
    value_merge(merged, own);
    return expand(settings, merged, trial, error);
}

static struct model_call call_for(const struct trial *trial, const struct value *config)
{
    const struct model *model = (const struct model *)trial->provider;

    return (struct model_call){model->provider.settings, model->vendor, model->name, config, trial->prompt};
}

static struct value *write_request(const struct trial *trial, const struct value *config, const char *url,
                                   GError **error)
{
    const struct model *model = (const struct model *)trial->provider;
    const struct value *custom_headers = value_get(config, "headers");
    struct model_call call = call_for(trial, config);
    g_autoptr(Value) request = value_new_map();
    g_autoptr(Value) body = value_new_map();
    struct value *headers = value_ensure(request, "headers", VALUE_MAP);

    value_set_string(headers, "content-type", "application/json");
    if (model->key)
        exchange_set_header(headers, model->vendor->key_header ? model->vendor->key_header : "authorization",
                            model->key);
    VALUE_EACH (content, custom_headers)
        exchange_set_header(headers, value_key_at(custom_headers, content_index), content);
    value_set_string(body, "model", model->name);
    if (!model->protocol->write(&call, body, headers, error))
        return NULL;
    value_set_string(request, "method", "POST");
    value_set_string(request, "url", url);
    value_set_take(request, "body", json_as_text(body));
    return g_steal_pointer(&request);
}

static struct value *write_masked_request(const struct trial *trial, const struct value *request, GError **error)
{
    const struct model *model = (const struct model *)trial->provider;

    if (model->masked) {
        g_autoptr(Value) config = config_for_trial(model->masked, trial, error);
        return config ? write_request(trial, config, model->masked_url, error) : NULL;
    }
    struct value *masked = value_copy(request);

    value_set_string(masked, "url", model->masked_url);
    return masked;
}

/* The headers that can change a reply. */
static struct value *telling_headers(const struct value *masked)
{
    const struct value *headers = value_get(masked, "headers");
    struct value *telling = value_new_map();

    VALUE_EACH (content, headers) {
        const char *name = value_key_at(headers, content_index);
        if (!is_secret_name(name) && !g_strv_contains(KEYS("content-type", "openai-organization"), name))
            value_set(telling, name, content);
    }
    return telling;
}

static struct value *parse_lines(const char *text, size_t length)
{
    g_autoptr(Value) lines = value_new_list();

    for (const char *end = text + length, *stop; text < end; text = stop + 1) {
        stop = memchr(text, '\n', end - text);
        stop = stop ? stop : end;
        if (stop == text)
            continue;
        struct value *line = json_parse(text, stop - text, NULL);
        if (!line)
            return NULL;
        value_append_take(lines, line);
    }
    return g_steal_pointer(&lines);
}

static struct value *read_reply(const struct trial *trial, const struct http_reply *reply, GError **error)
{
    const struct protocol *protocol = ((const struct model *)trial->provider)->protocol;
    const struct value *config = trial->provider_state;
    struct model_call call = call_for(trial, config);
    g_autoptr(Value) data = protocol->streams ? parse_lines(reply->body, reply->body_length)
                                              : json_parse(reply->body, reply->body_length, NULL);
    g_autoptr(Value) evidence = value_new_map();
    const struct value *last = protocol->streams ? value_at(data, value_count(data) - 1) : data;
    g_autofree char *complaint = NULL;

    if (reply->status < 200 || reply->status > 299)
        complaint = g_strdup_printf("API error %d", reply->status);
    else if (value_kind(value_get(last, "error")) != VALUE_NULL)
        complaint = g_strdup("API error");
    else if (!data || !protocol->read(&call, data, evidence))
        complaint = g_strdup("the reply holds no answer");
    if (complaint) {
        exchange_fail(error, complaint, reply->body, reply->body_length);
        return NULL;
    }
    prices_set_cost(evidence, &call);
    return g_steal_pointer(&evidence);
}

static bool worth_keeping(const struct http_reply *reply, void *trial)
{
    g_autoptr(Value) evidence = read_reply(trial, reply, NULL);

    return evidence != NULL;
}

static void model_cancel(struct provider *, struct trial *trial)
{
    value_unref(g_steal_pointer(&trial->provider_state));
}

/* Tokens that came from a recording were not spent, and promptfoo counts them apart. */
static void count_as_cached(struct value *evidence)
{
    const struct value *total = value_get(value_get(evidence, "tokenUsage"), "total");

    if (!total)
        return;
    struct value *usage = value_new_map();

    value_set(usage, "cached", total);
    value_set(usage, "total", total);
    value_set_take(evidence, "tokenUsage", usage);
}

static void on_reply(const struct http_reply *reply, void *data)
{
    struct trial *trial = data;
    g_autoptr(GError) error = NULL;
    struct value *evidence = reply->problem ? NULL : read_reply(trial, reply, &error);

    model_cancel(trial->provider, trial);
    if (!evidence) {
        settings_fail_trial(trial->provider->settings, trial, reply->problem ? reply->problem : error->message);
        return;
    }
    if (reply->replayed)
        count_as_cached(evidence);
    if (reply->digest && *reply->digest)
        value_set_string(value_ensure(evidence, "metadata", VALUE_MAP), "modelDigest", reply->digest);
    value_set_bool(evidence, "cached", reply->replayed);
    value_set_number(evidence, "latencyMs", reply->latency_ms);
    trial_answer_take(trial, evidence);
}

/* They are a proxy's, as a rule, and no part of a recording's key: a replay has to do without them. */
static void add_environment_headers(const struct model *model, struct value *headers)
{
    const char *text = settings_getenv(model->provider.settings, model->vendor->headers_variable);
    g_auto(GStrv) lines = text ? g_strsplit(text, "\n", -1) : NULL;

    for (char **line = lines; line && *line; line++) {
        g_auto(GStrv) pair = g_strsplit(*line, ":", 2);
        g_autoptr(Value) content = pair[0] && pair[1] ? value_new_string(g_strchug(pair[1])) : NULL;
        if (content)
            exchange_set_header(headers, g_strstrip(pair[0]), content);
    }
}

static bool is_ollama(const struct vendor *vendor)
{
    return g_str_equal(vendor->name, "ollama");
}

static void model_start(struct provider *provider, struct trial *trial)
{
    const struct model *model = (const struct model *)provider;
    g_autoptr(GError) error = NULL;
    g_autoptr(Value) config = config_for_trial(model->config, trial, &error);
    g_autoptr(Value) request = config ? write_request(trial, config, model->url, &error) : NULL;
    g_autoptr(Value) masked = request ? write_masked_request(trial, request, &error) : NULL;

    if (!masked) {
        settings_fail_trial(provider->settings, trial, error->message);
        return;
    }
    g_autoptr(Value) variant = telling_headers(masked);

    trial->provider_state = value_ref(config);
    add_environment_headers(model, value_ensure(request, "headers", VALUE_MAP));
    exchange_start(trial, &(struct exchange){request, masked, variant, model->account, model->unsendable,
                                             is_ollama(model->vendor) ? model->base : NULL, worth_keeping, on_reply});
}

static void model_clear(struct provider *provider)
{
    struct model *model = (struct model *)provider;

    g_free(model->name);
    g_free(model->base);
    g_free(model->url);
    g_free(model->masked_url);
    value_unref(model->key);
    account_free(model->account);
    g_free(model->unsendable);
    value_unref(model->config);
    value_unref(model->masked);
}

static char *base_url(const struct settings *settings, const struct value *config, const struct vendor *vendor,
                      const struct protocol *protocol)
{
    /* Azure alone prefers the URL. */
    bool is_host =
        value_get_string(config, "apiHost") && !(vendor->path == azure_path && value_get_string(config, "apiBaseUrl"));
    const char *address = value_get_string(config, is_host ? "apiHost" : "apiBaseUrl");
    bool reads_variables = !vendor->url_variables_protocol || vendor->url_variables_protocol == protocol;
    const char *variable = !address && reads_variables ? settings_first_set(settings, vendor->url_variables) : NULL;

    if (variable) {
        is_host = g_str_has_suffix(variable, "_HOST");
        address = settings_getenv(settings, variable);
    }
    if (!address)
        return g_strdup(vendor->base_url);
    char *base = g_strconcat(is_host && !strstr(address, "://") ? "https://" : "", address,
                             is_host && !vendor->base_is_root ? "/v1" : "", NULL);

    /* That is Ollama's address for OpenAI's clients. Its own protocol is beside it. */
    if (is_ollama(vendor) && (g_str_has_suffix(base, "/v1") || g_str_has_suffix(base, "/v1/")))
        *g_strrstr(base, "/v1") = '\0';
    return base;
}

/* The path goes before the query that a base URL may have. */
static char *endpoint(const char *base, const char *path)
{
    const char *query = base + strcspn(base, "?");
    const char *end = query;

    while (end > base && end[-1] == '/')
        end--;
    return g_strdup_printf("%.*s%s%s%s", (int)(end - base), base, path,
                           *query && strchr(path, '?') ? "&"
                           : *query                    ? "?"
                                                       : "",
                           query + (*query != '\0'));
}

static void choose_urls(struct model *model, const struct settings *settings)
{
    g_autofree char *masked_base = base_url(settings, settings->masked, model->vendor, model->protocol);
    const char *recorded_as = value_get_string(settings->masked, "recordAs");
    g_autoptr(Value) shown = value_new_string(recorded_as ? recorded_as : masked_base);
    g_autoptr(Value) masked = secrets_mask(shown, NULL);
    g_autofree char *path = model->vendor->path ? model->vendor->path(model->protocol, model->name, settings->config)
                                                : g_strdup(model->protocol->path);

    model->url = endpoint(model->base, path);
    model->masked_url = endpoint(value_string(masked), path);
}

static void choose_key(struct model *model, struct settings *settings)
{
    const char *written = value_get_string(settings->config, "apiKey");
    const char *variable = value_get_string(settings->config, "apiKeyEnvar");
    const struct value *required = value_get(settings->config, "apiKeyRequired");

    if (!variable)
        variable = settings_first_set(settings, model->vendor->key_variables);
    if (!variable)
        variable = model->vendor->key_variables[0];
    /* An apiKey that came out empty does not fall back to the vendor's, which may be meant for another server. */
    const char *key = written ? written : settings_getenv(settings, variable);

    secrets_add(settings->secrets, key);
    model->account = account_new(settings, key, KEYS("apiKey", "apiKeyEnvar"));
    if (key && *key)
        model->key = value_new_format("%s%s", model->vendor->key_header ? "" : "Bearer ", key);
    else if (required ? value_is_true(required) : !model->vendor->key_is_optional)
        model->unsendable = written ? g_strdup("the provider's apiKey is empty")
                                    : g_strdup_printf("there is no API key: set %s, or `apiKey` in the provider's "
                                                      "config, or `apiKeyRequired: false`",
                                                      variable);
}

static bool check_config(struct settings *settings, GError **error)
{
    const struct value *config = settings->config;

    for (const char *const *key = KEYS("apiBaseUrl", "apiHost", "apiKeyEnvar"); *key; key++) {
        if (!value_check_kind(value_get(config, *key), VALUE_STRING, *key, error))
            return false;
        if (value_get_is(config, *key, ""))
            return fail_at(error, value_place(value_get(config, *key)), "%s is empty: is its variable set?", *key);
    }
    if (!value_check_members(config, KEYS("headers", "passthrough", "extra_body"), VALUE_MAP, error) ||
        !settings_refuse_keys(settings, config, unsupported_keys, error))
        return false;
    g_autoptr(Value) expanded = expand(settings, config, NULL, error);

    return expanded != NULL;
}

static struct value *without_connection(const struct value *config)
{
    struct value *rest = value_copy(config);

    value_remove(rest, "apiKey");
    value_remove(rest, "apiBaseUrl");
    return rest;
}

bool model_accepts(const char *id)
{
    return vendor_find(id);
}

struct provider *model_new(struct settings *settings, GError **error)
{
    static const struct provider_type type = {.start = model_start, .cancel = model_cancel, .clear = model_clear};
    const struct vendor *vendor = vendor_find(settings->id);
    const char *name = NULL;
    const struct protocol *protocol = vendor_choose_protocol(vendor, strchr(settings->id, ':') + 1, &name);
    g_autofree char *base = base_url(settings, settings->config, vendor, protocol);
    const char *fault = NULL;

    if (!*name)
        name = value_get_string(settings->config, "model");
    if (!protocol)
        fault = "is not supported";
    else if (!name)
        fault = "names no model";
    else if (!base)
        fault = "needs `apiHost` or `apiBaseUrl`";
    else if (protocol->embeds != settings->embeds)
        fault = settings->embeds ? "gives no embeddings" : "gives embeddings, not text";
    if (fault)
        fail_at(error, settings->place, "provider '%s' %s", settings->masked_id, fault);
    if (fault || !check_config(settings, error))
        return NULL;
    settings_warn_of_unknown_keys(
        settings, (const char *const *const[]){common_keys, protocol->keys,
                                               vendor->path ? KEYS("apiVersion") : vendor->body_keys, NULL});
    struct model *model = g_new0(struct model, 1);

    *model = (struct model){.provider.type = &type,
                            .vendor = vendor,
                            .protocol = protocol,
                            .name = g_strdup(name),
                            .base = g_steal_pointer(&base),
                            .config = without_connection(settings->config),
                            .masked = without_connection(settings->masked)};
    if (value_equal(model->config, model->masked))
        g_clear_pointer(&model->masked, value_unref);
    choose_urls(model, settings);
    choose_key(model, settings);
    return &model->provider;
}
