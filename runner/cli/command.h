/* What every command of the binary is, and the manners that they share. */
#pragma once

#include "core/exit_code.h"
#include "core/shard.h"
#include "reports/terminal/problem.h"

struct command {
    const char *name;
    const char *operands; /* for the usage line, such as "[FIXTURE|DIR ...]" */
    const char *summary;
    const char *examples; /* indented command lines */
    /* argv[0] is the command's name. Returns the exit code. If it sets the error, main() prints it and exits 1
     * whatever was returned, short of EXIT_INTERRUPTED; so `return fail(error, ...)` will do. */
    int (*run)(const struct command *command, int argc, char **argv, GError **error);
};

/* Parses the options, answering --help. Returns the operands, or NULL for bad usage.
 * `options` and `shared` end with an empty entry, or are NULL. Take every text option as G_OPTION_ARG_FILENAME or
 * G_OPTION_ARG_FILENAME_ARRAY: those keep the bytes, whatever the locale. Name each option's value; one whose name ends
 * in "..." takes all the words that follow. */
GStrv command_parse(const struct command *command, const GOptionEntry *options, const GOptionEntry *shared, int argc,
                    char **argv, GError **error);

/* Shortens `*argc` to the words before "--", and returns those after it; or NULL if there are none. */
const char *const *command_split_off(int *argc, char **argv);

/* Runs the one of the NULL-terminated `members` that argv[1] names, or lists them. `noun` is what one is called. */
int command_dispatch(const struct command *group, const char *noun, const struct command *const *members, int argc,
                     char **argv, GError **error);

extern const struct command api_command;
extern const struct command assertions_command;
extern const struct command bisect_command;
extern const struct command cassette_command;
extern const struct command check_command;
extern const struct command compare_command;
extern const struct command eval_command;
extern const struct command history_command;
extern const struct command init_command;
extern const struct command lint_command;
extern const struct command matrix_command;
extern const struct command report_command;
extern const struct command status_command;
