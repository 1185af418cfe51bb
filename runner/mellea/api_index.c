#include "runner/mellea/api_index.h"

#include "core/file.h"
#include "core/folders.h"
#include "core/json.h"
#include "runner/process/process.h"

#include <string.h>
#include <sys/stat.h>

enum { INDEX_TIMEOUT_MS = 300 * 1000, REEXPORTS_MAX = 16 };

static const char worker_script[] = {
#embed "index_worker.py" suffix(, )
    0};

struct indexer {
    struct loop *loop;
    struct process *process;
    char *python;
    struct value *answer;
    char *failure;
    char *cache_path; /* where to keep the answer, if it is not there yet */
};

/* Indexing parses all of mellea, which takes longer than most projects do. */
static void look_in_cache(struct indexer *indexer, const char *digest)
{
    g_autofree char *key =
        g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)digest, strlen(digest), worker_script, -1);
    g_autofree char *folder = folders_cache("indexes");
    g_autofree char *path = g_strdup_printf("%s/%s.json", folder, key);
    g_autoptr(Value) cached = json_load(path, NULL);

    if (value_get(cached, "modules")) {
        indexer->answer = g_steal_pointer(&cached);
        g_clear_pointer(&indexer->process, process_free);
    } else if (g_mkdir_with_parents(folder, S_IRWXU) == 0) {
        indexer->cache_path = g_steal_pointer(&path);
    }
}

static void on_answer(const struct value *answer, void *data)
{
    struct indexer *indexer = data;

    if (value_get_string(answer, "digest")) {
        look_in_cache(indexer, value_get_string(answer, "digest"));
    } else if (!indexer->answer) {
        g_autofree char *text =
            indexer->cache_path && value_get(answer, "modules") ? json_print(answer, JSON_COMPACT) : NULL;

        indexer->answer = value_ref(answer);
        if (text)
            file_replace(indexer->cache_path, text, strlen(text), NULL);
    }
}

static void on_indexer_exit(const struct process_result *result, void *data)
{
    struct indexer *indexer = data;

    indexer->failure =
        g_strchomp(g_strconcat("it ", result->failure ? result->failure : "exited", "\n", result->err->str, NULL));
}

struct indexer *indexer_start(struct loop *loop, const char *python, GError **error)
{
    g_autoptr(Indexer) indexer = g_new0(struct indexer, 1);
    struct process_options options = {.argv = (const char *[]){python, "-c", worker_script, NULL},
                                      .timeout_ms = INDEX_TIMEOUT_MS,
                                      .on_message = on_answer,
                                      .on_exit = on_indexer_exit,
                                      .data = indexer};

    indexer->loop = loop;
    indexer->python = g_strdup(python);
    indexer->process = process_start(loop, &options, error);
    return indexer->process ? g_steal_pointer(&indexer) : NULL;
}

struct value *indexer_finish(struct indexer *indexer, GError **error)
{
    while (!indexer->answer && !indexer->failure) {
        if (!loop_turn(indexer->loop, true)) {
            fail(error, "interrupted");
            return NULL;
        }
    }
    const char *problem = indexer->answer ? value_get_string(indexer->answer, "problem") : indexer->failure;
    if (problem) {
        fail(error, "cannot index mellea with %s: %s", indexer->python, problem);
        fail_hint(error, "--mellea latest installs one, and --python EXE uses your project's");
        return NULL;
    }
    struct value *index = value_new_map();
    value_set_number(index, "format", INDEX_VERSION);
    value_merge(index, indexer->answer);
    return index;
}

void indexer_free(struct indexer *indexer)
{
    g_clear_pointer(&indexer->process, process_free);
    value_unref(indexer->answer);
    g_free(indexer->python);
    g_free(indexer->failure);
    g_free(indexer->cache_path);
    g_free(indexer);
}

const struct value *index_module(const struct value *index, const char *module)
{
    return value_get(value_get(index, "modules"), module);
}

const struct value *index_definition(const struct value *index, const char *module, const char *name)
{
    const struct value *entry = value_get(index_module(index, module), name);
    const char *origin;

    for (size_t i = 0; i < REEXPORTS_MAX && (origin = value_get_string(entry, "origin")); i++) {
        const char *dot = strrchr(origin, '.');
        g_autofree char *home = g_strndup(origin, dot - origin);
        const struct value *next = value_get(index_module(index, home), dot + 1);

        if (!next)
            break;
        entry = next;
    }
    return entry;
}

bool index_entry_is_offered(const struct value *entry)
{
    return entry && !value_get_bool(entry, "typing_only") &&
           (!value_get_is(entry, "kind", "import") || value_get_bool(entry, "exported"));
}

const char *index_home_of(const struct value *index, const char *name)
{
    const struct value *modules = value_get(index, "modules");
    const char *home = NULL;

    VALUE_EACH (names, modules) {
        const char *module = value_key_at(modules, names_index);

        if (index_entry_is_offered(value_get(names, name)) && (!home || strlen(module) < strlen(home)))
            home = module;
    }
    return home;
}
