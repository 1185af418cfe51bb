#include "runner/process/loop.h"

#include <signal.h>

static const int interruptions[] = {SIGINT, SIGTERM, SIGHUP};

struct loop {
    struct event_base *base;
    struct event *signals[G_N_ELEMENTS(interruptions)];
    bool interrupted;
};

static void interrupt(G_GNUC_UNUSED int number, G_GNUC_UNUSED short what, void *data)
{
    struct loop *self = data;

    self->interrupted = true;
}

struct loop *loop_new(void)
{
    struct loop *self = g_new0(struct loop, 1);

    self->base = event_base_new();
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < G_N_ELEMENTS(interruptions); i++) {
        struct sigaction inherited;
        sigaction(interruptions[i], NULL, &inherited);
        self->signals[i] = evsignal_new(self->base, interruptions[i], interrupt, self);
        if (interruptions[i] != SIGHUP || inherited.sa_handler != SIG_IGN) /* nohup */
            event_add(self->signals[i], NULL);
    }
    return self;
}

void loop_free(struct loop *self)
{
    for (size_t i = 0; i < G_N_ELEMENTS(interruptions); i++)
        event_free(self->signals[i]);
    event_base_free(self->base);
    g_free(self);
}

struct event_base *loop_base(const struct loop *self)
{
    return self->base;
}

bool loop_turn(struct loop *self, bool wait)
{
    if (!self->interrupted)
        event_base_loop(self->base, wait ? EVLOOP_ONCE : EVLOOP_ONCE | EVLOOP_NONBLOCK);
    return !self->interrupted;
}

bool loop_interrupted(const struct loop *self)
{
    return self->interrupted;
}

struct event *loop_timer(struct loop *self, gint64 delay_ms, event_callback_fn expired, void *data)
{
    struct event *timer = evtimer_new(self->base, expired, data);
    struct timeval delay = {delay_ms / 1000, delay_ms % 1000 * 1000};

    event_base_update_cache_time(self->base);
    event_add(timer, &delay);
    return timer;
}
