/* KB5: schemas that meet in one history. */
#include "runner/lint/rules/rules.h"
#include "runner/lint/walk/schema.h"

/* Each schema is named in one finding of a history, however often the two alternate. */
static bool was_named(struct walk *walk, AbstractValue *root, const struct request *request)
{
    ABSTRACT_EACH (named, memory_get(walk->memory, root, "named"))
        if (named->request && named->request->program == request->program &&
            !schema_differs(named->request->schema, request->schema))
            return true;
    return false;
}

static void check_turn(struct walk *walk, AbstractValue *context, const struct request *request)
{
    const struct request *other = NULL;
    AbstractValue *root = context;

    for (; root->request; root = root->inner)
        if (root->request->program == request->program && schema_differs(root->request->schema, request->schema))
            other = root->request;
    if (!other || was_named(walk, root, request))
        return;
    /* Where one helper makes both calls, the callers are what tell them apart. */
    const struct node *at = request->call;
    for (const struct frame *frame = walk->frame; at == other->call && frame->call; frame = frame->caller)
        at = frame->started > other->clock ? frame->call : at;

    struct fault fault = {&priming_rule, at, other->call, "the earlier call",
                          .fix = "start a new session for each schema, or call reset() in between"};
    memory_gather(walk->memory, root, "named", MELLEA_NEW(walk, MELLEA_THUNK, .request = other));
    memory_gather(walk->memory, root, "named", MELLEA_NEW(walk, MELLEA_THUNK, .request = request));
    rule_report(walk, fault, "this asks for %s in a chat history that holds replies in %s", rule_schema_name(request),
                rule_schema_name(other));
}

const struct rule priming_rule = {
    .id = "KB5",
    .name = "mixed-schemas",
    .summary = "A session that keeps history is asked for more than one schema",
    .on_turn = check_turn,
};
