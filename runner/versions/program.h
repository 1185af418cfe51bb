/* The user's programs, unedited, and running them in one environment. */
#pragma once

#include "runner/claims/fixture_set.h"
#include "runner/engine/engine.h"

/* A Python file, a command, or a claim of a fixture. */
struct program {
    char *id;         /* "app.py", "python -m app Rain?" or "KB3/raw-validator@mellea:ollama" */
    char *operands;   /* what names only this program on a command line, quoted for a shell */
    bool has_replies; /* a claim with `replies`, which then answer whatever the route says */
    char *cassette;   /* of a claim's fixture, or NULL */
    /* A file that was found in a folder, and that another file there imports. If it never uses mellea, or cannot run by
     * itself, it is a part of other programs and no program of its own. */
    bool is_imported;

    /* What is run: one of the first three. */
    char *file;
    char **command;
    const struct claim *claim;
    size_t arm; /* of an experiment */
};

typedef struct program_set {
    GPtrArray *programs;          /* struct program */
    struct fixture_set *fixtures; /* NULL if there are none */
} ProgramSet;

/* `paths` are Python files, fixtures and folders of them, and `command` is what followed "--". `filters` select by
 * text in the id. Each ends in NULL, and may be NULL. */
struct program_set *program_set_load(const char *const *paths, const char *const *command, const char *const *filters,
                                     GError **error);
/* An empty set, and a way to add the claims of fixtures that outlast it. */
struct program_set *program_set_new(void);
void program_set_add_claim(struct program_set *set, const struct fixture_set *fixtures, const struct claim *claim);
void program_set_free(struct program_set *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProgramSet, program_set_free)

struct program_host_options {
    const char *python;
    const char *const *allowed_hosts; /* ends in NULL, or is NULL */
    bool fresh;                       /* a new interpreter for every run */
};

/* Starts to get the environment ready for those programs, without waiting. Free it before the engine. */
struct program_host *program_host_new(struct engine *engine, const struct program_set *set,
                                      const struct program_host_options *options);
void program_host_free(struct program_host *host);

/* Waits until it is ready, running the engine. Fails if mellea cannot be imported there. The result belongs to the
 * host: {versions: {mellea, python, PACKAGE: VERSION...}, folders: [...]}. The folders are those of the environment
 * that a program's output may name: its prefix, its standard library, its packages, the parent of mellea's own, and a
 * temporary one. */
const struct value *program_host_describe(struct program_host *host, GError **error);

/* Queues one run. The caller has zeroed the trial and set its `route`, `timeout_ms` and `done`. Unless the trial ends
 * with a problem, such as a timeout, its evidence is
 *
 *   exit       the exit code, or a text such as "killed by SIGSEGV"; 0 or 1 for a claim
 *   raised     {type, message, at} of the exception that ended the program, if one did
 *   stdout     what it printed, and `stderr` without the warnings and without the traceback of `raised`
 *   output     a claim's output
 *   warnings   [{type, message, at}]
 *   calls      as in struct route_log, each with its `at`
 *   refused    the hosts that it was kept from reaching
 *   mellea     whether any Python process of the run imported mellea
 *   forked     whether a file or command was spared the import of mellea
 *
 * `at` is FILE:LINE in the user's own code, and is missing where that is not known. */
void program_submit(struct program_host *host, const struct program *program, struct trial *trial);
