/* Runs programs in one environment. Claims go to a worker that has imported mellea, as in `check`. Files and commands
 * go to a worker that has not, as tasks of program_run.py. */
#include "core/file.h"
#include "core/json.h"
#include "runner/claims/experiment.h"
#include "runner/mellea/provider.h"
#include "runner/versions/program.h"

#include <string.h>

enum { DESCRIBE_TIMEOUT_MS = 300 * 1000 };

static const char observer_script[] = {
#embed "../mellea/program_observer.py" suffix(, )
    0};
static const char run_script[] = {
#embed "../mellea/program_run.py" suffix(, )
    0};
static const char server_script[] = {
#embed "../mellea/program_server.py" suffix(, )
    0};
static const char opening_script[] = {
#embed "../mellea/program_opening.py" suffix(, )
    0};
static const char preload_script[] = {
#embed "../mellea/program_preload.py" suffix(, )
    0};

struct program_host {
    struct engine *engine;
    const struct program_set *set;
    char *python;
    char **allowed_hosts;
    bool fresh;
    char *scripts; /* a temporary folder */
    GError *failure;
    struct mellea_worker *claims;
    struct mellea_worker *tasks;
    struct trial description;
    bool is_ready;
    GHashTable *jobs; /* a program to its job; and the host itself to that of the description */
};

static bool write_scripts(struct program_host *host, GError **error)
{
    const char *const scripts[][2] = {
        {"sitecustomize.py", observer_script},  {"program_run.py", run_script},
        {"program_server.py", server_script},   {"program_opening.py", opening_script},
        {"program_preload.py", preload_script},
    };

    host->scripts = g_dir_make_tmp("stilltrue-XXXXXX", error);
    for (size_t i = 0; host->scripts && i < G_N_ELEMENTS(scripts); i++) {
        g_autofree char *path = g_build_filename(host->scripts, scripts[i][0], NULL);
        if (!g_file_set_contents(path, scripts[i][1], -1, error))
            return false;
    }
    return host->scripts != NULL;
}

static struct value *task_new(const struct program_host *host, const char *function)
{
    struct value *job = value_new_map();
    g_autofree char *folder = g_get_current_dir();

    value_set_take(job, "script", value_new_format("%s/program_run.py", host->scripts));
    value_set_string(job, "task", function);
    value_set_string(job, "folder", folder);
    value_set_bool(job, "fresh", host->fresh);
    value_set(job, "package", value_get(host->description.evidence, "package"));
    return job;
}

static size_t count_claims(const struct program_set *set, const char *provider)
{
    size_t count = 0;

    for (size_t i = 0; i < set->programs->len; i++) {
        const struct claim *claim = ((const struct program *)set->programs->pdata[i])->claim;
        count += claim && (!provider || g_str_equal(claim->provider, provider));
    }
    return count;
}

static void ignore_trial(struct trial *)
{
}

struct program_host *program_host_new(struct engine *engine, const struct program_set *set,
                                      const struct program_host_options *options)
{
    struct program_host *host = g_new0(struct program_host, 1);
    bool has_claims = count_claims(set, NULL);

    *host = (struct program_host){
        .engine = engine,
        .set = set,
        .python = g_strdup(options->python),
        .allowed_hosts = g_strdupv((char **)options->allowed_hosts),
        .fresh = options->fresh,
        .claims = mellea_worker_new(engine, options->python, options->fresh),
        .tasks = mellea_worker_new(engine, options->python, true),
        .jobs = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)value_unref),
    };
    if (!write_scripts(host, &host->failure))
        return host;
    struct value *job = task_new(host, "describe");

    /* The forks for claims then find mellea imported. */
    value_set_bool(job, "shared", has_claims && !options->fresh);
    g_hash_table_insert(host->jobs, host, job);
    host->description = (struct trial){
        .provider = mellea_worker_provider(has_claims ? host->claims : host->tasks, mellea_provider_ids[0]),
        .prompt = job,
        .timeout_ms = DESCRIBE_TIMEOUT_MS,
        .done = ignore_trial,
    };
    engine_submit(engine, &host->description);
    return host;
}

void program_host_free(struct program_host *host)
{
    if (!host)
        return;
    if (host->description.progress)
        engine_run(host->engine, NULL, NULL);
    mellea_worker_free(host->claims);
    mellea_worker_free(host->tasks);
    if (host->scripts)
        file_remove_tree(host->scripts);
    trial_clear(&host->description);
    g_hash_table_unref(host->jobs);
    g_clear_error(&host->failure);
    g_free(host->scripts);
    g_free(host->python);
    g_strfreev(host->allowed_hosts);
    g_free(host);
}

