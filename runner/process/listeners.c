#include "runner/process/listeners.h"

#include "core/folders.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Returns a set of what /proc/PID/fd shows for the sockets on that port whose peer matches the pattern. */
static struct value *sockets_on(int port, const char *peer)
{
    g_autofree char *pattern = g_strdup_printf("^ *\\d+: \\w+:%04X %s(?: +\\S+){6} +(\\d+)", (unsigned)port, peer);
    g_autoptr(GRegex) row = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    struct value *sockets = value_new_map();

    for (const char *const *table = KEYS("/proc/net/tcp", "/proc/net/tcp6", "/proc/net/udp", "/proc/net/udp6"); *table;
         table++) {
        g_autofree char *text = NULL;
        g_autoptr(GMatchInfo) match = NULL;

        if (!g_file_get_contents(*table, &text, NULL, NULL))
            continue;
        for (g_regex_match(row, text, 0, &match); g_match_info_matches(match); g_match_info_next(match, NULL)) {
            g_autofree char *link = g_match_info_expand_references(match, "socket:[\\1]", NULL);
            value_set_bool(sockets, link, true);
        }
    }
    return sockets;
}

/* 0 if there is none. */
static long parent_of(long pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%ld/status", pid);
    g_autofree char *status = NULL;
    const char *line = g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, "\nPPid:") : NULL;

    return line ? strtol(line + strlen("\nPPid:"), NULL, 10) : 0;
}

static bool is_descendant(long pid)
{
    while (pid > 0 && (pid = parent_of(pid)) != getpid())
        continue;
    return pid > 0;
}

static long find_descendant(int port, const char *peer)
{
    g_autoptr(Value) sockets = sockets_on(port, peer);
    g_autoptr(Value) processes = value_count(sockets) ? folders_list("/proc", NULL) : NULL;

    VALUE_EACH (process, processes) {
        g_autofree char *folder = g_build_filename(value_string(process), "fd", NULL);
        long pid = strtol(value_key_at(processes, process_index), NULL, 10);
        g_autoptr(Value) descriptors = is_descendant(pid) ? folders_list(folder, NULL) : NULL;

        VALUE_EACH (descriptor, descriptors) {
            g_autofree char *link = g_file_read_link(value_string(descriptor), NULL);
            if (link && value_get(sockets, link))
                return pid;
        }
    }
    return 0;
}

bool listeners_include_descendant(int port)
{
    return find_descendant(port, "0+:0000") != 0;
}

long listeners_find_caller(int port)
{
    return find_descendant(port, "\\S+");
}
