#include "assertions/loose_json.h"

#include "core/json.h"
#include "core/yaml.h"

#include <string.h>

static const char *end_of_string(const char *at, const char *end)
{
    for (at++; at < end && *at != '"'; at++)
        at += *at == '\\' && at + 1 < end;
    return at < end ? at + 1 : end;
}

/* Copies from the brace at `at` to its partner, without comments, and returns where the text goes on. */
static const char *cut_out(GString *candidate, const char *at, const char *end, bool mind_strings)
{
    size_t depth = 0;

    g_string_truncate(candidate, 0);
    do {
        const char *next = mind_strings && *at == '"' ? end_of_string(at, end) : at + 1;

        if (mind_strings && at[0] == '/' && at[1] == '/' && at[-1] != ':') {
            next = memchr(at, '\n', end - at);
            at = next ? next : end;
            continue;
        }
        depth += (*at == '{') - (*at == '}');
        g_string_append_len(candidate, at, next - at);
        at = next;
    } while (depth && at < end);
    /* No parser would take it, and libyaml is slow to say so. */
    if (depth > VALUE_DEPTH_MAX)
        g_string_truncate(candidate, 0);
    for (; depth && candidate->len; depth--)
        g_string_append_c(candidate, '}');
    return at;
}

static struct value *parse_object(const GString *candidate)
{
    g_autoptr(Value) parsed = json_parse(candidate->str, candidate->len, NULL);

    if (!parsed)
        parsed = yaml_parse(candidate->str, candidate->len, NULL, NULL);
    return value_is(parsed, VALUE_MAP) ? g_steal_pointer(&parsed) : NULL;
}

struct value *loose_json_objects(const struct value *text, size_t most, GError **error)
{
    g_autoptr(Value) objects = value_new_list();
    g_autoptr(GString) candidate = g_string_new(NULL);
    const char *at = value_string(text);
    const char *end = at + value_string_length(text);
    size_t waste = 0;

    while (value_count(objects) < most && (at = memchr(at, '{', end - at)) && at + 1 < end) {
        struct value *object = NULL;
        const char *after = at;

        /* A stray quote in loose text would hide the closing brace. */
        for (int mind_strings = 1; mind_strings >= 0 && !object; mind_strings--) {
            after = cut_out(candidate, at, end, mind_strings);
            object = parse_object(candidate);
            waste += object ? 0 : after - at;
        }
        if (object)
            value_append_take(objects, object);
        if (waste > LOOSE_JSON_WASTE_MAX) {
            fail(error, "gave up looking for JSON after reading %d MiB", LOOSE_JSON_WASTE_MAX >> 20);
            return NULL;
        }
        at = object ? after : at + 1;
    }
    return g_steal_pointer(&objects);
}
