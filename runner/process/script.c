/* Workers come in crews, one for each interpreter and place of code, so that two folders can each have a helper.py.
 * A worker takes one call at a time, which is how a crash or a hang costs only that call. The exception is a persistent
 * JavaScript file, whose calls overlap as its author expects; if that worker is lost, each call is tried again alone.
 */
#include "runner/process/script.h"

#include "core/json.h"
#include "core/phrase.h"
#include "core/script_source.h"
#include "core/text.h"
#include "runner/process/orphan_reaper.h"

#include <string.h>

enum {
    /* A crew grows when its calls have stood still this long, or when several in a row were slow. */
    STALL_MS = 50,
    SLOW_CALL_MS = 2,
    SLOW_STREAK = 3,
    /* Past this many crews, those that are idle are sent home. */
    CREWS_KEPT = 32,
};

static const char python_source[] = {
#embed "script_worker.py" suffix(, )
    '\0'};
static const char javascript_source[] = {
#embed "script_worker.js" suffix(, )
    '\0'};

struct call {
    struct value *message;
    host_reply reply;
    void *data;
    gint64 timeout_ms;
    bool overlaps;
    struct worker *worker; /* or NULL while it waits */
    struct event *deadline;
};

struct worker {
    struct crew *crew;
    struct process *process;
    GQueue calls;
    bool ready;
    bool retiring; /* it may be stuck in a cancelled call */
};

struct crew {
    struct script_pool *pool;
    const char *folder; /* that its workers run in */
    bool is_python;
    char *executable;
    char **environment;
    unsigned size_max;
    GQueue workers;
    GQueue waiting;
    struct event *stall;
    unsigned slow_streak;
};

struct script_pool {
    struct loop *loop;
    struct orphan_reaper *orphan_reaper;
    char *folder;
    char *inline_folder;
    enum inline_code inline_code;
    unsigned concurrency;
    struct script_listener listener;
    GHashTable *crews;
    double next_id;
    bool closing;
};

static void crew_dispatch(struct crew *crew, bool may_grow);

static void call_free(struct call *call)
{
    g_clear_pointer(&call->deadline, event_free);
    value_unref(call->message);
    g_free(call);
}

static void call_finish(struct call *call, const struct value *answer, const char *problem)
{
    call->reply(answer, problem, call->data);
    call_free(call);
}

static const char *crew_language(const struct crew *crew)
{
    return crew->is_python ? "Python" : "JavaScript";
}

static void worker_free(struct worker *worker)
{
    g_queue_remove(&worker->crew->workers, worker);
    orphan_reaper_free_process(worker->crew->pool->orphan_reaper, worker->process);
    g_free(worker);
}

static void worker_lose(struct worker *worker, const char *problem)
{
    struct crew *crew = worker->crew;
    struct call *culprit = worker->calls.length == 1 && !worker->retiring ? g_queue_pop_head(&worker->calls) : NULL;

    for (struct call *call; (call = g_queue_pop_tail(&worker->calls));) {
        g_clear_pointer(&call->deadline, event_free);
        call->worker = NULL;
        call->overlaps = false;
        g_queue_push_head(&crew->waiting, call);
    }
    worker_free(worker);
    if (culprit)
        call_finish(culprit, NULL, problem);
    crew_dispatch(crew, false);
}

static void on_deadline(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *data)
{
    struct call *call = data;
    g_autofree char *problem = g_strdup_printf("the %s code did not finish in %g s", crew_language(call->worker->crew),
                                               call->timeout_ms / 1000.0);

    worker_lose(call->worker, problem);
}

static void on_worker_exit(const struct process_result *result, void *data)
{
    struct worker *worker = data;
    g_autofree char *printed = g_strstrip(text_printable(result->err->str, result->err->len));
    g_autofree char *problem =
        g_strdup_printf("the %s worker %s%s%s", crew_language(worker->crew),
                        result->failure ? result->failure : "exited with code 0", *printed ? "\n" : "", printed);

    worker_lose(worker, problem);
}

static struct call *worker_take_call(struct worker *worker, const struct value *id)
{
    for (GList *link = worker->calls.head; link; link = link->next) {
        struct call *call = link->data;
        if (value_equal(value_get(call->message, "id"), id)) {
            g_queue_delete_link(&worker->calls, link);
            return call;
        }
    }
    return NULL;
}

static void on_message(const struct value *message, void *data)
{
    struct worker *worker = data;
    struct crew *crew = worker->crew;
    struct call *call = worker_take_call(worker, value_get(message, "id"));

    worker->ready = true;
    g_clear_pointer(&crew->stall, event_free);
    if (call)
        crew->slow_streak = value_get_number(message, "ms", 0) >= SLOW_CALL_MS ? crew->slow_streak + 1 : 0;
    if (worker->retiring && !worker->calls.length)
        worker_free(worker);
    crew_dispatch(crew, false);
    if (call)
        call_finish(call, value_get(message, "answer"), NULL);
}

static void on_print(const char *lines, size_t length, bool is_error_stream, void *data)
{
    const struct crew *crew = ((const struct worker *)data)->crew;
    g_autoptr(Value) text = value_new_bytes(lines, length);

    crew->pool->listener.print(text, crew->is_python, is_error_stream, crew->pool->listener.data);
}

