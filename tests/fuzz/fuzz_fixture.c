/* The input is a fixture file. It is refused with a message that names it, or every claim in it has an assertion. */
#include "tests/fuzz/harness.h"

#include "core/yaml.h"
#include "runner/claims/fixture.h"

#include <string.h>

static void check_claims(const struct fixture *fixture)
{
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);

    PROMISE(fixture->entry && *fixture->entry);
    PROMISE(fixture->claims->len > 0);
    for (size_t i = 0; i < fixture->claims->len; i++) {
        const struct claim *claim = &g_array_index(fixture->claims, struct claim, i);

        PROMISE(g_hash_table_add(keys, claim->key));
        PROMISE(claim->checklist && value_count(value_get(claim->test, "assert")) > 0);
        PROMISE(claim->experiment || value_get_string(claim->test, "probe"));
        PROMISE(!(claim->experiment && claim->script));
    }
}

void fuzz_one(const char *bytes, size_t length)
{
    const char *path = fuzz_file("fixture.yaml", bytes, length);
    g_autoptr(Value) source = yaml_load(path, NULL);

    if (fuzz_reaches_outside(source))
        return;
    g_autoptr(AssertionTable) assertions = assertion_table_new();
    g_autoptr(GError) error = NULL;
    struct fixture *fixture = fixture_load(path, assertions, true, &error);

    PROMISE_ERROR_UNLESS(fixture, error);
    if (!fixture) {
        PROMISE(strstr(error->message, path) != NULL);
        return;
    }
    check_claims(fixture);
    fixture_free(fixture);
}
