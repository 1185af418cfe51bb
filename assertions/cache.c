#include "assertions/cache.h"

#include "assertions/compare.h"
#include "core/file.h"
#include "core/json.h"
#include "core/text.h"
#include "core/yaml.h"

#include <string.h>

/* Templates can make every test's pattern a new one. */
enum { COMPILED_MAX = 4096 };

static unsigned hash_text(const void *text)
{
    return g_str_hash(value_string(text));
}

static GHashTable *new_compiled_table(GDestroyNotify free_compiled)
{
    return g_hash_table_new_full(hash_text, compare_equal, (GDestroyNotify)value_unref, free_compiled);
}

static void keep_compiled(GHashTable *table, const struct value *text, void *compiled)
{
    if (g_hash_table_size(table) == COMPILED_MAX)
        g_hash_table_remove_all(table);
    g_hash_table_insert(table, value_ref(text), compiled);
}

struct assertion_cache *assertion_cache_new(void)
{
    struct assertion_cache *cache = g_new(struct assertion_cache, 1);

    *cache = (struct assertion_cache){
        .booleans = {value_new_bool(false), value_new_bool(true)},
        .zero_and_one = {value_new_number(0), value_new_number(1)},
        .one_passed = value_new_string("Assertion passed"),
        .all_passed = value_new_string("All assertions passed"),
        .empty_map = value_new_map(),
        .files = value_new_map(),
        .warned = value_new_map(),
        .regexes = new_compiled_table((GDestroyNotify)regex_free),
        .schemas = new_compiled_table((GDestroyNotify)schema_free),
    };
    return cache;
}

void assertion_cache_free(struct assertion_cache *cache)
{
    for (size_t i = 0; i < 2; i++) {
        value_unref(cache->booleans[i]);
        value_unref(cache->zero_and_one[i]);
    }
    value_unref(cache->one_passed);
    value_unref(cache->all_passed);
    value_unref(cache->empty_map);
    value_unref(cache->files);
    value_unref(cache->warned);
    g_hash_table_unref(cache->regexes);
    g_hash_table_unref(cache->schemas);
    g_free(cache);
}

void assertion_cache_warn(struct assertion_cache *cache, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *warning = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (value_get(cache->warned, warning))
        return;
    value_set_bool(cache->warned, warning, true);
    g_autofree char *printable = text_printable(warning, strlen(warning));
    g_printerr("warning: %s\n", printable);
}

static struct value *parse_schema(const struct value *source, GError **error)
{
    const char *text = value_string(source);

    if (!text)
        return value_ref(source);
    /* libyaml does not read all JSON: surrogate pairs, for one. */
    struct value *document = json_parse(text, value_string_length(source), NULL);
    return document ? document : yaml_parse(text, value_string_length(source), NULL, error);
}

const struct schema *assertion_cache_schema(struct assertion_cache *cache, const struct value *source, GError **error)
{
    g_autoptr(Value) text = json_as_text(source);
    struct schema *schema = g_hash_table_lookup(cache->schemas, text);

    if (schema)
        return schema;
    g_autoptr(Value) document = parse_schema(source, error);
    schema = document ? schema_new(document, error) : NULL;
    if (schema)
        keep_compiled(cache->schemas, text, schema);
    return schema;
}

const struct regex *assertion_cache_regex(struct assertion_cache *cache, const struct value *pattern, GError **error)
{
    struct regex *regex = g_hash_table_lookup(cache->regexes, pattern);

    if (regex)
        return regex;
    regex = regex_new(value_string(pattern), value_string_length(pattern), REGEX_PLAIN, error);
    if (regex)
        keep_compiled(cache->regexes, pattern, regex);
    return regex;
}

static struct value *load_file(const char *path, GError **error)
{
    if (g_str_has_suffix(path, ".json"))
        return json_load(path, error);
    if (g_str_has_suffix(path, ".yaml") || g_str_has_suffix(path, ".yml"))
        return yaml_load(path, error);
    g_autoptr(GString) text = file_read_text(path, error);
    if (!text)
        return NULL;
    size_t length = text->len;
    const char *start = text_trim(text->str, &length);
    return value_new_bytes(start, length);
}

const struct value *assertion_cache_file(struct assertion_cache *cache, const char *path, GError **error)
{
    const struct value *known = value_get(cache->files, path);

    if (known)
        return known;
    struct value *loaded = load_file(path, error);
    return loaded ? value_set_take(cache->files, path, loaded) : NULL;
}
