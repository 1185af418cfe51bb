#include "core/value.h"

#include "core/value_loading.h"

#include <stdlib.h>
#include <string.h>

/* Smaller maps are searched in order, which is faster than hashing. */
enum { INDEXED_MEMBERS_MIN = 24 };
/* Most lists and maps are small, and are allocated in one piece with room for this many. */
enum { INLINE_COUNT = 3 };

struct member {
    char *key;
    struct value *item;
    unsigned line : 31;
    bool is_interned : 1;
    guint16 column; /* 0 if it does not fit */
    guint16 start;  /* the key's first bytes, so that a search seldom has to fetch the key */
};

struct value {
    enum value_kind kind;
    unsigned references;
    struct place place;
    union {
        bool truth;
        double number;
        void *slots; /* in `text`, until they outgrow it */
        struct value **items;
        struct member *members;
    };
    union {
        size_t length; /* of `text` */
        struct {
            unsigned count;
            unsigned room;
        };
    };
    char text[];
};

/* Once a map has outgrown `text`, that holds its index from key to position + 1, or NULL while the map is small. */
static GHashTable **index_of(const struct value *map)
{
    return (GHashTable **)map->text;
}

static bool has_index(const struct value *map)
{
    return map->slots != map->text && *index_of(map);
}

static struct value *value_new(enum value_kind kind, const char *text, size_t length)
{
    struct value *self = g_malloc(sizeof *self + (text ? length + 1 : 0));

    *self = (struct value){.kind = kind, .references = 1};
    if (text) {
        self->length = length;
        memcpy(self->text, text, length);
        self->text[length] = '\0';
    }
    return self;
}

struct value *value_new_null(void)
{
    return value_new(VALUE_NULL, NULL, 0);
}

struct value *value_new_bool(bool truth)
{
    struct value *self = value_new(VALUE_BOOL, NULL, 0);

    self->truth = truth;
    return self;
}

struct value *value_new_number(double number)
{
    return value_new_spelled_number(number, NULL, 0);
}

struct value *value_new_spelled_number(double number, const char *spelling, size_t length)
{
    struct value *self = value_new(VALUE_NUMBER, spelling, length);

    self->number = number;
    return self;
}

struct value *value_new_string(const char *text)
{
    return text ? value_new_bytes(text, strlen(text)) : value_new_null();
}

struct value *value_new_bytes(const char *bytes, size_t length)
{
    return value_new(VALUE_STRING, length ? bytes : "", length);
}

struct value *value_new_format(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return value_new_string(text);
}

static size_t slot_size(enum value_kind kind)
{
    return kind == VALUE_MAP ? sizeof(struct member) : sizeof(struct value *);
}

static struct value *container_new(enum value_kind kind, unsigned room)
{
    struct value *self = g_malloc(sizeof *self + room * slot_size(kind));

    *self = (struct value){.kind = kind, .references = 1, .slots = self->text, .room = room};
    return self;
}

/* Adds a slot at the end, and returns it. */
static void *container_extend(struct value *self)
{
    size_t size = slot_size(self->kind);

    if (self->count == self->room) {
        bool is_inline = self->slots == self->text;

        self->room = MAX(self->room * 2, 8);
        self->slots = g_realloc_n(is_inline ? NULL : self->slots, self->room, size);
        if (is_inline) {
            memcpy(self->slots, self->text, self->count * size);
            *index_of(self) = NULL;
        }
    }
    return (char *)self->slots + self->count++ * size;
}

struct value *value_shrink_take(struct value *self)
{
    /* An index needs the slots to be outside. */
    if (!value_is_container(self) || self->count >= INDEXED_MEMBERS_MIN || self->count == INLINE_COUNT)
        return self;
    struct value *exact = value_set_place(container_new(self->kind, MAX(self->count, 1)), self->place);

    memcpy(exact->slots, self->slots, self->count * slot_size(self->kind));
    exact->count = self->count;
    self->count = 0;
    value_unref(self);
    return exact;
}

struct value *value_new_list(void)
{
    return container_new(VALUE_LIST, INLINE_COUNT);
}

static void member_clear(struct member *member)
{
    if (!member->is_interned)
        g_free(member->key);
    value_unref(member->item);
}

struct value *value_new_map(void)
{
    return container_new(VALUE_MAP, INLINE_COUNT);
}

