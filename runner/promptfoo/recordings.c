#include "runner/promptfoo/recordings.h"

#include "core/file.h"
#include "core/folders.h"
#include "core/secrets.h"
#include "core/text.h"
#include "reports/terminal/problem.h"
#include "runner/gateway/cassette.h"
#include "runner/gateway/cassette_file.h"
#include "runner/promptfoo/settings.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char *usual_cassette(const char *config_path)
{
    g_autofree char *name = g_path_get_basename(config_path ? config_path : "promptfooconfig.yaml");
    const char *dot = strrchr(name, '.');
    g_autofree char *path = g_strdup_printf("cassettes/%.*s.sqlite", (int)(dot ? dot - name : G_MAXINT), name);

    return file_beside(config_path, path);
}

/* The same command with --mode fill. */
static char *command_to_record(char **argv)
{
    GString *command = g_string_new("stilltrue");

    for (; *argv; argv++) {
        bool takes_next = strcmp(*argv, "--mode") == 0 && argv[1];
        if (takes_next || g_str_has_prefix(*argv, "--mode=")) {
            argv += takes_next;
            continue;
        }
        g_autoptr(Value) word = value_new_string(*argv);
        g_autoptr(Value) masked = secrets_mask(word, NULL);
        text_append_shell_word(command, value_string(masked));
    }
    return g_string_free(g_string_append(command, " --mode fill"), false);
}

static void use_cache(struct recordings *recordings, const struct value *settings)
{
    const char *folder = value_get_string(settings, "cachePath");

    recordings->route.mode = MODE_LIVE;
    recordings->route.max_age_s = (gint64)value_get_number(settings, "cacheTtl", CACHE_AGE_MAX_S);
    g_autofree char *path = folder ? g_build_filename(folder, "stilltrue.sqlite", NULL) : folders_cache("eval.sqlite");

    /* An earlier release left it open to all, and this run may never get to open it. */
    chmod(path, S_IRUSR | S_IWUSR);
    if (settings_allow(settings, "cache"))
        recordings->cache_path = g_steal_pointer(&path);
}

bool recordings_init(struct recordings *recordings, const struct value *settings, const char *config_path, char **argv,
                     GError **error)
{
    const char *mode = value_get_string(settings, "mode");
    const struct value *named = value_get(settings, "cassette");

    if (!mode && !named) {
        use_cache(recordings, settings);
        return true;
    }
    if (!gateway_parse_mode(mode ? mode : "replay", &recordings->route.mode, error))
        return false;
    if (recordings->route.mode == MODE_LIVE)
        return true;
    g_autofree char *path =
        named ? file_beside(value_place(named).file, value_string(named)) : usual_cassette(config_path);
    recordings->route.record_command = recordings->record_command = command_to_record(argv);
    recordings->route.cassette = cassette_open(path, recordings->route.mode != MODE_REPLAY, error);
    return recordings->route.cassette != NULL;
}

void recordings_clear(struct recordings *recordings)
{
    cassette_free(recordings->route.cassette);
    g_free(recordings->cache_path);
    g_free(recordings->record_command);
}

/* The cache holds prompts and replies, so it is its owner's alone. SQLite gives its journal the same mode. */
static struct cassette *open_cache(const char *path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    mode_t usual_mask = umask(S_IRWXG | S_IRWXO);
    bool exists = cassette_file_create(path, error);

    umask(usual_mask);
    if (!exists)
        return NULL;
    if (chmod(path, S_IRUSR | S_IWUSR) == 0 && access(folder, W_OK) == 0)
        return cassette_open(path, true, error);
    fail(error, "cannot write %s: %s", path, g_strerror(errno));
    return NULL;
}

void recordings_complete_route(struct route_options *route, void *data)
{
    struct recordings *recordings = data;
    g_autofree char *path = g_steal_pointer(&recordings->cache_path);
    g_autoptr(GError) error = NULL;

    if (path && (recordings->route.cassette = open_cache(path, &error)))
        recordings->route.mode = MODE_FILL;
    if (error) {
        g_autofree char *message = g_strconcat("running without the cache: ", error->message, NULL);
        problem_print("warning", message);
    }
    route->cassette = recordings->route.cassette;
    route->mode = recordings->route.mode;
}
