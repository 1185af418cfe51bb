/* Chooses where reading starts. A function is best read from its callers, which know its arguments and what is caught
 * around it, so those that nothing calls go first. */
#include "results/record.h"
#include "runner/lint/walk/schema.h"
#include "runner/lint/walk/subject.h"

/* For one starting point: how many nodes are read, and how deep, before calls are no longer followed. */
enum { STEPS_MAX = 100 * 1000, CALLS_MAX = 16, DEPTH_MAX = 1500 };

enum rank { RANK_UNCALLED, RANK_CALLED_ELSEWHERE, RANK_CALLED_HERE };

bool walk_may_descend(const struct walk *walk)
{
    return walk->clock < walk->deadline && walk->frame->calls < CALLS_MAX && walk->depth < DEPTH_MAX;
}

void walk_module(struct walk *walk, AbstractValue *module, const struct node *root)
{
    struct walk outer = *walk;
    struct fork once = fork_begin(walk->memory);
    struct frame frame = {.scope = module, .started = walk->clock};

    walk->frame = &frame;
    walk->dry_run = NULL;
    walk->program = root->source;
    walk->guards = 0;
    walk->typing_only = false;
    NODE_EACH (statement, root) {
        walk->deadline = walk->clock + STEPS_MAX;
        walk->dead = false;
        walk_node(walk, statement);
    }
    fork_commit(&once);
    outer.deadline += walk->clock - outer.clock;
    outer.clock = walk->clock;
    *walk = outer;
}

static void note_callees(struct walk *walk, const struct node *node)
{
    if (node->kind == NODE_CALL && (node->children->kind == NODE_NAME || node->children->kind == NODE_ATTRIBUTE)) {
        memory_keep(walk->memory, node->source, node->children->text, &abstract_true);
        memory_keep(walk->memory, walk->sources, node->children->text, &abstract_true);
    }
    NODE_EACH (child, node)
        note_callees(walk, child);
}

static enum rank rank_of(const struct walk *walk, const struct node *function)
{
    if (!*function->text || memory_get(walk->memory, function->source, function->text))
        return RANK_CALLED_HERE;
    return memory_get(walk->memory, walk->sources, function->text) ? RANK_CALLED_ELSEWHERE : RANK_UNCALLED;
}

static void start_at(struct walk *walk, AbstractValue *function, const void *program, unsigned guards)
{
    AbstractValue *class = memory_get(walk->memory, function->node, "class");
    struct frame frame = {.scope = function->scope};
    struct abstract_value bound = *function;

    walk->frame = &frame;
    walk->program = program;
    walk->guards = guards;
    walk->deadline = walk->clock + STEPS_MAX;
    if (class && !function_is_decorated(function->node, "staticmethod"))
        bound.inner = function_is_decorated(function->node, "classmethod") ? class : class_sample(walk, class);
    walk->dead = false;
    call_value(walk, memory_copy(walk->memory, &bound, sizeof bound), &(struct arguments){.open = true});
    walk->dead = false;
    walk->frame = NULL;
}

/* What one function leaves behind, the next finds: two methods may share an object though no caller is in sight. */
static void read_unread(struct walk *walk, enum rank rank)
{
    EACH (AbstractValue, function, walk->functions) {
        struct fork kept = fork_begin(walk->memory);

        if (!memory_get(walk->memory, function->node, "read") && rank_of(walk, function->node) <= rank)
            start_at(walk, function, function->node->source, 0);
        fork_commit(&kept);
    }
}

/* Other callers may take the branches that those in sight do not. */
static void read_skipped(struct walk *walk)
{
    EACH (AbstractValue, function, walk->functions) {
        AbstractValue *read = memory_get(walk->memory, function->node, "read");
        struct fork apart = fork_begin(walk->memory);
        bool is_whole = read && memory_get(walk->memory, function->node, "whole");

        /* It may have read an attribute in which a method that was read later has left a result. */
        ABSTRACT_EACH (attribute, memory_get(walk->memory, function->node, "unset"))
            is_whole &=
                !attribute->inner || !subject_is_result(memory_get(walk->memory, attribute->inner, attribute->text));
        if (!is_whole)
            start_at(walk, function, function, read ? read->number : 0);
        fork_rewind(&apart);
    }
}

/* A model that is the type of another's field is in use. */
static void read_field_types(struct walk *walk, AbstractValue *definition)
{
    FIELD_EACH (field, walk, definition)
        field_type(walk, field);
}

static void tell_if_unused(struct walk *walk, AbstractValue *definition)
{
    const struct node *node = definition->node;

    if (!memory_get(walk->memory, node, "used") && !memory_get(walk->memory, walk->sources, node->text))
        subject_note_unused(walk, definition);
}

static void each_definition(struct walk *walk, void (*visit)(struct walk *walk, AbstractValue *definition))
{
    walk->guards = 0;
    EACH (const struct source, source, sources_all(walk->sources)) {
        if (!source->listed || !source->root)
            continue;
        struct frame frame = {.scope = module_of(walk, source)};
        walk->frame = &frame;
        NODE_EACH (statement, source->root) {
            AbstractValue *definition = memory_get(walk->memory, frame.scope, statement->text);

            walk->deadline = walk->clock + STEPS_MAX;
            if (definition && definition->node == statement)
                visit(walk, definition);
        }
        walk->frame = NULL;
    }
}

void walk_project(struct walk *walk)
{
    EACH (const struct source, source, sources_all(walk->sources)) {
        sources_wait(walk->sources, source);
        if (source->listed && source->root) {
            note_callees(walk, source->root);
            module_of(walk, source);
        }
    }
    for (enum rank rank = RANK_UNCALLED; rank <= RANK_CALLED_HERE && sources_check(walk->sources, NULL); rank++)
        read_unread(walk, rank);
    read_skipped(walk);
    each_definition(walk, read_field_types);
    each_definition(walk, tell_if_unused);
}
