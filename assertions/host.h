/* What an assertion may ask of the program that runs it. Nothing here blocks: each request is answered exactly once,
 * later from the event loop or at once, so other cases go on meanwhile. */
#pragma once

#include "core/value.h"

/* Exactly one of `answer` and `problem` is set. Both are borrowed. */
typedef void (*host_reply)(const struct value *answer, const char *problem, void *data);

struct assertion_host {
    /* Runs Python or JavaScript. The request and the answer are those of script_call() in runner/process/script.h. */
    void (*run_script)(const struct assertion_host *host, const struct value *request, host_reply reply, void *data);

    /* Asks a grading model, whose calls are recorded like any other. `provider` is as a config writes one, or NULL
     * for the default. `messages` is a list of {role, content}. The answer is the provider's evidence. */
    void (*ask_model)(const struct assertion_host *host, const struct value *provider, const struct value *messages,
                      host_reply reply, void *data);

    /* The answer is a list of numbers. */
    void (*embed)(const struct assertion_host *host, const struct value *provider, const struct value *text,
                  host_reply reply, void *data);

    /* Fills a template from the variables. NULL where values are not templates, as in fixtures. */
    struct value *(*render)(const struct assertion_host *host, const struct value *text, const struct value *vars,
                            GError **error);
    void *state;
};
