#include "runner/gateway/opening.h"

#include "core/folders.h"
#include "runner/process/listeners.h"

#include <string.h>

/* A program with a thread that never rests is answered after LOOKS_MAX. */
enum { LOOK_EVERY_US = 5000, IDLE_LOOKS = 4, LOOKS_MAX = 600 };

struct held {
    struct client *client;
    const char *content_type;
    GString *body;
};

struct opening {
    GArray *held; /* NULL once it is over */
    struct event *timer;
    long caller; /* its process, or 0 if that is none of ours */
    unsigned looks;
    unsigned idle_looks;
};

/* Whether a thread is running, or waiting for a core or the disk. */
static bool is_busy(long process)
{
    g_autofree char *folder = g_strdup_printf("/proc/%ld/task", process);
    g_autoptr(Value) threads = folders_list(folder, NULL);

    VALUE_EACH (thread, threads) {
        g_autofree char *path = g_build_filename(value_string(thread), "stat", NULL), *stat = NULL;
        const char *state = g_file_get_contents(path, &stat, NULL, NULL) ? strrchr(stat, ')') : NULL;

        if (state && (g_str_has_prefix(state, ") R") || g_str_has_prefix(state, ") D")))
            return true;
    }
    return false;
}

static void release(struct opening *opening)
{
    g_autoptr(GArray) all = g_steal_pointer(&opening->held);

    for (size_t i = 0; all && i < all->len; i++) {
        struct held *held = &g_array_index(all, struct held, i);
        client_reply(held->client, 200, held->content_type, held->body->str, held->body->len);
        g_string_free(held->body, true);
    }
}

static void look_later(struct opening *opening)
{
    event_add(opening->timer, &(struct timeval){.tv_usec = LOOK_EVERY_US});
}

static void look(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, void *data)
{
    struct opening *opening = data;

    opening->idle_looks = is_busy(opening->caller) ? 0 : opening->idle_looks + 1;
    if (opening->idle_looks < IDLE_LOOKS && ++opening->looks < LOOKS_MAX)
        look_later(opening);
    else
        release(opening);
}

struct opening *opening_new(struct loop *loop, const struct client *first)
{
    struct opening *opening = g_new0(struct opening, 1);

    opening->held = g_array_new(false, false, sizeof(struct held));
    opening->timer = evtimer_new(loop_base(loop), look, opening);
    opening->caller = listeners_find_caller((int)client_port(first));
    return opening;
}

void opening_free(struct opening *opening)
{
    release(opening);
    event_free(opening->timer);
    g_free(opening);
}

void opening_hold(struct opening *opening, struct client *client, const char *content_type, const GString *body)
{
    struct held held = {client, content_type, g_string_new_len(body->str, body->len)};

    g_array_append_val(opening->held, held);
    opening->idle_looks = 0;
    look_later(opening);
}

bool opening_is_over(const struct opening *opening)
{
    return !opening->held;
}
