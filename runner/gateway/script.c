#include "runner/gateway/script.h"

#include "core/text.h"

#include <math.h>
#include <string.h>

static bool is_whole(const struct value *item, double least, double most)
{
    double number = value_number(item);

    return value_is(item, VALUE_NUMBER) && number == floor(number) && number >= least && number <= most;
}

static bool check_one_kind(const struct value *reply, GError **error)
{
    static const char *const kinds[] = {"text", "tool", "status", "embedding"};
    static const char *const companions[][2] = {{"truncated", "text"}, {"arguments", "tool"}, {"body", "status"}};
    size_t count = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        count += value_get(reply, kinds[i]) != NULL;
    if (count != 1)
        return fail_at(error, value_place(reply), "a reply needs exactly one of text, tool, status and embedding");
    for (size_t i = 0; i < G_N_ELEMENTS(companions); i++) {
        const struct value *companion = value_get(reply, companions[i][0]);
        if (companion && !value_get(reply, companions[i][1]))
            return fail_at(error, value_place(companion), "'%s' goes only with '%s'", companions[i][0],
                           companions[i][1]);
    }
    return true;
}

static bool check_members(const struct value *reply, GError **error)
{
    static const struct {
        const char *key;
        enum value_kind kind;
    } members[] = {
        {"text", VALUE_STRING},   {"truncated", VALUE_BOOL}, {"tool", VALUE_STRING},
        {"arguments", VALUE_MAP}, {"body", VALUE_STRING},    {"embedding", VALUE_LIST},
    };
    const struct value *status = value_get(reply, "status");
    const struct value *times = value_get(reply, "times");

    for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
        if (!value_check_kind(value_get(reply, members[i].key), members[i].kind, members[i].key, error))
            return false;
    VALUE_EACH (number, value_get(reply, "embedding"))
        if (!value_check_kind(number, VALUE_NUMBER, "each item of an embedding", error))
            return false;
    if (status && !is_whole(status, 400, 599))
        return fail_at(error, value_place(status), "status must be an HTTP failure, from 400 to 599");
    if (times && !value_string_is(times, "any") && !is_whole(times, 1, G_MAXINT))
        return fail_at(error, value_place(times), "times must be a whole number from 1, or 'any'");
    return true;
}

static struct value *load_conditions(const struct value *when, GError **error)
{
    g_autoptr(Value) texts = value_new_list();

    value_append_flat(texts, when);
    bool has_empty = value_count(texts) == 0;
    VALUE_EACH (text, texts) {
        if (!value_check_kind(text, VALUE_STRING, "when", error))
            return NULL;
        has_empty |= value_string_length(text) == 0;
    }
    if (has_empty) {
        fail_at(error, value_place(when), "when must not be empty");
        return NULL;
    }
    return g_steal_pointer(&texts);
}

static struct value *load_reply(const struct value *source, GError **error)
{
    static const char *const keys[] = {"text", "truncated", "tool", "arguments", "status",
                                       "body", "embedding", "when", "times",     NULL};
    bool is_map = value_is(source, VALUE_MAP);
    g_autoptr(Value) reply = is_map ? value_copy(source) : value_new_map();
    const struct value *when = value_get(source, "when");

    if (!is_map) {
        value_set(reply, "text", source);
        return value_check_kind(source, VALUE_STRING, "a reply", error) ? g_steal_pointer(&reply) : NULL;
    }
    if (!value_check_keys(source, keys, error)) {
        fail_hint(error, "a reply that is JSON text needs quotes around it");
        return NULL;
    }
    if (!check_one_kind(source, error) || !check_members(source, error))
        return NULL;
    if (when) {
        struct value *conditions = load_conditions(when, error);
        if (!conditions)
            return NULL;
        value_set_take(reply, "when", conditions);
    }
    return g_steal_pointer(&reply);
}

enum scenario script_stand_in(const struct value *script)
{
    return record_find_word(scenario_names, value_get_string(script, "stand-in"));
}

static bool check_stand_in(const struct value *source, GError **error)
{
    const struct value *name = value_get(source, "stand-in");
    const char *known[SCENARIO_FAILING + 1] = {};

    memcpy(known, scenario_names + SCENARIO_AGREEABLE, SCENARIO_FAILING * sizeof *known);
    return value_check_keys(source, KEYS("stand-in", "call-tools"), error) &&
           value_check_kind(name, VALUE_STRING, "'stand-in'", error) &&
           value_check_kind(value_get(source, "call-tools"), VALUE_BOOL, "'call-tools'", error) &&
           (g_strv_contains(known, value_string(name)) ||
            fail_unknown(error, value_place(name), "scenario", value_string(name), known));
}

struct value *script_load(const struct value *replies, GError **error)
{
    g_autoptr(Value) loaded = value_new_list();

    if (value_get(replies, "stand-in"))
        return check_stand_in(replies, error) ? value_ref(replies) : NULL;
    if (!value_check_kind(replies, VALUE_LIST, "replies", error)) {
        fail_hint(error, "list the replies, or write {stand-in: agreeable}");
        return NULL;
    }
    VALUE_EACH (source, replies) {
        struct value *reply = load_reply(source, error);
        if (!reply)
            return NULL;
        value_append_take(loaded, reply);
    }
    return g_steal_pointer(&loaded);
}

static bool holds_text(const struct value *subject, const struct value *text)
{
    if (value_is(subject, VALUE_STRING))
        return text_find(value_string(subject), value_string_length(subject), value_string(text),
                         value_string_length(text));
    VALUE_EACH (item, subject)
        if (value_string_is(text, value_key_at(subject, item_index)) || holds_text(item, text))
            return true;
    return false;
}

static bool holds_all(const struct value *subject, const struct value *texts)
{
    VALUE_EACH (text, texts)
        if (!holds_text(subject, text))
            return false;
    return true;
}

static const struct value *take_reply(const struct value *script, const struct value *subject, GArray *uses,
                                      bool conditional)
{
    VALUE_EACH (reply, script) {
        const struct value *when = value_get(reply, "when");
        unsigned *used = &g_array_index(uses, unsigned, reply_index);
        bool spent = !value_get_is(reply, "times", "any") && *used >= value_get_number(reply, "times", 1);

        if (!spent && (when != NULL) == conditional && holds_all(subject, when)) {
            ++*used;
            return reply;
        }
    }
    return NULL;
}

const struct value *script_next(const struct value *script, const struct value *subject, GArray *uses)
{
    g_array_set_size(uses, value_count(script));
    const struct value *reply = take_reply(script, subject, uses, true);
    return reply ? reply : take_reply(script, subject, uses, false);
}

struct value *script_unused(const struct value *script, const GArray *uses)
{
    struct value *unused = value_new_list();

    if (script_stand_in(script))
        return unused;
    VALUE_EACH (reply, script) {
        unsigned used = uses && reply_index < uses->len ? g_array_index(uses, unsigned, reply_index) : 0;
        if (used < value_get_number(reply, "times", 1))
            value_set_number(value_append_take(unused, value_copy(reply)), "number", reply_index + 1);
    }
    return unused;
}
