/* Literals and operators. */
#include "runner/lint/walk/subject.h"

#include <stdlib.h>
#include <string.h>

enum { TEXT_BYTES_MAX = 64 << 10 };

void walk_note_skip(struct walk *walk)
{
    walk->frame->skipped = true;
    walk->notable++;
}

AbstractValue *text_join(struct walk *walk, AbstractValue *first, AbstractValue *second)
{
    AbstractValue *left = abstract_find(first, ABSTRACT_TEXT);
    bool is_exact = first->kind == ABSTRACT_TEXT && !first->vague && second->kind == ABSTRACT_TEXT && !second->vague;
    g_autoptr(GString) text = g_string_new(left ? left->text : " ");

    ABSTRACT_EACH (option, second)
        g_string_append(text, option->kind == ABSTRACT_TEXT && text->len < TEXT_BYTES_MAX ? option->text : " ");
    return ABSTRACT_NEW(walk, ABSTRACT_TEXT, .text = memory_copy(walk->memory, text->str, text->len + 1),
                        .vague = !is_exact);
}

static AbstractValue *read_constant(struct walk *walk, const struct node *node)
{
    if (node->kind == NODE_TEXT)
        return ABSTRACT_NEW(walk, ABSTRACT_TEXT, .text = node->text);
    if (g_ascii_isdigit(*node->text))
        return ABSTRACT_NEW(walk, ABSTRACT_NUMBER, .number = strtol(node->text, NULL, 10));
    return *node->text == 'N' ? &abstract_none : abstract_bool(*node->text == 'T');
}

static AbstractValue *read_formatted(struct walk *walk, const struct node *node)
{
    AbstractValue *text = NULL;

    NODE_EACH (child, node) {
        AbstractValue *part = walk_node(walk, child);
        text = text ? text_join(walk, text, part) : subject_as_text(walk, part);
    }
    return text ? text : &abstract_unknown;
}

static AbstractValue *read_sequence(struct walk *walk, const struct node *node)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    bool spreads = false;

    NODE_EACH (child, node)
        spreads |= child->kind == NODE_STARRED;
    NODE_EACH (child, node) {
        AbstractValue *item = walk_node(walk, child->kind == NODE_STARRED ? child->children : child);
        g_ptr_array_add(parts, (void *)(spreads && child->kind != NODE_STARRED ? sequence_new(walk, &item, 1) : item));
    }
    return (spreads ? sequence_concatenate : sequence_new)(walk, (AbstractValue **)parts->pdata, parts->len);
}

static AbstractValue *read_dict(struct walk *walk, const struct node *node)
{
    AbstractValue *dict = ABSTRACT_NEW(walk, ABSTRACT_DICT);

    for (size_t i = 0; i < node->children->count; i++) {
        const struct node *key_node = &node->children[0].children[i];
        AbstractValue *key = walk_node(walk, key_node);
        AbstractValue *value = walk_node(walk, &node->children[1].children[i]);

        if (key_node->kind == NODE_ABSENT)
            dict_merge(walk, dict, value);
        else
            container_write(walk, dict, key, value);
    }
    return dict;
}

static AbstractValue *read_element(struct walk *walk, const struct node *loop, const struct node *body,
                                   AbstractValue *item)
{
    name_assign(walk, loop->children, item ? item : &abstract_unknown);
    walk_node(walk, &loop->children[2]);
    if (body && body->kind == NODE_BLOCK)
        walk_node(walk, body->children);
    return body ? walk_node(walk, body->kind == NODE_BLOCK ? &body->children[1] : body) : NULL;
}

/* The elements of a comprehension, or the values if it makes a dict. */
static AbstractValue *read_elements(struct walk *walk, const struct node *loops, const struct node *body)
{
    AbstractValue *items[UNROLLED_MAX] = {NULL};

    NODE_EACH (loop, loops) {
        AbstractValue *source = walk_node(walk, &loop->children[1]);
        const struct node *own_body = loop == &loops->children[loops->count - 1] ? body : NULL;
        size_t notable = walk->notable;

        subject_note_text_use(walk, source, &loop->children[1]);
        if (loops->count == 1 && !loop->children[2].count && sequence_can_unroll(walk, source)) {
            for (size_t i = 0; i < source->count; i++)
                items[i] = read_element(walk, loop, body, source->items[i]);
            return sequence_new(walk, items, source->count);
        }
        items[0] = read_element(walk, loop, own_body, container_element(walk, source));
        if (notable != walk->notable && walk_may_descend(walk))
            read_element(walk, loop, own_body, container_element(walk, source));
    }
    return sequence_of(walk, items[0]);
}

