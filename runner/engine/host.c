#include "runner/engine/host.h"

#include "core/json.h"
#include "runner/process/script.h"
#include "runner/providers/provider.h"

#include <string.h>

struct host_services {
    struct engine *engine;
    GHashTable *providers; /* by role and description */
};

/* A call to a grading or embedding model. */
struct consultation {
    struct trial trial;
    struct host_services *services;
    const struct trial *parent;
    bool embeds;
    struct value *prompt;
    struct value *candidates; /* providers, tried in order until one answers */
    size_t tried;
    char *first_problem;
    host_reply reply;
    void *data;
};

/* In promptfoo's order of preference. */
static const struct default_grader {
    const char *key_variable;
    const char *text;
    const char *embedding;
} default_graders[] = {
    {"OPENAI_API_KEY", "openai:chat:gpt-6-sol", "openai:embedding:text-embedding-3-large"},
    {"ANTHROPIC_API_KEY", "anthropic:messages:claude-sonnet-5", NULL},
    {"GOOGLE_API_KEY", "google:gemini-3.8-flash", NULL},
    {"GEMINI_API_KEY", "google:gemini-3.8-flash", NULL},
    {"MISTRAL_API_KEY", "mistral:mistral-large-latest", "mistral:embedding:mistral-embed"},
    {"XAI_API_KEY", "xai:grok-4.3", NULL},
};

static void free_provider(void *provider)
{
    provider_free(provider);
}

struct host_services *host_services_new(struct engine *engine)
{
    struct host_services *services = g_new0(struct host_services, 1);

    services->engine = engine;
    services->providers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_provider);
    return services;
}

void host_services_free(struct host_services *services)
{
    if (!services)
        return;
    g_hash_table_unref(services->providers);
    g_free(services);
}

static struct provider *find_provider(struct host_services *services, const struct value *description, bool embeds,
                                      GError **error)
{
    g_autoptr(GString) key = g_string_new(embeds ? "embedding " : "text ");

    json_append(key, description, JSON_COMPACT);
    struct provider *provider = g_hash_table_lookup(services->providers, key->str);
    if (provider)
        return provider;
    provider = (embeds ? provider_new_embedder : provider_new)(services->engine, description, error);
    if (provider)
        g_hash_table_insert(services->providers, g_strdup(key->str), provider);
    return provider;
}

/* A config may give one provider, or a map with one for each role. */
static const struct value *provider_for_role(const struct value *provider, bool embeds)
{
    if (value_get(provider, "id") || !(value_get(provider, "text") || value_get(provider, "embedding")))
        return value_is(provider, VALUE_NULL) ? NULL : provider;
    return value_get(provider, embeds ? "embedding" : "text");
}

static const char *default_id(const struct default_grader *grader, bool embeds)
{
    return embeds ? grader->embedding : grader->text;
}

/* The keys that are set choose the default. A replay cannot know which were set when it was recorded, so the others
 * follow wherever nothing could be sent to them. */
static void add_default_candidates(struct value *candidates, bool embeds, enum gateway_mode mode)
{
    const struct default_grader *chosen = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(default_graders) && !chosen; i++) {
        const char *key = g_getenv(default_graders[i].key_variable);
        if (key && *key && default_id(&default_graders[i], embeds))
            chosen = &default_graders[i];
    }
    if (chosen)
        value_append_take(candidates, value_new_string(default_id(chosen, embeds)));
    for (size_t i = 0; i < G_N_ELEMENTS(default_graders) && (!chosen || mode == MODE_REPLAY); i++)
        if (&default_graders[i] != chosen && default_id(&default_graders[i], embeds))
            value_append_take(candidates, value_new_string(default_id(&default_graders[i], embeds)));
}

/* In a fixture the claim's own model grades, so that no second server is needed. Its recordings, like a probe's, do not
 * depend on where that server is. */
static struct value *model_of_run(const struct route_options *route, bool embeds)
{
    static const char any_upstream[] = "http://upstream.invalid/v1";
    g_autofree char *root = g_strdup(route->upstream ? route->upstream : any_upstream);
    struct value *provider = value_new_map();
    struct value *config = value_ensure(provider, "config", VALUE_MAP);

    for (size_t length = strlen(root); length && root[length - 1] == '/'; length--)
        root[length - 1] = '\0';
    value_set_take(provider, "id", value_new_format("openai:%s:%s", embeds ? "embedding" : "chat", route->model));
    value_set_take(config, "apiBaseUrl", value_new_format("%s%s", root, g_str_has_suffix(root, "/v1") ? "" : "/v1"));
    value_set_string(config, "recordAs", any_upstream);
    value_set_string(config, "apiKey", route->api_key ? route->api_key : "");
    value_set_bool(config, "apiKeyRequired", false);
    return provider;
}

/* A grader's name may be that of one of the config's providers, whose address, key and settings it then has. */
static const struct value *as_configured(const struct engine *engine, const struct value *provider)
{
    const struct value *found = NULL;

    VALUE_EACH (description, value_string(provider) ? engine_options(engine)->providers : NULL)
        if (value_get_is(description, "id", value_string(provider)) ||
            (!found && value_get_is(description, "label", value_string(provider))))
            found = description;
    return found ? found : provider;
}

