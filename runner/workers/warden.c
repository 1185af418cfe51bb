#include "runner/workers/warden.h"

struct warden {
    struct loop *loop;
    struct process *shell;
    GPtrArray *watched;
};

/* Our lines are each the whole list of groups, as a JSON string. A new child adds its own, since we could be killed
 * before we have told of it. The list counts when the channel closes. */
static const char shell_source[] = "while read -r line <&3; do case $line in\n"
                                   "+*) groups=\"$groups -${line#+}\" ;;\n"
                                   "*) line=${line#?}; groups=${line%?} ;;\n"
                                   "esac; done; kill -s KILL -- $groups";

struct warden *warden_new(struct loop *loop)
{
    struct warden *warden = g_new0(struct warden, 1);

    *warden = (struct warden){.loop = loop, .watched = g_ptr_array_new()};
    return warden;
}

void warden_free(struct warden *warden)
{
    process_free(warden->shell);
    g_ptr_array_unref(warden->watched);
    g_free(warden);
}

static void on_message(G_GNUC_UNUSED const struct value *message, G_GNUC_UNUSED void *data)
{
}

static void on_shell_exit(G_GNUC_UNUSED const struct process_result *result, void *data)
{
    struct warden *warden = data;

    g_clear_pointer(&warden->shell, process_free);
}

static void send_groups(const struct warden *warden)
{
    g_autoptr(GString) groups = g_string_new(NULL);

    for (unsigned i = 0; i < warden->watched->len; i++)
        if (process_id(warden->watched->pdata[i]))
            g_string_append_printf(groups, " -%d", process_id(warden->watched->pdata[i]));
    g_autoptr(Value) line = value_new_string(groups->str);

    if (warden->shell)
        process_send(warden->shell, line);
}

struct process *warden_start_process(struct warden *warden, const struct process_options *options, GError **error)
{
    struct process_options shell = {.argv = (const char *const[]){"/bin/sh", "-c", shell_source, NULL},
                                    .supervises = true,
                                    .on_message = on_message,
                                    .on_exit = on_shell_exit,
                                    .data = warden};

    if (!warden->shell && !(warden->shell = process_start(warden->loop, &shell, error)))
        return NULL;
    struct process_options announced = *options;
    announced.announce_to = warden->shell;
    struct process *process = process_start(warden->loop, &announced, error);

    if (process)
        g_ptr_array_add(warden->watched, process);
    send_groups(warden);
    return process;
}

void warden_free_process(struct warden *warden, struct process *process)
{
    if (g_ptr_array_remove_fast(warden->watched, process))
        send_groups(warden);
    process_free(process);
}
