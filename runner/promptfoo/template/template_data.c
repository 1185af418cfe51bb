/* The filters and methods that work on lists, maps and numbers, and the tests that follow `is`. */
#include "runner/promptfoo/template/template_run.h"

#include "core/text.h"
#include "results/record.h"
#include "runner/promptfoo/template/coerce.h"

#include <math.h>
#include <string.h>

size_t template_position(const struct value *argument, size_t length, size_t otherwise)
{
    double position = trunc(coerce_number(argument));

    if (!argument)
        return otherwise;
    return (size_t)fmin(fmax(position < 0 ? position + (double)length : position, 0), (double)length);
}

/* An argument that may be given by its position or by its name. */
static const struct value *argument(const struct template_call *call, size_t position, const char *name)
{
    return position + (call->keywords != NULL) < call->count ? call->arguments[position]
                                                             : value_get(call->keywords, name);
}

static bool needs_list(const struct template_call *call)
{
    if (!value_is(call->input, VALUE_LIST))
        rendering_fail(call->rendering, "'%s' needs a list, not %s", call->name,
                       value_kind_name(value_kind(call->input)));
    return value_is(call->input, VALUE_LIST);
}

static struct value *attribute_of(const struct value *item, const struct value *attribute)
{
    return coerce_truth(attribute) ? coerce_member(item, attribute) : value_ref(item);
}

/* Follows a path such as "author.name". */
static struct value *attribute_at_path(const struct value *item, const struct value *path)
{
    g_auto(GStrv) names = g_strsplit(value_string(path) ? value_string(path) : "", ".", -1);
    struct value *found = names[0] ? value_ref(item) : attribute_of(item, path);

    for (size_t i = 0; names[i]; i++) {
        g_autoptr(Value) name = value_new_string(names[i]);
        g_autoptr(Value) container = found;
        found = coerce_member(container, name);
    }
    return found;
}

static struct value *default_value(const struct template_call *call)
{
    bool keeps = coerce_truth(call->arguments[1]) ? coerce_truth(call->input) : call->input != NULL;

    return value_ref(keeps ? call->input : call->arguments[0]);
}

static struct value *length(const struct template_call *call)
{
    if (value_is(call->input, VALUE_NUMBER) || value_is_true(call->input))
        return NULL;
    return value_new_number((double)coerce_size(call->input));
}

static struct value *end_item(const struct template_call *call)
{
    g_autoptr(Value) index =
        value_new_number(strcmp(call->name, "first") == 0 ? 0 : (double)coerce_size(call->input) - 1);

    if (!coerce_is_present(call->input))
        needs_list(call);
    return coerce_member(call->input, index);
}

static struct value *join_with(const struct template_call *call, const struct value *items, const char *separator,
                               const struct value *attribute)
{
    g_autoptr(GString) out = g_string_new(NULL);

    for (size_t i = 0; i < value_count(items) && rendering_fits(call->rendering, (double)out->len); i++) {
        g_autoptr(Value) part = attribute_of(value_at(items, i), attribute);
        g_string_append(out, i ? separator : "");
        if (coerce_is_present(part))
            coerce_append_text(out, part);
    }
    return value_new_bytes(out->str, out->len);
}

static struct value *join_filter(const struct template_call *call)
{
    g_autoptr(Value) separator = coerce_truth(call->arguments[0]) ? coerce_text(call->arguments[0]) : NULL;

    if (!needs_list(call))
        return NULL;
    return join_with(call, call->input, separator ? value_string(separator) : "", call->arguments[1]);
}

static struct value *join_method(const struct template_call *call)
{
    g_autoptr(Value) separator = call->arguments[0] ? coerce_text(call->arguments[0]) : value_new_string(",");

    return join_with(call, call->input, value_string(separator), NULL);
}

static struct value *list(const struct template_call *call)
{
    if (!value_is(call->input, VALUE_MAP))
        return value_string(call->input) || needs_list(call) ? template_items(call->rendering, call->input) : NULL;
    struct value *pairs = value_new_list();

    VALUE_EACH (item, call->input) {
        struct value *pair = value_append_take(pairs, value_new_map());
        value_set_string(pair, "key", value_key_at(call->input, item_index));
        value_set(pair, "value", item);
    }
    return pairs;
}

static struct value *reverse(const struct template_call *call)
{
    g_autoptr(Value) items = template_items(call->rendering, call->input);
    g_autoptr(Value) reversed = value_new_list();

    for (size_t i = value_count(items); i > 0; i--)
        value_append(reversed, value_at(items, i - 1));
    return value_string(call->input) ? join_with(call, reversed, "", NULL) : value_ref(reversed);
}

/* An entry is a list of a key and its item. */
static int compare_entries(const void *a, const void *b, void *descending)
{
    double order = coerce_compare(value_at(*(struct value **)a, 0), value_at(*(struct value **)b, 0));

    return ((order > 0) - (order < 0)) * (*(bool *)descending ? -1 : 1);
}

