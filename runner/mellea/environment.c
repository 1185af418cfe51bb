#include "runner/mellea/environment.h"

#include "core/file.h"
#include "core/folders.h"
#include "core/json.h"
#include "core/secrets.h"
#include "core/version.h"
#include "runner/process/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { INSTALL_TIMEOUT_MS = 30 * 60 * 1000, LOCK_RETRY_MS = 100, KEY_DIGITS = 16 };

/* Written last, so that a half-finished install is never used. It is also how the environment is entered: the
 * caller's PYTHONPATH must not put another mellea in place of the one that was asked for. Modules are compiled as they
 * are first imported, a small part of what is installed, so that has to be allowed. */
#define LAUNCHER "bin/isolated-python"
static const char launcher[] =
    "#!/bin/sh\nunset PYTHONPATH PYTHONHOME PYTHONDONTWRITEBYTECODE\nexec \"${0%/*}/python\" \"$@\"\n";

typedef bool (*installer)(struct loop *loop, const char *folder, const char *requirement, GError **error);

static GString *run_tool(struct loop *loop, const char *const *argv, GError **error)
{
    return process_run(loop, &(struct process_options){.argv = argv, .timeout_ms = INSTALL_TIMEOUT_MS}, error);
}

static bool succeeds(struct loop *loop, const char *const *argv, GError **error)
{
    g_autoptr(GString) out = run_tool(loop, argv, error);

    return out != NULL;
}

static bool is_ready(const char *folder)
{
    g_autofree char *entrance = g_build_filename(folder, LAUNCHER, NULL);
    g_autofree char *python = g_build_filename(folder, "bin/python", NULL);

    return access(entrance, X_OK) == 0 && access(python, X_OK) == 0;
}

static bool mark_ready(const char *folder, GError **error)
{
    g_autofree char *entrance = g_build_filename(folder, LAUNCHER, NULL);

    return g_file_set_contents_full(entrance, launcher, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0777, error);
}

static void wake(G_GNUC_UNUSED int fd, G_GNUC_UNUSED short what, G_GNUC_UNUSED void *data)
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

static bool install_afresh(struct loop *loop, const char *folder, installer install, const char *requirement,
                           GError **error)
{
    g_autofree char *entrance = g_build_filename(folder, LAUNCHER, NULL);

    unlink(entrance);
    file_remove_tree(folder);
    if (install(loop, folder, requirement, error) && mark_ready(folder, error))
        return true;
    file_remove_tree(folder);
    return false;
}

/* Returns the path of `program` in the cached environment `name`. */
static char *ensure(struct loop *loop, const char *name, installer install, const char *requirement,
                    const char *program, GError **error)
{
    g_autofree char *root = folders_cache("environments");
    g_autofree char *folder = g_build_filename(root, name, NULL);
    g_autofree char *lock_path = g_strconcat(folder, ".lock", NULL);

    if (is_ready(folder))
        return g_build_filename(folder, program, NULL);
    int fd = g_mkdir_with_parents(root, 0700) == 0 ? open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666) : -1;
    if (fd < 0) {
        fail(error, "cannot write to the cache %s: %s", root, g_strerror(errno));
        fail_hint(error, "XDG_CACHE_HOME chooses another place");
        return NULL;
    }
    bool ready =
        lock(loop, fd, error) && (is_ready(folder) || install_afresh(loop, folder, install, requirement, error));
    close(fd);
    return ready ? g_build_filename(folder, program, NULL) : NULL;
}

static bool install_uv(struct loop *loop, const char *folder, const char *requirement, GError **error)
{
    g_autofree char *pip = g_build_filename(folder, "bin/pip", NULL);

    fprintf(stderr, "Installing uv into %s\n", folder);
    return (succeeds(loop, (const char *[]){"python3", "-m", "venv", folder, NULL}, error) &&
            succeeds(loop, (const char *[]){pip, "install", "--quiet", requirement, NULL}, error)) ||
           fail_hint(error, "put uv on PATH, or install python3-venv so that it can be fetched");
}

static char *find_uv(struct loop *loop, GError **error)
{
    char *found = g_find_program_in_path("uv");

    return found ? found : ensure(loop, "uv", install_uv, "uv", "bin/uv", error);
}

static bool install_mellea(struct loop *loop, const char *folder, const char *requirement, GError **error)
{
    g_autofree char *uv = find_uv(loop, error);
    g_autofree char *python = g_build_filename(folder, "bin/python", NULL);
    const char *create[] = {uv, "venv", "--quiet", "--no-project", "--python", ">=3.11", folder, NULL};
    /* uv would reuse its build of a source folder whose pyproject.toml has not changed. */
    const char *install[] = {uv,       "pip",       "install", "--quiet", "--python", python, "--refresh-package",
                             "mellea", requirement, NULL};

    if (uv)
        fprintf(stderr, "Installing mellea into %s\n", folder);
    return uv && succeeds(loop, create, error) && succeeds(loop, install, error);
}

/* Asks uv what a requirement that can move means today. `flags` are split into words. */
static char *pin(struct loop *loop, const char *requirement, const char *flags, GError **error)
{
    static const char script[] = "printf '%s\\n' \"$1\" | \"$0\" pip compile - --quiet --no-deps --no-header "
                                 "--no-annotate --color never --refresh-package mellea $2";
    g_autofree char *uv = find_uv(loop, error);
    g_autoptr(GString) out =
        uv ? run_tool(loop, (const char *[]){"sh", "-c", script, uv, requirement, flags, NULL}, error) : NULL;

    return out ? g_strdup(g_strstrip(out->str)) : NULL;
}

/* uv has no command that lists releases, and pip's would read other settings than the installs do. The far-off Python
 * keeps uv from passing over a release that needs a newer interpreter than ours. */
