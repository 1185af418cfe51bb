/* Checks a schema once, resolving its references and compiling its patterns. */
#include "assertions/schema_parts.h"

#include "core/json_pointer.h"

#include <math.h>
#include <string.h>

#define DRAFT "http://json-schema.org/draft-07/schema"
/* Stands for the address of a schema that gives none. */
#define DEFAULT_BASE "schema://inline/root"

enum shape {
    ANYTHING,
    TEXT,
    FLAG,
    NUMBER,
    POSITIVE,
    COUNT,
    LIST,
    NAMES,
    TYPES,
    SCHEMA,
    SCHEMAS,
    SCHEMA_OR_SCHEMAS,
    NAMED_SCHEMAS,
    DEPENDENCIES,
};

static const char *const shape_names[] = {
    [TEXT] = "text",
    [FLAG] = "true or false",
    [NUMBER] = "a number",
    [POSITIVE] = "a number above 0",
    [COUNT] = "a whole number, 0 or more",
    [LIST] = "a list",
    [NAMES] = "a list of different names",
    [TYPES] = "one or more of null, boolean, integer, number, string, array and object",
    [SCHEMAS] = "a list of schemas",
    [SCHEMA_OR_SCHEMAS] = "a schema or a list of schemas",
    [NAMED_SCHEMAS] = "a map of schemas",
    [DEPENDENCIES] = "a map of schemas or of lists of names",
};

static const struct keyword {
    const char *name;
    enum shape shape;
    bool constrains;
} keywords[] = {
    {"$comment", TEXT, false},
    {"$defs", NAMED_SCHEMAS, false},
    {"$id", TEXT, false},
    {"$ref", TEXT, false},
    {"$schema", TEXT, false},
    {"additionalItems", SCHEMA, true},
    {"additionalProperties", SCHEMA, true},
    {"allOf", SCHEMAS, true},
    {"anyOf", SCHEMAS, true},
    {"const", ANYTHING, true},
    {"contains", SCHEMA, true},
    {"contentEncoding", TEXT, false},
    {"contentMediaType", TEXT, false},
    {"default", ANYTHING, false},
    {"definitions", NAMED_SCHEMAS, false},
    {"dependencies", DEPENDENCIES, true},
    {"deprecated", FLAG, false},
    {"description", TEXT, false},
    {"else", SCHEMA, true},
    {"enum", LIST, true},
    {"examples", LIST, false},
    {"exclusiveMaximum", NUMBER, true},
    {"exclusiveMinimum", NUMBER, true},
    {"format", TEXT, true},
    {"if", SCHEMA, true},
    {"items", SCHEMA_OR_SCHEMAS, true},
    {"maxItems", COUNT, true},
    {"maxLength", COUNT, true},
    {"maxProperties", COUNT, true},
    {"maximum", NUMBER, true},
    {"minItems", COUNT, true},
    {"minLength", COUNT, true},
    {"minProperties", COUNT, true},
    {"minimum", NUMBER, true},
    {"multipleOf", POSITIVE, true},
    {"not", SCHEMA, true},
    {"nullable", FLAG, false},
    {"oneOf", SCHEMAS, true},
    {"pattern", TEXT, true},
    {"patternProperties", NAMED_SCHEMAS, true},
    {"properties", NAMED_SCHEMAS, true},
    {"propertyNames", SCHEMA, true},
    {"readOnly", FLAG, false},
    {"required", NAMES, true},
    {"then", SCHEMA, true},
    {"title", TEXT, false},
    {"type", TYPES, true},
    {"uniqueItems", FLAG, true},
    {"writeOnly", FLAG, false},
};

enum pass {
    PASS_FORM,      /* is each keyword's value of the right shape? */
    PASS_ADDRESSES, /* that, and where each $id is */
    PASS_APPLIED,   /* over the schemas that validation can reach: not the definitions that nothing uses */
};

struct loader {
    enum pass pass;
    struct schema *schema;
    GHashTable *applied;
    GHashTable *bases; /* each map that was visited, to its address */
    GHashTable *ids;   /* address to schema */
    GPtrArray *referrers;
    GPtrArray *strangers; /* maps with an unknown keyword */
    GHashTable *named;    /* every value that a reference leads to or through */
    GError **error;
};

static const struct keyword *find_keyword(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++)
        if (strcmp(keywords[i].name, name) == 0)
            return &keywords[i];
    return NULL;
}

static bool is_type_name(const struct value *name)
{
    static const char *const names[] = {"null", "boolean", "integer", "number", "string", "array", "object", NULL};

    return value_string(name) && g_strv_contains(names, value_string(name));
}

static bool is_text(const struct value *item)
{
    return value_is(item, VALUE_STRING);
}

static bool is_set_of(const struct value *list, bool (*is_member)(const struct value *))
{
    VALUE_EACH (item, list)
        if (!is_member(item))
            return false;
    return value_is(list, VALUE_LIST) && schema_items_are_unique(list);
}

