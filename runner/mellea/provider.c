#include "runner/mellea/provider.h"

#include "runner/gateway/script.h"
#include "runner/mellea/confinement.h"
#include "runner/process/process.h"
#include "runner/providers/registry.h"

#include <signal.h>
#include <string.h>

enum { IMPORT_TIMEOUT_MS = 300 * 1000, WARM_UP_TIMEOUT_MS = 20 * 1000 };
/* One call, which does the lazy imports, costs about as much as one cold probe. After a few more Python has specialised
 * the code that they run, which would otherwise be done again in each fork. */
enum { PROBES_WORTH_ONE_CALL = 3, PROBES_WORTH_MORE = 50, WARM_UP_CALLS_MAX = 4 };

static const char worker_script[] = {
#embed "mellea_worker.py" suffix(, )
    0};
static const char watch_script[] = {
#embed "probe_watch.py" suffix(, )
    0};

const char *const mellea_provider_ids[] = {"mellea:ollama", "mellea:openai", NULL};

struct mellea_provider {
    struct provider provider;
    struct mellea_worker *worker;
};

struct mellea_worker {
    struct engine *engine;
    struct provider *providers[G_N_ELEMENTS(mellea_provider_ids) - 1];
    char *python;
    bool fresh;
    struct process *process; /* NULL before the first job, and after it has died */
    GHashTable *jobs;        /* id to struct job */
    unsigned last_id;
};

struct job {
    struct trial *trial;
    pid_t pid; /* 0 until the worker has said */
};

/* The process is named too, since it may not have made its group yet. */
static void kill_job(pid_t pid)
{
    if (pid <= 1)
        return;
    kill(-pid, SIGKILL);
    kill(pid, SIGKILL);
}

static void end_job(struct trial *trial, const struct value *message)
{
    const struct value *evidence = value_get(message, "evidence");
    g_autofree char *death = process_describe_status((int)value_get_number(message, "status", 0));

    if (death || !value_is(evidence, VALUE_MAP))
        trial_fail(trial, "the probe's process %s", death ? death : "exited without a result");
    else if (value_get_string(evidence, "problem"))
        trial_fail(trial, "%s", value_get_string(evidence, "problem"));
    else
        trial_answer_take(trial, value_copy(evidence));
}

static void on_message(const struct value *message, void *data)
{
    struct mellea_worker *self = data;
    void *id = GUINT_TO_POINTER((unsigned)value_get_number(message, "id", 0));
    pid_t pid = (pid_t)value_get_number(message, "pid", 0);
    struct job *job = g_hash_table_lookup(self->jobs, id);

    if (!job) {
        kill_job(pid); /* it was cancelled before it started */
    } else if (pid) {
        job->pid = pid;
    } else {
        end_job(job->trial, message);
        g_hash_table_remove(self->jobs, id);
    }
}

static void on_worker_exit(const struct process_result *result, void *data)
{
    struct mellea_worker *self = data;
    g_autofree char *printed = g_strchomp(g_strconcat("\n", result->err->str, NULL));
    GHashTableIter jobs;
    struct job *job;

    for (g_hash_table_iter_init(&jobs, self->jobs); g_hash_table_iter_next(&jobs, NULL, (void **)&job);) {
        kill_job(job->pid);
        trial_fail(job->trial, "the Python worker %s%s", result->failure ? result->failure : "exited", printed);
        g_hash_table_iter_remove(&jobs);
    }
    g_clear_pointer(&self->process, process_free);
}

static bool ensure_process(struct mellea_worker *self, struct loop *loop, GError **error)
{
    if (self->process)
        return true;
    g_auto(GStrv) environment = confinement_environment();
    struct process_options options = {
        .argv = (const char *[]){self->python, "-c", worker_script, confinement_guard, watch_script, NULL},
        .environment = environment,
        .supervises = true,
        .on_message = on_message,
        .on_exit = on_worker_exit,
        .data = self,
    };

    self->process = process_start(loop, &options, error);
    return self->process != NULL;
}

static void start(struct provider *provider, struct trial *trial)
{
    struct mellea_worker *self = ((struct mellea_provider *)provider)->worker;
    g_autoptr(GError) error = NULL;
    g_autoptr(Value) variables = confinement_variables(trial_route(trial), &error);

    if (!variables || !ensure_process(self, engine_loop(trial->engine), &error)) {
        trial_fail(trial, "%s", error->message);
        return;
    }
    g_autoptr(Value) message = value_copy(trial->prompt);
    value_set_number(message, "id", ++self->last_id);
    value_set(message, "environment", variables);
    value_set_string(message, "backend", provider->id + strlen("mellea:"));
    trial->provider_state = GUINT_TO_POINTER(self->last_id);
    g_hash_table_insert(self->jobs, trial->provider_state, g_memdup2(&(struct job){trial, 0}, sizeof(struct job)));
    process_send(self->process, message);
}