static struct value *sort_by(const struct value *items, const struct value *path, bool descending, bool minds_case)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func((GDestroyNotify)value_unref);
    struct value *sorted = value_new_list();

    VALUE_EACH (item, items) {
        g_autoptr(Value) key = attribute_at_path(item, path);
        g_autoptr(GString) lowered =
            value_string(key) && !minds_case ? text_lower(value_string(key), value_string_length(key)) : NULL;
        g_autoptr(Value) compared = lowered ? value_new_bytes(lowered->str, lowered->len) : value_ref(key);
        g_ptr_array_add(entries, VALUES(compared, item));
    }
    g_ptr_array_sort_with_data(entries, compare_entries, &descending);
    EACH (const struct value, entry, entries)
        value_append(sorted, value_at(entry, 1));
    return sorted;
}

static struct value *sort(const struct template_call *call)
{
    g_autoptr(Value) items = template_items(call->rendering, call->input);

    return sort_by(items, argument(call, 2, "attribute"), coerce_truth(argument(call, 0, "reverse")),
                   coerce_truth(argument(call, 1, "case_sensitive")));
}

static struct value *dictsort(const struct template_call *call)
{
    if (!value_is(call->input, VALUE_MAP))
        return rendering_fail(call->rendering, "'dictsort' needs a map");
    g_autoptr(Value) pairs = value_new_list();
    g_autoptr(Value) position = value_new_string(value_string_is(call->arguments[1], "value") ? "1" : "0");

    VALUE_EACH (item, call->input) {
        g_autoptr(Value) key = value_new_string(value_key_at(call->input, item_index));
        value_append_take(pairs, VALUES(key, item));
    }
    return sort_by(pairs, position, false, coerce_truth(call->arguments[0]));
}

static struct value *groupby(const struct template_call *call)
{
    struct value *groups = value_new_map();

    VALUE_EACH (item, call->input) {
        g_autoptr(Value) key = attribute_at_path(item, call->arguments[0]);
        g_autoptr(Value) name = coerce_text(key);
        value_append(value_ensure(groups, value_string(name), VALUE_LIST), item);
    }
    return groups;
}

static struct value *select_items(const struct template_call *call)
{
    bool by_attribute = g_str_has_suffix(call->name, "attr");
    bool wanted = g_str_has_prefix(call->name, "select");
    const char *test = !by_attribute && value_string(call->arguments[0]) ? value_string(call->arguments[0]) : "truthy";
    g_autoptr(Value) items = template_items(call->rendering, call->input);
    struct value *selected = value_new_list();

    VALUE_EACH (item, items) {
        g_autoptr(Value) subject = attribute_of(item, by_attribute ? call->arguments[0] : NULL);
        if (template_test(call->rendering, test, subject, call->arguments[1]) == wanted)
            value_append(selected, item);
    }
    return selected;
}

/* `batch` is given the size of each group, and `slice` the number of groups. */
static struct value *divide(const struct template_call *call)
{
    double number = floor(coerce_number(call->arguments[0]));

    if (!(number >= 1))
        return rendering_fail(call->rendering, "'%s' needs a number from 1 up", call->name);
    if (!rendering_spend(call->rendering, number * 4))
        return NULL;
    g_autoptr(Value) items = template_items(call->rendering, call->input);
    bool is_batch = strcmp(call->name, "batch") == 0;
    size_t given = (size_t)number;
    size_t count = value_count(items);
    size_t group_count = is_batch ? (count + given - 1) / given : given;
    struct value *groups = value_new_list();

    for (size_t i = 0, from = 0; i < group_count; i++) {
        size_t size = is_batch ? given : count / given + (i < count % given);
        struct value *group = value_append_take(groups, value_slice(items, from, from + size));
        while (coerce_truth(call->arguments[1]) && value_count(group) < (is_batch ? given : count / given + 1))
            value_append(group, call->arguments[1]);
        from += size;
    }
    return groups;
}

static struct value *sum(const struct template_call *call)
{
    g_autoptr(Value) total = value_new_number(0);
    g_autoptr(Value) start = call->arguments[1] ? value_ref(call->arguments[1]) : value_new_number(0);

    if (!needs_list(call))
        return NULL;
    VALUE_EACH (item, call->input) {
        g_autoptr(Value) term = attribute_of(item, call->arguments[0]);
        g_autoptr(Value) before = total;
        total = coerce_add(before, term);
        if (!rendering_spend(call->rendering, (double)value_string_length(total) / 64))
            return NULL;
    }
    return coerce_add(start, total);
}

static struct value *absolute(const struct template_call *call)
{
    return value_new_number(fabs(coerce_number(call->input)));
}

static struct value *round_number(const struct template_call *call)
{
    double factor = pow(10, coerce_truth(call->arguments[0]) ? coerce_number(call->arguments[0]) : 0);
    double scaled = coerce_number(call->input) * factor;
    bool goes_up = value_string_is(call->arguments[1], "ceil") ||
                   (!value_string_is(call->arguments[1], "floor") && scaled - floor(scaled) >= 0.5);

