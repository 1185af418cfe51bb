/* A config's tests: gathered from it and its files, joined with the default test, and expanded into cases. */
#pragma once

#include "assertions/table.h"
#include "runner/engine/engine.h"
#include "runner/promptfoo/config/config.h"

/* The rows of a run are made one at a time, but the tests of scenarios are all kept in memory. */
enum { ROWS_MAX = 10 * 1000 * 1000, SCENARIO_TESTS_MAX = 1000 * 1000 };

struct test_loader {
    struct config *config;
    struct engine *engine; /* for tests that a script generates */
    const struct assertion_table *types;
};

/* Checks a test and reads the files that stand for its vars, assertions and providers. A variable that names files by
 * a glob becomes a list of them. */
struct value *tests_check(const struct test_loader *loader, const struct value *test, GError **error);

/* The checked tests, then those of the scenarios, without the defaults. With neither, there is one empty test. */
struct value *tests_load(const struct test_loader *loader, GError **error);

/* A new map: the test with what it inherits from the default test. */
struct value *tests_inherit(const struct value *defaults, const struct value *test);

/* Those of its options that are meant for the provider, and not for the run or the grader; or NULL. */
struct value *tests_provider_settings(const struct value *test);

/* A variable that is a list starting with a text gives a case for each item. The last such variable turns fastest. */
double tests_count_cases(const struct value *test);
struct value *tests_case_vars(const struct value *test, size_t index);
