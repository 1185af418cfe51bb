#include "runner/claims/run.h"

#include "core/folders.h"
#include "core/secrets.h"
#include "core/text.h"
#include "core/version.h"
#include "reports/terminal/progress.h"
#include "runner/claims/examples.h"
#include "runner/claims/experiment.h"
#include "runner/claims/graders.h"
#include "runner/gateway/cassette.h"
#include "runner/mellea/provider.h"

#include <string.h>

enum { TIMEOUT_S = 30, REAL_MODEL_TIMEOUT_S = 600, FRESH_IMPORT_S = 60 };

struct run {
    const struct run_options *options;
    struct engine *engine;
    struct mellea_worker *worker;
    struct progress *progress;
    const char *version;
    GArray *claims; /* struct claim_run; it does not grow once trials point into it */
    size_t started;
    GPtrArray *cassettes;
    char *ollama_upstream;
    char *openai_upstream;
};

struct claim_run {
    struct run *run;
    const struct claim *claim;
    struct cassette *cassette;
    bool has_examples; /* the cassette is one that we ship, or a copy */
    char *model;
    char *record_command;
    size_t trials_left; /* of those that the progress line counts */
    struct claim_result *result;
};

static void claim_run_clear(void *data)
{
    struct claim_run *claim_run = data;

    g_free(claim_run->model);
    g_free(claim_run->record_command);
    record_unref(claim_run->result);
}

const struct claim *claim_run_claim(const struct claim_run *run)
{
    return run->claim;
}

static bool is_in_range(const struct run *run, const struct claim *claim)
{
    const char *range = value_get_string(claim->test, "mellea");

    return !range || !version_is_valid(run->version) || version_in_range(run->version, range);
}

/* The command that runs only this claim. `mode` may be NULL. */
static char *claim_command(const struct claim_run *claim_run, const char *mode)
{
    const struct run_options *options = claim_run->run->options;
    const struct claim *claim = claim_run->claim;
    g_autofree char *filter = g_strconcat(claim->fixture->entry, "/", claim->key, NULL);
    g_autofree char *upstream = mode && options->upstream ? secrets_public_url(options->upstream) : NULL;
    const char *model = claim->script ? NULL : mode ? claim_run->model : options->model;
    const char *flags[][2] = {{"--filter", filter}, {"--mode", mode}, {"--upstream", upstream}, {"--model", model}};
    GString *command = g_string_new("stilltrue check");

    text_append_shell_word(command, claim->fixture->path);
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        if (flags[i][1]) {
            text_append_shell_word(command, flags[i][0]);
            text_append_shell_word(command, flags[i][1]);
        }
    }
    run_append_flags(command, options);
    if (options->command_flags && *options->command_flags)
        g_string_append_printf(command, " %s", options->command_flags);
    return g_string_free(command, false);
}

static struct route_options route_of(struct claim_run *claim_run, const struct value *script)
{
    const struct run *run = claim_run->run;
    bool is_openai = g_str_equal(claim_run->claim->provider, "mellea:openai");

    if (!claim_run->record_command)
        claim_run->record_command = claim_command(claim_run, "fill");
    return (struct route_options){
        .script = script,
        .cassette = claim_run->cassette,
        .mode = run->options->mode,
        .upstream = is_openai ? run->openai_upstream : run->ollama_upstream,
        .api_key = g_getenv(is_openai ? "OPENAI_API_KEY" : "OLLAMA_API_KEY"),
        .model = claim_run->model,
        .record_command = claim_run->record_command,
        .claim_hosts = value_get(claim_run->claim->test, "allow_hosts"),
        .run_hosts = run->options->allowed_hosts,
    };
}

static void count_trials(struct claim_run *claim_run, size_t count)
{
    count = MIN(count, claim_run->trials_left);
    claim_run->trials_left -= count;
    progress_advance(claim_run->run->progress, count, claim_run->claim->fixture->entry);
}

static void on_probe_done(struct trial *trial)
{
    struct probe_trial *probe = (struct probe_trial *)trial;

    count_trials(probe->run, 1);
    probe->done(trial);
}

struct value *claim_job_new(const struct claim *claim, const char *model, const struct probe_options *options)
{
    g_autofree char *fixture = g_canonicalize_filename(claim->fixture->path, NULL);
    g_autofree char *folder = g_path_get_dirname(fixture);
    struct value *job = value_new_map();

    value_set_string(job, "model", model);
    value_set(job, "setup", value_get(claim->fixture->source, "setup"));
    value_set(job, "probe", options->probe ? options->probe : value_get(claim->test, "probe"));
    value_set(job, "vars", options->vars ? options->vars : value_get(claim->test, "vars"));
    value_set(job, "seed", options->seed);
    value_append_take(value_ensure(job, "path", VALUE_LIST), value_new_string(folder));
    return job;
}