static struct worker *worker_start(struct crew *crew, GError **error)
{
    const char *python[] = {crew->executable, "-c", python_source, NULL};
    const char *node[] = {crew->executable, "-e", javascript_source, NULL};
    struct worker *worker = g_new0(struct worker, 1);
    struct process_options options = {.argv = crew->is_python ? python : node,
                                      .environment = crew->environment,
                                      .folder = crew->folder,
                                      .on_message = on_message,
                                      .on_print = crew->pool->listener.print ? on_print : NULL,
                                      .on_exit = on_worker_exit,
                                      .data = worker};
    g_autoptr(GError) cause = NULL;

    worker->crew = crew;
    worker->process = orphan_reaper_start_process(crew->pool->orphan_reaper, &options, &cause);
    if (worker->process) {
        g_queue_push_tail(&crew->workers, worker);
        return worker;
    }
    g_free(worker);
    fail(error, "cannot run %s: %s", crew_language(crew), cause->message);
    fail_hint(error, "%s",
              crew->is_python ? "set PROMPTFOO_PYTHON to an interpreter" : "install Node.js, so that node is in PATH");
    return NULL;
}

static struct worker *crew_free_worker(const struct crew *crew, const struct call *call)
{
    for (GList *link = crew->workers.head; link; link = link->next) {
        struct worker *worker = link->data;
        const struct call *running = g_queue_peek_head(&worker->calls);
        if (!worker->retiring && (!running || (running->overlaps && call->overlaps)))
            return worker;
    }
    return NULL;
}

static bool crew_has_ready_worker(const struct crew *crew)
{
    for (GList *link = crew->workers.head; link; link = link->next)
        if (((const struct worker *)link->data)->ready)
            return true;
    return false;
}

static void on_stall(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *data)
{
    struct crew *crew = data;

    g_clear_pointer(&crew->stall, event_free);
    crew_dispatch(crew, true);
}

static void crew_dispatch(struct crew *crew, bool may_grow)
{
    for (struct call *call; (call = g_queue_peek_head(&crew->waiting));) {
        struct worker *worker = crew_free_worker(crew, call);
        bool has_room = crew->workers.length < crew->size_max;
        bool is_needed = may_grow || !crew->workers.length || crew->slow_streak >= SLOW_STREAK;
        g_autoptr(GError) error = NULL;

        if (!worker && !(has_room && is_needed)) {
            if (has_room && !crew->stall && crew_has_ready_worker(crew))
                crew->stall = loop_timer(crew->pool->loop, STALL_MS, on_stall, crew);
            return;
        }
        g_queue_pop_head(&crew->waiting);
        if (!worker && !(worker = worker_start(crew, &error))) {
            call_finish(call, NULL, error->message);
            continue;
        }
        call->worker = worker;
        call->deadline = loop_timer(crew->pool->loop, call->timeout_ms, on_deadline, call);
        g_queue_push_tail(&worker->calls, call);
        process_send(worker->process, call->message);
    }
}

static void crew_free(void *data)
{
    struct crew *crew = data;

    g_clear_pointer(&crew->stall, event_free);
    g_free(crew->executable);
    g_strfreev(crew->environment);
    g_free(crew);
}

static void dismiss_idle_workers(G_GNUC_UNUSED void *key, void *value, G_GNUC_UNUSED void *data)
{
    struct crew *crew = value;

    for (GList *link = crew->workers.head, *next; link; link = next) {
        struct worker *worker = link->data;
        next = link->next;
        if (!worker->calls.length)
            worker_free(worker);
    }
}

static struct crew *pool_crew(struct script_pool *pool, const struct value *message, bool is_python)
{
    const char *named = value_get_string(message, "executable");
    const char *executable = named ? named : is_python ? first_text(g_getenv("PROMPTFOO_PYTHON"), "python3") : "node";
    const char *file = value_get_string(message, "file");
    g_autofree char *folder = file && is_python ? g_path_get_dirname(file) : NULL;
    g_autofree char *variables = json_print(value_get(message, "environment"), JSON_COMPACT);
    double workers = value_get_number(message, "workers", 0);
    const char *runs_in = file ? pool->folder : pool->inline_folder;
    bool is_persistent = value_get_bool(message, "persistent");
    g_autofree char *key = g_strdup_printf("%d %d %g %s\n%s\n%s\n%s", is_python, is_persistent, workers, variables,
                                           executable, runs_in, or_empty(is_persistent ? file : folder));
    struct crew *crew = g_hash_table_lookup(pool->crews, key);

    if (crew)
        return crew;
    if (g_hash_table_size(pool->crews) % CREWS_KEPT == 0)
        g_hash_table_foreach(pool->crews, dismiss_idle_workers, NULL);
    crew = g_new0(struct crew, 1);
    *crew = (struct crew){.pool = pool,
                          .folder = runs_in,
                          .is_python = is_python,
                          .executable = g_strdup(executable),
                          .environment = process_environment(value_get(message, "environment")),
                          .size_max = workers >= 1 ? (unsigned)MIN(workers, pool->concurrency) : pool->concurrency};
    /* Paths and texts are UTF-8 here, whatever the locale says. */
    crew->environment = g_environ_setenv(crew->environment, "PYTHONUTF8", "1", false);
    g_hash_table_insert(pool->crews, g_steal_pointer(&key), crew);
    return crew;
}

