/* The files that a config points at: globs, data and scripts. */
#pragma once

#include "core/value.h"

enum { SOURCE_FOLDER_DEPTH_MAX = 64 };

/* What follows "file://", or NULL if the value is not such a text. */
const char *source_reference(const struct value *text);
/* The same, or else the text itself. */
const char *source_path(const struct value *text);

/* `extensions` is a list such as ".yaml .yml". Letter case does not count. */
bool source_has_extension(const char *path, const char *extensions);

/* The files that match a path below `folder`, in name order, as a list of paths. `*`, `?`, `[]`, `{a,b}` and `**` are
 * wildcards, unless a file has that very name. Fails at `place` if there are none. */
struct value *source_glob(const char *folder, const char *pattern, struct place place, GError **error);

/* The files that a text names, seen from the file that it is written in, or else from the working folder. */
struct value *source_files(const struct value *reference, GError **error);

/* Reads YAML, JSON or JSON lines, by the extension. Any other is an error at `place`. */
struct value *source_load(const char *path, struct place place, GError **error);

/* Loads all the files that a text names into one list: the items of a file that holds a list, or else its value. */
struct value *source_load_items(const struct value *reference, GError **error);

/* Whether the text is PATH or PATH:FUNCTION, for a Python or JavaScript file. */
bool source_is_script(const struct value *reference);

/* A request for script_call() without its arguments. The file is seen from `folder`, or as in source_files() if that
 * is NULL. `python_function` is the one to call where none is named, and may be NULL. */
struct value *source_script(const struct value *reference, const char *folder, const char *python_function,
                            GError **error);

/* The same for a transform: a `file://` script, or inline JavaScript with the parameters `subject` and `context`. */
struct value *source_transform(const struct value *written, const char *folder, const char *subject, GError **error);

struct engine;

/* Calls a script and waits for the value that it returns. Only for loading, before any trial runs. */
struct value *source_call(struct engine *engine, const struct value *request, const struct value *arguments,
                          struct place place, GError **error);

/* The value in the answer of a script; or NULL, with the error saying why there is none. */
const struct value *source_result(const struct value *answer, const char *problem, GError **error);
