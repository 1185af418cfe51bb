/* The one event loop, and Ctrl-C. */
#pragma once

#include <event2/event.h>
#include <glib.h>

typedef struct loop Loop;

/* While a loop exists, SIGINT, SIGTERM and SIGHUP interrupt it instead of ending the program. */
struct loop *loop_new(void);
void loop_free(struct loop *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Loop, loop_free)

struct event_base *loop_base(const struct loop *self);

/* Handles the events that are ready, first waiting for one if `wait` is set. Returns false once interrupted. */
bool loop_turn(struct loop *self, bool wait);
bool loop_interrupted(const struct loop *self);

/* Returns a timer that is already running. Free it with event_free(). */
struct event *loop_timer(struct loop *self, gint64 delay_ms, event_callback_fn expired, void *data);
