/* What the schema_*.c files share. */
#pragma once

#include "assertions/schema.h"
#include "core/regex.h"

struct schema {
    struct value *document;
    GHashTable *targets;  /* a map with a $ref, to the schema that it names; to NULL for the draft's own schema */
    GHashTable *patterns; /* text to struct regex */
    const char *ignored_keyword;
};

/* Whether the value is a well-formed schema, as the draft's own schema would judge it. */
bool schema_is_well_formed(const struct value *candidate);

/* Whether no two items of the list are equal. */
bool schema_items_are_unique(const struct value *list);

struct schema_format {
    const char *name;
    const char *pattern;                     /* that text must match, or NULL */
    bool (*fits)(const struct value *value); /* a further test, or NULL */
    bool for_numbers;
};

/* NULL if there is no such format. */
const struct schema_format *schema_format_find(const char *name);