void claim_run_submit(struct claim_run *run, struct probe_trial *probe, const struct probe_options *options)
{
    const struct claim *claim = run->claim;
    const struct value *script = options->script ? options->script : claim->script;
    bool may_be_slow = !script && run->run->options->mode != MODE_REPLAY;
    double timeout_s = value_get_number(claim->test, "timeout", may_be_slow ? REAL_MODEL_TIMEOUT_S : TIMEOUT_S);
    struct value *job = claim_job_new(claim, run->model, options);

    probe->run = run;
    probe->job = job;
    probe->done = options->done;
    probe->trial = (struct trial){
        .provider = mellea_worker_provider(run->run->worker, claim->provider),
        .checklist = claim->checklist,
        .test = claim->test,
        .vars = value_get(job, "vars"),
        .prompt = job,
        .route = route_of(run, script),
        .timeout_ms = 1000 * (timeout_s + (run->run->options->fresh ? FRESH_IMPORT_S : 0)),
        .done = on_probe_done,
    };
    engine_submit(run->run->engine, &probe->trial);
}

void probe_trial_clear(struct probe_trial *probe)
{
    trial_clear(&probe->trial);
    g_clear_pointer(&probe->job, value_unref);
}

static bool ran_on_examples(const struct claim_run *run, const struct claim_result *result)
{
    if (result->outcome != OUTCOME_ERROR)
        return examples_include(result->model);
    return run->has_examples && result->missed;
}

void claim_run_finish_take(struct claim_run *run, struct claim_result *result)
{
    const struct claim *claim = run->claim;

    count_trials(run, run->trials_left);
    if (!result)
        return;
    result->id = g_strdup(claim->id);
    result->provider = g_strdup(claim->provider);
    result->description = g_strdup(value_get_string(claim->test, "description"));
    result->quirk = value_get_bool(claim->test, "quirk");
    result->watch = value_get_bool(claim->test, "watch");
    result->source = g_strdup_printf("%s:%u", claim->fixture->path, value_place(claim->test).line);
    result->digest = g_strdup(claim->digest);
    result->terms = g_strdup(claim->digest);
    result->on_examples = ran_on_examples(run, result);
    if (!result->probe)
        result->probe = g_strdup(value_get_string(claim->test, "probe"));
    result->rerun = claim_command(run, run->run->options->mode == MODE_LIVE && !claim->script ? "live" : NULL);
    run->result = result;
}

static void on_plain_claim_done(struct trial *trial)
{
    struct probe_trial *probe = (struct probe_trial *)trial;

    claim_run_finish_take(probe->run, trial->interrupted ? NULL : claim_judge(trial));
    probe_trial_clear(probe);
    g_free(probe);
}

static bool start_next_claim(void *data)
{
    struct run *run = data;

    if (run->started == run->claims->len)
        return false;
    struct claim_run *claim_run = &g_array_index(run->claims, struct claim_run, run->started++);

    if (!is_in_range(run, claim_run->claim)) {
        struct claim_result *skipped = RECORD_NEW(claim_result);
        skipped->outcome = OUTCOME_SKIPPED;
        skipped->observed = g_strconcat("only for mellea ", value_get_string(claim_run->claim->test, "mellea"), NULL);
        claim_run_finish_take(claim_run, skipped);
    } else if (claim_run->claim->experiment) {
        experiment_start(claim_run->claim->experiment, claim_run);
    } else {
        claim_run_submit(claim_run, g_new0(struct probe_trial, 1),
                         &(struct probe_options){.done = on_plain_claim_done});
    }
    return true;
}

static struct cassette *open_cassette(struct run *run, const struct fixture_set *set, const char *path, GError **error)
{
    bool writable = run->options->mode == MODE_FILL || run->options->mode == MODE_RECORD;

    if (writable && folders_is_installed(set->home)) {
        fail(error, "the installed fixtures in %s are never written to", set->home);
        fail_hint(error, "'stilltrue init' makes a copy of your own to record into");
        return NULL;
    }
    struct cassette *cassette = cassette_open(path, writable, error);
    if (!cassette)
        return NULL;
    cassette_track_use(cassette, run->options->used_recordings);
    g_ptr_array_add(run->cassettes, cassette);
    return cassette;
}

const char *claim_model(const struct claim *claim, const char *chosen, struct cassette *cassette)
{
    const char *recorded = claim->script || !cassette ? NULL : cassette_model(cassette);

    if (chosen && !claim->script)
        return chosen;
    return claim->model ? claim->model : recorded ? recorded : MELLEA_DEFAULT_MODEL;
}

/* A grader is a real model, also where the probe's replies are scripted. */
static bool needs_cassette(const struct claim *claim)
{
    return !claim->script || checklist_asks_model(claim->checklist);
}

