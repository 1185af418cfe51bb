/* is-json and contains-json. */
#include "assertions/cache.h"
#include "assertions/check.h"
#include "assertions/loose_json.h"
#include "assertions/types.h"
#include "core/json.h"

/* Returns NULL if the schema is unusable, which is an error of the check. */
static const struct schema *load_schema(struct stilltrue_check *check)
{
    g_autoptr(GError) error = NULL;
    const struct schema *schema = assertion_cache_schema(check->checklist->cache, check->value, &error);
    const char *ignored = schema ? schema_ignored_keyword(schema) : NULL;

    if (!schema)
        check_error(check, "%s", error->message);
    else if (ignored && check->checklist->fixture)
        check_error(check, "the schema's '%s' has no effect beside a $ref; put both under allOf", ignored);
    return schema;
}

static void validate_schema(struct stilltrue_check *check)
{
    if (check->checklist->fixture && check->value)
        load_schema(check);
    /* An empty cell of a table of tests. */
    else if (value_string_is(check->value, ""))
        g_clear_pointer(&check->value, value_unref);
}

/* Decides by whether any of the candidates fits the schema. */
static void decide_by_schema(struct stilltrue_check *check, const struct value *candidates, const char *verb)
{
    const struct schema *schema = load_schema(check);
    g_autofree char *mismatch = NULL;
    g_autoptr(GError) error = NULL;

    for (size_t i = 0; schema && i < value_count(candidates) && (i == 0 || mismatch); i++) {
        g_clear_pointer(&mismatch, g_free);
        if (!schema_validate(schema, check->checklist->fixture ? SCHEMA_SIBLINGS_IGNORED : SCHEMA_SIBLINGS_APPLIED,
                             value_at(candidates, i), &mismatch, &error))
            check_error(check, "%s", error->message);
    }
    if (!check_passes(check, !mismatch))
        check_expected(check, "%s that fits the schema, but %s", verb, mismatch ? mismatch : "it does");
}

static void check_is_json(struct stilltrue_check *check)
{
    if (check->checklist->fixture && !check->value && value_is(check->subject, VALUE_NULL)) {
        check_fail(check, "%s is None, not text", check_subject_name(check));
        return;
    }
    const struct value *text = check_text(check);
    g_autoptr(GError) error = NULL;
    g_autoptr(Value) parsed = json_parse(value_string(text), value_string_length(text), &error);

    if (error && json_error_is_limit(error)) {
        check_error(check, "%s", error->message);
    } else if (parsed && check->value) {
        g_autoptr(Value) candidates = value_new_list();

        value_append(candidates, parsed);
        decide_by_schema(check, candidates, "be JSON");
    } else {
        check_decide(check, parsed, "be JSON", NULL);
    }
}

static void check_contains_json(struct stilltrue_check *check)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Value) objects = loose_json_objects(check_text(check), check->value ? G_MAXSIZE : 1, &error);

    if (!objects)
        check_error(check, "%s", error->message);
    else if (value_count(objects) && check->value)
        decide_by_schema(check, objects, "contain JSON");
    else
        check_decide(check, value_count(objects), "contain a JSON object", NULL);
}

enum { SCHEMA = STILLTRUE_ABSENT | STILLTRUE_BOOL | STILLTRUE_TEXT | STILLTRUE_MAP };

const struct stilltrue_assertion_type json_types[] = {
    {
        .abi = STILLTRUE_ABI,
        .name = "is-json",
        .summary = "the output is strict JSON, and fits the JSON Schema if one is given",
        .value_kinds = SCHEMA,
        .validate = validate_schema,
        .check = check_is_json,
    },
    {
        .abi = STILLTRUE_ABI,
        .name = "contains-json",
        .summary = "the output has a JSON object in it, loosely read, that fits the JSON Schema if one is given",
        .value_kinds = SCHEMA,
        .validate = validate_schema,
        .check = check_contains_json,
    },
    {0},
};
