/* Classes of the project, and their instances. */
#include "runner/lint/walk/schema.h"
#include "runner/lint/walk/subject.h"

AbstractValue *class_define(struct walk *walk, const struct node *node)
{
    AbstractValue *bases[ITEMS_MAX];
    struct frame *frame = walk->frame;
    struct frame outer = *frame;
    size_t count = 0;
    long ancestors = 1;

    NODE_EACH (written, &node->children[PART_BASES]) {
        AbstractValue *either = walk_node(walk, written);
        AbstractValue *base = abstract_find(either, ABSTRACT_CLASS);

        /* Counted with repeats, which bounds every search of the bases. */
        if (count < ITEMS_MAX && ancestors + (base ? base->number : 0) < ITEMS_MAX * 4) {
            bases[count++] = base ? base : abstract_option(either, 0);
            ancestors += base ? base->number : 0;
        }
    }
    AbstractValue *class = ABSTRACT_NEW(walk, ABSTRACT_CLASS, .node = node, .number = ancestors, .count = count,
                                        .items = memory_copy(walk->memory, bases, count * sizeof *bases),
                                        .scope = ABSTRACT_NEW(walk, ABSTRACT_SCOPE, .scope = frame->scope));

    frame->scope = class->scope;
    frame->class = class;
    walk_node(walk, &node->children[PART_BODY]);
    frame->scope = outer.scope;
    frame->class = outer.class;
    name_write(walk, node->text, class);
    return class;
}

static AbstractValue *inherited_member(struct walk *walk, AbstractValue *class, const char *name)
{
    AbstractValue *member = NULL;

    for (size_t i = 0; i < class->count && !member; i++)
        member = class->items[i]->kind == ABSTRACT_CLASS ? class_member(walk, class->items[i], name) : NULL;
    return member;
}

AbstractValue *class_member(struct walk *walk, AbstractValue *class, const char *name)
{
    AbstractValue *member = memory_get(walk->memory, class->scope, name);

    return member ? member : inherited_member(walk, class, name);
}

bool class_extends(AbstractValue *class, const char *names)
{
    for (size_t i = 0; i < class->count; i++) {
        AbstractValue *base = class->items[i];

        if (base->kind == ABSTRACT_CLASS ? class_extends(base, names) : word_in(abstract_name(base), names))
            return true;
    }
    return false;
}

static AbstractValue *bind_member(struct walk *walk, AbstractValue *member, AbstractValue *self,
                                  const struct node *node)
{
    if (member->kind != ABSTRACT_FUNCTION || member->inner || function_is_decorated(member->node, "staticmethod"))
        return member;
    if (function_is_decorated(member->node, "classmethod"))
        self = self->kind == ABSTRACT_INSTANCE ? self->inner : self;
    else if (self->kind != ABSTRACT_INSTANCE)
        return member;
    AbstractValue *bound =
        ABSTRACT_NEW(walk, ABSTRACT_FUNCTION, .node = member->node, .scope = member->scope, .inner = self);

    if (function_is_decorated(member->node, "setter deleter abstractmethod"))
        return &abstract_unknown;
    return function_is_decorated(member->node, "property cached_property") ? call_with(walk, bound, node, NULL) : bound;
}

AbstractValue *class_attribute(struct walk *walk, AbstractValue *owner, const char *name, const struct node *node)
{
    AbstractValue *self = owner->kind == ABSTRACT_SUPER ? owner->inner : owner;
    AbstractValue *own = owner->kind == ABSTRACT_INSTANCE ? memory_get(walk->memory, owner, name) : NULL;
    AbstractValue *members = NULL;
    AbstractValue *result = NULL;

    if (own)
        return own;
    if (owner->kind == ABSTRACT_SUPER)
        members = inherited_member(walk, owner->scope, name);
    else if (owner->kind == ABSTRACT_CLASS || owner->kind == ABSTRACT_INSTANCE)
        members = class_member(walk, owner->kind == ABSTRACT_CLASS ? owner : owner->inner, name);
    ABSTRACT_EACH (member, members)
        result = abstract_join(walk->memory, result, bind_member(walk, member, self, node));
    return result;
}

