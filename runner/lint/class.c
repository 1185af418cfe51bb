/* Classes of the project, and their instances. */
#include "runner/lint/mellea.h"
#include "runner/lint/schema.h"

const struct thing *class_define(struct walk *walk, const struct node *node)
{
    const struct thing *bases[ITEMS_MAX];
    struct frame *frame = walk->frame;
    struct frame outer = *frame;
    size_t count = 0;
    long ancestors = 1;

    NODE_EACH (written, &node->children[PART_BASES]) {
        const struct thing *either = walk_node(walk, written);
        const struct thing *base = thing_find(either, THING_CLASS);

        /* Counted with repeats, which bounds every search of the bases. */
        if (count < ITEMS_MAX && ancestors + (base ? base->number : 0) < ITEMS_MAX * 4) {
            bases[count++] = base ? base : thing_option(either, 0);
            ancestors += base ? base->number : 0;
        }
    }
    const struct thing *class = THING_NEW(walk->memory, THING_CLASS, .node = node, .number = ancestors, .count = count,
                                          .items = memory_copy(walk->memory, bases, count * sizeof *bases),
                                          .scope = THING_NEW(walk->memory, THING_SCOPE, .scope = frame->scope));

    frame->scope = class->scope;
    frame->class = class;
    walk_node(walk, &node->children[PART_BODY]);
    frame->scope = outer.scope;
    frame->class = outer.class;
    name_write(walk, node->text, class);
    return class;
}

static const struct thing *inherited_member(struct walk *walk, const struct thing *class, const char *name)
{
    const struct thing *member = NULL;

    for (size_t i = 0; i < class->count && !member; i++)
        member = class->items[i]->kind == THING_CLASS ? class_member(walk, class->items[i], name) : NULL;
    return member;
}

const struct thing *class_member(struct walk *walk, const struct thing *class, const char *name)
{
    const struct thing *member = memory_get(walk->memory, class->scope, name);

    return member ? member : inherited_member(walk, class, name);
}

bool class_extends(const struct thing *class, const char *names)
{
    for (size_t i = 0; i < class->count; i++) {
        const struct thing *base = class->items[i];

        if (base->kind == THING_CLASS ? class_extends(base, names) : word_in(thing_name(base), names))
            return true;
    }
    return false;
}

static const struct thing *bind_member(struct walk *walk, const struct thing *member, const struct thing *self,
                                       const struct node *node)
{
    if (member->kind != THING_FUNCTION || member->inner || function_is_decorated(member->node, "staticmethod"))
        return member;
    if (function_is_decorated(member->node, "classmethod"))
        self = self->kind == THING_INSTANCE ? self->inner : self;
    else if (self->kind != THING_INSTANCE)
        return member;
    const struct thing *bound =
        THING_NEW(walk->memory, THING_FUNCTION, .node = member->node, .scope = member->scope, .inner = self);

    if (function_is_decorated(member->node, "setter deleter abstractmethod"))
        return &thing_unknown;
    return function_is_decorated(member->node, "property cached_property") ? call_with(walk, bound, node, NULL) : bound;
}

const struct thing *class_attribute(struct walk *walk, const struct thing *owner, const char *name,
                                    const struct node *node)
{
    const struct thing *self = owner->kind == THING_SUPER ? owner->inner : owner;
    const struct thing *own = owner->kind == THING_INSTANCE ? memory_get(walk->memory, owner, name) : NULL;
    const struct thing *members = NULL;
    const struct thing *result = NULL;

    if (own)
        return own;
    if (owner->kind == THING_SUPER)
        members = inherited_member(walk, owner->scope, name);
    else if (owner->kind == THING_CLASS || owner->kind == THING_INSTANCE)
        members = class_member(walk, owner->kind == THING_CLASS ? owner : owner->inner, name);
    THING_EACH (member, members)
        result = thing_join(walk->memory, result, bind_member(walk, member, self, node));
    return result;
}

