/* What an eval will run: columns, each a provider and a prompt, and the tests that go down them. Making a plan checks
 * all that can be checked before the first call. */
#pragma once

#include "core/shard.h"
#include "runner/promptfoo/config/tests.h"
#include "runner/promptfoo/redactor.h"

enum { COLUMNS_MAX = 10000 };

struct target {
    struct provider *provider;
    struct value *description;
    struct value *shown;     /* {id, label}, fit for a report */
    struct value *transform; /* a script's request, or NULL */
};

struct column {
    const struct target *target;
    const struct value *prompt; /* see runner/promptfoo/config/prompts.h */
    struct value *prompt_id;
    bool uses_conversation;
    bool uses_run_vars; /* such as __repeatIndex */
};

typedef struct plan Plan;

struct plan {
    struct config *config;
    const struct value *settings;
    struct engine *engine;
    const char *folder; /* that of the config, as an absolute path */
    struct assertion_table *types;

    struct value *descriptions; /* of all providers, and all prompts, whether selected or not */
    struct value *prompts;
    struct value *configured; /* the config's providers, even if the command line names others */
    GHashTable *targets;      /* by the JSON of their description */
    GArray *columns;
    struct value *defaults;
    struct value *tests; /* those that are selected, without the defaults */
    struct shard shard;
    size_t rows;         /* in this shard */
    bool is_serial;      /* a case may depend on the outputs of those before it */
    bool has_lone_tests; /* some test asks to run while no other does */
};

/* The first four are borrowed for the plan's life. */
struct plan *plan_new(struct config *config, const struct value *settings, struct engine *engine, GError **error);
void plan_free(struct plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

const struct column *plan_column(const struct plan *plan, size_t index);

/* Whether the case, counted over all tests without their repeats, belongs to this shard. */
bool plan_has_case(const struct plan *plan, size_t number);

/* The same for every shard of one run. */
char *plan_digest(const struct plan *plan);

/* A test that is ready to run. It is made when its turn comes, so that a long run holds only a few. */
struct planned_test {
    struct value *test; /* with the defaults */
    struct checklist *checklist;
    const struct target *own_target; /* if it names a provider of its own */
    struct value *transform;         /* scripts' requests, or NULL */
    struct value *scoring;
    size_t cases;
    size_t repeats;
    size_t column_count; /* of those below that are set */
    bool runs_in[];
};

/* The result is a counted reference: see g_rc_box_acquire(). */
struct planned_test *plan_test(struct plan *plan, size_t index, GError **error);
void planned_test_unref(struct planned_test *planned);
