/* Schedules trials on the event loop, for `check` and `eval` alike, and owns what they share: the gateway and the
 * script workers. */
#pragma once

#include "runner/engine/provider.h"
#include "runner/process/script.h"

typedef struct engine Engine;

/* All borrowed for the engine's life. */
struct engine_options {
    unsigned concurrency;
    const struct grader_source *graders;
    const char *folder;            /* what scripts and file providers are relative to, and run in */
    const struct value *grader;    /* the default provider for model-graded assertions, or NULL */
    const struct value *providers; /* those of a config, which a grader may name by id or label; or NULL */
    const struct value *env;       /* a map whose keys are the variables that a config has set; or NULL */
    /* Fills templates in assertion values and provider configs; NULL where there are none. */
    struct value *(*render)(const struct value *text, const struct value *vars, void *data, GError **error);
    /* Set with `render`: gives a list, by turns of the template's own markup and of what a tag gave. */
    struct value *(*render_pieces)(const struct value *text, const struct value *vars, void *data, GError **error);
    void *render_data;
    struct script_listener listener;
    enum inline_code inline_code;
    /* If set, it has the last word on a route that is about to open: a cache need not be opened before that. */
    void (*complete_route)(struct route_options *route, void *data);
    void *route_data;
};

struct engine *engine_new(struct loop *loop, const struct engine_options *options);
/* Free the providers first. */
void engine_free(struct engine *engine);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Engine, engine_free)

struct loop *engine_loop(const struct engine *engine);
/* `concurrency` and `providers` may still be changed. */
struct engine_options *engine_options(struct engine *engine);
struct script_pool *engine_scripts(struct engine *engine);

/* Queues a trial. Trials start in order, `concurrency` at a time. */
void engine_submit(struct engine *engine, struct trial *trial);

/* Starts a trial on behalf of one that is running, such as a grader's call. It waits for no free place. */
void engine_submit_nested(struct engine *engine, struct trial *trial);

/* Runs until every trial is done. Whenever there is room and the queue is empty, `feed` (which may be NULL) is asked
 * to submit more, and returns false if it has no more.
 *
 * Returns false if the loop was interrupted. Every unfinished trial is then done, with `interrupted` set. */
bool engine_run(struct engine *engine, bool (*feed)(void *data), void *data);
