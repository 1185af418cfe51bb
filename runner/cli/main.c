#include "runner/cli/command.h"

#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static const struct command *const commands[] = {
    &check_command,      &compare_command,
    &matrix_command,     &bisect_command,
    &status_command,     &history_command,
    &init_command,       &report_command,
    &cassette_command,   &api_command,
    &lint_command,       &eval_command,
    &assertions_command, NULL,
};

static const struct command program = {
    .name = "COMMAND",
    .operands = "[OPTION...]",
    .summary = "Find out which of mellea's known behaviours are still true.",
    .examples = "  stilltrue check --mellea latest -o report.html\n"
                "  stilltrue compare 0.7.0 latest app.py\n"
                "  stilltrue check --help\n"
                "  stilltrue --version\n",
};

static int run(int argc, char **argv, GError **error)
{
    if (argc > 1 && strcmp(argv[1], "--version") == 0) {
        puts("stilltrue " STILLTRUE_VERSION);
        return EXIT_OK;
    }
    if (argc > 1 && strcmp(argv[1], "help") == 0)
        return command_dispatch(&program, "command", commands, 3,
                                (char *[]){argv[0], argc > 2 ? argv[2] : "--help", "--help", NULL}, error);
    return command_dispatch(&program, "command", commands, argc, argv, error);
}

/* A reader that has gone, as `head` does, is no error. An earlier write's errno is lost, so the pipe itself is asked.
 */
static bool finish_output(GError **error)
{
    struct pollfd output = {.fd = fileno(stdout)};
    int cause = fflush(stdout) == 0 ? 0 : errno;

    if (!ferror(stdout) || cause == EPIPE || (poll(&output, 1, 0) == 1 && output.revents & (POLLERR | POLLHUP)))
        return true;
    return fail(error, "cannot write to standard output: %s", cause ? g_strerror(cause) : "is the disk full?");
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    /* Only the character set, for --help: numbers, dates and order must not depend on the locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    /* Past a file size limit a write should fail like any other, not end the program half-way. */
    signal(SIGXFSZ, SIG_IGN);

    int code = run(argc, argv, &error);
    if (!error && finish_output(&error))
        return code;
    fflush(stdout);
    problem_print("error", error->message);
    return code == EXIT_INTERRUPTED ? code : EXIT_USAGE;
}
