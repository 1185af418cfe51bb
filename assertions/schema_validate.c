/* Applies a loaded schema to an instance. */
#include "assertions/compare.h"
#include "assertions/path.h"
#include "assertions/schema_parts.h"
#include "core/text.h"

#include <math.h>
#include <string.h>

struct run {
    const struct schema *schema;
    enum schema_siblings siblings;
    size_t steps;
    unsigned depth;
    unsigned trying; /* inside anyOf and its kin, where a mismatch is not yet the answer */
    char *mismatch;
    GString *path; /* to the mismatch, built while returning */
    GError *error;
};

static bool fits(struct run *run, const struct value *node, const struct value *instance);

/* Returns `holds`, having noted the mismatch if not. */
static bool require(struct run *run, bool holds, const char *keyword, const struct value *wanted,
                    const struct value *instance)
{
    if (holds || run->trying || run->mismatch)
        return holds;
    g_autofree char *expected = compare_show(wanted);
    g_autofree char *actual = compare_show(instance);
    run->mismatch = g_strdup_printf("%s does not meet %s: %s", actual, keyword, expected);
    run->path = g_string_new(NULL);
    return false;
}

static bool meets(struct run *run, bool holds, const struct value *node, const char *keyword,
                  const struct value *instance)
{
    return holds || require(run, false, keyword, value_get(node, keyword), instance);
}

static bool would_fit(struct run *run, const struct value *node, const struct value *instance)
{
    run->trying++;
    bool result = fits(run, node, instance);
    run->trying--;
    return result;
}

/* For an item of a list or a member of a map. */
static bool part_fits(struct run *run, const struct value *node, const struct value *whole, size_t index)
{
    if (fits(run, node, value_at(whole, index)))
        return true;
    if (run->path)
        path_prepend_step(run->path, value_key_at(whole, index), index);
    return false;
}

static bool matches(struct run *run, const char *pattern, const char *text, size_t length)
{
    bool found = false;

    if (!run->error)
        regex_test(g_hash_table_lookup(run->schema->patterns, pattern), text, length, &found, &run->error);
    return found;
}

static bool is_of_type(const struct value *type, const struct value *instance)
{
    static const char *const names[] = {"null", "boolean", "number", "string", "array", "object"};
    double number = value_number(instance);

    VALUE_EACH (choice, type)
        if (is_of_type(choice, instance))
            return true;
    if (value_string_is(type, "integer"))
        return value_is(instance, VALUE_NUMBER) && isfinite(number) && number == floor(number);
    return value_string_is(type, names[value_kind(instance)]);
}

static bool fits_format(struct run *run, const char *name, const struct value *instance)
{
    const struct schema_format *format = schema_format_find(name);

    if (!value_is(instance, format->for_numbers ? VALUE_NUMBER : VALUE_STRING))
        return true;
    if (format->pattern && !matches(run, format->pattern, value_string(instance), value_string_length(instance)))
        return false;
    return !format->fits || format->fits(instance);
}

static bool fits_any_kind(struct run *run, const struct value *node, const struct value *instance)
{
    const struct value *type = value_get(node, "type");
    const struct value *choices = value_get(node, "enum");
    const struct value *constant = value_get(node, "const");
    const char *format = value_get_string(node, "format");
    bool allowed_null = value_is(instance, VALUE_NULL) && value_get_bool(node, "nullable");

    return meets(run, !type || allowed_null || is_of_type(type, instance), node, "type", instance) &&
           meets(run, !choices || value_holds(choices, instance), node, "enum", instance) &&
           meets(run, !constant || value_equal(constant, instance), node, "const", instance) &&
           meets(run, !format || fits_format(run, format, instance), node, "format", instance);
}

static bool is_within(struct run *run, const struct value *node, const char *least, const char *most, double size,
                      const struct value *instance)
{
    return meets(run, size >= value_get_number(node, least, size), node, least, instance) &&
           meets(run, size <= value_get_number(node, most, size), node, most, instance);
}