struct script_pool *script_pool_new(struct loop *loop, const char *folder, unsigned concurrency,
                                    struct script_listener listener, enum inline_code inline_code)
{
    struct script_pool *pool = g_new0(struct script_pool, 1);

    pool->loop = loop;
    pool->listener = listener;
    pool->inline_code = inline_code;
    pool->orphan_reaper = orphan_reaper_new(loop);
    pool->folder = g_canonicalize_filename(folder ? folder : ".", NULL);
    pool->inline_folder = g_canonicalize_filename(inline_code == INLINE_APART ? pool->folder : ".", NULL);
    pool->concurrency = MAX(concurrency, 1);
    pool->crews = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, crew_free);
    return pool;
}

struct orphan_reaper *script_pool_orphan_reaper(const struct script_pool *pool)
{
    return pool->orphan_reaper;
}

static void crew_stop(G_GNUC_UNUSED void *key, void *value, void *data)
{
    struct crew *crew = value;
    GQueue *unanswered = data;

    for (struct worker *worker; (worker = g_queue_peek_head(&crew->workers)); worker_free(worker))
        while (worker->calls.length)
            g_queue_push_tail(unanswered, g_queue_pop_head(&worker->calls));
    while (crew->waiting.length)
        g_queue_push_tail(unanswered, g_queue_pop_head(&crew->waiting));
}

static const char stopped[] = "the run was stopped before the script answered";

void script_pool_free(struct script_pool *pool)
{
    GQueue unanswered = G_QUEUE_INIT;

    if (!pool)
        return;
    pool->closing = true;
    g_hash_table_foreach(pool->crews, crew_stop, &unanswered);
    while (unanswered.length)
        call_finish(g_queue_pop_head(&unanswered), NULL, stopped);
    g_hash_table_unref(pool->crews);
    orphan_reaper_free(pool->orphan_reaper);
    g_free(pool->folder);
    g_free(pool->inline_folder);
    g_free(pool);
}

static bool names_global_object(const char *code)
{
    return strstr(code, "globalThis") || strstr(code, "global.") || strstr(code, "global[");
}

void script_call(struct script_pool *pool, const struct value *request, host_reply reply, void *data)
{
    if (pool->closing) {
        reply(NULL, stopped, data);
        return;
    }
    bool is_python = value_get_is(request, "language", "python");
    const char *file = value_get_string(request, "file");
    double timeout_ms = value_get_number(request, "timeoutMs", 0);
    struct call *call = g_new0(struct call, 1);

    *call = (struct call){.message = value_copy(request), .reply = reply, .data = data};
    if (!file && !is_python && pool->inline_code == INLINE_AS_IN_PROMPTFOO &&
        names_global_object(value_get_string(request, "body")))
        value_set_bool(call->message, "persistent", true);
    call->overlaps = !is_python && value_get_bool(call->message, "persistent");
    call->timeout_ms = file ? SCRIPT_FILE_TIMEOUT_MS : SCRIPT_BODY_TIMEOUT_MS;
    if (timeout_ms >= 1)
        call->timeout_ms = (gint64)MIN(timeout_ms, G_MAXINT32);
    value_set_number(call->message, "id", pool->next_id++);
    if (file) {
        g_autofree char *path = g_canonicalize_filename(file, pool->folder);
        value_set_string(call->message, "file", path);
    } else {
        value_set_take(call->message, "body", script_source_body(value_get(request, "body"), is_python));
    }
    struct crew *crew = pool_crew(pool, call->message, is_python);

    g_queue_push_tail(&crew->waiting, call);
    crew_dispatch(crew, false);
}

static bool drop_calls(GQueue *calls, const void *data)
{
    unsigned before = calls->length;

    for (GList *link = calls->head, *next; link; link = next) {
        struct call *call = link->data;
        next = link->next;
        if (call->data == data) {
            g_queue_delete_link(calls, link);
            call_free(call);
        }
    }
    return calls->length != before;
}

static void crew_cancel(G_GNUC_UNUSED void *key, void *value, void *data)
{
    struct crew *crew = value;

    drop_calls(&crew->waiting, data);
    for (GList *link = crew->workers.head, *next; link; link = next) {
        struct worker *worker = link->data;
        next = link->next;
        worker->retiring |= drop_calls(&worker->calls, data);
        if (worker->retiring && !worker->calls.length)
            worker_free(worker);
    }
    /* Not at once: the caller may be about to cancel those that wait too. */
    if (crew->waiting.length && !crew->stall)
        crew->stall = loop_timer(crew->pool->loop, 0, on_stall, crew);
}

void script_cancel(struct script_pool *pool, const void *data)
{
    g_hash_table_foreach(pool->crews, crew_cancel, (void *)data);
}
