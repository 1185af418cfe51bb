/* Makes a value for a schema such as Pydantic writes. A part depends only on its own schema and on the references that
 * lead to it, so a member keeps its value when others are added or moved. */
#include "runner/gateway/stand_in.h"

#include "core/json.h"
#include "core/json_pointer.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    STEPS_MAX = 100 * 1000, /* a step makes a value, or a few characters of one */
    DEPTH_MAX = 100,
    RICH_REFERENCES_MAX = 5,
    NUMBER_TRIES = 200,
    REPEATS_MAX = 50, /* values in a row that a set already has */
};

/* What the values of one answer share. */
struct maker {
    const struct value *root;
    bool yes;
    GPtrArray *references; /* the schemas that are being made, outermost first */
    double steps_left;
};

struct order {
    unsigned variant; /* which of the values that fit is wanted */
    unsigned depth;
    bool lean; /* as little as fits, so that recursion ends */
    bool key;  /* a dict's key. Its schema does not say if it is read as a number, so it is one */
};

static struct value *make(struct maker *maker, const struct value *schema, struct order order);

static double count_of(const struct value *schema, const char *keyword, double otherwise)
{
    return CLAMP(value_get_number(schema, keyword, otherwise), 0, G_MAXINT);
}

static bool number_fits(const struct value *schema, double number, bool whole)
{
    double factor = value_get_number(schema, "multipleOf", 0);

    return number >= value_get_number(schema, "minimum", -INFINITY) &&
           number <= value_get_number(schema, "maximum", INFINITY) &&
           number > value_get_number(schema, "exclusiveMinimum", -INFINITY) &&
           number < value_get_number(schema, "exclusiveMaximum", INFINITY) && (!whole || number == floor(number)) &&
           (factor <= 0 || fmod(number / factor, 1) == 0);
}

/* The fitting number that is nearest to 1 for yes and 0 for no, with as few decimals as may be. */
static struct value *make_number(const struct maker *maker, const struct value *schema, unsigned variant, bool whole)
{
    double low = value_get_number(schema, "exclusiveMinimum", value_get_number(schema, "minimum", -INFINITY));
    double high = value_get_number(schema, "exclusiveMaximum", value_get_number(schema, "maximum", INFINITY));
    double factor = value_get_number(schema, "multipleOf", 0);
    double step = factor > 0 ? factor : 1;
    unsigned tries = NUMBER_TRIES + 2 * variant;

    for (int decimals = 0; decimals <= (whole || factor > 0 ? 0 : DBL_DIG); decimals++) {
        double scale = pow(10, decimals);
        double start = ceil(fmin(fmax(maker->yes, low), high) * scale / step);
        for (unsigned i = 0; i < tries; i++) {
            double number = (start + (i % 2 ? ceil(i / 2.0) : -(i / 2.0))) * step / scale;
            if (number_fits(schema, number, whole) && variant-- == 0)
                return value_new_number(number);
        }
    }
    return NULL;
}

/* NULL if any text has that format, as far as we know. */
static char *formatted_text(const char *format, unsigned variant)
{
    /* A number from 10 to 28 goes between the two parts. */
    static const char *const formats[][3] = {
        {"date", "2025-01-", ""},
        {"date-time", "2025-01-", "T12:00:00Z"},
        {"time", "12:00:", "Z"},
        {"duration", "PT", "S"},
        {"email", "user", "@example.com"},
        {"name-email", "User <user", "@example.com>"},
        {"hostname", "host", ".example.com"},
        {"uri", "https://example.com/", ""},
        {"uuid", "00000000-0000-4000-8000-0000000000", ""},
        {"uuid1", "00000000-0000-1000-8000-0000000000", ""},
        {"uuid3", "00000000-0000-3000-8000-0000000000", ""},
        {"uuid4", "00000000-0000-4000-8000-0000000000", ""},
        {"uuid5", "00000000-0000-5000-8000-0000000000", ""},
        {"uuid7", "00000000-0000-7000-8000-0000000000", ""},
        {"ipv4", "192.0.2.", ""},
        {"ipvanyaddress", "192.0.2.", ""},
        {"ipv4network", "192.0.2.", "/32"},
        {"ipv6", "2001:db8::", ""},
        {"ipv6network", "2001:db8::", "/128"},
        {"base64", "eW", ""},
    };

    for (size_t i = 0; format && i < G_N_ELEMENTS(formats); i++)
        if (strcmp(format, formats[i][0]) == 0)
            return g_strdup_printf("%s%u%s", formats[i][1], 10 + variant % 19, formats[i][2]);
    return NULL;
}