static bool holds_examples(struct cassette *cassette)
{
    const char *model = cassette_model(cassette);

    return model && examples_are_of(cassette_digest(cassette, model));
}

static bool select_claims(struct run *run, const struct fixture_set *set, const struct fixture *fixture, GError **error)
{
    g_autofree char *path = fixture_set_cassette_path(set, fixture);
    struct cassette *own = NULL;

    for (size_t i = 0; i < fixture->claims->len; i++) {
        const struct claim *claim = &g_array_index(fixture->claims, struct claim, i);

        if (!run_selects(run->options, claim))
            continue;
        if (needs_cassette(claim) && !own && !(own = open_cassette(run, set, path, error)))
            return false;
        bool lacks_own = claim->experiment && run->options->mode == MODE_REPLAY && !cassette_exists(own);
        g_autofree char *examples = lacks_own ? examples_cassette_path(claim) : NULL;
        struct cassette *cassette = examples ? open_cassette(run, set, examples, error) : own;

        if (examples && !cassette)
            return false;
        struct claim_run claim_run = {
            .run = run,
            .claim = claim,
            .cassette = run->options->mode == MODE_LIVE ? NULL : cassette,
            .has_examples = examples || (!claim->script && holds_examples(cassette)),
            .model = g_strdup(claim_model(claim, run->options->model, cassette)),
            .trials_left = claim->experiment ? experiment_trial_count(claim->experiment) : 1,
        };
        g_array_append_val(run->claims, claim_run);
    }
    return true;
}

static void warm_up(struct run *run, const char *provider)
{
    size_t trials = 0;

    for (size_t i = 0; i < run->claims->len; i++) {
        const struct claim_run *claim_run = &g_array_index(run->claims, struct claim_run, i);
        trials += g_str_equal(claim_run->claim->provider, provider) ? claim_run->trials_left : 0;
    }
    mellea_worker_warm_up(run->worker, provider, trials);
}

static struct run_result *collect(const struct run *run, const struct value *versions, bool interrupted)
{
    struct run_result *results = RECORD_NEW(run_result);

    results->mellea = g_strdup(run->version);
    results->versions = value_ref(versions);
    results->mode = g_strdup(run->options->mode_name ? run->options->mode_name : "replay");
    results->interrupted = interrupted;
    for (size_t i = 0; i < run->claims->len; i++) {
        const struct claim_run *claim_run = &g_array_index(run->claims, struct claim_run, i);
        if (!claim_run->result)
            continue;
        struct entry_result *entry = run_ensure_entry(results, claim_run->claim->fixture->entry);
        if (!entry->fixture)
            entry->fixture = g_strdup(claim_run->claim->fixture->name);
        g_ptr_array_add(entry->claims, record_ref(claim_run->result));
    }
    return results;
}

static struct run_result *execute(struct run *run, const struct fixture_set *set, GError **error)
{
    size_t trials = 0;

    for (size_t i = 0; i < set->fixtures->len; i++)
        if (!select_claims(run, set, set->fixtures->pdata[i], error))
            return NULL;
    g_autoptr(Value) versions = mellea_worker_versions(run->worker, error);
    if (!versions)
        return NULL;
    run->version = value_get_string(versions, "mellea");
    for (size_t i = 0; i < run->claims->len; i++)
        trials += g_array_index(run->claims, struct claim_run, i).trials_left;

    g_autofree char *title = g_strconcat("mellea ", run->version, NULL);
    run->progress = progress_new(title, trials);
    for (const char *const *provider = mellea_provider_ids; *provider; provider++)
        warm_up(run, *provider);
    bool finished = engine_run(run->engine, start_next_claim, run);
    progress_free(run->progress);
    return collect(run, versions, !finished);
}

struct run_result *run_fixtures(struct loop *loop, const struct fixture_set *set, const struct run_options *options,
                                const char *python, GError **error)
{
    g_autoptr(GArray) claims = g_array_new(false, false, sizeof(struct claim_run));
    g_autoptr(GPtrArray) cassettes = g_ptr_array_new_with_free_func((GDestroyNotify)cassette_free);
    g_autoptr(Engine) engine = engine_new(
        loop, &(struct engine_options){.concurrency = options->jobs, .graders = &claim_graders, .folder = set->home});
    g_autofree char *ollama_upstream = run_upstream(options, false);
    g_autofree char *openai_upstream = run_upstream(options, true);
    struct run run = {
        .options = options,
        .engine = engine,
        .worker = mellea_worker_new(engine, python, options->fresh),
        .claims = claims,
        .cassettes = cassettes,
        .ollama_upstream = ollama_upstream,
        .openai_upstream = openai_upstream,
    };

    g_array_set_clear_func(claims, claim_run_clear);
    struct run_result *results = execute(&run, set, error);
    mellea_worker_free(run.worker);
    return results;
}
