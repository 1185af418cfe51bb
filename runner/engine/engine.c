#include "runner/engine/engine.h"

#include "runner/engine/host.h"

/* Trials that never wait would otherwise keep the loop from seeing Ctrl-C. */
enum { STEPS_BETWEEN_TURNS = 2048 };

enum stage { STAGE_QUEUED, STAGE_PREPARE, STAGE_PROVIDER, STAGE_REFINE, STAGE_GRADE };

struct trial_progress {
    enum stage stage;
    bool nested;
    bool stage_ended; /* and the trial is in `ready` */
    GList link;       /* in `queued`, then in `running` */
    GList ready_link;
    gint64 started_us;
    struct route *route;
    struct event *deadline;
    struct trial_host host;
    struct grade_input grading;
};

struct engine {
    struct loop *loop;
    struct engine_options options;
    struct gateway *gateway;
    struct script_pool *scripts;
    GHashTable *graders;
    GQueue queued;
    GQueue running;
    /* Trials whose stage has ended. They go on from engine_run(), so that no callback runs inside another. */
    GQueue ready;
    unsigned places_taken;
};

struct engine *engine_new(struct loop *loop, const struct engine_options *options)
{
    struct engine *engine = g_new0(struct engine, 1);

    engine->loop = loop;
    engine->options = *options;
    engine->graders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)options->graders->free);
    return engine;
}

void engine_free(struct engine *engine)
{
    g_hash_table_unref(engine->graders);
    g_clear_pointer(&engine->scripts, script_pool_free);
    g_clear_pointer(&engine->gateway, gateway_free);
    g_free(engine);
}

struct loop *engine_loop(const struct engine *engine)
{
    return engine->loop;
}

struct engine_options *engine_options(struct engine *engine)
{
    return &engine->options;
}

struct script_pool *engine_scripts(struct engine *engine)
{
    if (!engine->scripts)
        engine->scripts = script_pool_new(engine->loop, engine->options.folder, engine->options.concurrency,
                                          engine->options.listener, engine->options.inline_code);
    return engine->scripts;
}

struct route *trial_route(struct trial *trial)
{
    struct engine *engine = trial->engine;

    if (!engine->gateway)
        engine->gateway = gateway_new(engine->loop);
    if (trial->progress->route)
        return trial->progress->route;
    if (engine->options.complete_route)
        engine->options.complete_route(&trial->route, engine->options.route_data);
    trial->progress->route = route_open(engine->gateway, &trial->route);
    return trial->progress->route;
}

void trial_continue(struct trial *trial)
{
    struct trial_progress *progress = trial->progress;

    if (progress->stage_ended)
        return;
    progress->stage_ended = true;
    g_queue_push_tail_link(&trial->engine->ready, &progress->ready_link);
}

void trial_answer_take(struct trial *trial, struct value *evidence)
{
    value_unref(trial->evidence);
    trial->evidence = evidence;
    trial_continue(trial);
}

void trial_fail(struct trial *trial, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (!trial->problem)
        trial->problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    trial_continue(trial);
}

void trial_clear(struct trial *trial)
{
    g_clear_pointer(&trial->evidence, value_unref);
    g_clear_pointer(&trial->grade, value_unref);
    g_clear_pointer(&trial->problem, g_free);
    route_log_clear(&trial->log);
}

static void enlist(struct engine *engine, struct trial *trial, GQueue *queue)
{
    trial->engine = engine;
    trial->progress = g_new0(struct trial_progress, 1);
    trial->progress->link.data = trial->progress->ready_link.data = trial;
    g_queue_push_tail_link(queue, &trial->progress->link);
}

void engine_submit(struct engine *engine, struct trial *trial)
{
    enlist(engine, trial, &engine->queued);
}

void engine_submit_nested(struct engine *engine, struct trial *trial)
{
    enlist(engine, trial, &engine->running);
    trial->progress->nested = true;
    trial_continue(trial);
}

static void cancel_provider(struct trial *trial)
{
    if (trial->provider->type->cancel)
        trial->provider->type->cancel(trial->provider, trial);
}

static void on_deadline(int, short, void *data)
{
    struct trial *trial = data;

    if (trial->progress->stage_ended)
        return;
    cancel_provider(trial);
    trial_fail(trial, "timed out after %g s", trial->timeout_ms / 1000.0);
    /* At once, so that no reply reaches a provider that has let go of the trial. */
    if (trial->progress->route)
        route_close(g_steal_pointer(&trial->progress->route), &trial->log);
}

static void start_provider(struct trial *trial)
{
    trial->progress->started_us = g_get_monotonic_time();
    if (trial->timeout_ms)
        trial->progress->deadline = loop_timer(trial->engine->loop, trial->timeout_ms, on_deadline, trial);
    trial->provider->type->start(trial->provider, trial);
}