static struct value *choose_candidates(const struct trial_host *host, const struct value *named, bool embeds)
{
    const struct route_options *route = &host->trial->route;
    const struct value *configured = engine_options(host->services->engine)->grader;
    const struct value *provider = provider_for_role(named, embeds);
    struct value *candidates = value_new_list();

    /* The run's one grader is a chat model, and no use for embeddings. */
    if (!provider && (!embeds || value_get(configured, "embedding")))
        provider = provider_for_role(configured, embeds);
    if (provider)
        value_append(candidates, as_configured(host->services->engine, provider));
    else if (!route->model)
        add_default_candidates(candidates, embeds, route->mode);
    else if (route->upstream || route->mode == MODE_REPLAY)
        value_append_take(candidates, model_of_run(route, embeds));
    return candidates;
}

static void consultation_finish(struct consultation *consultation, const struct value *answer, const char *problem)
{
    consultation->reply(answer, problem, consultation->data);
    trial_clear(&consultation->trial);
    value_unref(consultation->prompt);
    value_unref(consultation->candidates);
    g_free(consultation->first_problem);
    g_free(consultation);
}

static void consultation_try_next(struct consultation *consultation);

static void consultation_done(struct trial *trial)
{
    struct consultation *consultation = (struct consultation *)trial;

    if (!trial->problem) {
        const struct value *answer = consultation->embeds ? value_get(trial->evidence, "embedding") : trial->evidence;
        consultation_finish(consultation, answer, answer ? NULL : "the provider gave no embedding");
        return;
    }
    if (!consultation->first_problem)
        consultation->first_problem = g_strdup_printf("%s: %s", trial->provider->id, trial->problem);
    if (trial->interrupted || consultation->tried == value_count(consultation->candidates)) {
        consultation_finish(consultation, NULL, consultation->first_problem);
        return;
    }
    trial_clear(trial);
    consultation_try_next(consultation);
}

static void consultation_try_next(struct consultation *consultation)
{
    const struct value *description = value_at(consultation->candidates, consultation->tried++);
    const struct trial *parent = consultation->parent;
    g_autoptr(GError) error = NULL;

    consultation->trial = (struct trial){
        .provider = find_provider(consultation->services, description, consultation->embeds, &error),
        .vars = parent->vars,
        .prompt = consultation->prompt,
        .route = parent->route,
        .timeout_ms = parent->timeout_ms,
        .done = consultation_done,
    };
    consultation->trial.route.script = NULL; /* scripted replies are the probe's, and no judge of it */
    if (consultation->trial.provider)
        engine_submit_nested(consultation->services->engine, &consultation->trial);
    else
        consultation_finish(consultation, NULL, error->message);
}

static void consult(const struct trial_host *host, const struct value *provider, bool embeds,
                    const struct value *question, host_reply reply, void *data)
{
    struct consultation *consultation = g_new0(struct consultation, 1);

    *consultation = (struct consultation){.services = host->services,
                                          .parent = host->trial,
                                          .embeds = embeds,
                                          .prompt = json_as_text(question),
                                          .candidates = choose_candidates(host, provider, embeds),
                                          .reply = reply,
                                          .data = data};
    if (value_count(consultation->candidates))
        consultation_try_next(consultation);
    else
        consultation_finish(consultation, NULL,
                            "there is no model to grade with: pass --upstream, or name a `provider`");
}

static void ask_model(const struct assertion_host *host, const struct value *provider, const struct value *messages,
                      host_reply reply, void *data)
{
    consult(host->state, provider, false, messages, reply, data);
}

static void embed(const struct assertion_host *host, const struct value *provider, const struct value *text,
                  host_reply reply, void *data)
{
    consult(host->state, provider, true, text, reply, data);
}

static void run_script(const struct assertion_host *callbacks, const struct value *request, host_reply reply,
                       void *data)
{
    const struct trial_host *host = callbacks->state;
    g_autoptr(Value) limited = value_copy(request);

    if (host->trial->timeout_ms && !value_get(request, "timeoutMs"))
        value_set_number(limited, "timeoutMs", (double)host->trial->timeout_ms);
    script_call(engine_scripts(host->services->engine), limited, reply, data);
}

static struct value *render(const struct assertion_host *callbacks, const struct value *text, const struct value *vars,
                            GError **error)
{
    const struct trial_host *host = callbacks->state;
    const struct engine_options *options = engine_options(host->services->engine);

    return options->render(text, vars, options->render_data, error);
}

void trial_host_init(struct trial_host *host, struct host_services *services, const struct trial *trial)
{
    host->services = services;
    host->trial = trial;
    host->callbacks = (struct assertion_host){.run_script = run_script,
                                              .ask_model = ask_model,
                                              .embed = embed,
                                              .render = engine_options(services->engine)->render ? render : NULL,
                                              .state = host};
}
