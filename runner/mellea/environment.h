/* Python environments with a chosen mellea, installed with uv and cached (docs/environments.md). */
#pragma once

#include "runner/process/loop.h"

/* What every environment of one command has in common. Zero it. */
struct environment_options {
    char **with;
    char *python_version;
};

/* The rows of --with and --python-version, and an empty one. The result is the caller's. */
GOptionEntry *environment_option_entries(struct environment_options *options);
void environment_options_clear(struct environment_options *options);
/* Appends them as words of a command, without any credentials. */
void environment_append_flags(GString *command, const struct environment_options *options);

/* The interpreter for a spec (spec.h), installed first if need be. Console scripts are in the same folder.
 *
 * `given` may be NULL. So may `baseline_path`, the file that "baseline" is read from, for that of
 * folders_usual_fixtures(). Unless `note` is NULL, `*note` is set to a sentence for the report where that mellea took
 * the place of one that a package asks for, and else to NULL. */
char *environment_python(struct loop *loop, const char *spec, const struct environment_options *given,
                         const char *baseline_path, char **note, GError **error);

/* The same for the values of --python and --mellea. Either may be NULL, and python3 is the default. */
char *environment_choose(struct loop *loop, const char *python, const char *spec,
                         const struct environment_options *options, const char *baseline_path, char **note,
                         GError **error);

/* The version of the newest release that uv finds, or of the newest below `below` if that is not NULL. */
char *environment_newest_release(struct loop *loop, const char *below, GError **error);
