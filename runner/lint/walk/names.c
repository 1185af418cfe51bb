/* Variables and attributes. */
#include "runner/lint/walk/subject.h"

AbstractValue *name_read(struct walk *walk, AbstractValue *scope, const char *name)
{
    for (; scope; scope = scope->scope) {
        AbstractValue *value =
            scope->kind == ABSTRACT_MODULE ? module_name(walk, scope, name) : memory_get(walk->memory, scope, name);

        if (value && !abstract_find(value, ABSTRACT_OUTER))
            return value;
    }
    return ABSTRACT_NEW(walk, ABSTRACT_EXTERNAL, .text = name, .vague = true);
}

/* Code that is out of sight may change a setting in a module or an object, so no branch is left out on its account. */
static AbstractValue *unsettle(AbstractValue *value)
{
    ABSTRACT_EACH (option, value)
        if (option->kind != ABSTRACT_NONE && option->kind != ABSTRACT_BOOL && option->kind != ABSTRACT_NUMBER)
            return value;
    return &abstract_unknown;
}

void name_write(struct walk *walk, const char *name, AbstractValue *value)
{
    AbstractValue *scope = walk->frame->scope;
    AbstractValue *outer = abstract_find(memory_get(walk->memory, scope, name), ABSTRACT_OUTER);

    if (outer || scope->kind == ABSTRACT_MODULE || walk->frame->class)
        value = unsettle(value);
    memory_set(walk->memory, outer ? outer->scope : scope, name, value);
}

void name_declare_outer(struct walk *walk, const struct node *statement)
{
    bool is_global = g_str_equal(statement->text, "Global");

    NODE_EACH (name, statement) {
        AbstractValue *home = walk->frame->scope->scope;

        while (home && home->scope && (is_global || !memory_get(walk->memory, home, name->text)))
            home = home->scope;
        if (home)
            memory_set(walk->memory, walk->frame->scope, name->text, ABSTRACT_NEW(walk, ABSTRACT_OUTER, .scope = home));
    }
}

static void unpack(struct walk *walk, const struct node *targets, AbstractValue *whole)
{
    bool aligned = true;

    NODE_EACH (target, targets) {
        AbstractValue *position = ABSTRACT_NEW(walk, ABSTRACT_NUMBER, .number = target - targets->children);
        AbstractValue *item = NULL;

        aligned &= target->kind != NODE_STARRED;
        ABSTRACT_EACH (option, whole)
            item =
                abstract_join(walk->memory, item, aligned ? container_read(walk, option, position) : &abstract_unknown);
        name_assign(walk, target->kind == NODE_STARRED ? target->children : target, item);
    }
}

void name_assign(struct walk *walk, const struct node *target, AbstractValue *value)
{
    if (target->kind == NODE_NAME) {
        name_write(walk, target->text, value);
    } else if (target->kind == NODE_SEQUENCE) {
        unpack(walk, target, value);
    } else if (target->kind == NODE_ATTRIBUTE) {
        AbstractValue *owners = walk_node(walk, target->children);

        subject_note_attribute_write(walk, owners, target, value);
        ABSTRACT_EACH (owner, owners)
            if (owner->kind >= ABSTRACT_MODULE || owner->kind == ABSTRACT_FOREIGN)
                memory_set(walk->memory, owner->kind == ABSTRACT_CLASS ? owner->scope : owner, target->text,
                           unsettle(value));
    } else if (target->kind == NODE_SUBSCRIPT) {
        AbstractValue *owners = walk_node(walk, &target->children[0]);
        AbstractValue *key = walk_node(walk, &target->children[1]);

        ABSTRACT_EACH (owner, owners)
            container_write(walk, owner, key, unsettle(value));
    }
}

static AbstractValue *read_one(struct walk *walk, AbstractValue *owner, const char *name, const struct node *node,
                               bool called)
{
    AbstractValue *value = NULL;

    if (word_in(name, "__version__ version_info"))
        return &abstract_gate;
    if (owner->kind == ABSTRACT_MODULE || (owner->kind == ABSTRACT_EXTERNAL && !owner->vague))
        return module_attribute(walk, owner, name, node);
    if (owner->kind == ABSTRACT_CLASS || owner->kind == ABSTRACT_INSTANCE || owner->kind == ABSTRACT_SUPER)
        value = class_attribute(walk, owner, name, node);
    else if (owner->kind == ABSTRACT_SUBJECT || owner->kind == ABSTRACT_FOREIGN)
        value = memory_get(walk->memory, owner, name);
    /* For walk.c: another method may yet set it. */
    if (owner->kind == ABSTRACT_INSTANCE && (!value || value == &abstract_unknown) && !called && walk->frame->function)
        memory_gather(walk->memory, walk->frame->function->node, "unset",
                      ABSTRACT_NEW(walk, ABSTRACT_METHOD, .text = name, .inner = owner));
    value = value ? value : subject_attribute(walk, owner, name, node, called);
    if (value)
        return value;
    if (called || owner->kind == ABSTRACT_EXTERNAL || abstract_is_from(owner, "re"))
        return ABSTRACT_NEW(walk, ABSTRACT_METHOD, .text = name, .inner = owner);
    return &abstract_unknown;
}

AbstractValue *attribute_read(struct walk *walk, AbstractValue *owner, const char *name, const struct node *node,
                              bool called)
{
    AbstractValue *result = NULL;

    ABSTRACT_EACH (option, owner)
        if (option != &abstract_none)
            result = abstract_join(walk->memory, result, read_one(walk, option, name, node, called));
    return result ? result : read_one(walk, &abstract_unknown, name, node, called);
}