static struct value *make_string(struct maker *maker, const struct value *schema, struct order order)
{
    const char *word = maker->yes ? "yes" : "no";
    size_t least = count_of(schema, "minLength", 0);
    g_autofree char *plain = formatted_text(value_get_string(schema, "format"), order.variant);

    maker->steps_left -= least / 10.0;
    if (maker->steps_left < 0)
        return NULL;
    if (!plain)
        plain = order.key || order.variant ? g_strdup_printf("%u", order.variant + 1) : g_strdup(word);
    g_autofree char *text = stand_in_text(value_get_string(schema, "pattern"), plain, least,
                                          count_of(schema, "maxLength", G_MAXINT), order.variant);
    /* One text that misses its pattern leaves the rest of the answer of use. */
    return value_new_string(text ? text : plain);
}

/* The choice that is the scenario's word. Without one, the first for yes and the last for no. */
static struct value *make_choice(const struct maker *maker, const struct value *choices, unsigned variant)
{
    size_t count = value_count(choices);
    size_t start = maker->yes ? 0 : count - 1;

    VALUE_EACH (choice, choices) {
        if (value_is(choice, VALUE_STRING) ? !g_ascii_strcasecmp(value_string(choice), maker->yes ? "yes" : "no")
                                           : value_is(choice, VALUE_BOOL) && value_is_true(choice) == maker->yes)
            start = choice_index;
    }
    return value_ref(value_at(choices, (start + variant) % count));
}

static struct value *make_array(struct maker *maker, const struct value *schema, struct order order)
{
    const struct value *items = value_get(schema, "items");
    const struct value *prefix = value_is(items, VALUE_LIST) ? items : value_get(schema, "prefixItems");
    size_t least = count_of(schema, "minItems", 0);
    size_t wanted =
        MIN(MAX(least, order.lean ? 0 : MAX(value_count(prefix), 1)), count_of(schema, "maxItems", G_MAXINT));
    bool unique = value_get_bool(schema, "uniqueItems");
    g_autoptr(Value) list = value_new_list();

    for (unsigned repeats = 0; value_count(list) < wanted && repeats < REPEATS_MAX; order.variant += unique) {
        const struct value *own = value_at(prefix, value_count(list));
        g_autoptr(Value) item = make(maker, own ? own : items, order);

        maker->steps_left -= unique ? value_count(list) / 10.0 : 0;
        if (!item || (unique && value_holds(list, item))) {
            repeats += unique ? 1 : REPEATS_MAX;
        } else {
            value_append(list, item);
            repeats = 0;
        }
    }
    return value_count(list) >= least ? g_steal_pointer(&list) : NULL;
}

/* Gives a dict its entries. */
static void add_entries(struct maker *maker, const struct value *schema, struct order order, struct value *map)
{
    const struct value *patterned = value_get(schema, "patternProperties");
    const struct value *entry =
        value_count(patterned) ? value_at(patterned, 0) : value_get(schema, "additionalProperties");
    const struct value *names = value_get(schema, "propertyNames");
    bool is_dict = !value_get(schema, "properties") && (value_is(entry, VALUE_MAP) || value_is_true(entry));
    size_t wanted = MIN(MAX(count_of(schema, "minProperties", 0), is_dict && !order.lean),
                        count_of(schema, "maxProperties", G_MAXINT));
    g_autoptr(Value) key_schema = value_is(names, VALUE_MAP) ? value_copy(names) : value_new_map();

    if (value_count(patterned))
        value_set_string(key_schema, "pattern", value_key_at(patterned, 0));
    for (unsigned i = 0; value_count(map) < wanted && i < wanted + REPEATS_MAX; i++) {
        g_autoptr(Value) key = make(maker, key_schema, (struct order){i, order.depth, .key = true});
        g_autoptr(Value) name = key ? json_as_text(key) : NULL;
        g_autoptr(Value) item = key ? make(maker, entry, order) : NULL;
        if (!item)
            return;
        value_set(map, value_string(name), item);
    }
}

static struct value *make_object(struct maker *maker, const struct value *schema, struct order order)
{
    const struct value *properties = value_get(schema, "properties");
    g_autoptr(Value) map = value_new_map();