static AbstractValue *read_comprehension(struct walk *walk, const struct node *node)
{
    AbstractValue *outer = walk->frame->scope;

    walk->frame->scope = ABSTRACT_NEW(walk, ABSTRACT_SCOPE, .scope = outer);
    AbstractValue *elements = read_elements(walk, &node->children[0], &node->children[1]);
    walk->frame->scope = outer;
    if (node->children[1].kind != NODE_BLOCK)
        return elements;
    AbstractValue *dict = ABSTRACT_NEW(walk, ABSTRACT_DICT);
    container_write(walk, dict, &abstract_unknown, container_element(walk, elements));
    return dict;
}

static AbstractValue *read_logical(struct walk *walk, const struct node *node)
{
    AbstractValue *decisive = abstract_bool(g_str_equal(node->text, "Or"));
    AbstractValue *result = NULL;

    NODE_EACH (child, node) {
        AbstractValue *operand = walk_node(walk, child);
        bool is_last = child == &node->children[node->count - 1];

        /* `"a" in x or "b"` is always true. */
        if (child->kind == NODE_TEXT && *child->text && child != node->children && child[-1].kind == NODE_COMPARE &&
            decisive->number)
            return &abstract_true;
        if (abstract_truth(operand) == decisive && !is_last)
            walk_note_skip(walk);
        if (operand == decisive)
            return operand;
        ABSTRACT_EACH (option, operand)
            if (is_last || abstract_truth(option) != abstract_bool(!decisive->number))
                result = abstract_join(walk->memory, result, option);
        if (abstract_truth(operand) == decisive)
            break;
    }
    return result;
}

static AbstractValue *combine(struct walk *walk, const struct node *node, AbstractValue *left, AbstractValue *right)
{
    AbstractValue *both[] = {left, right};

    if (g_str_equal(node->text, "BitOr") && (left->kind == ABSTRACT_DICT || right->kind == ABSTRACT_DICT)) {
        AbstractValue *dict = ABSTRACT_NEW(walk, ABSTRACT_DICT);

        dict_merge(walk, dict, left);
        dict_merge(walk, dict, right);
        return dict;
    }
    if (g_str_equal(node->text, "BitOr") && (abstract_is_type(left) || abstract_is_type(right)))
        return ABSTRACT_NEW(walk, ABSTRACT_TYPE, .text = "Union", .count = 2,
                            .items = memory_copy(walk->memory, both, sizeof both));
    if (!word_in(node->text, "Add Mod"))
        return &abstract_unknown;
    if (abstract_find(left, ABSTRACT_SEQUENCE) || (abstract_find(right, ABSTRACT_SEQUENCE) && *node->text == 'A'))
        return sequence_concatenate(walk, both, 2);
    if (*node->text == 'A') {
        subject_note_text_use(walk, left, node);
        subject_note_text_use(walk, right, node);
    }
    return abstract_find(left, ABSTRACT_TEXT) || abstract_find(right, ABSTRACT_TEXT) ? text_join(walk, left, right)
                                                                                     : &abstract_unknown;
}

static AbstractValue *read_binary(struct walk *walk, const struct node *node)
{
    AbstractValue *first = walk_node(walk, &node->children[0]);
    AbstractValue *second = walk_node(walk, &node->children[1]);

    if (node->kind == NODE_BINARY)
        return combine(walk, node, first, second);
    name_assign(walk, &node->children[1], combine(walk, node, second, first));
    return &abstract_unknown;
}

static AbstractValue *negate(AbstractValue *truth)
{
    return truth->kind == ABSTRACT_BOOL ? abstract_bool(!truth->number) : &abstract_unknown;
}

static AbstractValue *read_unary(struct walk *walk, const struct node *node)
{
    AbstractValue *operand = walk_node(walk, node->children);

    if (g_str_equal(node->text, "USub") && operand->kind == ABSTRACT_NUMBER && !operand->vague)
        return ABSTRACT_NEW(walk, ABSTRACT_NUMBER, .number = -operand->number);
    return g_str_equal(node->text, "Not") ? negate(abstract_truth(operand)) : &abstract_unknown;
}

/* Whether left >= right + margin. */
static AbstractValue *is_at_least(AbstractValue *left, AbstractValue *right, long margin)
{
    bool holds = left->number >= right->number + margin;

    if (left->kind != ABSTRACT_NUMBER || right->kind != ABSTRACT_NUMBER || (holds ? right : left)->vague)
        return &abstract_unknown;
    return abstract_bool(holds);
}

