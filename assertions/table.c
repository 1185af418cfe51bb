#include "assertions/table.h"

#include "assertions/cache.h"
#include "assertions/types.h"

#include <dlfcn.h>
#include <string.h>

#define PLUGIN_SYMBOL "stilltrue_assertion_types"

struct assertion_table {
    GPtrArray *rows;
    GHashTable *by_name;
    GPtrArray *plugins; /* from dlopen() */
    struct assertion_cache *cache;
};

static const struct stilltrue_assertion_type *const built_in[] = {
    text_types, json_types,   evidence_types, metric_types,  xml_types,     response_types,
    tool_types, script_types, grader_types,   similar_types, context_types,
};

static const char *const promptfoo_only[] = {
    "agent-rubric",
    "classifier",
    "contains-html",
    "contains-sql",
    "conversation-relevance",
    "guardrails",
    "human",
    "is-html",
    "is-sql",
    "max-score",
    "meteor",
    "moderation",
    "perplexity",
    "perplexity-score",
    "pi",
    "rouge-s",
    "ruby",
    "search-rubric",
    "select-best",
    "skill-used",
    "trace-error-spans",
    "trace-span-count",
    "trace-span-duration",
    "webhook",
    NULL,
};

static void add_row(struct assertion_table *table, const struct stilltrue_assertion_type *type)
{
    g_ptr_array_add(table->rows, (void *)type);
    g_hash_table_insert(table->by_name, (void *)type->name, (void *)type);
}

static void close_plugin(void *handle)
{
    dlclose(handle);
}

struct assertion_table *assertion_table_new(void)
{
    struct assertion_table *table = g_new(struct assertion_table, 1);

    table->rows = g_ptr_array_new();
    table->by_name = g_hash_table_new(g_str_hash, g_str_equal);
    table->plugins = g_ptr_array_new_with_free_func(close_plugin);
    table->cache = assertion_cache_new();
    for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++)
        for (const struct stilltrue_assertion_type *type = built_in[i]; type->abi; type++)
            add_row(table, type);
    return table;
}

void assertion_table_free(struct assertion_table *table)
{
    if (!table)
        return;
    assertion_cache_free(table->cache);
    g_hash_table_unref(table->by_name);
    g_ptr_array_unref(table->rows);
    g_ptr_array_unref(table->plugins);
    g_free(table);
}

static bool is_good_name(const char *name)
{
    return *name && !name[strspn(name, G_CSET_a_2_z G_CSET_DIGITS "-")] && !g_str_has_prefix(name, "not-");
}

static bool add_plugin_row(struct assertion_table *table, const struct stilltrue_assertion_type *type, const char *path,
                           struct place place, GError **error)
{
    if (type->abi != STILLTRUE_ABI) {
        fail_at(error, place, "the plugin %s was built for ABI %u, but this stilltrue has ABI %d", path, type->abi,
                STILLTRUE_ABI);
        return fail_hint(error, "rebuild it against this version's <stilltrue/plugin.h>, with .abi = STILLTRUE_ABI");
    }
    if (!type->name || !type->summary || !type->check)
        return fail_at(error, place, "the plugin %s has a type without a name, a summary or a check", path);
    if (!is_good_name(type->name)) {
        fail_at(error, place, "the plugin %s cannot name a type '%s'", path, type->name);
        return fail_hint(error, "use lower-case letters, digits and hyphens, and do not start with 'not-'");
    }
    if (g_hash_table_contains(table->by_name, type->name) || strcmp(type->name, "assert-set") == 0)
        return fail_at(error, place, "the plugin %s defines '%s', which is already an assertion type", path,
                       type->name);
    add_row(table, type);
    return true;
}

bool assertion_table_load_plugin(struct assertion_table *table, const char *path, struct place place, GError **error)
{
    /* Given a bare name, dlopen() would search the system's folders. */
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    void *handle = dlopen(absolute, RTLD_NOW | RTLD_LOCAL);

    if (!handle)
        return fail_at(error, place, "cannot load the plugin %s: %s", path, dlerror());
    if (g_ptr_array_find(table->plugins, handle, NULL)) {
        dlclose(handle);
        return true;
    }
    g_ptr_array_add(table->plugins, handle);

    const struct stilltrue_assertion_type *type = dlsym(handle, PLUGIN_SYMBOL);
    if (!type) {
        fail_at(error, place, "%s is not a stilltrue plugin: it does not export " PLUGIN_SYMBOL, path);
        return fail_hint(error, "define that array as <stilltrue/plugin.h> declares it");
    }
    if (!type->abi && !type->name)
        return fail_at(error, place, "the plugin %s defines no assertion types", path);
    for (; type->abi || type->name; type++)
        if (!add_plugin_row(table, type, path, place, error))
            return false;
    return true;
}

static void fail_unknown_type(const struct assertion_table *table, const char *name, struct place place, GError **error)
{
    g_autofree const char **names = g_new0(const char *, table->rows->len + 2);

    names[0] = "assert-set";
    for (size_t i = 0; i < table->rows->len; i++)
        names[i + 1] = assertion_table_at(table, i)->name;
    if (nearest_word(name, names)) {
        fail_unknown(error, place, "assertion type", name, names);
        return;
    }
    fail_at(error, place, "unknown assertion type '%s'", name);
    fail_hint(error, "`stilltrue assertions` lists the types; a plugin's need `plugins:` or --plugin");
}

bool assertion_table_lacks(const struct assertion_table *table, const char *name)
{
    return !g_hash_table_contains(table->by_name, name) &&
           (g_strv_contains(promptfoo_only, name) || g_str_has_prefix(name, "trajectory:") ||
            g_str_has_prefix(name, "promptfoo:"));
}

const struct stilltrue_assertion_type *assertion_table_find(const struct assertion_table *table, const char *name,
                                                            struct place place, GError **error)
{
    const struct stilltrue_assertion_type *type = g_hash_table_lookup(table->by_name, name);

    if (type)
        return type;
    if (assertion_table_lacks(table, name)) {
        fail_at(error, place, "promptfoo's assertion type '%s' is not supported", name);
        fail_hint(error, "`stilltrue assertions` lists the types that are");
    } else {
        fail_unknown_type(table, name, place, error);
    }
    return NULL;
}

const struct stilltrue_assertion_type *assertion_table_at(const struct assertion_table *table, size_t index)
{
    return index < table->rows->len ? table->rows->pdata[index] : NULL;
}

struct assertion_cache *assertion_table_cache(const struct assertion_table *table)
{
    return table->cache;
}