static void cancel(struct provider *provider, struct trial *trial)
{
    struct mellea_worker *self = ((struct mellea_provider *)provider)->worker;
    const struct job *job = g_hash_table_lookup(self->jobs, trial->provider_state);

    if (!job)
        return;
    /* A shared job runs in the worker itself, which the next job must not find half dead. */
    if (value_get_bool(trial->prompt, "shared"))
        g_clear_pointer(&self->process, process_free);
    else
        kill_job(job->pid);
    g_hash_table_remove(self->jobs, trial->provider_state);
}

static struct provider *make_provider(struct settings *, GError **)
{
    static const struct provider_type type = {.start = start, .cancel = cancel, .reports_calls = true};

    return g_memdup2(&(struct mellea_provider){.provider.type = &type}, sizeof(struct mellea_provider));
}

struct mellea_worker *mellea_worker_new(struct engine *engine, const char *python, bool fresh)
{
    static const struct provider_kind kind = {.ids = mellea_provider_ids, .make = make_provider};
    struct mellea_worker *self = g_new0(struct mellea_worker, 1);

    *self = (struct mellea_worker){.engine = engine, .python = g_strdup(python), .fresh = fresh};
    self->jobs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (size_t i = 0; i < G_N_ELEMENTS(self->providers); i++) {
        g_autoptr(Value) id = value_new_string(mellea_provider_ids[i]);
        self->providers[i] = provider_new(engine, id, &kind, NULL);
        ((struct mellea_provider *)self->providers[i])->worker = self;
    }
    return self;
}

void mellea_worker_free(struct mellea_worker *self)
{
    for (size_t i = 0; i < G_N_ELEMENTS(self->providers); i++)
        provider_free(self->providers[i]);
    process_free(self->process);
    g_hash_table_unref(self->jobs);
    g_free(self->python);
    g_free(self);
}

struct provider *mellea_worker_provider(const struct mellea_worker *self, const char *id)
{
    for (size_t i = 0; i < G_N_ELEMENTS(self->providers); i++)
        if (g_str_equal(self->providers[i]->id, id))
            return self->providers[i];
    return NULL;
}

static void ignore_trial(G_GNUC_UNUSED struct trial *trial)
{
}

/* Runs a job where later forks inherit what it did. */
static void run_shared(struct mellea_worker *self, struct value *job, struct trial *trial)
{
    g_autoptr(Value) replies = value_new_list();
    struct value *reply = value_append_take(replies, value_new_map());

    value_set_string(reply, "text", "{}");
    value_set_number(reply, "times", WARM_UP_CALLS_MAX);
    value_set_bool(job, "shared", !self->fresh);
    struct value *script = script_load(replies, NULL);
    trial->prompt = job;
    trial->route = (struct route_options){.script = script, .model = MELLEA_DEFAULT_MODEL};
    trial->done = ignore_trial;
    engine_submit(self->engine, trial);
    engine_run(self->engine, NULL, NULL);
    value_unref(script);
}

struct value *mellea_worker_versions(struct mellea_worker *self, GError **error)
{
    g_autoptr(Value) job = value_new_map();
    struct trial trial = {.provider = self->providers[0], .timeout_ms = IMPORT_TIMEOUT_MS};

    run_shared(self, job, &trial);
    const struct value *raised = value_get(trial.evidence, "raised");
    const struct value *found = value_get(trial.evidence, "output");
    struct value *versions = !trial.problem && value_get_string(found, "mellea") ? value_ref(found) : NULL;

    if (trial.problem)
        fail(error, "cannot import mellea with %s: %s", self->python, trial.problem);
    else if (raised)
        fail(error, "cannot import mellea with %s: %s: %s", self->python, value_get_string(raised, "type"),
             value_get_string(raised, "message"));
    else if (!versions)
        fail(error, "the mellea that %s imports is not installed, so its version is unknown", self->python);
    if (!versions && !trial.interrupted)
        fail_hint(error,
                  "--mellea latest, or --mellea VERSION, installs one to test; --python names another interpreter");
    trial_clear(&trial);
    return versions;
}

void mellea_worker_warm_up(struct mellea_worker *self, const char *id, size_t probes)
{
    g_autoptr(Value) job = value_new_map();
    struct trial trial = {.provider = mellea_worker_provider(self, id), .timeout_ms = WARM_UP_TIMEOUT_MS};
    bool many = probes >= PROBES_WORTH_MORE;

    if (self->fresh || probes < PROBES_WORTH_ONE_CALL)
        return;
    value_set_bool(job, "many_forks", many);
    value_set_string(job, "model", MELLEA_DEFAULT_MODEL);
    value_set_take(job, "probe",
                   value_new_format("import pydantic\n"
                                    "for _ in range(%d):\n"
                                    "    session().instruct('Hello.', format=pydantic.create_model('Reply'))",
                                    many ? WARM_UP_CALLS_MAX : 1));
    run_shared(self, job, &trial);
    trial_clear(&trial);
}