/* As a dataclass or a Pydantic model does. */
static void fill_fields(struct walk *walk, const struct thing *instance, const struct arguments *arguments)
{
    g_autoptr(GArray) fields = schema_fields(walk, instance->inner);

    for (size_t i = 0; i < fields->len; i++) {
        const struct field *field = &g_array_index(fields, struct field, i);
        const struct thing *thing = arguments_get(arguments, field->name, (int)i);
        const struct thing *declared = class_member(walk, instance->inner, field->name);
        const struct arguments *options = declared && declared->kind == THING_FOREIGN ? declared->arguments : NULL;
        const struct thing *factory = options ? arguments_get(options, "default_factory", -1) : NULL;

        if (!thing && factory)
            thing = call_with(walk, factory, field->node, NULL);
        else if (!thing && declared && !thing_is_opaque(declared))
            continue;
        if (!thing || thing == &thing_unknown || thing_truth(thing)->kind == THING_BOOL)
            thing = thing && thing->kind >= THING_FUNCTION
                        ? thing
                        : annotation_sample(walk, field->scope, &field->node->children[2]);
        memory_set(walk->memory, instance, field->name, thing);
    }
}

static void initialise(struct walk *walk, const struct thing *instance, const struct arguments *arguments)
{
    const struct thing *constructor = class_attribute(walk, instance, "__init__", arguments->call);
    const struct thing *after = class_attribute(walk, instance, "__post_init__", arguments->call);

    if (constructor) {
        call_thing(walk, constructor, arguments);
        return;
    }
    fill_fields(walk, instance, arguments);
    if (after)
        call_thing(walk, after, &(struct arguments){.call = arguments->call});
}

const struct thing *class_call(struct walk *walk, const struct thing *class, const struct arguments *arguments)
{
    const struct thing *instance = THING_NEW(walk->memory, THING_INSTANCE, .inner = class);

    if (class_extends(class, "ChatContext"))
        return THING_NEW(walk->memory, THING_CONTEXT);
    if (class_extends(class, "Requirement") && !class_member(walk, class, "__init__") && arguments->call)
        return mellea_call(walk, THING_NEW(walk->memory, THING_EXTERNAL, .text = "mellea.Requirement"), arguments);
    if (class_extends(class, "Protocol") || !walk_may_descend(walk))
        return &thing_unknown;
    initialise(walk, instance, arguments);
    return instance;
}

const struct thing *class_sample(struct walk *walk, const struct thing *class)
{
    const struct thing *instance = memory_get(walk->memory, class, "sample");

    if (instance || !walk_may_descend(walk))
        return instance ? instance : &thing_unknown;
    instance = THING_NEW(walk->memory, THING_INSTANCE, .inner = class);
    memory_set(walk->memory, class, "sample", instance);
    initialise(walk, instance, &(struct arguments){.open = true});
    return instance;
}

static const struct thing *sample_of(struct walk *walk, const struct thing *type)
{
    const char *name = thing_name(type);

    if (type->kind == THING_TYPE && type->count && word_in(name, "Optional Union Annotated"))
        return sample_of(walk, type->items[type->count > 1 && type->items[0] == &thing_none]);
    if (type->kind == THING_CLASS)
        return class_extends(type, "Protocol ABC Enum StrEnum") ? &thing_unknown : class_sample(walk, type);
    if (type->kind != THING_EXTERNAL)
        return &thing_unknown;
    if (g_str_equal(name, "MelleaSession"))
        return THING_NEW(walk->memory, THING_SESSION);
    if (g_str_equal(name, "ChatContext") && thing_is_from(type, "mellea"))
        return THING_NEW(walk->memory, THING_CONTEXT);
    if (type->vague || thing_is_from(type, "typing") || thing_is_from(type, "mellea"))
        return &thing_unknown;
    return THING_NEW(walk->memory, THING_FOREIGN, .text = type->text);
}

const struct thing *annotation_sample(struct walk *walk, const struct thing *scope, const struct node *annotation)
{
    if (annotation->kind == NODE_ABSENT || word_in(annotation->text, "str int bool float None"))
        return &thing_unknown;
    return sample_of(walk, thing_option(schema_read_type(walk, scope, annotation), 0));
}
