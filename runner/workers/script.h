/* The user's Python and JavaScript, run in workers that start on first use, persist, and are replaced if they die or
 * hang. */
#pragma once

#include "assertions/host.h"
#include "runner/workers/loop.h"

/* Scripts run in `folder`, and their files are relative to it. At most `concurrency` run at once. */
struct script_pool *script_pool_new(struct loop *loop, const char *folder, unsigned concurrency);
/* Answers every waiting call with a problem first. */
void script_pool_free(struct script_pool *pool);

/* The request is {language: "python" | "javascript", arguments: [...]}, with `timeoutMs` if need be, and either
 *
 *   body, parameters   a function's body, and the names of its arguments. One line gets an implicit `return`; or
 *   file, function     a file, and the function to call in it. JavaScript's default is what the module exports.
 *
 * The answer is {value} (no `value` for undefined), or {thrown: "message"} if the user's code raised or does not
 * compile. A missing interpreter, a dead worker or a timeout is a problem instead. */
void script_call(struct script_pool *pool, const struct value *request, host_reply reply, void *data);

/* Drops the calls that were made with `data`: their `reply` is not called. */
void script_cancel(struct script_pool *pool, const void *data);
