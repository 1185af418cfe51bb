#include "runner/mellea/environment_cache.h"

#include "core/file.h"
#include "core/folders.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum { LOCK_RETRY_MS = 100 };

/* Written last, so that a half-finished install is never used. It is also how the environment is entered: the
 * caller's PYTHONPATH must not put another mellea in place of the one that was asked for. Modules are compiled as they
 * are first imported, a small part of what is installed, so that has to be allowed. */
static const char launcher[] =
    "#!/bin/sh\nunset PYTHONPATH PYTHONHOME PYTHONDONTWRITEBYTECODE\nexec \"${0%/*}/python\" \"$@\"\n";

static char *python_of(const char *folder)
{
    g_autofree char *entrance = g_build_filename(folder, ENVIRONMENT_LAUNCHER, NULL);
    g_autofree char *python = g_build_filename(folder, "bin/python", NULL);

    return access(entrance, X_OK) == 0 && access(python, X_OK) == 0 ? realpath(python, NULL) : NULL;
}

char *environment_cache_python(const char *name)
{
    g_autofree char *root = folders_cache("environments");
    g_autofree char *folder = g_build_filename(root, name, NULL);

    return python_of(folder);
}

static bool is_ready(const char *folder, const struct environment_recipe *recipe)
{
    g_autofree char *python = python_of(folder);

    return python && (!recipe->verify || recipe->verify(folder, recipe->data, NULL));
}

static void wake(int, short, void *)
{
}

/* Waits in the loop, not in flock(), so that Ctrl-C is seen. */
static bool lock(struct loop *loop, int fd, GError **error)
{
    while (flock(fd, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK)
            return fail(error, "cannot lock the cache: %s", g_strerror(errno));
        struct event *timer = loop_timer(loop, LOCK_RETRY_MS, wake, NULL);
        bool going = loop_turn(loop, true);
        event_free(timer);
        if (!going)
            return fail(error, "interrupted");
    }
    return true;
}

static bool fill_afresh(struct loop *loop, const char *folder, const struct environment_recipe *recipe, GError **error)
{
    g_autofree char *entrance = g_build_filename(folder, ENVIRONMENT_LAUNCHER, NULL);

    unlink(entrance);
    file_remove_tree(folder);
    if (recipe->fill(loop, folder, recipe->data, error) &&
        (!recipe->verify || recipe->verify(folder, recipe->data, error)) &&
        g_file_set_contents_full(entrance, launcher, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0777, error))
        return true;
    file_remove_tree(folder);
    return false;
}

char *environment_cache_ensure(struct loop *loop, const char *name, const struct environment_recipe *recipe,
                               GError **error)
{
    g_autofree char *root = folders_cache("environments");
    g_autofree char *folder = g_build_filename(root, name, NULL);
    g_autofree char *lock_path = g_strconcat(folder, ".lock", NULL);

    if (is_ready(folder, recipe))
        return g_steal_pointer(&folder);
    int fd = g_mkdir_with_parents(root, 0700) == 0 ? open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666) : -1;
    if (fd < 0) {
        fail(error, "cannot write to the cache %s: %s", root, g_strerror(errno));
        fail_hint(error, "XDG_CACHE_HOME chooses another place");
        return NULL;
    }
    bool ready = lock(loop, fd, error) && (is_ready(folder, recipe) || fill_afresh(loop, folder, recipe, error));
    close(fd);
    return ready ? g_steal_pointer(&folder) : NULL;
}