static void drop_index(struct value *map)
{
    if (has_index(map))
        g_clear_pointer(index_of(map), g_hash_table_unref);
}

struct value *value_new_items(const struct value *const *items, size_t count)
{
    struct value *list = value_new_list();

    for (size_t i = 0; i < count; i++)
        value_append(list, items[i]);
    return list;
}

struct value *value_new_strings(const char *const *texts)
{
    struct value *list = value_new_list();

    for (; *texts; texts++)
        value_append_take(list, value_new_string(*texts));
    return list;
}

struct value *value_slice(const struct value *list, size_t from, size_t to)
{
    struct value *part = value_new_list();

    for (size_t i = from; i < to && i < value_count(list); i++)
        value_append(part, value_at(list, i));
    return part;
}

struct value *value_copy(const struct value *original)
{
    if (!value_is_container(original))
        return value_ref(original);
    struct value *copy =
        value_set_place(original->kind == VALUE_MAP ? value_new_map() : value_new_list(), original->place);

    if (original->kind == VALUE_MAP)
        value_merge(copy, original);
    else
        value_append_flat(copy, original);
    return copy;
}

struct value *value_ref(const struct value *self)
{
    struct value *counted = (struct value *)self;

    if (counted)
        counted->references++;
    return counted;
}

void value_unref(struct value *self)
{
    if (!self || --self->references)
        return;
    if (self->kind == VALUE_LIST || self->kind == VALUE_MAP) {
        for (size_t i = 0; i < self->count; i++) {
            if (self->kind == VALUE_LIST)
                value_unref(self->items[i]);
            else
                member_clear(&self->members[i]);
        }
        drop_index(self);
        if (self->slots != self->text)
            g_free(self->slots);
    }
    g_free(self);
}

enum value_kind value_kind(const struct value *self)
{
    return self ? self->kind : VALUE_NULL;
}

bool value_is(const struct value *self, enum value_kind kind)
{
    return self && self->kind == kind;
}

const char *value_kind_name(enum value_kind kind)
{
    static const char *const names[] = {"empty", "true or false", "a number", "text", "a list", "a map"};

    return names[kind];
}

struct place value_place(const struct value *self)
{
    return self ? self->place : (struct place){0};
}

struct value *value_set_place(struct value *self, struct place place)
{
    self->place = place;
    return self;
}

bool value_is_true(const struct value *self)
{
    return value_is(self, VALUE_BOOL) && self->truth;
}

double value_number(const struct value *self)
{
    return value_is(self, VALUE_NUMBER) ? self->number : 0;
}

const char *value_spelling(const struct value *self)
{
    return value_is(self, VALUE_NUMBER) && self->length ? self->text : NULL;
}

const char *value_string(const struct value *self)
{
    return value_is(self, VALUE_STRING) ? self->text : NULL;
}

size_t value_string_length(const struct value *self)
{
    return value_is(self, VALUE_STRING) ? self->length : 0;
}

bool value_string_is(const struct value *self, const char *text)
{
    return value_is(self, VALUE_STRING) && text && self->length == strlen(text) && strcmp(self->text, text) == 0;
}

bool value_is_container(const struct value *self)
{
    return value_is(self, VALUE_LIST) || value_is(self, VALUE_MAP);
}

size_t value_count(const struct value *self)
{
    return value_is_container(self) ? self->count : 0;
}

static struct member *member_at(const struct value *map, size_t index)
{
    return value_is(map, VALUE_MAP) && index < map->count ? &map->members[index] : NULL;
}

const struct value *value_at(const struct value *self, size_t index)
{
    if (value_is(self, VALUE_LIST))
        return index < self->count ? self->items[index] : NULL;
    const struct member *member = member_at(self, index);
    return member ? member->item : NULL;
}

const char *value_key_at(const struct value *map, size_t index)
{
    const struct member *member = member_at(map, index);

    return member ? member->key : NULL;
}

struct place value_key_place(const struct value *map, size_t index)
{
    const struct member *member = member_at(map, index);

    if (member && member->line && member->column)
        return (struct place){map->place.file, member->line, member->column};
    return value_place(value_at(map, index));
}

static guint16 start_of(const char *key)
{
    return *key ? (guchar)key[0] << 8 | (guchar)key[1] : 0;
}

