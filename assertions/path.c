#include "assertions/path.h"

#include "core/json.h"

#include <string.h>

#define NOT_IN_KEYS ".[]\"'* \t\n"

static const char *read_key(const char *at, struct value *steps)
{
    size_t length = strcspn(at, NOT_IN_KEYS);

    value_append_take(steps, value_new_bytes(at, length));
    return length ? at + length : NULL;
}

static const char *read_quoted_key(const char *at, struct value *steps)
{
    const char *end = at + 1;

    while (*end && *end != '"')
        end += end[0] == '\\' && end[1] ? 2 : 1;
    struct value *key = *end ? json_parse(at, end + 1 - at, NULL) : NULL;
    value_append_take(steps, key);
    return key ? end + 1 : NULL;
}

static const char *read_index(const char *at, struct value *steps)
{
    const char *digits = at + (*at == '-');
    size_t length = strspn(digits, G_CSET_DIGITS);

    value_append_take(steps, value_new_number((double)g_ascii_strtoll(at, NULL, 10)));
    return length ? digits + length : NULL;
}

/* Each reader appends a step and returns where the text goes on, or NULL if it is malformed. */
static const char *read_step(const char *at, struct value *steps)
{
    if (*at == '.')
        return read_key(at + 1, steps);
    if (*at++ != '[')
        return NULL;
    if (*at == '*') {
        value_append_take(steps, value_new_null());
        at++;
    } else {
        at = *at == '"' ? read_quoted_key(at, steps) : read_index(at, steps);
    }
    return at && *at == ']' ? at + 1 : NULL;
}

struct value *path_parse(const struct value *text, const char *const *roots, GError **error)
{
    if (!value_check_kind(text, VALUE_STRING, "a path", error))
        return NULL;
    g_autoptr(Value) steps = value_new_list();
    const char *at = read_key(value_string(text), steps);

    while (at && *at)
        at = read_step(at, steps);
    if (at != value_string(text) + value_string_length(text)) {
        fail_at(error, value_place(text), "malformed path '%s'", value_string(text));
        fail_hint(error, "a path is a key followed by any of .key, [0], [-1], [*] and [\"odd key\"]");
        return NULL;
    }
    const char *root = value_string(value_at(steps, 0));
    if (g_strv_contains(roots, root))
        return g_steal_pointer(&steps);
    fail_unknown(error, value_place(text), "part of the evidence", root, roots);
    return NULL;
}

bool path_resolve_index(const struct value *list, double index, size_t *position)
{
    double count = value_is(list, VALUE_LIST) ? (double)value_count(list) : 0;

    if (index < -count || index >= count)
        return false;
    *position = (size_t)(index < 0 ? index + count : index);
    return true;
}

static void append_key(GString *path, const char *key)
{
    if (*key && !key[strcspn(key, NOT_IN_KEYS)]) {
        g_string_append_printf(path, path->len ? ".%s" : "%s", key);
        return;
    }
    g_string_append_c(path, '[');
    json_append_string(path, key, strlen(key));
    g_string_append_c(path, ']');
}

void path_prepend_step(GString *path, const char *key, size_t index)
{
    g_autoptr(GString) step = g_string_new("$");

    if (key)
        append_key(step, key);
    else
        g_string_append_printf(step, "[%zu]", index);
    g_string_prepend(path, step->str + 1);
}

struct walk {
    const struct value *steps;
    struct value *found;
    bool fanned_out;
    GString *where;
    char *why;
};

static bool stop(struct walk *walk, const struct value *at, const struct value *step)
{
    const char *where = walk->where->len ? walk->where->str : "the evidence";
    bool wants_key = value_is(step, VALUE_STRING);
    size_t count = value_count(at);

    if (!value_is(at, wants_key ? VALUE_MAP : VALUE_LIST))
        walk->why = g_strdup_printf("%s is %s", where, value_kind_name(value_kind(at)));
    else if (wants_key)
        walk->why = g_strdup_printf("%s has no '%s'", where, value_string(step));
    else
        walk->why = g_strdup_printf("%s has %zu item%s", where, count, count == 1 ? "" : "s");
    return false;
}

static bool follow(struct walk *walk, size_t next, const struct value *at);

static bool follow_item(struct walk *walk, size_t next, const struct value *list, size_t position)
{
    size_t length = walk->where->len;

    g_string_append_printf(walk->where, "[%zu]", position);
    bool found = follow(walk, next, value_at(list, position));
    g_string_truncate(walk->where, length);
    return found;
}

static bool follow(struct walk *walk, size_t next, const struct value *at)
{
    const struct value *step = value_at(walk->steps, next++);
    const char *key = value_string(step);
    size_t position;

    if (!step) {
        value_append(walk->found, at);
        return true;
    }
    if (key && value_get(at, key)) {
        append_key(walk->where, key);
        return follow(walk, next, value_get(at, key));
    }
    if (key || !path_resolve_index(at, value_number(step), &position))
        return stop(walk, at, step);
    if (value_is(step, VALUE_NUMBER))
        return follow_item(walk, next, at, position);
    walk->fanned_out = true;
    for (position = 0; position < value_count(at); position++)
        if (!follow_item(walk, next, at, position))
            return false;
    return true;
}

struct value *path_select(const struct value *steps, const struct value *evidence, char **why)
{
    g_autoptr(Value) found = value_new_list();
    g_autoptr(GString) where = g_string_new(NULL);
    struct walk walk = {.steps = steps, .found = found, .where = where};

    if (follow(&walk, 0, evidence))
        return value_ref(walk.fanned_out ? found : value_at(found, 0));
    *why = walk.why;
    return NULL;
}
