/* Variables and attributes. */
#include "runner/lint/mellea.h"

const struct thing *name_read(struct walk *walk, const struct thing *scope, const char *name)
{
    for (; scope; scope = scope->scope) {
        const struct thing *thing =
            scope->kind == THING_MODULE ? module_name(walk, scope, name) : memory_get(walk->memory, scope, name);

        if (thing && !thing_find(thing, THING_OUTER))
            return thing;
    }
    return THING_NEW(walk->memory, THING_EXTERNAL, .text = name, .vague = true);
}

/* Code that is out of sight may change a setting in a module or an object, so no branch is left out on its account. */
static const struct thing *unsettle(const struct thing *thing)
{
    THING_EACH (option, thing)
        if (option->kind != THING_NONE && option->kind != THING_BOOL && option->kind != THING_NUMBER)
            return thing;
    return &thing_unknown;
}

void name_write(struct walk *walk, const char *name, const struct thing *thing)
{
    const struct thing *scope = walk->frame->scope;
    const struct thing *outer = thing_find(memory_get(walk->memory, scope, name), THING_OUTER);

    if (outer || scope->kind == THING_MODULE || walk->frame->class)
        thing = unsettle(thing);
    memory_set(walk->memory, outer ? outer->scope : scope, name, thing);
}

void name_declare_outer(struct walk *walk, const struct node *statement)
{
    bool is_global = g_str_equal(statement->text, "Global");

    NODE_EACH (name, statement) {
        const struct thing *home = walk->frame->scope->scope;

        while (home && home->scope && (is_global || !memory_get(walk->memory, home, name->text)))
            home = home->scope;
        if (home)
            memory_set(walk->memory, walk->frame->scope, name->text,
                       THING_NEW(walk->memory, THING_OUTER, .scope = home));
    }
}

static void unpack(struct walk *walk, const struct node *targets, const struct thing *whole)
{
    bool aligned = true;

    for (size_t i = 0; i < targets->count; i++) {
        const struct node *target = &targets->children[i];
        const struct thing *position = THING_NEW(walk->memory, THING_NUMBER, .number = i);
        const struct thing *item = NULL;

        aligned &= target->kind != NODE_STARRED;
        THING_EACH (option, whole)
            item = thing_join(walk->memory, item, aligned ? container_read(walk, option, position) : &thing_unknown);
        name_assign(walk, target->kind == NODE_STARRED ? target->children : target, item);
    }
}

static void attribute_write(struct walk *walk, const struct node *target, const struct thing *thing)
{
    const struct thing *owners = walk_node(walk, target->children);

    if (g_str_equal(target->text, "validation_fn") && !thing_find(owners, THING_INSTANCE))
        mellea_requirement(walk, thing, target);
    THING_EACH (owner, owners) {
        if (owner->kind == THING_CLASS)
            memory_set(walk->memory, owner->scope, target->text, unsettle(thing));
        else if (owner->kind >= THING_MODULE || owner->kind == THING_FOREIGN)
            memory_set(walk->memory, owner, target->text, unsettle(thing));
    }
}

void name_assign(struct walk *walk, const struct node *target, const struct thing *thing)
{
    if (target->kind == NODE_NAME) {
        name_write(walk, target->text, thing);
    } else if (target->kind == NODE_SEQUENCE) {
        unpack(walk, target, thing);
    } else if (target->kind == NODE_ATTRIBUTE) {
        attribute_write(walk, target, thing);
    } else if (target->kind == NODE_SUBSCRIPT) {
        const struct thing *owners = walk_node(walk, &target->children[0]);
        const struct thing *key = walk_node(walk, &target->children[1]);

        THING_EACH (owner, owners)
            container_write(walk, owner, key, unsettle(thing));
    }
}

/* For walk.c: another method may yet set it. */
static void note_unset(struct walk *walk, const struct thing *instance, const char *name)
{
    const struct node *function = walk->frame->function->node;

    memory_keep(walk->memory, function, "unset",
                thing_join(walk->memory, memory_get(walk->memory, function, "unset"),
                           THING_NEW(walk->memory, THING_METHOD, .text = name, .inner = instance)));
}

static const struct thing *read_one(struct walk *walk, const struct thing *owner, const char *name,
                                    const struct node *node, bool called)
{
    const struct thing *thing = NULL;

    if (word_in(name, "__version__ version_info"))
        return &thing_gate;
    if (owner->kind == THING_MODULE || (owner->kind == THING_EXTERNAL && !owner->vague))
        return module_attribute(walk, owner, name, node);
    if (owner->kind == THING_CLASS || owner->kind == THING_INSTANCE || owner->kind == THING_SUPER)
        thing = class_attribute(walk, owner, name, node);
    else if (owner->kind >= THING_SESSION || owner->kind == THING_FOREIGN)
        thing = memory_get(walk->memory, owner, name);
    if (owner->kind == THING_INSTANCE && (!thing || thing == &thing_unknown) && !called && walk->frame->function)
        note_unset(walk, owner, name);
    if (!thing && owner->request && owner->kind != THING_CONTEXT)
        thing = mellea_attribute(walk, owner, name, node, called);
    if (thing)
        return thing;
    if (called || owner->kind == THING_EXTERNAL || thing_is_from(owner, "re") ||
        word_in(name, "instruct ainstruct model_validate_json"))
        return THING_NEW(walk->memory, THING_METHOD, .text = name, .inner = owner);
    return &thing_unknown;
}

const struct thing *attribute_read(struct walk *walk, const struct thing *owner, const char *name,
                                   const struct node *node, bool called)
{
    const struct thing *result = NULL;

    THING_EACH (option, owner)
        if (option != &thing_none)
            result = thing_join(walk->memory, result, read_one(walk, option, name, node, called));
    return result ? result : read_one(walk, &thing_unknown, name, node, called);
}
