/* What the program exits with, whatever the command. */
#pragma once

enum exit_code {
    EXIT_OK = 0,
    EXIT_USAGE = 1, /* bad usage, a bad file or an empty selection */
    EXIT_CHANGED = 100,
    EXIT_UNDECIDED = 101,
    EXIT_INTERRUPTED = 130,
};
