#include "runner/lint/walk/schema.h"

enum { NESTING_MAX = 4 };

static const char lists[] = "list List Sequence MutableSequence Iterable set Set frozenset FrozenSet conlist conset";

/* A subclass's field takes the place of the one that it overrides. */
static void add_field(GArray *fields, struct schema_field field)
{
    size_t i = 0;

    while (i < fields->len && !g_str_equal(g_array_index(fields, struct schema_field, i).name, field.name))
        i++;
    g_array_set_size(fields, MAX(fields->len, i + 1));
    g_array_index(fields, struct schema_field, i) = field;
}

static void add_fields(AbstractValue *class, GArray *fields)
{
    if (!class || class->kind != ABSTRACT_CLASS)
        return;
    for (size_t i = class->count; i > 0; i--)
        add_fields(class->items[i - 1], fields);
    NODE_EACH (statement, &class->node->children[PART_BODY]) {
        if (statement->kind != NODE_ANNOTATED)
            continue;
        const char *name = statement->children[1].text;
        const struct node *annotation = &statement->children[2];

        if (*name != '_' && !g_str_equal(name, "model_config") &&
            !g_str_equal((annotation->kind == NODE_SUBSCRIPT ? annotation->children : annotation)->text, "ClassVar"))
            add_field(fields, (struct schema_field){name, statement, class->scope});
    }
}

GArray *schema_fields(struct walk *walk, AbstractValue *schema)
{
    GArray *fields = g_array_new(false, false, sizeof(struct schema_field));

    add_fields(schema, fields);
    walk->clock += fields->len;
    return fields;
}

bool schema_has_member(struct walk *walk, AbstractValue *schema, const char *name)
{
    FIELD_EACH (field, walk, schema)
        if (g_str_equal(field->name, name))
            return true;
    return schema && schema->kind == ABSTRACT_CLASS && class_member(walk, schema, name);
}

AbstractValue *schema_read_type(struct walk *walk, AbstractValue *scope, const struct node *annotation)
{
    unsigned guards = walk->guards;

    walk->guards |= GUARD_IMPORT;
    AbstractValue *type = walk_node_in(walk, scope, annotation);
    walk->guards = guards;
    return type;
}

AbstractValue *field_type(struct walk *walk, const struct schema_field *field)
{
    /* In `date: date | None = None`, the annotation does not mean the field. */
    AbstractValue *scope = field->scope;
    AbstractValue *shadow = memory_get(walk->memory, scope, field->name);

    memory_keep(walk->memory, scope, field->name, NULL);
    AbstractValue *type = schema_read_type(walk, scope, &field->node->children[2]);
    memory_keep(walk->memory, scope, field->name, shadow);
    return type;
}

static bool has_list(struct walk *walk, AbstractValue *type, unsigned nesting)
{
    g_autoptr(GArray) fields = nesting < NESTING_MAX ? schema_fields(walk, type) : NULL;

    if (type->kind != ABSTRACT_CLASS && word_in(abstract_name(type), lists))
        return true;
    if (type->kind == ABSTRACT_FOREIGN)
        return text_mentions(type->text, "conlist|conset");
    if (type->kind == ABSTRACT_TYPE && word_in(abstract_name(type), "tuple Tuple") && type->count == 2 &&
        type->items[1] == &abstract_unknown)
        return true;
    for (size_t i = 0; nesting < NESTING_MAX * 2 && i < type->count; i++)
        if (type->items[i]->kind != ABSTRACT_CLASS || type->kind != ABSTRACT_CLASS)
            if (has_list(walk, type->items[i], nesting + 1))
                return true;
    for (size_t i = 0; fields && i < fields->len; i++)
        if (has_list(walk, field_type(walk, &g_array_index(fields, struct schema_field, i)), nesting + 1))
            return true;
    return false;
}

bool schema_has_list(struct walk *walk, AbstractValue *schema)
{
    return has_list(walk, schema, 0);
}

AbstractValue *schema_core(AbstractValue *type)
{
    while (type->kind == ABSTRACT_TYPE && type->count) {
        const char *name = abstract_name(type);
        bool is_optional = g_str_equal(name, "Union") && type->count == 2 && type->items[1] == &abstract_none;

        if (!is_optional && !word_in(name, lists) && !word_in(name, "Optional Annotated"))
            break;
        type = type->items[0];
    }
    return type;
}

bool schema_differs(AbstractValue *a, AbstractValue *b)
{
    a = schema_core(a);
    b = schema_core(b);
    if (!(abstract_is_type(a) || a->kind == ABSTRACT_TEXT) || !(abstract_is_type(b) || b->kind == ABSTRACT_TEXT))
        return false;
    /* One class may be imported by two routes, of which only one is found. */
    if (a->kind != b->kind)
        return !g_str_equal(abstract_name(a), abstract_name(b));
    if (a->kind == ABSTRACT_CLASS)
        return a->node != b->node;
    if (a->kind == ABSTRACT_TEXT)
        return !g_str_equal(a->text, b->text);
    for (size_t i = 0; i < a->count && i < b->count; i++)
        if (schema_differs(a->items[i], b->items[i]))
            return true;
    return a->count != b->count || g_ascii_strcasecmp(abstract_name(a), abstract_name(b)) != 0;
}

static bool allows_none(AbstractValue *type)
{
    const char *name = type->kind == ABSTRACT_TYPE ? abstract_name(type) : "";

    for (size_t i = 0; word_in(name, "Union Annotated") && i < (*name == 'A' ? MIN(type->count, 1) : type->count); i++)
        if (allows_none(type->items[i]))
            return true;
    return type == &abstract_none || g_str_equal(name, "Optional");
}

bool field_is_optional(struct walk *walk, const struct schema_field *field)
{
    return allows_none(field_type(walk, field));
}

static AbstractValue *option_in(AbstractValue *value, const char *name)
{
    if (value && value->kind == ABSTRACT_FOREIGN && value->arguments)
        return arguments_get(value->arguments, name, -1);
    for (size_t i = 0; value && value->kind == ABSTRACT_TYPE && i < value->count; i++) {
        AbstractValue *option = option_in(value->items[i], name);
        if (option)
            return option;
    }
    return NULL;
}

AbstractValue *field_option(struct walk *walk, const struct schema_field *field, const char *name)
{
    AbstractValue *option = option_in(memory_get(walk->memory, field->scope, field->name), name);

    return option ? option : option_in(field_type(walk, field), name);
}

bool field_has_default(struct walk *walk, const struct schema_field *field)
{
    const struct node *value = field->node->children;
    bool is_field = value->kind == NODE_CALL && word_in(value->children->text, "Field field");
    const struct node *first = is_field && value->count > 1 ? &value->children[1] : NULL;

    /* Field(...) has none. */
    if (is_field ? first && first->kind != NODE_KEYWORD && first->kind != NODE_OTHER : value->kind != NODE_ABSENT)
        return true;
    return field_option(walk, field, "default") || field_option(walk, field, "default_factory");
}
