#include "runner/cli/command.h"

#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

static const struct command *const commands[] = {
    // clang-format off
    &check_command,

    &matrix_command,
    &bisect_command,

    &status_command,
    &history_command,
    &init_command,

    &report_command,

    &cassette_command,

    &api_command,
    &lint_command,

    &eval_command,

    &assertions_command,
    // clang-format on
    NULL,
};

static void print_usage(FILE *out)
{
    fputs("Usage:\n  stilltrue COMMAND [OPTION...]\n\n"
          "Find out which of mellea's known behaviours are still true.\n\nCommands:\n",
          out);
    for (size_t i = 0; commands[i]; i++)
        fprintf(out, "  %-12s%s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExamples:\n"
          "  stilltrue check --mellea latest -o report.html\n"
          "  stilltrue check --help\n"
          "  stilltrue --version\n",
          out);
}

static int dispatch(int argc, char **argv, GError **error)
{
    const char *names[G_N_ELEMENTS(commands)] = {NULL};

    for (size_t i = 0; commands[i]; i++) {
        names[i] = commands[i]->name;
        if (strcmp(argv[0], names[i]) == 0)
            return commands[i]->run(commands[i], argc, argv, error);
    }
    fail_unknown(error, (struct place){0}, "command", argv[0], names);
    return EXIT_USAGE;
}

static int run(int argc, char **argv, GError **error)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("stilltrue " STILLTRUE_VERSION);
        return EXIT_OK;
    }
    if (strcmp(argv[1], "help") == 0 && argc > 2)
        return dispatch(2, (char *[]){argv[2], "--help", NULL}, error);
    if (strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        print_usage(stdout);
        return EXIT_OK;
    }
    return dispatch(argc - 1, argv + 1, error);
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
