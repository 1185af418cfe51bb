/* JSON-like values that remember where in a file they came from.
 *
 * Values are counted references, so sharing one is free; treat a value as frozen once it is shared. Maps keep their
 * keys in order. Every reader accepts NULL or a value of another kind and answers with NULL, 0 or false, so that
 * look-ups can be chained. */
#pragma once

#include "core/diagnostic.h"

enum value_kind { VALUE_NULL, VALUE_BOOL, VALUE_NUMBER, VALUE_STRING, VALUE_LIST, VALUE_MAP };

/* The doors refuse deeper nesting, so code that walks a value may recurse. */
enum { VALUE_DEPTH_MAX = 256 };

/* In a key, NUL is this overlong form, which valid UTF-8 never holds. */
#define HIDDEN_NUL "\xC0\x80"

/* A NULL-terminated list of texts, written in place. */
#define KEYS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct value Value; /* for g_autoptr(Value); write `struct value` elsewhere */

struct value *value_new_null(void);
struct value *value_new_bool(bool truth);
struct value *value_new_number(double number);
/* A number that remembers how it was written, for value_spelling(). */
struct value *value_new_spelled_number(double number, const char *spelling, size_t length);
/* NULL gives a null value. */
struct value *value_new_string(const char *text);
/* The bytes may hold NUL or broken UTF-8. */
struct value *value_new_bytes(const char *bytes, size_t length);
struct value *value_new_format(const char *format, ...) G_GNUC_PRINTF(1, 2);
struct value *value_new_list(void);
struct value *value_new_map(void);
/* A new list of these values, or of these NULL-terminated texts. */
#define VALUES(...)                                                                                                    \
    value_new_items((const struct value *[]){__VA_ARGS__}, G_N_ELEMENTS(((const void *[]){__VA_ARGS__})))
struct value *value_new_items(const struct value *const *items, size_t count);
struct value *value_new_strings(const char *const *texts);
/* A new list of the items from `from` up to `to`, as far as there are any. */
struct value *value_slice(const struct value *list, size_t from, size_t to);
/* A new list or map that shares the items of the old one, and can be changed. Other kinds are just referenced. */
struct value *value_copy(const struct value *original);

struct value *value_ref(const struct value *self);
void value_unref(struct value *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Value, value_unref)

/* A missing value is VALUE_NULL here, but value_is(NULL, VALUE_NULL) is false. */
enum value_kind value_kind(const struct value *self);
bool value_is(const struct value *self, enum value_kind kind);
/* "text", "a list" and so on, for messages. */
const char *value_kind_name(enum value_kind kind);
struct place value_place(const struct value *self);
/* Returns `self`. */
struct value *value_set_place(struct value *self, struct place place);

bool value_is_true(const struct value *self);
double value_number(const struct value *self);
/* A number as its file wrote it, or NULL. */
const char *value_spelling(const struct value *self);
/* A string's bytes, with a NUL after the last. */
const char *value_string(const struct value *self);
size_t value_string_length(const struct value *self);
bool value_string_is(const struct value *self, const char *text);

bool value_is_container(const struct value *self);
/* The items of a list, or the members of a map. */
size_t value_count(const struct value *self);
const struct value *value_at(const struct value *self, size_t index);
const char *value_key_at(const struct value *map, size_t index);
struct place value_key_place(const struct value *map, size_t index);
const struct value *value_get(const struct value *map, const char *key);
const char *value_get_string(const struct value *map, const char *key);
/* Whether the member is the string `text`. */
bool value_get_is(const struct value *map, const char *key, const char *text);
bool value_get_bool(const struct value *map, const char *key);
double value_get_number(const struct value *map, const char *key, double otherwise);

/* Loops over the items of a list or map. The position is in `ITEM_index`. */
#define VALUE_EACH(item, container)                                                                                    \
    for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                                       \
        for (const struct value *item##_from = (container), *(item); ((item) = value_at(item##_from, item##_index));   \
             item##_index++)

/* The _take forms take over the caller's reference and return the item, so that it can be filled in; the others add
 * a reference. A NULL item is stored as a null value. Setting a key that is there replaces its value in place. */
struct value *value_append_take(struct value *list, struct value *item);
void value_append(struct value *list, const struct value *item);
/* Appends the items of a list, or else the value itself. */
void value_append_flat(struct value *list, const struct value *item);
struct value *value_set_take(struct value *map, const char *key, struct value *item);
void value_set(struct value *map, const char *key, const struct value *item);
/* Like value_set_take(), with the key's position in the map's file. */
void value_set_placed_take(struct value *map, const char *key, struct place key_place, struct value *item);
void value_set_string(struct value *map, const char *key, const char *text);
void value_set_number(struct value *map, const char *key, double number);
void value_set_bool(struct value *map, const char *key, bool truth);
/* Puts `item` in the place of a list's item, or of a map's member's value. */
void value_replace_take(struct value *container, size_t index, struct value *item);
/* The same for a container that may be shared: unless `item` is there already, `*container` first becomes a copy. */
void value_update_take(struct value **container, size_t index, struct value *item);
/* Sets every member of `other` in `map`. */
void value_merge(struct value *map, const struct value *other);
void value_remove(struct value *map, const char *key);
/* Returns the member of a map that is being built, first adding an empty list or map if it is missing. */
struct value *value_ensure(struct value *map, const char *key, enum value_kind kind);
/* A new map with those of the NULL-terminated `keys` that `map` has, null values aside. */
struct value *value_pick(const struct value *map, const char *const *keys);
/* A new list of a map's keys. */
struct value *value_keys(const struct value *map);
/* The strings of a list, with `separator` between them. */
char *value_join(const struct value *list, const char *separator);
/* Sorts a list as qsort() does: `compare` is given pointers to two items' pointers. */
void value_sort(struct value *list, GCompareFunc compare);
/* Puts a map's keys in byte order. */
void value_sort_keys(struct value *map);

/* Returns what to put in the place of a text, a new reference to the same text if nothing; or NULL with the error. */
typedef struct value *(*value_text_mapper)(const struct value *text, void *data, GError **error);
/* Maps each text inside lists and maps, sharing the parts that do not change. Keys stay as they are. */
struct value *value_map_texts(const struct value *self, value_text_mapper mapper, void *data, GError **error);

/* Deep equality. The order of keys and the places do not count. */
bool value_equal(const struct value *a, const struct value *b);
/* Whether one of the list's items equals `wanted`. */
bool value_holds(const struct value *list, const struct value *wanted);

/* Fails at the value with "WHAT must be KIND, not OTHER". A missing value passes. */
bool value_check_kind(const struct value *self, enum value_kind kind, const char *what, GError **error);
/* The same for each member of `map` that the NULL-terminated `keys` name. */
bool value_check_members(const struct value *map, const char *const *keys, enum value_kind kind, GError **error);
/* Fails at the first key that is not in the NULL-terminated `known` and does not start with "x-". */
bool value_check_keys(const struct value *map, const char *const *known, GError **error);
