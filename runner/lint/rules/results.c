/* KB1 and KB2: what is done with the result of a format= call. */
#include "runner/lint/rules/rules.h"
#include "runner/lint/walk/schema.h"

#include <string.h>

enum { SMALL_SCHEMA_FIELDS = 4 };

static bool is_of_the_model(struct walk *walk, AbstractValue *owner, const char *name, const struct node *node)
{
    bool is_pydantics =
        g_str_has_prefix(name, "model_") || word_in(name, "dict json copy schema schema_json get keys items");

    if (node->kind == NODE_SUBSCRIPT || is_pydantics || schema_has_member(walk, owner->request->schema, name))
        return true;
    /* Any other name that it lacks raises as well, but for those of a task, which stands for its result. */
    return !owner->request->open &&
           !word_in(name, "cancel cancelled done exception add_done_callback set_name close success");
}

static void check_member(struct walk *walk, AbstractValue *owner, const char *name, const struct node *node,
                         bool called)
{
    const struct request *request = owner->request;
    bool is_text = owner->role == MELLEA_REPLY;
    /* text.title is a method of str, and no use as a field. */
    bool is_lacking = node->kind == NODE_SUBSCRIPT || mellea_has_attribute(walk, owner, name) == &abstract_false ||
                      (is_text && !called && schema_has_member(walk, request->schema, name));

    if (!request->schema || !is_lacking || walk->guards & GUARD_ATTRIBUTE || (called && g_str_equal(name, "result")) ||
        !is_of_the_model(walk, owner, name, node))
        return;
    const char *schema = rule_schema_name(request);
    const char *kind = owner->role == MELLEA_SAMPLING ? "a SamplingResult" : "a ModelOutputThunk";
    g_autofree char *fix =
        g_strdup_printf("parse it first: %s.model_validate_json(%s)", strchr(schema, ' ') ? "Schema" : schema,
                        is_text ? "text" : (owner->role == MELLEA_MESSAGE ? "result.content" : "result.value"));
    struct fault fault = {&unparsed_rule, node, request->is_dry_run ? NULL : request->call, "the call", .fix = fix};

    rule_report(walk, fault, "'%s' is read from %s, not from %s: format= parses nothing", name,
                is_text ? "the reply's text" : (owner->role == MELLEA_MESSAGE ? "a Message" : kind), schema);
}

const struct rule unparsed_rule = {
    .id = "KB1",
    .name = "unparsed-result",
    .summary = "A field or Pydantic method is used on the result of a format= call before it is parsed",
    .on_member = check_member,
};

static void check_parse(struct walk *walk, const struct request *request, const struct node *call, enum guard needed)
{
    if (walk->guards & needed)
        memory_set(walk->memory, request, "tried", &abstract_true);
    if (!request->schema || request->requires_parsing || memory_get(walk->memory, request, "tried"))
        return;
    g_autoptr(GArray) fields = schema_fields(walk, request->schema);
    g_autofree char *size = g_strdup_printf("%u fields", fields->len);
    /* A helper that many calls share is not at fault: the call that chose it is. */
    for (const struct frame *frame = walk->frame; frame->call && frame->started > request->clock; frame = frame->caller)
        call = frame->call;
    struct fault fault = {&truncation_rule, call, request->call, "the call",
                          .fix = "catch ValueError and fall back, or add a requirement whose validator parses the "
                                 "reply; a strategy alone retries nothing"};

    if (fields->len > SMALL_SCHEMA_FIELDS || schema_has_list(walk, request->schema))
        rule_report(walk, fault, "%s has %s, and a reply that is cut off at the token limit raises here",
                    rule_schema_name(request), fields->len > SMALL_SCHEMA_FIELDS ? size : "a list");
}

const struct rule truncation_rule = {
    .id = "KB2",
    .name = "unguarded-parse",
    .summary = "A schema with more than four fields, or a list, is parsed with neither a fallback nor a parsing "
               "requirement",
    .on_parse = check_parse,
};
