#include "reports/terminal/problem.h"

#include "core/secrets.h"
#include "reports/terminal/terminal.h"

#include <string.h>

void problem_print(const char *label, const char *message)
{
    g_autoptr(Terminal) terminal = terminal_new(stderr);
    g_autoptr(Secrets) secrets = secrets_new();

    /* It may quote a line of a file that could not be loaded, and whose secrets are therefore not known. */
    secrets_add_text(secrets, message);
    g_autofree char *hidden = secrets_hide_text(secrets, message);
    g_autofree char *line = g_strconcat(label, ": ", hidden, "\n", NULL);
    terminal_write_unbroken(terminal, STYLE_PLAIN, line, strlen(line));
}
