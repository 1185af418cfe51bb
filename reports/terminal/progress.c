#include "reports/terminal/progress.h"

#include "core/text.h"
#include "reports/terminal/terminal.h"

#include <string.h>

enum { BAR_CELLS = 20, REDRAW_US = 80 * 1000, LOG_LINE_US = 30 * 1000 * 1000 };

struct progress {
    char *title;
    size_t total;
    size_t done;
    bool on_terminal;
    gint64 started_us;
    gint64 shown_us;
};

static void draw(const struct progress *progress, const char *doing)
{
    g_autoptr(GString) line = g_string_new(progress->title);
    size_t filled = progress->total ? BAR_CELLS * progress->done / progress->total : 0;

    g_string_append_c(line, ' ');
    for (size_t i = 0; i < BAR_CELLS; i++)
        g_string_append(line, i < filled ? "━" : "╌");
    g_string_append_printf(line, " %zu/%zu  %s", progress->done, progress->total, doing ? doing : "");

    /* The last column stays empty, since a full line would wrap and could not be redrawn. */
    g_autofree char *fitted = text_one_line(line->str, line->len, terminal_measure(stderr) - 1);
    fprintf(stderr, "\r%s\033[K", fitted);
}

struct progress *progress_new(const char *title, size_t total)
{
    struct progress *progress = g_new(struct progress, 1);
    gint64 now_us = g_get_monotonic_time();

    *progress = (struct progress){g_strdup(title), total, 0, terminal_measure(stderr) > 0, now_us, now_us};
    if (progress->on_terminal)
        draw(progress, NULL);
    return progress;
}

void progress_advance(struct progress *progress, size_t count, const char *doing)
{
    if (!progress)
        return;
    gint64 now_us = g_get_monotonic_time();

    progress->done = MIN(progress->done + count, progress->total);
    if (now_us - progress->shown_us < (progress->on_terminal ? REDRAW_US : LOG_LINE_US))
        return;
    progress->shown_us = now_us;
    g_autoptr(Terminal) log = progress->on_terminal ? NULL : terminal_new(stderr);
    if (log)
        terminal_format(log, STYLE_PLAIN, "%s: %zu of %zu after %.0f s\n", progress->title, progress->done,
                        progress->total, (double)(now_us - progress->started_us) / G_USEC_PER_SEC);
    else
        draw(progress, doing);
}

void progress_free(struct progress *progress)
{
    if (!progress)
        return;
    if (progress->on_terminal)
        fputs("\r\033[K", stderr);
    g_free(progress->title);
    g_free(progress);
}