static bool has_shape(const struct value *item, enum shape shape)
{
    double number = value_number(item);

    switch (shape) {
    case TEXT:
        return is_text(item);
    case FLAG:
        return value_is(item, VALUE_BOOL);
    case NUMBER:
        return value_is(item, VALUE_NUMBER) && !isnan(number);
    case POSITIVE:
        return number > 0;
    case COUNT:
        return value_is(item, VALUE_NUMBER) && number >= 0 && number == floor(number);
    case LIST:
        return value_is(item, VALUE_LIST);
    case NAMES:
        return is_set_of(item, is_text);
    case TYPES:
        return is_type_name(item) || (value_count(item) && is_set_of(item, is_type_name));
    case SCHEMAS:
        return value_is(item, VALUE_LIST) && value_count(item);
    case SCHEMA_OR_SCHEMAS:
        return !value_is(item, VALUE_LIST) || value_count(item);
    case DEPENDENCIES:
        VALUE_EACH (dependency, item)
            if (value_is(dependency, VALUE_LIST) && !is_set_of(dependency, is_text))
                return false;
        return value_is(item, VALUE_MAP);
    case NAMED_SCHEMAS:
        return value_is(item, VALUE_MAP);
    case ANYTHING:
    case SCHEMA:
        break;
    }
    return true;
}

static bool add_pattern(const struct loader *loader, const char *pattern)
{
    if (!pattern || g_hash_table_contains(loader->schema->patterns, pattern))
        return true;
    struct regex *regex = regex_new(pattern, strlen(pattern), REGEX_UNICODE, loader->error);
    if (regex)
        g_hash_table_insert(loader->schema->patterns, (void *)pattern, regex);
    else
        g_prefix_error(loader->error, "the schema's pattern '%s' is unusable: ", pattern);
    return regex;
}

/* Notes what validation will need of a well-formed schema. */
static bool prepare(const struct loader *loader, const struct value *node)
{
    const struct value *pattern = value_get(node, "pattern");
    const struct value *patterned = value_get(node, "patternProperties");
    const char *format_name = value_get_string(node, "format");
    const struct schema_format *format = format_name ? schema_format_find(format_name) : NULL;
    const char *draft = value_get_string(node, "$schema");

    if (draft && strcmp(draft, DRAFT) != 0 && strcmp(draft, DRAFT "#") != 0)
        return fail(loader->error, "the schema's $schema '%s' is not supported: only " DRAFT "# is", draft);
    if (format_name && !format)
        return fail(loader->error, "the schema's format '%s' is not supported", format_name);
    if (pattern && strlen(value_string(pattern)) != value_string_length(pattern))
        return fail(loader->error, "a schema's pattern cannot hold NUL: write \\0");
    if (value_get(node, "$ref"))
        g_ptr_array_add(loader->referrers, (void *)node);
    for (size_t i = 0; i < value_count(patterned); i++)
        if (!add_pattern(loader, value_key_at(patterned, i)))
            return false;
    return add_pattern(loader, value_string(pattern)) && add_pattern(loader, format ? format->pattern : NULL);
}

/* Returns the absolute address, without a fragment, and sets `*fragment` to that, decoded. */
static char *resolve_address(const char *base, const char *reference, char **fragment)
{
    const char *hash = strchr(reference, '#');
    g_autofree char *head = g_strndup(reference, strcspn(reference, "#"));

    *fragment = g_uri_unescape_string(hash ? hash + 1 : "", NULL);
    if (!*fragment)
        return NULL;
    return *head ? g_uri_resolve_relative(base, head, G_URI_FLAGS_ENCODED, NULL) : g_strdup(base);
}

/* Returns the base for what is inside the schema. */
static const char *record_address(const struct loader *loader, const struct value *node, const char *base)
{
    const char *known = g_hash_table_lookup(loader->bases, node);

    if (known)
        return known;
    const char *id = value_get_string(node, "$id");
    g_autofree char *fragment = NULL;
    char *address = id ? resolve_address(base, id, &fragment) : NULL;

    if (address)
        g_hash_table_insert(loader->ids, g_strconcat(address, "#", fragment, NULL), (void *)node);
    else
        address = g_strdup(base);
    g_hash_table_insert(loader->bases, (void *)node, address);
    return address;
}

static bool visit(const struct loader *loader, const struct value *node, const char *base);

static bool visit_keyword(const struct loader *loader, const struct keyword *keyword, const struct value *item,
                          const char *base)
{
    enum shape shape = keyword->shape;

    if (!has_shape(item, shape))
        return fail(loader->error, "a schema's '%s' must be %s", keyword->name, shape_names[shape]);
    if (shape < SCHEMA)
        return true;
    if (shape == SCHEMA || (shape == SCHEMA_OR_SCHEMAS && !value_is(item, VALUE_LIST)))
        return visit(loader, item, base);
    VALUE_EACH (inner, item)
        if (!(shape == DEPENDENCIES && value_is(inner, VALUE_LIST)) && !visit(loader, inner, base))
            return false;
    return true;
}