/* What the gateway saw outranks what the provider made of it, since a client may swallow an HTTP failure. */
static void end_provider(struct trial *trial)
{
    struct trial_progress *progress = trial->progress;

    trial->latency_ms = (g_get_monotonic_time() - progress->started_us) / 1000.0;
    g_clear_pointer(&progress->deadline, event_free);
    if (progress->route)
        route_close(g_steal_pointer(&progress->route), &trial->log);
    if (trial->log.problem && (!trial->problem || trial->provider->type->reports_calls)) {
        g_free(trial->problem);
        trial->problem = g_strdup(trial->log.problem);
    }
    if (trial->evidence && trial->provider->type->reports_calls)
        value_set_take(trial->evidence, "calls", trial->log.calls ? value_ref(trial->log.calls) : value_new_list());
    if (trial->evidence && trial->log.refused)
        value_set(trial->evidence, "refused", trial->log.refused);
}

static void on_graded(struct value *grade, void *data)
{
    struct trial *trial = data;

    trial->grade = grade;
    trial_continue(trial);
}

static void start_grading(struct trial *trial)
{
    struct trial_progress *progress = trial->progress;

    trial_host_init(&progress->host, trial->engine->graders, trial);
    progress->grading = (struct grade_input){
        .evidence = trial->evidence,
        .test = trial->test,
        .vars = trial->vars,
        .prompt = value_is(trial->prompt, VALUE_STRING) ? trial->prompt : NULL,
        .provider = trial->provider_description,
        .latency_ms = trial->latency_ms,
        .host = &progress->host.callbacks,
    };
    grade_start(trial->checklist, &progress->grading, on_graded, trial);
}

/* After grading, so that an assertion that looks for a leak sees it. */
static void hide_secrets(struct trial *trial, const struct secrets *secrets)
{
    struct value **const parts[] = {&trial->evidence, &trial->grade, &trial->log.calls};
    g_autofree char *problem = trial->problem;

    trial->problem = problem ? secrets_hide_text(secrets, problem) : NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autoptr(Value) whole = *parts[i];
        *parts[i] = secrets_hide(secrets, whole);
    }
}

static void step(struct engine *engine)
{
    struct trial *trial = g_queue_pop_head_link(&engine->ready)->data;
    struct trial_progress *progress = trial->progress;
    void (*const stages[])(struct trial *) = {
        [STAGE_PREPARE] = trial->prepare,
        [STAGE_PROVIDER] = start_provider,
        [STAGE_REFINE] = trial->refine,
        [STAGE_GRADE] = trial->checklist ? start_grading : NULL,
    };

    if (progress->stage == STAGE_PROVIDER)
        end_provider(trial);
    progress->stage_ended = false;
    trial->interrupted |= loop_interrupted(engine->loop);
    while (!trial->problem && !trial->interrupted && progress->stage < STAGE_GRADE) {
        if (stages[++progress->stage]) {
            stages[progress->stage](trial);
            return;
        }
    }
    if (!progress->nested && engine->gateway && gateway_secrets(engine->gateway))
        hide_secrets(trial, gateway_secrets(engine->gateway));
    g_queue_unlink(&engine->running, &progress->link);
    engine->places_taken -= !progress->nested;
    g_clear_pointer(&trial->progress, g_free);
    if (trial->interrupted) {
        g_clear_pointer(&trial->grade, value_unref);
        g_free(trial->problem);
        trial->problem = g_strdup("interrupted");
    }
    trial->done(trial);
}

static void start_next(struct engine *engine)
{
    GList *link = g_queue_pop_head_link(&engine->queued);

    g_queue_push_tail_link(&engine->running, link);
    engine->places_taken++;
    trial_continue(link->data);
}

/* Grading is not cut short: it ends by itself once its scripts and nested trials have. */
static void stop_all(struct engine *engine)
{
    while (engine->running.length || engine->queued.length) {
        while (engine->queued.length)
            start_next(engine);
        for (GList *link = engine->running.head; link; link = link->next) {
            struct trial *trial = link->data;
            if (trial->progress->stage == STAGE_PROVIDER && !trial->progress->stage_ended)
                cancel_provider(trial);
        }
        g_clear_pointer(&engine->scripts, script_pool_free);
        for (GList *link = engine->running.head; link; link = link->next) {
            struct trial *trial = link->data;
            if (trial->progress->stage != STAGE_GRADE)
                trial_continue(trial);
        }
        while (engine->ready.length)
            step(engine);
    }
}

bool engine_run(struct engine *engine, bool (*feed)(void *data), void *data)
{
    for (size_t steps = 1; !loop_interrupted(engine->loop); steps++) {
        bool has_room = engine->places_taken < engine->options.concurrency;

        if (steps % STEPS_BETWEEN_TURNS == 0)
            loop_turn(engine->loop, false);
        else if (engine->ready.length)
            step(engine);
        else if (has_room && engine->queued.length)
            start_next(engine);
        else if (has_room && feed)
            feed = feed(data) ? feed : NULL;
        else if (engine->running.length)
            loop_turn(engine->loop, true);
        else
            return true;
    }
    stop_all(engine);
    return false;
}
