#define _GNU_SOURCE // NOLINT: for O_TMPFILE
#include "core/file.h"

#include "core/folders.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define DRAFT_PREFIX ".stilltrue-draft-"
#define OWN_DESCRIPTORS "/proc/self/fd"

enum { READ_BYTES = 64 << 10 };

void file_close_at(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

static bool read_all(int fd, GString *bytes)
{
    struct stat status;

    if (fstat(fd, &status) == 0 && status.st_size > FILE_BYTES_MAX) {
        errno = EFBIG;
        return false;
    }
    while (bytes->len <= FILE_BYTES_MAX) {
        size_t filled = bytes->len;
        ssize_t count = read(fd, g_string_set_size(bytes, filled + READ_BYTES)->str + filled, READ_BYTES);

        g_string_truncate(bytes, filled + MAX(count, 0));
        if (count == 0 || (count < 0 && errno != EINTR))
            return count == 0;
    }
    errno = EFBIG;
    return false;
}

GString *file_read(const char *path, GError **error)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd >= 0 && read_all(fd, bytes))
        return g_steal_pointer(&bytes);
    if (errno == EFBIG)
        fail(error, "%s is larger than the limit of %d MiB", path, FILE_BYTES_MAX >> 20);
    else
        fail(error, "cannot read %s: %s", path, g_strerror(errno));
    return NULL;
}

const char *file_line_end(const char *text)
{
    const char *carriage_return = strchr(text, '\r');
    const char *line_feed = strchr(text, '\n');

    if (carriage_return && carriage_return[1] != '\n' && !(line_feed && line_feed[1]))
        return "\r";
    return carriage_return && strstr(carriage_return, "\r\n") ? "\r\n" : "\n";
}

static void unify_line_ends(GString *text)
{
    char *to = memchr(text->str, '\r', text->len);

    if (!to)
        return;
    bool return_ends_line = g_str_equal(file_line_end(text->str), "\r");
    for (const char *from = to; from < text->str + text->len; from++)
        if (from[0] != '\r' || from[1] != '\n')
            *to++ = *from == '\r' && return_ends_line ? '\n' : *from;
    g_string_truncate(text, to - text->str);
}

GString *file_read_text(const char *path, GError **error)
{
    GString *bytes = file_read(path, error);

    return bytes ? file_decode_take(bytes, path, error) : NULL;
}

GString *file_decode_take(GString *bytes, const char *path, GError **error)
{
    g_autoptr(GString) text = bytes;
    const char *broken;

    if (g_str_has_prefix(text->str, "\xFF\xFE") || g_str_has_prefix(text->str, "\xFE\xFF")) {
        size_t length;
        g_autofree char *converted = g_convert(text->str, text->len, "UTF-8", "UTF-16", NULL, &length, NULL);
        if (converted)
            g_string_append_len(g_string_truncate(text, 0), converted, length);
    }
    if (g_str_has_prefix(text->str, "\xEF\xBB\xBF"))
        g_string_erase(text, 0, 3);
    if (!g_utf8_validate_len(text->str, text->len, &broken)) {
        unsigned line = 1;
        for (const char *c = text->str; c < broken; c++)
            line += *c == '\n';
        fail(error, "%s:%u: this is not UTF-8 text (byte 0x%02x)", path, line, (unsigned char)*broken);
        fail_hint(error, "save the file as UTF-8");
        return NULL;
    }
    unify_line_ends(text);
    return g_steal_pointer(&text);
}

static bool write_all(int fd, const char *bytes, size_t length)
{
    while (length) {
        ssize_t count = write(fd, bytes, length);
        if (count < 0 && errno != EINTR)
            return false;
        bytes += MAX(count, 0);
        length -= MAX(count, 0);
    }
    return true;
}

static bool cannot_write(const char *path, GError **error)
{
    return fail(error, "cannot write %s: %s", path, g_strerror(errno));
}

static char *resolve(const char *path)
{
    char *target = realpath(path, NULL);

    return target ? target : g_strdup(path);
}

