/* Fixtures, loaded and checked: entries and their claims. docs/fixtures.md describes the format. */
#pragma once

#include "assertions/grade.h"
#include "core/text.h"

typedef struct fixture_set FixtureSet;

struct experiment;

/* One test of a fixture, on one provider. The pointers are borrowed from the fixture. */
struct claim {
    const struct fixture *fixture;
    const char *id;
    char *key;                /* "ID@PROVIDER", its name in a run and in the baseline */
    const char *provider;     /* "mellea:ollama" or "mellea:openai" */
    const char *model;        /* from the provider's config, or NULL */
    const struct value *test; /* with defaultTest applied */
    const struct checklist *checklist;
    const struct value *script;          /* NULL if it has no `replies` */
    const struct experiment *experiment; /* NULL if it has no `samples` */
    char digest[TEXT_DIGEST_LENGTH + 1]; /* see digest.h */
};

struct fixture {
    const char *entry;
    char *path; /* as the user would type it */
    char *name; /* relative to the suite's home */
    struct value *source;
    GArray *claims;                      /* struct claim */
    GPtrArray *tests;                    /* what the claims borrow */
    bool judged;                         /* otherwise a claim may have no checklist */
    char digest[TEXT_DIGEST_LENGTH + 1]; /* of all its claims */
};

struct fixture_set {
    GPtrArray *fixtures; /* struct fixture, in natural order of their paths */
    GPtrArray *folders;  /* those that were searched whole, relative to the home; "" is the home */
    /* The folder of baseline.json, known-behaviours.md and cassettes/: the nearest one at or above the fixtures
     * whose baseline knows them, or else the one that holds them all. */
    char *home;
    struct assertion_table *assertions;
    GHashTable *by_entry;
};

/* `paths` are files and folders; with none, folders_usual_fixtures(). `plugins` may be NULL. */
struct fixture_set *fixture_set_load(const char *const *paths, const char *const *plugins, GError **error);
/* The same for claims that are only run, and so need no assertions. */
struct fixture_set *fixture_set_load_programs(const char *const *paths, GError **error);
void fixture_set_free(struct fixture_set *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FixtureSet, fixture_set_free)

const struct fixture *fixture_set_find(const struct fixture_set *set, const char *entry);

/* Whether a fixture of this name, relative to the home, would have been loaded if it existed. */
bool fixture_set_covers(const struct fixture_set *set, const char *name);

/* A file in the suite's home. */
char *fixture_set_file(const struct fixture_set *set, const char *name);

/* The fixture's recordings: cassettes/NAME.sqlite in the suite's home. */
char *fixture_set_cassette_path(const struct fixture_set *set, const struct fixture *fixture);

/* Loads the document at `path`, or else known-behaviours.md in the home. If neither is given or there, succeeds and
 * sets `*document` to NULL. */
struct document;
bool fixture_set_load_document(const struct fixture_set *set, const char *path, struct document **document,
                               GError **error);
