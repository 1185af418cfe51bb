/* A checklist as it is once loaded. Private to this folder: others use grade.h. */
#pragma once

#include "assertions/grade.h"

#define FILE_PREFIX "file://"

struct assertion {
    const struct stilltrue_assertion_type *type; /* NULL for an assert-set */
    const struct value *source;                  /* as it was written */
    struct value *value;                         /* a file's contents in place of its name; may hold templates */
    struct value *steps;                         /* of `at:`, or NULL */
    struct value *value_script;                  /* a script request, if a function in a file gives the value */
    struct value *transform;                     /* a script request, or NULL */
    char *problem;                               /* why it cannot be run, or NULL */
    unsigned descendants;                        /* how many of the assertions that follow are inside this set */
    bool negated;
    bool templated;
};

struct checklist {
    struct assertion_cache *cache;
    struct value *source;
    const char *folder; /* interned */
    bool fixture;
    size_t count;
    struct assertion assertions[]; /* each set is followed by its members */
};

/* The keys that a path may start with. */
const char *const *checklist_evidence_keys(const struct checklist *checklist);

/* The contents of the file that a `file://` text names, or else `written` itself. The result is borrowed. */
const struct value *checklist_resolve_file(const struct checklist *checklist, const struct value *written,
                                           GError **error);