char *environment_newest_release(struct loop *loop, const char *below, GError **error)
{
    g_autofree char *requirement = g_strconcat("mellea", below ? "<" : NULL, below, NULL);
    g_autofree char *pinned =
        pin(loop, requirement, below ? "--python-version=3.20 --prerelease=disallow" : "--python-version=3.20", error);

    if (!pinned)
        return NULL;
    const char *release = g_str_has_prefix(pinned, "mellea==") ? pinned + strlen("mellea==") : "";
    if (version_is_valid(release) && (!below || version_compare(release, below) < 0))
        return g_strdup(release);
    fail(error, "uv answered '%s'", pinned);
    return NULL;
}

static bool is_by_product(const char *name)
{
    return name[0] == '.' || g_str_equal(name, "__pycache__") || g_str_equal(name, "node_modules") ||
           g_str_equal(name, "venv") || g_str_has_suffix(name, ".egg-info");
}

static bool digest_tree(GChecksum *digest, const char *path, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        g_autoptr(GString) bytes = file_read(path, error);
        if (bytes)
            g_checksum_update(digest, (const guchar *)bytes->str, bytes->len + 1);
        return bytes != NULL;
    }
    g_autoptr(Value) children = g_file_test(path, G_FILE_TEST_IS_SYMLINK) ? NULL : folders_list(path, NULL);

    VALUE_EACH (child, children) {
        const char *name = value_key_at(children, child_index);
        if (is_by_product(name))
            continue;
        g_checksum_update(digest, (const guchar *)name, strlen(name) + 1);
        if (!digest_tree(digest, value_string(child), error))
            return false;
    }
    g_checksum_update(digest, (const guchar *)"/", 1);
    return true;
}

static char *ensure_by_digest(struct loop *loop, GChecksum *digest, const char *requirement, GError **error)
{
    g_autofree char *name = g_strdup_printf("mellea-%.*s", KEY_DIGITS, g_checksum_get_string(digest));

    return ensure(loop, name, install_mellea, requirement, LAUNCHER, error);
}

static char *from_release(struct loop *loop, const char *version, GError **error)
{
    /* 0.7 is 0.7.0, and needs no environment of its own. */
    const char *padding = g_regex_match_simple("^\\d+\\.\\d+$", version, 0, 0) ? ".0" : "";
    g_autofree char *name = g_strconcat("mellea-", version, padding, NULL);
    g_autofree char *requirement = g_strconcat("mellea==", version, NULL);

    return ensure(loop, name, install_mellea, requirement, LAUNCHER, error);
}

/* The environment is named for the content, so that an edited source is never tested through a stale copy. */
static char *from_path(struct loop *loop, const char *path, GError **error)
{
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);
    g_autofree char *resolved = realpath(path, NULL);
    g_autofree char *url = g_filename_to_uri(resolved, NULL, error);
    g_autofree char *requirement = g_strconcat("mellea @ ", url, NULL);

    return url && digest_tree(digest, resolved, error) ? ensure_by_digest(loop, digest, requirement, error) : NULL;
}

static char *from_git(struct loop *loop, const char *url, GError **error)
{
    g_autofree char *requirement = g_strconcat("mellea @ ", g_str_has_prefix(url, "git+") ? "" : "git+", url, NULL);
    g_autofree char *pinned = pin(loop, requirement, "", error);
    g_autoptr(GChecksum) digest = g_checksum_new(G_CHECKSUM_SHA256);

    if (!pinned)
        return NULL;
    g_checksum_update(digest, (const guchar *)pinned, -1);
    return ensure_by_digest(loop, digest, pinned, error);
}

/* Installs that mellea first if need be. */
static char *environment_python(struct loop *loop, const char *spec, GError **error)
{
    const char *version = spec + (*spec == 'v');
    char *python;

    if (version_is_valid(version)) {
        python = from_release(loop, version, error);
    } else if (g_str_equal(spec, "latest")) {
        g_autofree char *newest = environment_newest_release(loop, NULL, error);
        python = newest ? from_release(loop, newest, error) : NULL;
    } else if (strstr(spec, "://")) {
        python = from_git(loop, spec, error);
    } else if (g_file_test(spec, G_FILE_TEST_EXISTS)) {
        python = from_path(loop, spec, error);
    } else {
        fail(error, "'%s' names no mellea", spec);
        fail_hint(error, "give a version such as 0.7.0, latest, baseline, a wheel, a source folder or a git URL");
        return NULL;
    }
    g_autofree char *shown = secrets_public_url(spec);
    g_prefix_error(error, "cannot install mellea %s: ", shown);
    return python;
}

char *environment_choose(struct loop *loop, const char *python, const char *spec, const char *baseline_path,
                         GError **error)
{
    if (python && spec) {
        fail(error, "--python and --mellea both choose the mellea to test; give one of them");
        return NULL;
    }
    if (!spec)
        return g_strdup(python ? python : "python3");
    if (!g_str_equal(spec, "baseline"))
        return environment_python(loop, spec, error);

    g_autoptr(Value) baseline = json_load(baseline_path, error);
    const char *version = value_get_string(baseline, "mellea");
    if (version_is_valid(version))
        return environment_python(loop, version, error);
    if (baseline)
        fail(error, "%s names no version of mellea", baseline_path);
    fail_hint(error, "name a version instead of 'baseline'; --accept then makes that run the baseline");
    return NULL;
}

char *environment_choose_here(struct loop *loop, const char *python, const char *spec, GError **error)
{
    g_autofree char *fixtures = folders_usual_fixtures();
    g_autofree char *baseline = g_build_filename(fixtures, "baseline.json", NULL);

    return environment_choose(loop, python, spec, baseline, error);
}
