#include "runner/process/process.h"

#include "core/json.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

enum {
    CHANNEL_FD = 3,
    READ_BYTES = 64 << 10,
    KEPT_ERROR_BYTES = 4096,
    PRINTED_LINE_BYTES_MAX = 16 << 20,
    DRAIN_READS_MAX = 64,
    SUPERVISOR_GRACE_MS = 2000
};

struct stream {
    struct process *process;
    int fd;
    struct event *readable;
    GString *text;
    GString *unfinished_line; /* for on_print */
};

struct process {
    struct process_options options;
    GPid pid; /* 0 once reaped */
    struct stream out;
    struct stream err;
    struct stream channel;
    GString *unsent;
    struct event *writable;
    struct event *child_ended;
    struct event *deadline;
    char *failure;
    unsigned callbacks_running;
    bool freed;
};

static void stream_clear(struct stream *stream)
{
    if (!stream->text)
        return;
    event_free(stream->readable);
    close(stream->fd);
    g_string_free(stream->text, true);
    g_string_free(stream->unfinished_line, true);
}

static void release(struct process *process)
{
    if (!process->freed || process->callbacks_running)
        return;
    g_clear_pointer(&process->writable, event_free);
    g_clear_pointer(&process->deadline, event_free);
    event_free(process->child_ended);
    stream_clear(&process->out);
    stream_clear(&process->err);
    stream_clear(&process->channel);
    g_string_free(process->unsent, true);
    g_free(process->failure);
    g_free(process);
}

static void abandon(struct process *process, char *failure)
{
    if (process->failure)
        g_free(failure);
    else
        process->failure = failure;
    if (process->pid)
        kill(-process->pid, SIGKILL);
}

static void deliver_messages(struct process *process, size_t searched)
{
    GString *text = process->channel.text;
    size_t start = 0;
    const char *end;

    while (!process->freed && !process->failure && (end = memchr(text->str + searched, '\n', text->len - searched))) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Value) message = json_parse(text->str + start, end - text->str - start, &error);

        searched = start = end - text->str + 1;
        if (message)
            process->options.on_message(message, process->options.data);
        else
            abandon(process, g_strdup_printf("sent a message that cannot be read (%s)", error->message));
    }
    g_string_erase(text, 0, start);
}

/* No bytes mean that the stream has ended. */
static void pass_on_print(struct stream *stream, const char *bytes, size_t count)
{
    const struct process *process = stream->process;
    GString *lines = g_string_append_len(stream->unfinished_line, bytes, (gssize)count);
    size_t unfinished = 0;

    while (unfinished < count && bytes[count - unfinished - 1] != '\n')
        unfinished++;
    if (!lines->len || (count && unfinished == count && lines->len < PRINTED_LINE_BYTES_MAX))
        return;
    size_t length = lines->len - (unfinished == count ? 0 : unfinished);

    process->options.on_print(lines->str, length, stream == &process->err, process->options.data);
    g_string_erase(lines, 0, (gssize)length);
}

/* Returns whether there may be more to read now. */
static bool stream_read(struct stream *stream)
{
    struct process *process = stream->process;
    GString *text = stream == &process->out && process->options.on_message ? process->err.text : stream->text;
    size_t filled = text->len;
    ssize_t count = read(stream->fd, g_string_set_size(text, filled + READ_BYTES)->str + filled, READ_BYTES);

    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR))
        event_del(stream->readable);
    g_string_truncate(text, filled + MAX(count, 0));
    if (process->options.on_print && stream != &process->channel && count > 0)
        pass_on_print(stream, text->str + filled, count);
    if (text == process->err.text && text->len > KEPT_ERROR_BYTES)
        g_string_erase(text, 0, text->len - KEPT_ERROR_BYTES);
    if (stream == &process->channel)
        deliver_messages(process, filled);
    if (text->len > PROCESS_OUTPUT_BYTES_MAX) {
        g_string_truncate(text, 0);
        abandon(process, g_strdup_printf("wrote more than the limit of %d MiB", PROCESS_OUTPUT_BYTES_MAX >> 20));
    }
    return count > 0;
}

