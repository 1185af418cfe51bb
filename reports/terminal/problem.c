#include "reports/terminal/problem.h"

#include "reports/terminal/terminal.h"

#include <string.h>

void problem_print(const char *label, const char *message)
{
    g_autoptr(Terminal) terminal = terminal_new(stderr);
    g_autofree char *line = g_strconcat(label, ": ", message, "\n", NULL);

    terminal_write_unbroken(terminal, STYLE_PLAIN, line, strlen(line));
}
