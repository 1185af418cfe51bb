/* Replies that a replay borrows from another run's calls, for requests that have changed since they were recorded. */
#pragma once

#include "runner/gateway/route.h"
#include "runner/gateway/scripted.h"

/* Answers the call that `entry` of the route's log stands for, and marks it as borrowed. It gets the reply of the
 * lender's call that is most like it, among those that are neither lent nor replayed. The body is NULL if there is
 * none. */
struct scripted_answer borrow_reply(struct route *route, struct value *entry);

/* Notes that the call had a recording, so that its counterpart has no reply to lend. */
void borrow_note_replay(struct route *route, const struct value *entry);

/* The body of a request, with the route's model_override in it. NULL if there is none. */
char *borrow_override_model(const struct route *route, const struct value *request);