static bool fits_number(struct run *run, const struct value *node, const struct value *instance)
{
    double number = value_number(instance);
    const struct value *above = value_get(node, "exclusiveMinimum");
    const struct value *below = value_get(node, "exclusiveMaximum");
    const struct value *factor = value_get(node, "multipleOf");

    return is_within(run, node, "minimum", "maximum", number, instance) &&
           meets(run, !above || number > value_number(above), node, "exclusiveMinimum", instance) &&
           meets(run, !below || number < value_number(below), node, "exclusiveMaximum", instance) &&
           meets(run, !factor || fmod(number / value_number(factor), 1) == 0, node, "multipleOf", instance);
}

static bool fits_text(struct run *run, const struct value *node, const struct value *instance)
{
    const char *text = value_string(instance);
    size_t length = value_string_length(instance);
    const char *pattern = value_get_string(node, "pattern");
    size_t characters = 0;

    for (const char *at = text; at < text + length; characters++)
        text_next(&at, text + length);
    return is_within(run, node, "minLength", "maxLength", (double)characters, instance) &&
           meets(run, !pattern || matches(run, pattern, text, length), node, "pattern", instance);
}

/* Equal values have equal hashes, whatever the order of their keys. */
static unsigned hash_value(const void *data)
{
    const struct value *self = data;
    double number = value_number(self) + 0.0; /* -0 becomes 0 */
    guint64 bits;

    memcpy(&bits, &number, sizeof bits);
    unsigned hash = value_string(self) ? g_str_hash(value_string(self)) : (bits ^ bits >> 32) + value_is_true(self);
    VALUE_EACH (item, self) {
        unsigned place = value_is(self, VALUE_MAP) ? g_str_hash(value_key_at(self, item_index)) : item_index;
        guint64 mixed = (((guint64)place << 32 | hash_value(item)) + 1) * 0x9E3779B97F4A7C15U;

        hash += (mixed ^ mixed >> 29) * 0x9E3779B97F4A7C15U >> 32;
    }
    return hash;
}

bool schema_items_are_unique(const struct value *list)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_value, compare_equal);

    VALUE_EACH (item, list)
        if (!g_hash_table_add(seen, (void *)item))
            return false;
    return true;
}

static bool fits_list(struct run *run, const struct value *node, const struct value *instance)
{
    const struct value *items = value_get(node, "items");
    const struct value *wanted = value_get(node, "contains");
    bool found = !wanted;

    VALUE_EACH (item, instance) {
        const struct value *inner = value_is(items, VALUE_LIST) ? value_at(items, item_index) : items;

        if (items && !inner)
            inner = value_get(node, "additionalItems");
        if (!part_fits(run, inner, instance, item_index))
            return false;
        found = found || would_fit(run, wanted, item);
    }
    return is_within(run, node, "minItems", "maxItems", (double)value_count(instance), instance) &&
           meets(run, found, node, "contains", instance) &&
           meets(run, !value_get_bool(node, "uniqueItems") || schema_items_are_unique(instance), node, "uniqueItems",
                 instance);
}

static bool has_names(struct run *run, const char *keyword, const struct value *names, const struct value *instance)
{
    VALUE_EACH (name, names)
        if (!require(run, value_get(instance, value_string(name)), keyword, name, instance))
            return false;
    return true;
}

static bool member_fits(struct run *run, const struct value *node, const struct value *instance, size_t index)
{
    const char *key = value_key_at(instance, index);
    const struct value *own = value_get(value_get(node, "properties"), key);
    const struct value *patterned = value_get(node, "patternProperties");
    const struct value *others = value_get(node, "additionalProperties");
    bool described = own;

    VALUE_EACH (inner, patterned) {
        if (!matches(run, value_key_at(patterned, inner_index), key, strlen(key)))
            continue;
        if (!part_fits(run, inner, instance, index))
            return false;
        described = true;
    }
    if (described || !value_is(others, VALUE_BOOL))
        return part_fits(run, described ? own : others, instance, index);
    g_autoptr(Value) name = value_new_string(key);
    return meets(run, value_is_true(others), node, "additionalProperties", name);
}

