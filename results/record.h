/* Structs that are read from JSON and written to it by one table of their members.
 *
 * Each begins with a struct record, is a counted reference, and owns what its listed members point at. */
#pragma once

#include "core/value.h"

#include <stddef.h>

struct record {
    const struct shape *shape;
    struct value *saved; /* the JSON that it was read from, or NULL. It is written again as it was, so none is lost */
};

/* What is written for a member that is zero, false or NULL. */
enum presence {
    OMITTED,
    NULLABLE,
    ALWAYS,   /* 0, false, null or [] */
    REQUIRED, /* the same, and reading refuses JSON that lacks it */
};

enum member_type { MEMBER_TEXT, MEMBER_FLAG, MEMBER_COUNT, MEMBER_NUMBER, MEMBER_VALUE, MEMBER_LIST, MEMBER_RECORD };

struct member {
    const char *key;
    size_t offset;
    enum member_type type;
    enum presence presence;
    const char *const *words;            /* of an enum: the name of each value, "" for none, then NULL */
    const struct shape *shape;           /* of a record, or of the items of a list */
    const char *const *keys;             /* if set, only these members of that record are written */
    bool has_gaps;                       /* an item of the list may be null */
    bool (*applies)(const void *record); /* if set, the member is written only where it does */
};

struct shape {
    size_t size;
    const struct member *members; /* the last has no key */
};

// clang-format off
#define MEMBER_AS(key, type, field, ...)                                                                               \
    {key, offsetof(struct type, field),                                                                                \
     _Generic(((struct type *)0)->field, char *: MEMBER_TEXT, bool: MEMBER_FLAG, unsigned: MEMBER_COUNT,               \
              double: MEMBER_NUMBER, struct value *: MEMBER_VALUE, GPtrArray *: MEMBER_LIST, default: MEMBER_RECORD),  \
     .presence = __VA_ARGS__}
#define MEMBER(type, field, ...) MEMBER_AS(#field, type, field, __VA_ARGS__)
#define SHAPE(type, ...) const struct shape type##_shape = {sizeof(struct type), (const struct member[]){__VA_ARGS__, {}}}
// clang-format on

/* A zeroed record, with empty lists. */
#define RECORD_NEW(type) ((struct type *)record_new(&type##_shape))
void *record_new(const struct shape *shape);

/* These three take NULL too. A copy may be changed, and shares the records and lists inside it. */
void *record_ref(const void *record);
void *record_copy(const void *record);
void record_unref(void *record);

/* For a local that is released when it goes out of scope. */
#define auto_record [[gnu::cleanup(record_unref_at)]]
void record_unref_at(void *pointer);

/* An array that owns its records. */
GPtrArray *record_list_new(void);

/* Loops over a GPtrArray, which may be NULL. The position is in `ITEM_index`. */
#define EACH(type, item, array)                                                                                        \
    for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                                       \
        for (typeof(type) *(item);                                                                                     \
             (array) && item##_index < (array)->len && ((item) = (array)->pdata[item##_index], true); item##_index++)

/* Fails at the first member that is missing or of another kind. A NUL in a text is read as the escape \x00. */
void *record_read(const struct shape *shape, const struct value *json, GError **error);

/* NULL for NULL. With `keys`, which ends in NULL, only those members, and none that is null. */
struct value *record_write(const void *record, const char *const *keys);

/* The value of an enum that has this name among `words`, such as verdict_names; 0 for any other text, and NULL. */
unsigned record_find_word(const char *const *words, const char *text);
