#include "runner/process/orphan_reaper.h"

struct orphan_reaper {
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

struct orphan_reaper *orphan_reaper_new(struct loop *loop)
{
    struct orphan_reaper *orphan_reaper = g_new0(struct orphan_reaper, 1);

    *orphan_reaper = (struct orphan_reaper){.loop = loop, .watched = g_ptr_array_new()};
    return orphan_reaper;
}

void orphan_reaper_free(struct orphan_reaper *orphan_reaper)
{
    process_free(orphan_reaper->shell);
    g_ptr_array_unref(orphan_reaper->watched);
    g_free(orphan_reaper);
}

static void on_message(G_GNUC_UNUSED const struct value *message, G_GNUC_UNUSED void *data)
{
}

static void on_shell_exit(G_GNUC_UNUSED const struct process_result *result, void *data)
{
    struct orphan_reaper *orphan_reaper = data;

    g_clear_pointer(&orphan_reaper->shell, process_free);
}

static void send_groups(const struct orphan_reaper *orphan_reaper)
{
    g_autoptr(GString) groups = g_string_new(NULL);

    for (unsigned i = 0; i < orphan_reaper->watched->len; i++)
        if (process_id(orphan_reaper->watched->pdata[i]))
            g_string_append_printf(groups, " -%d", process_id(orphan_reaper->watched->pdata[i]));
    g_autoptr(Value) line = value_new_string(groups->str);

    if (orphan_reaper->shell)
        process_send(orphan_reaper->shell, line);
}

struct process *orphan_reaper_start_process(struct orphan_reaper *orphan_reaper, const struct process_options *options,
                                            GError **error)
{
    struct process_options shell = {.argv = (const char *const[]){"/bin/sh", "-c", shell_source, NULL},
                                    .supervises = true,
                                    .on_message = on_message,
                                    .on_exit = on_shell_exit,
                                    .data = orphan_reaper};

    if (!orphan_reaper->shell && !(orphan_reaper->shell = process_start(orphan_reaper->loop, &shell, error)))
        return NULL;
    struct process_options announced = *options;
    announced.announce_to = orphan_reaper->shell;
    struct process *process = process_start(orphan_reaper->loop, &announced, error);

    if (process)
        g_ptr_array_add(orphan_reaper->watched, process);
    send_groups(orphan_reaper);
    return process;
}

void orphan_reaper_free_process(struct orphan_reaper *orphan_reaper, struct process *process)
{
    if (g_ptr_array_remove_fast(orphan_reaper->watched, process))
        send_groups(orphan_reaper);
    process_free(process);
}
