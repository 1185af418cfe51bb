/* Reading and replacing the user's files. */
#pragma once

#include "core/diagnostic.h"

enum { FILE_BYTES_MAX = 512 << 20 };

/* For a descriptor, or -1, that is closed when it goes out of scope. */
#define auto_close [[gnu::cleanup(file_close_at)]]
void file_close_at(const int *fd);

/* The file's exact bytes. */
GString *file_read(const char *path, GError **error);

/* The file as UTF-8 with LF line ends and no byte order mark. It is UTF-8, or UTF-16 if its mark says so; anything
 * else is an error that names the line. */
GString *file_read_text(const char *path, GError **error);

/* What file_read_text() makes of bytes that file_read() gave. */
GString *file_decode_take(GString *bytes, const char *path, GError **error);

/* How the lines of a text end: "\r\n" if any does, or else "\n". A lone "\r" is data, unless it is all that parts the
 * lines, as in a spreadsheet's "CSV (Macintosh)". */
const char *file_line_end(const char *text);

/* Replaces the file atomically and durably, or leaves it as it was. A symbolic link is followed, and the mode and
 * owner are kept. Something that is not a regular file, such as /dev/stdout, is simply written to. What a
 * killed writer left in the folder is removed. */
bool file_replace(const char *path, const char *bytes, size_t length, GError **error);

/* Fails, changing nothing, where file_replace() could be expected to. */
bool file_check_writable(const char *path, GError **error);

/* Removes a file, or a folder and all that it holds, as far as it can. Links are not followed. */
void file_remove_tree(const char *path);

/* `path` as seen from the folder of the file `origin`. An absolute path, or a NULL origin, leaves it as it is. */
char *file_beside(const char *origin, const char *path);