    return value_new_number((goes_up ? ceil(scaled) : floor(scaled)) / factor);
}

/* Both read as much as is a number, as parseInt() and parseFloat() do. */
static struct value *parse_leading_number(const struct template_call *call)
{
    g_autoptr(Value) text = coerce_text(call->input);
    const char *start = coerce_skip_space(value_string(text), value_string(text) + value_string_length(text));
    g_autofree char *decimal = g_strndup(start, strspn(start, "0123456789.eE+-"));
    double base = value_number(argument(call, 1, "base"));
    bool is_integer = strcmp(call->name, "int") == 0;
    char *end;
    double number = is_integer ? (double)g_ascii_strtoll(start, &end, base >= 2 && base <= 36 ? (unsigned)base : 10)
                               : g_ascii_strtod(decimal, &end);

    return end == (is_integer ? start : decimal) ? value_ref(argument(call, 0, "default")) : value_new_number(number);
}

static struct value *to_fixed(const struct template_call *call)
{
    enum { DIGITS_MAX = 100 };
    int digits = (int)template_position(call->arguments[0], DIGITS_MAX, 0);
    double number = value_number(call->input);

    /* printf() rounds an exact half to even, and JavaScript away from zero. */
    bool is_half = fmod(ldexp(fabs(number), digits + 1), 2) == 1;
    if (!isfinite(number))
        return coerce_text(call->input);
    return value_new_format("%.*f", digits, is_half ? nextafter(number, number * 2) : number);
}

static struct value *slice_method(const struct template_call *call)
{
    size_t count = value_count(call->input);

    return value_slice(call->input, template_position(call->arguments[0], count, 0),
                       template_position(call->arguments[1], count, count));
}

static struct value *search(const struct template_call *call)
{
    size_t index = template_position(call->arguments[1], value_count(call->input), 0);

    while (index < value_count(call->input) && !coerce_identical(value_at(call->input, index), call->arguments[0]))
        index++;
    bool found = index < value_count(call->input);
    return strcmp(call->name, "includes") == 0 ? value_new_bool(found) : value_new_number(found ? (double)index : -1);
}

bool template_test(struct rendering *rendering, const char *name, const struct value *input,
                   const struct value *operand)
{
    double number = coerce_number(input);
    double order = coerce_compare(input, operand);
    bool identical = coerce_identical(input, operand);
    const struct {
        const char *name;
        bool holds;
    } tests[] = {
        {"defined", input != NULL},
        {"undefined", input == NULL},
        {"null", value_is(input, VALUE_NULL)},
        {"truthy", coerce_truth(input)},
        {"falsy", !coerce_truth(input)},
        {"number", value_is(input, VALUE_NUMBER)},
        {"string", value_is(input, VALUE_STRING)},
        {"mapping", value_is(input, VALUE_MAP)},
        {"iterable", value_is(input, VALUE_LIST) || value_is(input, VALUE_STRING)},
        {"even", fmod(number, 2) == 0},
        {"odd", fmod(number, 2) == 1},
        {"divisibleby", fmod(number, coerce_number(operand)) == 0},
        {"eq", identical},
        {"equalto", identical},
        {"sameas", identical},
        {"ne", !identical},
        {"gt", order > 0},
        {"greaterthan", order > 0},
        {"ge", order >= 0},
        {"lt", order < 0},
        {"lessthan", order < 0},
        {"le", order <= 0},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(tests); i++)
        if (strcmp(name, tests[i].name) == 0)
            return tests[i].holds;
    if (strcmp(name, "lower") == 0 || strcmp(name, "upper") == 0) {
        struct template_call call = {.rendering = rendering, .name = name, .input = input};
        g_autoptr(Value) changed = template_find(text_filters, name)->apply(&call);
        return value_equal(changed, input);
    }
    rendering_fail(rendering, "unknown test '%s'", name);
    return false;
}

const struct template_function data_filters[] = {
    {"abs", absolute},
    {"batch", divide},
    {"d", default_value},
    {"default", default_value},
    {"dictsort", dictsort},
    {"first", end_item},
    {"float", parse_leading_number},
    {"groupby", groupby},
    {"int", parse_leading_number},
    {"join", join_filter},
    {"last", end_item},
    {"length", length},
    {"list", list},
    {"reject", select_items},
    {"rejectattr", select_items},
    {"reverse", reverse},
    {"round", round_number},
    {"select", select_items},
    {"selectattr", select_items},
    {"slice", divide},
    {"sort", sort},
    {"sum", sum},
    {0},
};

const struct template_function list_methods[] = {
    {"includes", search}, {"indexOf", search}, {"join", join_method}, {"slice", slice_method}, {0},
};

const struct template_function number_methods[] = {{"toFixed", to_fixed}, {0}};