/* The truth of the comparison, without any "not" in it. */
static AbstractValue *compare(const char *sign, AbstractValue *left, AbstractValue *right)
{
    if (word_in(sign, "Is IsNot Eq NotEq") && right == &abstract_none)
        return abstract_is_opaque(left) || left->kind == ABSTRACT_EITHER ? &abstract_unknown
                                                                         : abstract_bool(left->kind == ABSTRACT_NONE);
    if (word_in(sign, "Eq NotEq") && left->kind == ABSTRACT_NUMBER && right->kind == ABSTRACT_NUMBER) {
        if (is_at_least(left, right, 1) == &abstract_true || is_at_least(right, left, 1) == &abstract_true)
            return &abstract_false;
        return left->vague || right->vague ? &abstract_unknown : &abstract_true;
    }
    if (word_in(sign, "Gt GtE"))
        return is_at_least(left, right, !sign[2]);
    return word_in(sign, "Lt LtE") ? is_at_least(right, left, !sign[2]) : &abstract_unknown;
}

static AbstractValue *read_comparison(struct walk *walk, const struct node *node)
{
    AbstractValue *left = walk_node(walk, &node->children[0]);
    AbstractValue *right = walk_node(walk, &node->children[1]);
    AbstractValue *truth = subject_compare(walk, node, left, right);

    truth = truth ? truth : compare(node->text, left, right);
    truth = strstr(node->text, "Not") ? negate(truth) : truth;
    for (size_t i = 2; i < node->count; i++)
        walk_node(walk, &node->children[i]);
    return node->count == 2 ? truth : &abstract_unknown;
}

static AbstractValue *read_subscript(struct walk *walk, const struct node *node)
{
    AbstractValue *owners = walk_node(walk, &node->children[0]);
    AbstractValue *key = walk_node(walk, &node->children[1]);
    AbstractValue *result = NULL;

    ABSTRACT_EACH (owner, owners) {
        AbstractValue *item = subject_subscript(walk, owner, key, node);

        if (owner->kind == ABSTRACT_EXTERNAL) {
            AbstractValue *list = key->kind == ABSTRACT_SEQUENCE ? key : sequence_new(walk, &key, 1);
            item = ABSTRACT_NEW(walk, ABSTRACT_TYPE, .text = owner->text, .count = list->count, .items = list->items);
            item = word_in(abstract_name(owner), "environ argv modules") ? &abstract_unknown : item;
        } else if (owner->kind == ABSTRACT_SEQUENCE && node->children[1].kind == NODE_OTHER) {
            item = sequence_of(walk, container_element(walk, owner));
        } else if (!item) {
            item = owner->kind == ABSTRACT_CLASS ? owner : container_read(walk, owner, key);
        }
        result = abstract_join(walk->memory, result, item);
    }
    return result;
}

static AbstractValue *read_reference(struct walk *walk, const struct node *node)
{
    AbstractValue *value = node->kind == NODE_NAME
                               ? name_read(walk, walk->frame->scope, node->text)
                               : attribute_read(walk, walk_node(walk, node->children), node->text, node, false);

    ABSTRACT_EACH (option, value)
        if (option->kind == ABSTRACT_CLASS || option->kind == ABSTRACT_FUNCTION)
            memory_keep(walk->memory, option->node, "used", &abstract_true);
    return value;
}

static AbstractValue *read_yield(struct walk *walk, const struct node *node)
{
    AbstractValue *value = walk_node(walk, node->children);

    walk->frame->yielded = abstract_join(walk->memory, walk->frame->yielded, value);
    return &abstract_unknown;
}

AbstractValue *walk_expression(struct walk *walk, const struct node *node)
{
    static AbstractValue *(*const readers[NODE_KINDS])(struct walk *, const struct node *) = {
        [NODE_NAME] = read_reference,      [NODE_ATTRIBUTE] = read_reference,
        [NODE_TEXT] = read_constant,       [NODE_CONSTANT] = read_constant,
        [NODE_FORMATTED] = read_formatted, [NODE_CALL] = call_read,
        [NODE_SUBSCRIPT] = read_subscript, [NODE_SEQUENCE] = read_sequence,
        [NODE_DICT] = read_dict,           [NODE_COMPREHENSION] = read_comprehension,
        [NODE_LOGICAL] = read_logical,     [NODE_BINARY] = read_binary,
        [NODE_AUGMENTED] = read_binary,    [NODE_UNARY] = read_unary,
        [NODE_COMPARE] = read_comparison,  [NODE_YIELD] = read_yield,
    };

    if (readers[node->kind])
        return readers[node->kind](walk, node);
    NODE_EACH (child, node)
        walk_node(walk, child);
    if (node->kind == NODE_OTHER && *node->text)
        name_write(walk, node->text, &abstract_unknown);
    return &abstract_unknown;
}
