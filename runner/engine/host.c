#include "runner/engine/host.h"

#include "core/json.h"

/* A call to a grading or embedding model. */
struct consultation {
    struct trial trial;
    const struct trial_host *host;
    bool embeds;
    struct value *prompt;
    struct value *candidates; /* providers, tried in order until one answers */
    size_t tried;
    char *first_problem;
    host_reply reply;
    void *data;
};

static struct provider *find_provider(const struct trial_host *host, const struct value *description, bool embeds,
                                      GError **error)
{
    g_autoptr(GString) key = g_string_new(embeds ? "embedding " : "text ");

    json_append(key, description, JSON_COMPACT);
    struct provider *provider = g_hash_table_lookup(host->graders, key->str);
    if (provider)
        return provider;
    provider = engine_options(host->trial->engine)->graders->make(host->trial->engine, description, embeds, error);
    if (provider)
        g_hash_table_insert(host->graders, g_strdup(key->str), provider);
    return provider;
}

/* A config may give one provider, or a map with one for each role. */
static const struct value *provider_for_role(const struct value *provider, bool embeds)
{
    if (value_get(provider, "id") || !(value_get(provider, "text") || value_get(provider, "embedding")))
        return value_is(provider, VALUE_NULL) ? NULL : provider;
    return value_get(provider, embeds ? "embedding" : "text");
}

/* A grader's name may be that of one of the config's providers, whose address, key and settings it then has. */
static const struct value *as_configured(const struct engine_options *options, const struct value *provider)
{
    const struct value *found = NULL;

    VALUE_EACH (description, value_string(provider) ? options->providers : NULL)
        if (value_get_is(description, "id", value_string(provider)) ||
            (!found && value_get_is(description, "label", value_string(provider))))
            found = description;
    return found ? found : provider;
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
    const struct trial *parent = consultation->host->trial;
    g_autoptr(GError) error = NULL;

    consultation->trial = (struct trial){
        .provider = find_provider(consultation->host, description, consultation->embeds, &error),
        .vars = parent->vars,
        .prompt = consultation->prompt,
        .route = parent->route,
        .timeout_ms = parent->timeout_ms,
        .done = consultation_done,
    };
    consultation->trial.route.script = NULL; /* scripted replies are for what is judged, not for its judge */
    if (consultation->trial.provider)
        engine_submit_nested(parent->engine, &consultation->trial);
    else
        consultation_finish(consultation, NULL, error->message);
}

static void consult(const struct trial_host *host, const struct value *named, bool embeds, const struct value *question,
                    host_reply reply, void *data)
{
    const struct engine_options *options = engine_options(host->trial->engine);
    const struct value *provider = provider_for_role(named, embeds);
    struct consultation *consultation = g_new(struct consultation, 1);

    *consultation = (struct consultation){
        .host = host, embeds, json_as_text(question), value_new_list(), .reply = reply, .data = data};
    /* The run's one grader is a chat model, and no use for embeddings. */
    if (!provider && (!embeds || value_get(options->grader, "embedding")))
        provider = provider_for_role(options->grader, embeds);
    if (provider)
        value_append(consultation->candidates, as_configured(options, provider));
    else
        options->graders->add_usual(consultation->candidates, &host->trial->route, embeds);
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
    script_call(engine_scripts(host->trial->engine), limited, reply, data);
}

static struct value *render(const struct assertion_host *callbacks, const struct value *text, const struct value *vars,
                            GError **error)
{
    const struct trial_host *host = callbacks->state;
    const struct engine_options *options = engine_options(host->trial->engine);

    return options->render(text, vars, options->render_data, error);
}

void trial_host_init(struct trial_host *host, GHashTable *graders, const struct trial *trial)
{
    host->graders = graders;
    host->trial = trial;
    host->callbacks = (struct assertion_host){.run_script = run_script,
                                              .ask_model = ask_model,
                                              .embed = embed,
                                              .render = engine_options(host->trial->engine)->render ? render : NULL,
                                              .state = host};
}