static struct member *find_member(const struct value *map, const char *key)
{
    if (!value_is(map, VALUE_MAP) || !key)
        return NULL;
    if (has_index(map)) {
        size_t position = GPOINTER_TO_SIZE(g_hash_table_lookup(*index_of(map), key));
        return position ? member_at(map, position - 1) : NULL;
    }
    guint16 start = start_of(key);

    for (size_t i = 0; i < map->count; i++) {
        struct member *member = &map->members[i];
        if (member->start == start && strcmp(member->key, key) == 0)
            return member;
    }
    return NULL;
}

const struct value *value_get(const struct value *map, const char *key)
{
    const struct member *member = find_member(map, key);

    return member ? member->item : NULL;
}

const char *value_get_string(const struct value *map, const char *key)
{
    return value_string(value_get(map, key));
}

bool value_get_is(const struct value *map, const char *key, const char *text)
{
    return value_string_is(value_get(map, key), text);
}

bool value_get_bool(const struct value *map, const char *key)
{
    return value_is_true(value_get(map, key));
}

double value_get_number(const struct value *map, const char *key, double otherwise)
{
    const struct value *item = value_get(map, key);

    return value_is(item, VALUE_NUMBER) ? item->number : otherwise;
}

struct value *value_append_take(struct value *list, struct value *item)
{
    item = item ? item : value_new_null();
    *(struct value **)container_extend(list) = item;
    return item;
}

void value_append(struct value *list, const struct value *item)
{
    value_append_take(list, value_ref(item));
}

/* Adds the members that the index lacks, which are the last ones. */
static void update_index(struct value *map)
{
    if (map->count < INDEXED_MEMBERS_MIN)
        return;
    if (!has_index(map))
        *index_of(map) = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = g_hash_table_size(*index_of(map)); i < map->count; i++)
        g_hash_table_insert(*index_of(map), map->members[i].key, GSIZE_TO_POINTER(i + 1));
}

static void set_member(struct value *map, const char *key, bool is_interned, struct place key_place, struct value *item)
{
    struct member *old = find_member(map, key);
    struct member member = {old           ? old->key
                            : is_interned ? (char *)key
                                          : g_strdup(key),
                            item,
                            key_place.line,
                            old ? old->is_interned : is_interned,
                            key_place.column <= G_MAXUINT16 ? key_place.column : 0,
                            start_of(key)};

    if (old) {
        value_unref(old->item);
        *old = member;
        return;
    }
    *(struct member *)container_extend(map) = member;
    update_index(map);
}

void value_set_placed_take(struct value *map, const char *key, struct place key_place, struct value *item)
{
    set_member(map, key, false, key_place, item);
}

void value_set_interned_take(struct value *map, const char *key, struct place key_place, struct value *item)
{
    set_member(map, key, true, key_place, item);
}

struct value *value_set_take(struct value *map, const char *key, struct value *item)
{
    item = item ? item : value_new_null();
    value_set_placed_take(map, key, (struct place){0}, item);
    return item;
}

void value_set(struct value *map, const char *key, const struct value *item)
{
    value_set_take(map, key, value_ref(item));
}

void value_set_string(struct value *map, const char *key, const char *text)
{
    value_set_take(map, key, value_new_string(text));
}

void value_set_number(struct value *map, const char *key, double number)
{
    value_set_take(map, key, value_new_number(number));
}

void value_set_bool(struct value *map, const char *key, bool truth)
{
    value_set_take(map, key, value_new_bool(truth));
}

void value_replace_take(struct value *container, size_t index, struct value *item)
{
    struct value **slot = container->kind == VALUE_LIST ? &container->items[index] : &member_at(container, index)->item;

    value_unref(*slot);
    *slot = item;
}

void value_merge(struct value *map, const struct value *other)
{
    const struct member *member;

    for (size_t i = 0; (member = member_at(other, i)); i++) {
        bool same_file = map->place.file == other->place.file;
        struct place place = {NULL, same_file ? member->line : 0, member->column};
        set_member(map, member->key, member->is_interned, place, value_ref(member->item));
    }
}

void value_remove(struct value *map, const char *key)
{
    struct member *member = find_member(map, key);

    if (!member)
        return;
    member_clear(member);
    memmove(member, member + 1, (map->members + --map->count - member) * sizeof *member);
    drop_index(map);
    update_index(map);
}

