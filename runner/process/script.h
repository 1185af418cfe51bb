/* The user's Python and JavaScript, run in workers that start on first use, persist, and are replaced if they die or
 * hang. */
#pragma once

#include "assertions/host.h"
#include "runner/process/loop.h"

/* How long a call may take unless its request says otherwise. */
enum { SCRIPT_BODY_TIMEOUT_MS = 60 * 1000, SCRIPT_FILE_TIMEOUT_MS = 300 * 1000 };

/* Hears whole lines of what scripts print. Without `print` they are dropped. */
struct script_listener {
    void (*print)(const struct value *lines, bool is_python, bool is_error_stream, void *data);
    void *data;
};

enum inline_code {
    INLINE_APART,           /* it runs in the pool's folder, and no call sees another's globals */
    INLINE_AS_IN_PROMPTFOO, /* in the working folder; and JavaScript that names `globalThis` shares it */
};

/* Scripts run in `folder`, and their files are relative to it. At most `concurrency` workers serve the same code. */
struct script_pool *script_pool_new(struct loop *loop, const char *folder, unsigned concurrency,
                                    struct script_listener listener, enum inline_code inline_code);
/* Answers every waiting call with a problem first. */
void script_pool_free(struct script_pool *pool);
/* For other processes that run the user's code. They must be freed before the pool. */
struct orphan_reaper *script_pool_orphan_reaper(const struct script_pool *pool);

/* The request is {language: "python" | "javascript", arguments: [...]}, and either
 *
 *   body, parameters   a function's body, and the names of its arguments. One line gets an implicit `return`; or
 *   file, function     a file, and the function to call in it. JavaScript's default is what the module exports.
 *
 * It may also have
 *
 *   timeoutMs
 *   executable    the interpreter, in place of $PROMPTFOO_PYTHON, python3 or node
 *   callResult    true: if the body gives a JavaScript function, that is called with the arguments too
 *   orValue       true: a JavaScript export that is a list is the answer itself
 *   persistent    true: the file gets workers of its own. Python runs it once, not afresh for each call, and
 *                 JavaScript's calls overlap in one worker
 *   workers       a lower limit on how many serve a persistent file
 *   environment   further variables for the workers of a persistent file
 *   construct     the JavaScript file exports a class, as `export` if that is set: `function` is a method of one
 *                 instance, made with these arguments
 *
 * The answer is {value} (no `value` for undefined), or {thrown: "message"} if the user's code raised or does not
 * compile. A missing interpreter, a dead worker or a timeout is a problem instead. */
void script_call(struct script_pool *pool, const struct value *request, host_reply reply, void *data);

/* Drops the calls that were made with `data`: their `reply` is not called. */
void script_cancel(struct script_pool *pool, const void *data);