/* As a dataclass or a Pydantic model does. */
static void fill_fields(struct walk *walk, AbstractValue *instance, const struct arguments *arguments)
{
    int position = 0;

    FIELD_EACH (field, walk, instance->inner) {
        AbstractValue *value = arguments_get(arguments, field->name, position++);
        AbstractValue *declared = class_member(walk, instance->inner, field->name);
        const struct arguments *options = declared && declared->kind == ABSTRACT_FOREIGN ? declared->arguments : NULL;
        AbstractValue *factory = options ? arguments_get(options, "default_factory", -1) : NULL;

        if (!value && factory)
            value = call_with(walk, factory, field->node, NULL);
        else if (!value && declared && !abstract_is_opaque(declared))
            continue;
        if (!value || value == &abstract_unknown || abstract_truth(value)->kind == ABSTRACT_BOOL)
            value = value && value->kind >= ABSTRACT_FUNCTION
                        ? value
                        : annotation_sample(walk, field->scope, &field->node->children[2]);
        memory_set(walk->memory, instance, field->name, value);
    }
}

static AbstractValue *initialise(struct walk *walk, AbstractValue *instance, const struct arguments *arguments)
{
    AbstractValue *constructor = class_attribute(walk, instance, "__init__", arguments->call);
    AbstractValue *after = class_attribute(walk, instance, "__post_init__", arguments->call);

    if (constructor)
        call_value(walk, constructor, arguments);
    else
        fill_fields(walk, instance, arguments);
    if (after && !constructor)
        call_value(walk, after, &(struct arguments){.call = arguments->call});
    return instance;
}

AbstractValue *class_call(struct walk *walk, AbstractValue *class, const struct arguments *arguments)
{
    if (class_extends(class, "Protocol") || !walk_may_descend(walk))
        return &abstract_unknown;
    return initialise(walk, ABSTRACT_NEW(walk, ABSTRACT_INSTANCE, .inner = class), arguments);
}

AbstractValue *class_sample(struct walk *walk, AbstractValue *class)
{
    AbstractValue *instance = memory_get(walk->memory, class, "sample");

    if (instance || !walk_may_descend(walk))
        return instance ? instance : &abstract_unknown;
    instance = ABSTRACT_NEW(walk, ABSTRACT_INSTANCE, .inner = class);
    memory_set(walk->memory, class, "sample", instance);
    return initialise(walk, instance, &(struct arguments){.open = true});
}

static AbstractValue *sample_of(struct walk *walk, AbstractValue *type)
{
    const char *name = abstract_name(type);

    if (type->kind == ABSTRACT_TYPE && type->count && word_in(name, "Optional Union Annotated"))
        return sample_of(walk, type->items[type->count > 1 && type->items[0] == &abstract_none]);
    if (type->kind == ABSTRACT_CLASS)
        return class_extends(type, "Protocol ABC Enum StrEnum") ? &abstract_unknown : class_sample(walk, type);
    if (type->kind != ABSTRACT_EXTERNAL)
        return &abstract_unknown;
    AbstractValue *sample = subject_sample(walk, type);
    if (sample)
        return sample;
    if (type->vague || abstract_is_from(type, "typing") || abstract_is_from(type, subject_package))
        return &abstract_unknown;
    return ABSTRACT_NEW(walk, ABSTRACT_FOREIGN, .text = type->text);
}

AbstractValue *annotation_sample(struct walk *walk, AbstractValue *scope, const struct node *annotation)
{
    if (annotation->kind == NODE_ABSENT || word_in(annotation->text, "str int bool float None"))
        return &abstract_unknown;
    return sample_of(walk, abstract_option(schema_read_type(walk, scope, annotation), 0));
}