struct value *value_ensure(struct value *map, const char *key, enum value_kind kind)
{
    struct member *member = find_member(map, key);

    if (member && member->item->kind == kind)
        return member->item;
    return value_set_take(map, key, kind == VALUE_MAP ? value_new_map() : value_new_list());
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const struct member *)a)->key, ((const struct member *)b)->key);
}

struct value *value_pick(const struct value *map, const char *const *keys)
{
    struct value *picked = value_new_map();

    for (; *keys; keys++)
        if (value_kind(value_get(map, *keys)) != VALUE_NULL)
            value_set(picked, *keys, value_get(map, *keys));
    return picked;
}

char *value_join(const struct value *list, const char *separator)
{
    GString *text = g_string_new(NULL);

    VALUE_EACH (item, list) {
        if (item_index)
            g_string_append(text, separator);
        g_string_append_len(text, value_string(item), value_string_length(item));
    }
    return g_string_free(text, false);
}

void value_sort(struct value *list, GCompareFunc compare)
{
    qsort(list->items, list->count, sizeof(struct value *), compare);
}

void value_sort_keys(struct value *map)
{
    qsort(map->members, map->count, sizeof *map->members, compare_keys);
    drop_index(map);
    update_index(map);
}

bool value_equal(const struct value *a, const struct value *b)
{
    if (!a || !b)
        return a == b;
    if (a->kind != b->kind || value_count(a) != value_count(b))
        return false;
    if (a->kind == VALUE_BOOL)
        return a->truth == b->truth;
    if (a->kind == VALUE_NUMBER)
        return a->number == b->number;
    if (a->kind == VALUE_STRING)
        return a->length == b->length && memcmp(a->text, b->text, a->length) == 0;
    VALUE_EACH (item, a) {
        if (!value_equal(item,
                         a->kind == VALUE_MAP ? value_get(b, value_key_at(a, item_index)) : value_at(b, item_index)))
            return false;
    }
    return true;
}

bool value_check_kind(const struct value *self, enum value_kind kind, const char *what, GError **error)
{
    if (!self || self->kind == kind)
        return true;
    fail_at(error, self->place, "%s must be %s, not %s", what, value_kind_name(kind), value_kind_name(self->kind));
    if (kind == VALUE_STRING && self->kind != VALUE_NULL)
        fail_hint(error, "if it is meant as text, put it in quotes");
    return false;
}

bool value_check_members(const struct value *map, const char *const *keys, enum value_kind kind, GError **error)
{
    while (*keys && value_check_kind(value_get(map, *keys), kind, *keys, error))
        keys++;
    return !*keys;
}

bool value_check_keys(const struct value *map, const char *const *known, GError **error)
{
    const struct member *member;

    for (size_t i = 0; (member = member_at(map, i)); i++)
        if (!g_strv_contains(known, member->key) && !g_str_has_prefix(member->key, "x-"))
            return fail_unknown(error, value_key_place(map, i), "key", member->key, known);
    return true;
}

struct value *value_keys(const struct value *map)
{
    struct value *keys = value_new_list();

    for (size_t i = 0; i < value_count(map); i++)
        value_append_take(keys, value_new_string(value_key_at(map, i)));
    return keys;
}

bool value_holds(const struct value *list, const struct value *wanted)
{
    VALUE_EACH (item, list)
        if (value_equal(item, wanted))
            return true;
    return false;
}

void value_append_flat(struct value *list, const struct value *item)
{
    if (!value_is(item, VALUE_LIST))
        value_append(list, item);
    else
        VALUE_EACH (inner, item)
            value_append(list, inner);
}

void value_update_take(struct value **container, size_t index, struct value *item)
{
    if ((*container)->references > 1 && item != value_at(*container, index)) {
        g_autoptr(Value) shared = *container;
        *container = value_copy(shared);
    }
    value_replace_take(*container, index, item);
}

struct value *value_map_texts(const struct value *self, value_text_mapper mapper, void *data, GError **error)
{
    if (value_is(self, VALUE_STRING))
        return mapper(self, data, error);
    g_autoptr(Value) result = value_ref(self);

    VALUE_EACH (item, self) {
        struct value *mapped = value_map_texts(item, mapper, data, error);
        if (!mapped)
            return NULL;
        value_update_take(&result, item_index, mapped);
    }
    return g_steal_pointer(&result);
}
