#include "runner/lint/walk/sources.h"

#include "core/folders.h"
#include "runner/process/process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A parser has several files queued so that it never waits for us, and is started only for enough work to pay. */
enum { FILES_QUEUED = 4, FILES_A_PARSER = 16 };

static const char worker_script[] = {
#embed "syntax_worker.py" suffix(, )
    0};

struct parser {
    struct sources *sources;
    struct process *process;
};

struct sources {
    GPtrArray *all;
    GHashTable *by_real_path;
    GPtrArray *parsers;
    struct loop *loop;
    size_t sent;
    char *failure;
};

static void parser_free(struct parser *parser)
{
    g_clear_pointer(&parser->process, process_free);
    g_free(parser);
}

void sources_free(struct sources *sources)
{
    g_ptr_array_unref(sources->parsers);
    g_hash_table_unref(sources->by_real_path);
    g_ptr_array_unref(sources->all);
    g_free(sources->failure);
    g_free(sources);
}

static struct source *add_file(struct sources *sources, const char *path, bool listed)
{
    g_autofree char *real_path = realpath(path, NULL);
    struct source *source = real_path ? g_hash_table_lookup(sources->by_real_path, real_path) : NULL;

    if (source || !real_path)
        return source;
    source = g_new(struct source, 1);
    *source = (struct source){.path = g_strdup(path), .real_path = g_steal_pointer(&real_path), .listed = listed};
    g_hash_table_insert(sources->by_real_path, source->real_path, source);
    g_ptr_array_add(sources->all, source);
    return source;
}

bool folder_has(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);

    return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* Hidden folders and installed packages are not the project's own code. */
static bool is_foreign_folder(const char *path, const char *name)
{
    return name[0] == '.' || g_str_equal(name, "node_modules") || g_str_equal(name, "site-packages") ||
           g_file_test(path, G_FILE_TEST_IS_SYMLINK) || folder_has(path, "pyvenv.cfg") ||
           folder_has(path, "conda-meta");
}

static bool add_folder(struct sources *sources, const char *path, GError **error)
{
    g_autoptr(Value) children = folders_list(path, error);

    VALUE_EACH (item, children) {
        const char *name = value_key_at(children, item_index);
        const char *child = value_string(item);

        if (g_str_has_suffix(name, ".py") && name[0] != '.' && g_file_test(child, G_FILE_TEST_IS_REGULAR))
            add_file(sources, child, true);
        if (g_file_test(child, G_FILE_TEST_IS_DIR) && !is_foreign_folder(child, name) &&
            !add_folder(sources, child, error))
            return false;
    }
    return children != NULL;
}

static bool add_path(struct sources *sources, const char *path, GError **error)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return fail(error, "cannot read %s: %s", path, g_strerror(errno));
    if (S_ISDIR(status.st_mode))
        return add_folder(sources, path, error);
    g_autofree char *name = g_path_get_basename(path);
    if (!S_ISREG(status.st_mode) || (strchr(name, '.') && !g_str_has_suffix(name, ".py")))
        return fail(error, "%s is not a Python file", path);
    return add_file(sources, path, true) || fail(error, "cannot read %s: %s", path, g_strerror(errno));
}

struct sources *sources_find(const char *const *paths, GError **error)
{
    g_autoptr(Sources) sources = g_new0(struct sources, 1);

    sources->all = g_ptr_array_new_with_free_func((GDestroyNotify)source_free);
    sources->by_real_path = g_hash_table_new(g_str_hash, g_str_equal);
    sources->parsers = g_ptr_array_new_with_free_func((GDestroyNotify)parser_free);
    for (size_t i = 0; paths[i]; i++)
        if (!add_path(sources, paths[i], error))
            return NULL;
    if (sources->all->len)
        return g_steal_pointer(&sources);
    g_autofree char *places = g_strjoinv(", ", (char **)paths);
    fail(error, "there is no Python file in %s", places);
    return NULL;
}

static void send_next(struct parser *parser)
{
    struct sources *sources = parser->sources;

    if (sources->sent == sources->all->len)
        return;
    const struct source *source = sources->all->pdata[sources->sent];
    g_autoptr(Value) job = value_new_map();
    g_autoptr(GString) hex = g_string_new(NULL);

    /* A file's name need not be UTF-8, which JSON must be. */
    for (const char *byte = source->real_path; *byte; byte++)
        g_string_append_printf(hex, "%02x", (unsigned char)*byte);
    value_set_number(job, "id", sources->sent++);
    value_set_string(job, "path", hex->str);
    process_send(parser->process, job);
}

static void on_answer(const struct value *answer, void *data)
{
    struct parser *parser = data;
    struct sources *sources = parser->sources;
    size_t id = (size_t)value_get_number(answer, "id", sources->sent);

    send_next(parser);
    if (id < sources->all->len)
        source_read_answer(sources->all->pdata[id], answer);
}

static void on_parser_exit(const struct process_result *result, void *data)
{
    struct sources *sources = ((struct parser *)data)->sources;

    if (!sources->failure)
        sources->failure = g_strconcat(result->failure ? result->failure : "exited", "\n", result->err->str, NULL);
}

void sources_wait(struct sources *sources, const struct source *source)
{
    while (!source->answer && !sources->failure && loop_turn(sources->loop, true))
        continue;
}

bool sources_check(const struct sources *sources, GError **error)
{
    if (loop_interrupted(sources->loop))
        return fail(error, "interrupted");
    return !sources->failure || fail(error, "the Python parser %s", g_strchomp(sources->failure));
}

bool sources_parse(struct sources *sources, struct loop *loop, const char *python, GError **error)
{
    size_t count = MIN(g_get_num_processors(), 1 + sources->all->len / FILES_A_PARSER);

    sources->loop = loop;
    for (size_t i = 0; i < count; i++) {
        struct parser *parser = g_new0(struct parser, 1);
        /* Isolated, so that no file of the user's can stand in for a standard module. */
        struct process_options options = {.argv = (const char *[]){python, "-I", "-S", "-c", worker_script, NULL},
                                          .on_message = on_answer,
                                          .on_exit = on_parser_exit,
                                          .data = parser};

        g_ptr_array_add(sources->parsers, parser);
        parser->sources = sources;
        parser->process = process_start(loop, &options, error);
        if (!parser->process)
            return false;
        for (size_t queued = 0; queued < FILES_QUEUED; queued++)
            send_next(parser);
    }
    return true;
}

const GPtrArray *sources_all(const struct sources *sources)
{
    return sources->all;
}

const struct source *sources_open(struct sources *sources, const char *path)
{
    if (!sources_check(sources, NULL) || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return NULL;
    g_autofree char *here = realpath(".", NULL);
    bool below = here && g_str_has_prefix(path, here) && path[strlen(here)] == '/';
    const struct source *source = add_file(sources, below ? path + strlen(here) + 1 : path, false);

    if (source && !source->answer) {
        send_next(sources->parsers->pdata[0]);
        sources_wait(sources, source);
    }
    return source;
}