static bool visit(const struct loader *loader, const struct value *node, const char *base)
{
    bool applies = loader->pass == PASS_APPLIED;

    if (value_is(node, VALUE_BOOL) || (applies && !g_hash_table_add(loader->applied, (void *)node)))
        return true;
    if (!value_is(node, VALUE_MAP))
        return fail(loader->error, "a schema must be a map, true or false, not %s", value_kind_name(value_kind(node)));
    if (loader->pass != PASS_FORM)
        base = record_address(loader, node, base);
    VALUE_EACH (item, node) {
        const struct keyword *keyword = find_keyword(value_key_at(node, item_index));
        bool defines = keyword && keyword->shape == NAMED_SCHEMAS && !keyword->constrains;

        if (keyword && !(applies && defines) && !visit_keyword(loader, keyword, item, base))
            return false;
        if (applies && !keyword)
            g_ptr_array_add(loader->strangers, (void *)node);
        if (applies && keyword && keyword->constrains && value_get(node, "$ref"))
            loader->schema->ignored_keyword = keyword->name;
    }
    return !applies || prepare(loader, node);
}

static bool resolve_reference(const struct loader *loader, const struct value *referrer)
{
    const char *reference = value_get_string(referrer, "$ref");
    g_autofree char *fragment = NULL;
    g_autofree char *address = resolve_address(g_hash_table_lookup(loader->bases, referrer), reference, &fragment);
    bool is_pointer = address && fragment[0] == '/';
    g_autofree char *id = address ? g_strconcat(address, "#", is_pointer ? "" : fragment, NULL) : g_strdup("");
    const struct value *target = g_hash_table_lookup(loader->ids, id);

    if (!target && !is_pointer && strcmp(id, DRAFT "#") == 0)
        return true;
    if (is_pointer)
        target = json_pointer_follow(target, fragment, loader->named);
    if (!target)
        return fail(loader->error, "the schema's $ref '%s' names nothing in it; other documents are not read",
                    reference);
    g_hash_table_insert(loader->schema->targets, (void *)referrer, (void *)target);
    return visit(loader, target, address);
}

/* An unknown key is harmless only as a home for what a reference names. */
static bool check_strangers(const struct loader *loader, const struct value *node)
{
    const char *names[G_N_ELEMENTS(keywords) + 1] = {NULL};

    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++)
        names[i] = keywords[i].name;
    VALUE_EACH (item, node) {
        const char *key = value_key_at(node, item_index);

        if (find_keyword(key) || g_hash_table_contains(loader->named, item))
            continue;
        if (nearest_word(key, names))
            return fail(loader->error, "unknown schema keyword '%s'; did you mean '%s'?", key,
                        nearest_word(key, names));
        return fail(loader->error, "unknown schema keyword '%s'; only draft-07 is supported", key);
    }
    return true;
}

static bool load(struct loader *loader)
{
    g_hash_table_insert(loader->ids, g_strdup(DEFAULT_BASE "#"), loader->schema->document);
    if (!visit(loader, loader->schema->document, DEFAULT_BASE))
        return false;
    loader->pass = PASS_APPLIED;
    if (!visit(loader, loader->schema->document, DEFAULT_BASE))
        return false;
    for (unsigned i = 0; i < loader->referrers->len; i++)
        if (!resolve_reference(loader, loader->referrers->pdata[i]))
            return false;
    for (unsigned i = 0; i < loader->strangers->len; i++)
        if (!check_strangers(loader, loader->strangers->pdata[i]))
            return false;
    return true;
}

struct schema *schema_new(const struct value *document, GError **error)
{
    g_autoptr(Schema) schema = g_new0(struct schema, 1);
    g_autoptr(GHashTable) bases = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) referrers = g_ptr_array_new();
    g_autoptr(GPtrArray) strangers = g_ptr_array_new();
    g_autoptr(GHashTable) applied = g_hash_table_new(NULL, NULL);
    struct loader loader = {PASS_ADDRESSES, schema, applied, bases, ids, referrers, strangers, named, error};

    schema->document = value_ref(document);
    schema->targets = g_hash_table_new(NULL, NULL);
    schema->patterns = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)regex_free);
    return load(&loader) ? g_steal_pointer(&schema) : NULL;
}

void schema_free(struct schema *schema)
{
    if (!schema)
        return;
    g_hash_table_unref(schema->targets);
    g_hash_table_unref(schema->patterns);
    value_unref(schema->document);
    g_free(schema);
}

const char *schema_ignored_keyword(const struct schema *schema)
{
    return schema->ignored_keyword;
}

bool schema_is_well_formed(const struct value *candidate)
{
    return visit(&(struct loader){.pass = PASS_FORM}, candidate, NULL);
}