static bool copy_access(int fd, const struct stat *old)
{
    /* Only root may give a file away; anyone else replaces it with one of their own. */
    return (fchown(fd, old->st_uid, old->st_gid) == 0 || errno == EPERM || errno == EINVAL) &&
           fchmod(fd, old->st_mode & 07777) == 0;
}

/* A draft is the next content of a file. Its writer holds a lock on it, so one without a lock was left by a kill. An
 * empty one may be too new to have its lock. */
static void remove_abandoned_drafts(const char *folder)
{
    g_autoptr(Value) children = folders_list(folder, NULL);

    VALUE_EACH (child, children) {
        bool is_draft = g_str_has_prefix(value_key_at(children, child_index), DRAFT_PREFIX);
        auto_close int fd = is_draft ? open(value_string(child), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;

        if (fd >= 0 && lseek(fd, 0, SEEK_END) > 0 && flock(fd, LOCK_SH | LOCK_NB) == 0)
            unlink(value_string(child));
    }
}

/* A file without a name vanishes with its process. Returns -1 where the system has no such thing. */
static int open_unnamed(G_GNUC_UNUSED const char *folder)
{
#ifdef O_TMPFILE
    if (access(OWN_DESCRIPTORS, X_OK) == 0)
        return open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
#endif
    return -1;
}

bool file_replace(const char *path, const char *bytes, size_t length, GError **error)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;

    if (exists && !S_ISREG(old.st_mode)) {
        auto_close int fd = open(path, O_WRONLY | O_CLOEXEC);
        return (fd >= 0 && write_all(fd, bytes, length)) || cannot_write(path, error);
    }
    if (!file_check_writable(path, error))
        return false;

    g_autofree char *target = resolve(path);
    g_autofree char *folder = g_path_get_dirname(target);
    g_autofree char *draft = g_strdup_printf("%s/" DRAFT_PREFIX "%08x%08x", folder, g_random_int(), g_random_int());
    remove_abandoned_drafts(folder);
    int unnamed = open_unnamed(folder);
    auto_close int fd = unnamed >= 0 ? unnamed : open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return cannot_write(path, error);

    flock(fd, LOCK_EX);
    g_autofree char *own_name = g_strdup_printf(OWN_DESCRIPTORS "/%d", fd);
    bool written = (!exists || copy_access(fd, &old)) && write_all(fd, bytes, length) && fsync(fd) == 0 &&
                   (unnamed < 0 || linkat(AT_FDCWD, own_name, AT_FDCWD, draft, AT_SYMLINK_FOLLOW) == 0) &&
                   rename(draft, target) == 0;
    if (!written) {
        cannot_write(path, error);
        unlink(draft);
    }
    /* The new name is on the disk only once its folder is. Not every file system can sync one. */
    auto_close int folder_fd = written ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
    if (folder_fd >= 0)
        fsync(folder_fd);
    return written;
}

bool file_check_writable(const char *path, GError **error)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;

    if (exists && S_ISDIR(status.st_mode))
        return fail(error, "cannot write %s: it is a folder", path);
    if (exists && access(path, W_OK) != 0)
        return cannot_write(path, error);
    if (exists && !S_ISREG(status.st_mode))
        return true;

    g_autofree char *target = resolve(path);
    g_autofree char *folder = g_path_get_dirname(target);
    g_autofree char *inside = g_build_filename(folder, ".", NULL);
    return access(inside, W_OK | X_OK) == 0 || cannot_write(path, error);
}

void file_remove_tree(const char *path)
{
    struct stat status;

    if (remove(path) == 0 || lstat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return;
    chmod(path, 0700);
    g_autoptr(Value) children = folders_list(path, NULL);
    VALUE_EACH (child, children)
        file_remove_tree(value_string(child));
    rmdir(path);
}

char *file_beside(const char *origin, const char *path)
{
    if (!origin || g_path_is_absolute(path))
        return g_strdup(path);
    g_autofree char *folder = g_path_get_dirname(origin);
    return g_str_equal(folder, ".") ? g_strdup(path) : g_build_filename(folder, path, NULL);
}
