#include "runner/gateway/spool.h"

#include "core/file.h"
#include "core/folders.h"
#include "core/json.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define SUFFIX "-spool1-" /* the digit is the format */

struct spool {
    char *cassette_path;
    struct value *held; /* from a path to the descriptor that has its lock */
    int own;            /* the one of those that is being written, or -1 */
};

static struct value *encode(const struct value *text, void *, GError **)
{
    g_autofree char *coded = g_base64_encode((const guchar *)value_string(text), value_string_length(text));

    return value_new_string(coded);
}

static struct value *decode(const struct value *text, void *, GError **)
{
    size_t length;
    g_autofree char *bytes = (char *)g_base64_decode(value_string(text), &length);

    return value_new_bytes(bytes, length);
}

/* A line that a kill or a full disk cut short is no JSON, and its reply was never delivered. */
static void read_recordings(const char *path, struct value *found)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    size_t length = file ? g_mapped_file_get_length(file) : 0;

    for (size_t start = 0, size; start < length; start += size + 1) {
        const char *line = g_mapped_file_get_contents(file) + start;
        const char *end = memchr(line, '\n', length - start);

        size = end ? (size_t)(end - line) : length - start;
        g_autoptr(Value) coded = json_parse(line, size, NULL);
        if (value_get_string(coded, "key"))
            value_append_take(found, value_map_texts(coded, decode, NULL, NULL));
    }
}

/* The file may have been removed by whoever had the lock before. */
static bool hold(struct spool *spool, const char *path, int fd)
{
    struct stat status;
    bool is_held = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &status) == 0 && status.st_nlink > 0;

    if (is_held)
        value_set_number(spool->held, path, fd);
    else
        file_close_at(&fd);
    return is_held;
}

struct spool *spool_open(const char *cassette_path, bool writable, struct value *found)
{
    char *resolved = realpath(cassette_path, NULL);
    struct spool spool = {resolved ? resolved : g_canonicalize_filename(cassette_path, NULL), value_new_map(), -1};
    g_autofree char *prefix = g_strconcat(spool.cassette_path, SUFFIX, NULL);
    g_autofree char *folder = g_path_get_dirname(prefix);
    g_autoptr(Value) children = folders_list(folder, NULL);

    VALUE_EACH (child, children) {
        const char *path = value_string(child);
        if (g_str_has_prefix(path, prefix) && (!writable || hold(&spool, path, open(path, O_RDWR | O_CLOEXEC))))
            read_recordings(path, found);
    }
    return g_memdup2(&spool, sizeof spool);
}

void spool_free(struct spool *spool)
{
    VALUE_EACH (fd, spool->held)
        close((int)value_number(fd));
    value_unref(spool->held);
    g_free(spool->cassette_path);
    g_free(spool);
}

/* It may be read by whoever may read the cassette. */
static bool create(struct spool *spool)
{
    g_autofree char *path = g_strconcat(spool->cassette_path, SUFFIX "XXXXXX", NULL);
    struct stat status;
    int fd = stat(spool->cassette_path, &status) == 0
                 ? g_mkstemp_full(path, O_WRONLY | O_CLOEXEC, status.st_mode & 0666)
                 : -1;

    spool->own = hold(spool, path, fd) ? fd : -1;
    return spool->own >= 0;
}

bool spool_append(struct spool *spool, const struct value *recordings)
{
    g_autoptr(GString) lines = g_string_new(NULL);

    VALUE_EACH (recording, recordings) {
        g_autoptr(Value) coded = value_map_texts(recording, encode, NULL, NULL);
        json_append(g_string_append_c(lines, '\n'), coded, JSON_COMPACT);
    }
    return (spool->own >= 0 || create(spool)) && write(spool->own, lines->str, lines->len) == (ssize_t)lines->len;
}

void spool_remove(struct spool *spool)
{
    VALUE_EACH (fd, spool->held) {
        unlink(value_key_at(spool->held, fd_index));
        close((int)value_number(fd));
    }
    value_unref(spool->held);
    spool->held = value_new_map();
    spool->own = -1;
}