    VALUE_EACH (property, properties) {
        const char *name = value_key_at(properties, property_index);
        g_autoptr(Value) key = value_new_string(name);
        bool required = value_holds(value_get(schema, "required"), key);

        /* A union's tag is needed even where it has a default. */
        if (order.lean && !required && !value_get(property, "const") && !value_get(property, "enum"))
            continue;
        g_autoptr(Value) member = make(maker, property, order);
        if (member)
            value_set(map, name, member);
        else if (required)
            return NULL;
    }
    add_entries(maker, schema, order, map);
    value_sort_keys(map);
    return value_count(map) >= count_of(schema, "minProperties", 0) ? g_steal_pointer(&map) : NULL;
}

/* The schema without one keyword, and with the keywords of `part`. */
static struct value *joined(const struct value *schema, const char *keyword, const struct value *part)
{
    struct value *whole = value_copy(schema);

    value_remove(whole, keyword);
    if (value_is(part, VALUE_MAP))
        value_merge(whole, part);
    return whole;
}

/* The first branch that has a value. Null comes last, or first where little is wanted. */
static struct value *make_union(struct maker *maker, const struct value *schema, const char *keyword,
                                struct order order)
{
    const struct value *branches = value_get(schema, keyword);
    size_t count = value_count(branches), first = order.variant % count;

    order.variant /= count;
    for (size_t i = 0; i < 2 * count; i++) {
        const struct value *branch = value_at(branches, (first + i) % count);
        bool preferred = (first && i == 0) || value_get_is(branch, "type", "null") == order.lean;

        if (preferred != (i < count))
            continue;
        g_autoptr(Value) whole = joined(schema, keyword, branch);
        struct value *made = make(maker, whole, order);
        if (made)
            return made;
    }
    return NULL;
}

/* A model holds itself once, lean, so that code for nested ones runs. */
static struct value *make_reference(struct maker *maker, const struct value *schema, struct order order)
{
    const char *reference = value_get_string(schema, "$ref");
    const struct value *target = *reference == '#' ? json_pointer_follow(maker->root, reference + 1, NULL) : NULL;
    unsigned open = 0;

    for (size_t i = 0; i < maker->references->len; i++)
        open += maker->references->pdata[i] == target;
    if (open > 1)
        return NULL;
    g_autoptr(Value) whole = joined(schema, "$ref", target);
    order.lean |= open || maker->references->len >= RICH_REFERENCES_MAX;
    g_ptr_array_add(maker->references, (void *)target);
    struct value *made = make(maker, whole, order);
    g_ptr_array_set_size(maker->references, (int)maker->references->len - 1);
    return made;
}

/* The first of a list of types. mellea writes a tool's list as one text, with commas. */
static bool has_type(const struct value *schema, const char *name)
{
    const struct value *type = value_get(schema, "type");
    const char *first = value_string(value_is(type, VALUE_LIST) ? value_at(type, 0) : type);

    return first && g_str_has_prefix(first, name);
}

static struct value *make(struct maker *maker, const struct value *schema, struct order order)
{
    if (--maker->steps_left < 0 || ++order.depth > DEPTH_MAX)
        return NULL;
    if (value_get(schema, "const"))
        return value_ref(value_get(schema, "const"));
    if (value_count(value_get(schema, "enum")))
        return make_choice(maker, value_get(schema, "enum"), order.variant);
    if (value_get_string(schema, "$ref"))
        return make_reference(maker, schema, order);
    for (const char *const *keyword = KEYS("anyOf", "oneOf", "allOf"); *keyword; keyword++)
        if (value_count(value_get(schema, *keyword)))
            return make_union(maker, schema, *keyword, order);
    if (has_type(schema, "null"))
        return value_new_null();
    if (has_type(schema, "boolean"))
        return value_new_bool(maker->yes != order.variant % 2);
    if (has_type(schema, "integer") || has_type(schema, "number"))
        return make_number(maker, schema, order.variant, has_type(schema, "integer"));
    if (has_type(schema, "array"))
        return make_array(maker, schema, order);
    if (has_type(schema, "object") || value_get(schema, "properties"))
        return make_object(maker, schema, order);
    return make_string(maker, schema, order);
}

struct value *stand_in_json(const struct value *schema, bool yes)
{
    g_autoptr(GPtrArray) references = g_ptr_array_new();
    struct maker maker = {schema, yes, references, STEPS_MAX};
    g_autoptr(Value) made = make(&maker, schema, (struct order){});

    if (maker.steps_left >= 0)
        return g_steal_pointer(&made);
    maker.steps_left = STEPS_MAX;
    return make(&maker, schema, (struct order){.lean = true});
}
