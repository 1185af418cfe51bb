/* Child processes: the door to fork and exec.
 *
 * A child starts from an argv array in a process group of its own, with nothing on standard input. Both of its
 * pipes are drained, its whole group is killed when it ends, and it is always reaped.
 *
 * A worker is a child that also has a channel: a socket on descriptor 3 that carries one JSON value a line, both
 * ways. What a worker prints therefore never mixes with its messages. */
#pragma once

#include "core/value.h"
#include "runner/process/loop.h"

/* The most that a child may write to standard output, and the longest message of a worker. */
enum { PROCESS_OUTPUT_BYTES_MAX = 256 << 20 };

struct process;

struct process_result {
    char *failure; /* NULL after exit code 0, else such as "exited with code 2" or "did not finish in 30 s" */
    GString *out;  /* for a worker, nothing */
    GString *err;  /* the last few KB; for a worker, of both streams */
};

struct process_options {
    const char *const *argv; /* argv[0] is looked up in PATH */
    char **environment;      /* NULL for ours */
    const char *folder;      /* NULL for ours */
    gint64 timeout_ms;       /* 0 for none */
    /* The child ends by itself, and ends its own children, when its channel closes. It adopts orphans where the
     * system allows. Any other child is killed when we die. */
    bool supervises;
    /* If set, a worker to whose channel the child itself writes the line "+ID", before its program starts. */
    const struct process *announce_to;
    /* Makes the child a worker. A line that is not JSON kills it. */
    void (*on_message)(const struct value *message, void *data);
    /* If set, is given whole lines of what a worker prints. It must not free the process. */
    void (*on_print)(const char *lines, size_t length, bool is_error_stream, void *data);
    /* Called once, from the loop, after the last message. */
    void (*on_exit)(const struct process_result *result, void *data);
    void *data;
};

struct process *process_start(struct loop *loop, const struct process_options *options, GError **error);
void process_send(struct process *process, const struct value *message);

/* Ends the child if it still runs, without calling on_exit. May be called from either callback. */
void process_free(struct process *process);

/* Runs a child to its end and returns its standard output. Failing to exit with 0 is an error that quotes the end
 * of its standard error. The callbacks are not used. Do not call this from inside the loop. */
GString *process_run(struct loop *loop, const struct process_options *options, GError **error);

/* Says how a child ended, from its wait status, or returns NULL for exit code 0. */
char *process_describe_status(int status);

/* Our environment with a map of further variables, which may be NULL. */
char **process_environment(const struct value *variables);

/* The id of the child and of its group, or 0 once it has ended. */
int process_id(const struct process *process);