static void on_readable(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *data)
{
    struct stream *stream = data;
    struct process *process = stream->process;

    process->callbacks_running++;
    stream_read(stream);
    process->callbacks_running--;
    release(process);
}

static void stream_init(struct stream *stream, struct process *process, struct loop *loop, int fd)
{
    *stream = (struct stream){process, fd, NULL, g_string_new(NULL), g_string_new(NULL)};
    evutil_make_socket_nonblocking(fd);
    stream->readable = event_new(loop_base(loop), fd, EV_READ | EV_PERSIST, on_readable, stream);
    event_add(stream->readable, NULL);
}

/* Bounded, since something that escaped the group may write for ever. */
static void stream_drain(struct stream *stream)
{
    for (int i = 0; stream->text && i < DRAIN_READS_MAX && stream_read(stream); i++)
        continue;
    if (stream->text)
        event_del(stream->readable);
    if (stream->text && stream->unfinished_line->len)
        pass_on_print(stream, "", 0);
}

/* The group is killed while the child is still a zombie, so that its id cannot have been given to another. */
static int reap(struct process *process)
{
    int status = 0;

    kill(-process->pid, SIGKILL);
    while (waitpid(process->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    process->pid = 0;
    return status;
}

static void on_child_ended(G_GNUC_UNUSED int number, G_GNUC_UNUSED short what, void *data)
{
    struct process *process = data;
    siginfo_t ended = {0};

    if (!process->pid || waitid(P_PID, process->pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || !ended.si_pid)
        return;
    int status = reap(process);

    process->callbacks_running++;
    stream_drain(&process->channel);
    stream_drain(&process->out);
    stream_drain(&process->err);
    abandon(process, process_describe_status(status));
    if (!process->freed) {
        struct process_result result = {process->failure, process->out.text, process->err.text};
        process->options.on_exit(&result, process->options.data);
    }
    process->callbacks_running--;
    release(process);
}

static void on_deadline(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *data)
{
    struct process *process = data;

    abandon(process, g_strdup_printf("did not finish in %g s", process->options.timeout_ms / 1000.0));
}

static void on_writable(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *data)
{
    struct process *process = data;
    ssize_t count = write(process->channel.fd, process->unsent->str, process->unsent->len);

    if (count < 0 && errno != EAGAIN && errno != EINTR)
        count = process->unsent->len; /* it is dying, and on_exit will say how */
    if (g_string_erase(process->unsent, 0, MAX(count, 0))->len)
        event_add(process->writable, NULL);
}

void process_send(struct process *process, const struct value *message)
{
    json_append(process->unsent, message, JSON_COMPACT);
    g_string_append_c(process->unsent, '\n');
    /* At once, so that the child works while we do. */
    if (!event_pending(process->writable, EV_WRITE, NULL))
        on_writable(process->channel.fd, EV_WRITE, process);
}

static void prepare_child(void *data)
{
    const struct process_options *options = data;
    char line[sizeof "+2147483647\n"];

    setsid();
    if (options->announce_to)
        send(options->announce_to->channel.fd, line, g_snprintf(line, sizeof line, "+%d\n", getpid()), 0);
    signal(SIGPIPE, SIG_DFL);
#ifdef __linux__
    if (options->supervises)
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    else
        prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
}

static bool spawn(struct process *process, struct loop *loop, GError **error)
{
    const struct process_options *options = &process->options;
    const int target = CHANNEL_FD;
    int channel[2] = {-1, -1};
    int out;
    int err;

    if (options->on_message && socketpair(AF_UNIX, SOCK_STREAM, 0, channel) != 0)
        return fail(error, "cannot start %s: %s", options->argv[0], g_strerror(errno));
    bool started = g_spawn_async_with_pipes_and_fds(
        options->folder, options->argv, (const char *const *)options->environment,
        G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, prepare_child, &process->options, -1, -1, -1, &channel[1],
        &target, options->on_message ? 1 : 0, &process->pid, NULL, &out, &err, error);

    if (started) {
        stream_init(&process->out, process, loop, out);
        stream_init(&process->err, process, loop, err);
    }
    if (options->on_message) {
        close(channel[1]);
        stream_init(&process->channel, process, loop, channel[0]);
        process->writable = event_new(loop_base(loop), channel[0], EV_WRITE, on_writable, process);
    }
    return started;
}

struct process *process_start(struct loop *loop, const struct process_options *options, GError **error)
{
    struct process *process = g_new0(struct process, 1);

    process->options = *options;
    process->unsent = g_string_new(NULL);
    process->child_ended = evsignal_new(loop_base(loop), SIGCHLD, on_child_ended, process);
    event_add(process->child_ended, NULL);
    if (!spawn(process, loop, error)) {
        process_free(process);
        return NULL;
    }
    if (options->timeout_ms)
        process->deadline = loop_timer(loop, options->timeout_ms, on_deadline, process);
    return process;
}

/* Closes our side of the channel, and gives the supervisor a moment to end its children and close the other. */
static void dismiss(const struct process *process)
{
    gint64 deadline_ms = g_get_monotonic_time() / 1000 + SUPERVISOR_GRACE_MS;
    struct pollfd channel = {.fd = process->channel.fd, .events = POLLIN};
    char unread[4096];

    shutdown(channel.fd, SHUT_WR);
    for (gint64 left_ms = SUPERVISOR_GRACE_MS; left_ms > 0; left_ms = deadline_ms - g_get_monotonic_time() / 1000)
        if (poll(&channel, 1, (int)left_ms) > 0 && read(channel.fd, unread, sizeof unread) <= 0)
            return;
}

void process_free(struct process *process)
{
    if (!process)
        return;
    if (process->pid && process->options.supervises)
        dismiss(process);
    if (process->pid)
        reap(process);
    if (process->options.on_print) {
        stream_drain(&process->out);
        stream_drain(&process->err);
    }
    process->freed = true;
    release(process);
}

struct finished_run {
    bool ended;
    GString *out;
    char *failure;
};

static void keep_result(const struct process_result *result, void *data)
{
    struct finished_run *run = data;

    run->ended = true;
    if (result->failure)
        run->failure = g_strchomp(g_strconcat(result->failure, "\n", result->err->str, NULL));
    else
        run->out = g_string_new_len(result->out->str, result->out->len);
}

GString *process_run(struct loop *loop, const struct process_options *options, GError **error)
{
    struct finished_run run = {0};
    struct process_options waited = *options;

    waited.on_exit = keep_result;
    waited.data = &run;
    struct process *process = process_start(loop, &waited, error);
    if (!process)
        return NULL;
    while (!run.ended && loop_turn(loop, true))
        continue;
    process_free(process);
    if (!run.out)
        fail(error, "%s %s", options->argv[0], run.ended ? run.failure : "was interrupted");
    g_free(run.failure);
    return run.out;
}

char *process_describe_status(int status)
{
    if (WIFSIGNALED(status))
        return g_strdup_printf("was killed by signal %d (%s)", WTERMSIG(status), g_strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) ? g_strdup_printf("exited with code %d", WEXITSTATUS(status)) : NULL;
}

char **process_environment(const struct value *variables)
{
    char **environment = g_get_environ();

    VALUE_EACH (variable, variables) {
        g_autoptr(Value) text = json_as_text(variable);
        environment = g_environ_setenv(environment, value_key_at(variables, variable_index), value_string(text), true);
    }
    return environment;
}

int process_id(const struct process *process)
{
    return process->pid;
}
