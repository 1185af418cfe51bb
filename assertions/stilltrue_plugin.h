/* Assertion types for stilltrue, in a shared object. Installed as <stilltrue/plugin.h>; it needs nothing else.
 *
 * A plugin defines the array `stilltrue_assertion_types`. Its check functions read what they need with the functions
 * below, and end with stilltrue_decide() or stilltrue_error(). The runner sees to `not-`, `at:`, weights and reports.
 * Checks are called on one thread, and should not block. */
#ifndef STILLTRUE_PLUGIN_H
#define STILLTRUE_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Goes up whenever a built plugin would stop working. */
#define STILLTRUE_ABI 1

/* One assertion being judged. It, and all that it hands out, lasts until the function that was given it returns. */
struct stilltrue_check;

/* The kinds of JSON value, as bits. */
enum stilltrue_kind {
    STILLTRUE_NULL = 1 << 0,
    STILLTRUE_BOOL = 1 << 1,
    STILLTRUE_NUMBER = 1 << 2,
    STILLTRUE_TEXT = 1 << 3,
    STILLTRUE_LIST = 1 << 4,
    STILLTRUE_MAP = 1 << 5,
    STILLTRUE_ABSENT = 1 << 6
};

/* Text as it is, which may hold NUL or broken UTF-8, and any other value as compact JSON. A NUL follows the bytes.
 * What is absent has no bytes. */
struct stilltrue_data {
    enum stilltrue_kind kind;
    const char *bytes;
    size_t length;
    double number; /* if it is one */
};

/* Built-in types fill in this struct too. */
struct stilltrue_assertion_type {
    unsigned abi;            /* STILLTRUE_ABI */
    const char *name;        /* lower-case letters, digits and hyphens; it does not start with "not-" */
    const char *summary;     /* one line, for `stilltrue assertions` */
    unsigned value_kinds;    /* what `value:` may be. 0 means that there is none */
    const char *const *keys; /* the type's own keys, ending with NULL; or NULL */
    const char *default_at;  /* the key of the evidence to look at, which may be absent. NULL for the output */
    /* Optional. Calls stilltrue_error() if the assertion is written wrongly. There is no subject yet. */
    void (*validate)(struct stilltrue_check *check);
    void (*check)(struct stilltrue_check *check);
};

/* What a plugin exports. A row of zeros ends it. */
extern const struct stilltrue_assertion_type stilltrue_assertion_types[];

/* How the functions below reach the program: a check starts with a pointer to this. */
struct stilltrue_api {
    struct stilltrue_data (*subject)(struct stilltrue_check *check);
    struct stilltrue_data (*setting)(struct stilltrue_check *check, const char *key);
    void (*decide)(struct stilltrue_check *check, bool holds, const char *expectation);
    void (*score)(struct stilltrue_check *check, double score);
    void (*error)(struct stilltrue_check *check, const char *why);
};

#define STILLTRUE_API(check) (*(const struct stilltrue_api *const *)(check))

/* The output, or what `at:` selects. */
static inline struct stilltrue_data stilltrue_subject(struct stilltrue_check *check)
{
    return STILLTRUE_API(check)->subject(check);
}

/* The assertion's "value", with templates and files resolved, or another of its keys. */
static inline struct stilltrue_data stilltrue_setting(struct stilltrue_check *check, const char *key)
{
    return STILLTRUE_API(check)->setting(check, key);
}

/* Says whether the property holds, without regard to `not-`. The expectation completes "Expected output to ...". */
static inline void stilltrue_decide(struct stilltrue_check *check, bool holds, const char *expectation)
{
    STILLTRUE_API(check)->decide(check, holds, expectation);
}

/* Optional, after stilltrue_decide(): how well the property holds, from 0 to 1. */
static inline void stilltrue_score(struct stilltrue_check *check, double score)
{
    STILLTRUE_API(check)->score(check, score);
}

/* Says that the check could not tell. That never passes, under `not-` either. Nor does a check that says nothing. */
static inline void stilltrue_error(struct stilltrue_check *check, const char *why)
{
    STILLTRUE_API(check)->error(check, why);
}

#ifdef __cplusplus
}
#endif

#endif