static bool key_fits(struct run *run, const struct value *node, const struct value *instance, const char *key)
{
    const struct value *names = value_get(node, "propertyNames");
    const struct value *dependency = value_get(value_get(node, "dependencies"), key);
    g_autoptr(Value) name = names ? value_new_string(key) : NULL;

    if (!fits(run, names, name))
        return false;
    if (value_is(dependency, VALUE_LIST))
        return has_names(run, "dependencies", dependency, instance);
    return fits(run, dependency, instance);
}

static bool fits_map(struct run *run, const struct value *node, const struct value *instance)
{
    if (!has_names(run, "required", value_get(node, "required"), instance))
        return false;
    for (size_t i = 0; i < value_count(instance); i++)
        if (!member_fits(run, node, instance, i) || !key_fits(run, node, instance, value_key_at(instance, i)))
            return false;
    return is_within(run, node, "minProperties", "maxProperties", (double)value_count(instance), instance);
}

static bool fits_own_kind(struct run *run, const struct value *node, const struct value *instance)
{
    switch (value_kind(instance)) {
    case VALUE_NUMBER:
        return fits_number(run, node, instance);
    case VALUE_STRING:
        return fits_text(run, node, instance);
    case VALUE_LIST:
        return fits_list(run, node, instance);
    case VALUE_MAP:
        return fits_map(run, node, instance);
    case VALUE_NULL:
    case VALUE_BOOL:
        break;
    }
    return true;
}

static size_t count_fitting(struct run *run, const struct value *choices, const struct value *instance, size_t enough)
{
    size_t count = 0;

    for (size_t i = 0; i < value_count(choices) && count < enough; i++)
        count += would_fit(run, value_at(choices, i), instance);
    return count;
}

static bool fits_combinations(struct run *run, const struct value *node, const struct value *instance)
{
    const struct value *any = value_get(node, "anyOf");
    const struct value *one = value_get(node, "oneOf");
    const struct value *forbidden = value_get(node, "not");
    const struct value *condition = value_get(node, "if");

    VALUE_EACH (inner, value_get(node, "allOf"))
        if (!fits(run, inner, instance))
            return false;
    if (condition && !fits(run, value_get(node, would_fit(run, condition, instance) ? "then" : "else"), instance))
        return false;
    return meets(run, !any || count_fitting(run, any, instance, 1), node, "anyOf", instance) &&
           meets(run, !one || count_fitting(run, one, instance, 2) == 1, node, "oneOf", instance) &&
           meets(run, !forbidden || !would_fit(run, forbidden, instance), node, "not", instance);
}

/* Everything fits a missing schema. */
static bool fits(struct run *run, const struct value *node, const struct value *instance)
{
    if (!value_is(node, VALUE_MAP))
        return require(run, !node || value_is_true(node), "the schema", node, instance);
    if (!run->error && (++run->steps > SCHEMA_STEPS_MAX || run->depth == SCHEMA_DEPTH_MAX))
        fail(&run->error, "the schema takes more than %d steps or %d levels; does a $ref lead back to itself?",
             SCHEMA_STEPS_MAX, SCHEMA_DEPTH_MAX);
    if (run->error)
        return false;
    run->depth++;
    bool refers = value_get(node, "$ref");
    const struct value *target = refers ? g_hash_table_lookup(run->schema->targets, node) : NULL;
    bool result = target ? fits(run, target, instance)
                         : meets(run, !refers || schema_is_well_formed(instance), node, "$ref", instance);

    if (result && (!refers || run->siblings == SCHEMA_SIBLINGS_APPLIED))
        result = fits_any_kind(run, node, instance) && fits_own_kind(run, node, instance) &&
                 fits_combinations(run, node, instance);
    run->depth--;
    return result;
}

bool schema_validate(const struct schema *schema, enum schema_siblings siblings, const struct value *instance,
                     char **mismatch, GError **error)
{
    struct run run = {.schema = schema, .siblings = siblings};
    bool valid = fits(&run, schema->document, instance);
    g_autofree char *what = run.mismatch;
    g_autoptr(GString) path = run.path;

    *mismatch = NULL;
    if (run.error) {
        g_propagate_error(error, run.error);
        return false;
    }
    if (!valid)
        *mismatch = path->len ? g_strdup_printf("at %s: %s", path->str, what) : g_steal_pointer(&what);
    return true;
}
