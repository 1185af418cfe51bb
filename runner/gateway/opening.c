#include "runner/gateway/opening.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

typedef glob_t Paths;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Paths, globfree)

static Paths process_files(long process, const char *pattern)
{
    g_autofree char *path = g_strdup_printf("/proc/%ld/%s", process, pattern);
    Paths paths = {};

    glob(path, GLOB_NOSORT, NULL, &paths);
    return paths;
}

static char *contents(const char *path)
{
    char *text = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

/* How /proc names the connected socket at that port. */
static char *socket_name(unsigned port)
{
    g_autofree char *table = contents("/proc/self/net/tcp");
    g_autofree char *pattern = g_strdup_printf(": \\w+:%04X \\S+ 01(?: +\\S+){5} +(\\d+)", port);
    g_auto(GStrv) parts = g_regex_split_simple(pattern, table, 0, 0);

    return g_strdup_printf("socket:[%s]", parts[0] && parts[1] ? parts[1] : "");
}

/* The process or descendant that has the socket, or 0. */
static long find_owner(long process, const char *socket)
{
    g_auto(Paths) files = process_files(process, "fd/*");
    g_auto(Paths) lists = process_files(process, "task/*/children");
    long owner = 0;

    for (size_t i = 0; i < files.gl_pathc; i++) {
        g_autofree char *target = g_file_read_link(files.gl_pathv[i], NULL);
        if (g_strcmp0(target, socket) == 0)
            return process;
    }
    for (size_t i = 0; i < lists.gl_pathc && !owner; i++) {
        g_autofree char *children = contents(lists.gl_pathv[i]);
        char *at = children;
        for (long child; !owner && (child = strtol(at, &at, 10));)
            owner = find_owner(child, socket);
    }
    return owner;
}

/* Whether a thread is running, or waiting for a core or the disk. */
static bool is_busy(long process)
{
    g_auto(Paths) threads = process_files(process, "task/*/stat");

    for (size_t i = 0; i < threads.gl_pathc; i++) {
        g_autofree char *stat = contents(threads.gl_pathv[i]);
        const char *state = strrchr(stat, ')');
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
    g_autofree char *socket = socket_name(client_port(first));

    opening->held = g_array_new(false, false, sizeof(struct held));
    opening->timer = evtimer_new(loop_base(loop), look, opening);
    opening->caller = find_owner(getpid(), socket);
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