const struct value *program_host_describe(struct program_host *host, GError **error)
{
    if (host->description.progress)
        engine_run(host->engine, NULL, NULL);
    if (host->failure || host->description.problem) {
        fail(error, "cannot import mellea with %s: %s", host->python,
             host->failure ? host->failure->message : host->description.problem);
        return NULL;
    }
    for (const char *const *provider = mellea_provider_ids; !host->is_ready && *provider; provider++)
        mellea_worker_warm_up(host->claims, *provider, count_claims(host->set, *provider));
    host->is_ready = true;
    return host->description.evidence;
}

/* Gives each call the place of the request with its body. Where equal bodies came from several places, they are taken
 * in order. */
static void place_calls(struct value *evidence)
{
    g_autoptr(Value) places = value_new_map();
    g_autoptr(Value) taken = value_new_map();
    g_autoptr(Value) calls = value_new_list();

    VALUE_EACH (request, value_get(evidence, "requests")) {
        const struct value *text = value_get(request, "body");
        g_autoptr(Value) body = json_parse(value_string(text), value_string_length(text), NULL);
        g_autofree char *key = json_print(body, JSON_COMPACT);
        value_append(value_ensure(places, key, VALUE_LIST), value_get(request, "at"));
    }
    VALUE_EACH (call, value_get(evidence, "calls")) {
        g_autofree char *key = json_print(value_get(call, "request"), JSON_COMPACT);
        double index = value_get_number(taken, key, 0);
        const struct value *at = value_at(value_get(places, key), (size_t)index);
        struct value *placed = value_append_take(calls, value_copy(call));

        value_set_number(taken, key, index + 1);
        if (value_string(at))
            value_set(placed, "at", at);
    }
    value_set(evidence, "calls", calls);
    value_remove(evidence, "requests");
}

static void refine_run(struct trial *trial)
{
    place_calls(trial->evidence);
    trial_continue(trial);
}

static void refine_claim(struct trial *trial)
{
    const char *const facts[] = {"type", "message", NULL};
    const struct value *syntax = value_get(trial->evidence, "syntax");
    const struct value *raised = value_get(trial->evidence, "raised");
    g_autoptr(Value) distinct = value_new_map();

    if (syntax) {
        trial_fail(trial, "line %g of its %s is not valid Python: %s", value_get_number(syntax, "line", 0),
                   value_get_string(syntax, "part"), value_get_string(syntax, "message"));
        return;
    }
    VALUE_EACH (warning, value_get(trial->evidence, "warnings")) {
        g_autofree char *key = json_print(warning, JSON_COMPACT);
        value_set_take(distinct, key, value_pick(warning, facts));
    }
    struct value *warnings = value_set_take(trial->evidence, "warnings", value_new_list());
    VALUE_EACH (warning, distinct)
        value_append(warnings, warning);
    value_set_number(trial->evidence, "exit", raised != NULL);
    if (raised)
        value_set_take(trial->evidence, "raised", value_pick(raised, facts));
    value_set_bool(trial->evidence, "mellea", true);
    trial_continue(trial);
}

static struct value *claim_job(const struct program *program, const struct route_options *route)
{
    const struct claim *claim = program->claim;
    const char *model = claim_model(claim, route->model, route->cassette);

    if (!claim->experiment)
        return claim_job_new(claim, model, &(struct probe_options){0});
    struct probe_options options = {0};
    g_autoptr(Value) vars = experiment_choose_sample(claim, 0, program->arm, &options);

    return claim_job_new(claim, model, &options);
}

static struct value *run_job(const struct program_host *host, const struct program *program)
{
    struct value *job = task_new(host, "run");

    if (program->file)
        value_set_string(job, "file", program->file);
    for (char **word = program->command; word && *word; word++)
        value_append_take(value_ensure(job, "command", VALUE_LIST), value_new_string(*word));
    return job;
}

void program_submit(struct program_host *host, const struct program *program, struct trial *trial)
{
    const struct claim *claim = program->claim;
    struct value *job = g_hash_table_lookup(host->jobs, program);

    if (!job) {
        job = claim ? claim_job(program, &trial->route) : run_job(host, program);
        g_hash_table_insert(host->jobs, (void *)program, job);
    }
    if (claim && claim->script)
        trial->route = (struct route_options){.script = claim->script};
    if (claim) {
        trial->route.model = value_get_string(job, "model");
        trial->route.claim_hosts = value_get(claim->test, "allow_hosts");
    }
    trial->route.run_hosts = host->allowed_hosts;
    trial->provider =
        mellea_worker_provider(claim ? host->claims : host->tasks, claim ? claim->provider : mellea_provider_ids[0]);
    trial->prompt = job;
    trial->refine = claim ? refine_claim : refine_run;
    engine_submit(host->engine, trial);
}
