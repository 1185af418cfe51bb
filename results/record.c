#include "results/record.h"

#include <math.h>
#include <string.h>

#define AT(type, record, member) (*(type *)((char *)(record) + (member)->offset))
#define MEMBERS(member, shape) for (const struct member *(member) = (shape)->members; (member)->key; (member)++)

GPtrArray *record_list_new(void)
{
    return g_ptr_array_new_with_free_func(record_unref);
}

void *record_new(const struct shape *shape)
{
    struct record *record = g_rc_box_alloc0(shape->size);

    record->shape = shape;
    MEMBERS (member, shape)
        if (member->type == MEMBER_LIST)
            AT(GPtrArray *, record, member) = record_list_new();
    return record;
}

void *record_ref(const void *record)
{
    return record ? g_rc_box_acquire((void *)record) : NULL;
}

void *record_copy(const void *record)
{
    struct record *copy = record ? g_rc_box_dup(g_rc_box_get_size((void *)record), (void *)record) : NULL;

    if (!copy)
        return NULL;
    copy->saved = NULL;
    MEMBERS (member, copy->shape) {
        if (member->type == MEMBER_TEXT)
            AT(char *, copy, member) = g_strdup(AT(char *, copy, member));
        else if (member->type == MEMBER_VALUE)
            value_ref(AT(struct value *, copy, member));
        else if (member->type == MEMBER_LIST)
            g_ptr_array_ref(AT(GPtrArray *, copy, member));
        else if (member->type == MEMBER_RECORD)
            record_ref(AT(void *, copy, member));
    }
    return copy;
}

static void clear(void *data)
{
    struct record *record = data;

    value_unref(record->saved);
    MEMBERS (member, record->shape) {
        if (member->type == MEMBER_TEXT)
            g_free(AT(char *, record, member));
        else if (member->type == MEMBER_VALUE)
            value_unref(AT(struct value *, record, member));
        else if (member->type == MEMBER_LIST)
            g_ptr_array_unref(AT(GPtrArray *, record, member));
        else if (member->type == MEMBER_RECORD)
            record_unref(AT(void *, record, member));
    }
}

void record_unref(void *record)
{
    if (record)
        g_rc_box_release_full(record, clear);
}

void record_unref_at(void *pointer)
{
    record_unref(*(void **)pointer);
}

static char *read_text(const struct value *text)
{
    GString *read = g_string_new(value_string(text));

    for (size_t at = read->len; at < value_string_length(text); at += 1 + strlen(value_string(text) + at + 1))
        g_string_append_printf(read, "\\x00%s", value_string(text) + at + 1);
    return g_string_free(read, false);
}

static bool read_count(const struct member *member, const struct value *item, unsigned *count, GError **error)
{
    double number = value_number(item);

    if (member->words) {
        for (*count = 0; member->words[*count]; ++*count)
            if (*member->words[*count] && value_string_is(item, member->words[*count]))
                return true;
        return fail_unknown(error, value_place(item), member->key, value_string(item), member->words + 1);
    }
    if (number < 0 || number > G_MAXINT || number != floor(number))
        return fail_at(error, value_place(item), "'%s' must be a whole number here", member->key);
    *count = (unsigned)number;
    return true;
}

static bool read_member(void *record, const struct member *member, const struct value *json, GError **error)
{
    static const enum value_kind kinds[] = {[MEMBER_TEXT] = VALUE_STRING,  [MEMBER_FLAG] = VALUE_BOOL,
                                            [MEMBER_COUNT] = VALUE_NUMBER, [MEMBER_NUMBER] = VALUE_NUMBER,
                                            [MEMBER_LIST] = VALUE_LIST,    [MEMBER_RECORD] = VALUE_MAP};
    const struct value *item = value_get(json, member->key);
    enum value_kind kind = member->words ? VALUE_STRING : kinds[member->type];

    if (value_kind(item) == VALUE_NULL && member->presence != REQUIRED)
        return true;
    if (member->type != MEMBER_VALUE && !value_is(item, kind))
        return fail_at(error, value_place(item ? item : json), "'%s' must be %s here", member->key,
                       value_kind_name(kind));
    switch (member->type) {
    case MEMBER_TEXT:
        AT(char *, record, member) = read_text(item);
        break;
    case MEMBER_FLAG:
        AT(bool, record, member) = value_is_true(item);
        break;
    case MEMBER_COUNT:
        return read_count(member, item, &AT(unsigned, record, member), error);
    case MEMBER_NUMBER:
        AT(double, record, member) = value_number(item);
        break;
    case MEMBER_VALUE:
        AT(struct value *, record, member) = value_ref(item);
        break;
    case MEMBER_LIST:
        VALUE_EACH (element, item) {
            bool is_gap = member->has_gaps && value_is(element, VALUE_NULL);
            void *inner = is_gap ? NULL : record_read(member->shape, element, error);
            if (!inner && !is_gap)
                return false;
            g_ptr_array_add(AT(GPtrArray *, record, member), inner);
        }
        break;
    case MEMBER_RECORD:
        return (AT(void *, record, member) = record_read(member->shape, item, error)) != NULL;
    }
    return true;
}

void *record_read(const struct shape *shape, const struct value *json, GError **error)
{
    auto_record struct record *record = record_new(shape);

    MEMBERS (member, shape)
        if (!read_member(record, member, json, error))
            return NULL;
    record->saved = value_ref(json);
    return g_steal_pointer(&record);
}

/* NULL where it is left out or null. */
static struct value *write_member(const void *record, const struct member *member)
{
    bool always = member->presence >= ALWAYS;

    switch (member->type) {
    case MEMBER_TEXT:
        return AT(char *, record, member) ? value_new_string(AT(char *, record, member)) : NULL;
    case MEMBER_FLAG:
        return always || AT(bool, record, member) ? value_new_bool(AT(bool, record, member)) : NULL;
    case MEMBER_COUNT:
        unsigned count = AT(unsigned, record, member);
        if (member->words)
            return *member->words[count] ? value_new_string(member->words[count]) : NULL;
        return always || count ? value_new_number(count) : NULL;
    case MEMBER_NUMBER:
        return value_new_number(AT(double, record, member));
    case MEMBER_VALUE:
        return value_ref(AT(struct value *, record, member));
    case MEMBER_LIST:
        struct value *list = always || AT(GPtrArray *, record, member)->len ? value_new_list() : NULL;
        EACH (void, inner, AT(GPtrArray *, record, member))
            value_append_take(list, record_write(inner, NULL));
        return list;
    case MEMBER_RECORD:
        return record_write(AT(void *, record, member), member->keys);
    }
    unreachable();
}

struct value *record_write(const void *record, const char *const *keys)
{
    const struct record *head = record;

    if (!record)
        return NULL;
    g_autoptr(Value) json = head->saved ? value_ref(head->saved) : value_new_map();
    MEMBERS (member, head->shape) {
        if (head->saved || (member->applies && !member->applies(record)))
            continue;
        struct value *item = write_member(record, member);
        if (item || member->presence != OMITTED)
            value_set_take(json, member->key, item);
    }
    return keys ? value_pick(json, keys) : g_steal_pointer(&json);
}

unsigned record_find_word(const char *const *words, const char *text)
{
    for (unsigned i = 0; words[i]; i++)
        if (g_strcmp0(words[i], text) == 0)
            return i;
    return 0;
}
