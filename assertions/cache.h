/* What is made once and shared by all of a table's checklists, since a config has thousands that are much alike. */
#pragma once

#include "assertions/schema.h"
#include "core/regex.h"

struct assertion_cache {
    struct value *booleans[2];
    struct value *zero_and_one[2];
    struct value *one_passed; /* reasons */
    struct value *all_passed;
    struct value *empty_map;
    struct value *files;  /* path to contents */
    struct value *warned; /* the warnings that have been given */
    GHashTable *regexes;
    GHashTable *schemas;
};

struct assertion_cache *assertion_cache_new(void);
void assertion_cache_free(struct assertion_cache *cache);

/* Prints a warning, unless it has been printed before. */
void assertion_cache_warn(struct assertion_cache *cache, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* These results belong to the cache, and last until the next call. A schema may be given as JSON or YAML text. */
const struct schema *assertion_cache_schema(struct assertion_cache *cache, const struct value *source, GError **error);
const struct regex *assertion_cache_regex(struct assertion_cache *cache, const struct value *pattern, GError **error);

/* A JSON or YAML file's value, or any other file's text without the blanks around it. It belongs to the cache. */
const struct value *assertion_cache_file(struct assertion_cache *cache, const char *path, GError **error);
