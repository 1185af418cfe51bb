/* Literals and operators. */
#include "runner/lint/mellea.h"

#include <stdlib.h>
#include <string.h>

enum { TEXT_BYTES_MAX = 64 << 10 };

void walk_note_skip(struct walk *walk)
{
    walk->frame->skipped = true;
    walk->notable++;
}

const struct thing *text_join(struct walk *walk, const struct thing *first, const struct thing *second)
{
    const struct thing *left = thing_find(first, THING_TEXT);
    bool is_exact = first->kind == THING_TEXT && !first->vague && second->kind == THING_TEXT && !second->vague;
    g_autoptr(GString) text = g_string_new(left ? left->text : " ");

    THING_EACH (option, second)
        g_string_append(text, option->kind == THING_TEXT && text->len < TEXT_BYTES_MAX ? option->text : " ");
    return THING_NEW(walk->memory, THING_TEXT, .text = memory_copy(walk->memory, text->str, text->len + 1),
                     .vague = !is_exact);
}

static const struct thing *read_constant(struct walk *walk, const struct node *node)
{
    if (g_ascii_isdigit(*node->text))
        return THING_NEW(walk->memory, THING_NUMBER, .number = strtol(node->text, NULL, 10));
    return *node->text == 'N' ? &thing_none : thing_bool(*node->text == 'T');
}

static const struct thing *read_formatted(struct walk *walk, const struct node *node)
{
    const struct thing *text = NULL;

    NODE_EACH (child, node) {
        const struct thing *part = walk_node(walk, child);
        text = text ? text_join(walk, text, part) : mellea_as_text(walk, part);
    }
    return text ? text : &thing_unknown;
}

static const struct thing *read_sequence(struct walk *walk, const struct node *node)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    bool spreads = false;

    NODE_EACH (child, node)
        spreads |= child->kind == NODE_STARRED;
    NODE_EACH (child, node) {
        const struct thing *item = walk_node(walk, child->kind == NODE_STARRED ? child->children : child);
        g_ptr_array_add(parts, (void *)(spreads && child->kind != NODE_STARRED ? sequence_new(walk, &item, 1) : item));
    }
    return (spreads ? sequence_concatenate : sequence_new)(walk, (const struct thing **)parts->pdata, parts->len);
}

static const struct thing *read_dict(struct walk *walk, const struct node *node)
{
    const struct thing *dict = THING_NEW(walk->memory, THING_DICT);

    for (size_t i = 0; i < node->children->count; i++) {
        const struct node *key_node = &node->children[0].children[i];
        const struct thing *key = walk_node(walk, key_node);
        const struct thing *thing = walk_node(walk, &node->children[1].children[i]);

        if (key_node->kind == NODE_ABSENT)
            dict_merge(walk, dict, thing);
        else
            container_write(walk, dict, key, thing);
    }
    return dict;
}

static const struct thing *read_element(struct walk *walk, const struct node *loop, const struct node *body,
                                        const struct thing *item)
{
    name_assign(walk, loop->children, item ? item : &thing_unknown);
    walk_node(walk, &loop->children[2]);
    if (body && body->kind == NODE_BLOCK)
        walk_node(walk, body->children);
    return body ? walk_node(walk, body->kind == NODE_BLOCK ? &body->children[1] : body) : NULL;
}

/* The elements of a comprehension, or the values if it makes a dict. */
static const struct thing *read_elements(struct walk *walk, const struct node *loops, const struct node *body)
{
    const struct thing *items[UNROLLED_MAX] = {NULL};

    NODE_EACH (loop, loops) {
        const struct thing *source = walk_node(walk, &loop->children[1]);
        const struct node *own_body = loop == &loops->children[loops->count - 1] ? body : NULL;
        size_t notable = walk->notable;

        mellea_note_text_use(walk, source, &loop->children[1]);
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

static const struct thing *read_comprehension(struct walk *walk, const struct node *node)
{
    const struct thing *outer = walk->frame->scope;

    walk->frame->scope = THING_NEW(walk->memory, THING_SCOPE, .scope = outer);
    const struct thing *elements = read_elements(walk, &node->children[0], &node->children[1]);
    walk->frame->scope = outer;
    if (node->children[1].kind != NODE_BLOCK)
        return elements;
    const struct thing *dict = THING_NEW(walk->memory, THING_DICT);
    container_write(walk, dict, &thing_unknown, container_element(walk, elements));
    return dict;
}

static const struct thing *read_logical(struct walk *walk, const struct node *node)
{
    const struct thing *decisive = thing_bool(g_str_equal(node->text, "Or"));
    const struct thing *result = NULL;

    NODE_EACH (child, node) {
        const struct thing *operand = walk_node(walk, child);
        bool is_last = child == &node->children[node->count - 1];

        /* `"a" in x or "b"` is always true. */
        if (child->kind == NODE_TEXT && *child->text && child != node->children && child[-1].kind == NODE_COMPARE &&
            decisive->number)
            return &thing_true;
        if (thing_truth(operand) == decisive && !is_last)
            walk_note_skip(walk);
        if (operand == decisive)
            return operand;
        THING_EACH (option, operand)
            if (is_last || thing_truth(option) != thing_bool(!decisive->number))
                result = thing_join(walk->memory, result, option);
        if (thing_truth(operand) == decisive)
            break;
    }
    return result;
}

static bool is_type(const struct thing *thing)
{
    return thing->kind == THING_EXTERNAL || thing->kind == THING_CLASS || thing->kind == THING_TYPE;
}

static const struct thing *combine(struct walk *walk, const struct node *node, const struct thing *left,
                                   const struct thing *right)
{
    const struct thing *both[] = {left, right};

    if (g_str_equal(node->text, "BitOr") && (left->kind == THING_DICT || right->kind == THING_DICT)) {
        const struct thing *dict = THING_NEW(walk->memory, THING_DICT);

        dict_merge(walk, dict, left);
        dict_merge(walk, dict, right);
        return dict;
    }
    if (g_str_equal(node->text, "BitOr") && (is_type(left) || is_type(right)))
        return THING_NEW(walk->memory, THING_TYPE, .text = "Union", .count = 2,
                         .items = memory_copy(walk->memory, both, sizeof both));
    if (!word_in(node->text, "Add Mod"))
        return &thing_unknown;
    if (thing_find(left, THING_SEQUENCE) || (thing_find(right, THING_SEQUENCE) && *node->text == 'A'))
        return sequence_concatenate(walk, both, 2);
    if (*node->text == 'A') {
        mellea_note_text_use(walk, left, node);
        mellea_note_text_use(walk, right, node);
    }
    return thing_find(left, THING_TEXT) || thing_find(right, THING_TEXT) ? text_join(walk, left, right)
                                                                         : &thing_unknown;
}

static const struct thing *read_binary(struct walk *walk, const struct node *node)
{
    const struct thing *first = walk_node(walk, &node->children[0]);
    const struct thing *second = walk_node(walk, &node->children[1]);

    if (node->kind == NODE_BINARY)
        return combine(walk, node, first, second);
    name_assign(walk, &node->children[1], combine(walk, node, second, first));
    return &thing_unknown;
}

static const struct thing *negate(const struct thing *truth)
{
    return truth->kind == THING_BOOL ? thing_bool(!truth->number) : &thing_unknown;
}

static const struct thing *read_unary(struct walk *walk, const struct node *node)
{
    const struct thing *operand = walk_node(walk, node->children);

    if (g_str_equal(node->text, "USub") && operand->kind == THING_NUMBER && !operand->vague)
        return THING_NEW(walk->memory, THING_NUMBER, .number = -operand->number);
    return g_str_equal(node->text, "Not") ? negate(thing_truth(operand)) : &thing_unknown;
}

static const struct thing *is_none(const struct walk *walk, const struct thing *thing)
{
    if (thing_is_opaque(thing) || thing->kind == THING_EITHER || (thing->kind == THING_REPLY && !walk->trial))
        return &thing_unknown;
    return thing_bool(thing->kind == THING_NONE);
}

/* Whether left >= right + margin. */
static const struct thing *is_at_least(const struct thing *left, const struct thing *right, long margin)
{
    bool holds = left->number >= right->number + margin;

    if (left->kind != THING_NUMBER || right->kind != THING_NUMBER || (holds ? right : left)->vague)
        return &thing_unknown;
    return thing_bool(holds);
}

static const struct thing *compare(struct walk *walk, const struct node *node, const struct thing *left,
                                   const struct thing *right)
{
    const char *sign = node->text;
    const struct thing *truth = &thing_unknown;

    if (word_in(sign, "In NotIn")) {
        mellea_note_text_use(walk, right, node);
        if (right->kind == THING_TEXT || (right->kind == THING_SEQUENCE && right->count))
            mellea_note_text_use(walk, left, node);
        truth = mellea_reply_contains(walk, right, left);
    } else if (word_in(sign, "Is IsNot Eq NotEq") && right == &thing_none) {
        truth = is_none(walk, left);
    } else if (word_in(sign, "Is IsNot Eq NotEq") && left->kind == THING_TYPE && left->inner) {
        truth = mellea_is_instance(left->inner, right);
    } else if (word_in(sign, "Eq NotEq") && left->kind == THING_REPLY && left == right) {
        truth = &thing_true;
    } else if (word_in(sign, "Eq NotEq") && right->kind == THING_TEXT && !right->vague && !*right->text &&
               mellea_reply_length(walk, left)) {
        truth = &thing_false;
    } else if (word_in(sign, "Eq NotEq") && left->kind == THING_NUMBER && right->kind == THING_NUMBER) {
        if (is_at_least(left, right, 1) == &thing_true || is_at_least(right, left, 1) == &thing_true)
            truth = &thing_false;
        else if (!left->vague && !right->vague)
            truth = &thing_true;
    } else if (word_in(sign, "Eq NotEq") && (left->kind == THING_TEXT || right->kind == THING_TEXT)) {
        mellea_note_text_use(walk, left->kind == THING_TEXT ? right : left, node);
    } else if (word_in(sign, "Gt GtE")) {
        truth = is_at_least(left, right, !sign[2]);
    } else if (word_in(sign, "Lt LtE")) {
        truth = is_at_least(right, left, !sign[2]);
    }
    return strstr(sign, "Not") ? negate(truth) : truth;
}

static const struct thing *read_comparison(struct walk *walk, const struct node *node)
{
    const struct thing *left = walk_node(walk, &node->children[0]);
    const struct thing *truth = compare(walk, node, left, walk_node(walk, &node->children[1]));

    for (size_t i = 2; i < node->count; i++)
        walk_node(walk, &node->children[i]);
    return node->count == 2 ? truth : &thing_unknown;
}

static const struct thing *read_subscript(struct walk *walk, const struct node *node)
{
    const struct thing *owners = walk_node(walk, &node->children[0]);
    const struct thing *key = walk_node(walk, &node->children[1]);
    const struct thing *result = NULL;

    THING_EACH (owner, owners) {
        const struct thing *item = owner;

        if (owner->kind == THING_EXTERNAL) {
            const struct thing *list = key->kind == THING_SEQUENCE ? key : sequence_new(walk, &key, 1);
            item = THING_NEW(walk->memory, THING_TYPE, .text = owner->text, .count = list->count, .items = list->items);
            item = word_in(thing_name(owner), "environ argv modules") ? &thing_unknown : item;
        } else if (owner->request) {
            item = mellea_subscript(walk, owner, key, node);
        } else if (owner->kind == THING_SEQUENCE && node->children[1].kind == NODE_OTHER) {
            item = sequence_of(walk, container_element(walk, owner));
        } else if (owner->kind != THING_CLASS) {
            item = container_read(walk, owner, key);
        }
        result = thing_join(walk->memory, result, item);
    }
    return result;
}

static const struct thing *note_use(struct walk *walk, const struct thing *thing)
{
    THING_EACH (option, thing)
        if (option->kind == THING_CLASS || option->kind == THING_FUNCTION)
            memory_keep(walk->memory, option->node, "used", &thing_true);
    return thing;
}

const struct thing *walk_expression(struct walk *walk, const struct node *node)
{
    switch (node->kind) {
    case NODE_NAME:
        return note_use(walk, name_read(walk, walk->frame->scope, node->text));
    case NODE_ATTRIBUTE:
        return note_use(walk, attribute_read(walk, walk_node(walk, node->children), node->text, node, false));
    case NODE_TEXT:
        return THING_NEW(walk->memory, THING_TEXT, .text = node->text);
    case NODE_CONSTANT:
        return read_constant(walk, node);
    case NODE_FORMATTED:
        return read_formatted(walk, node);
    case NODE_CALL:
        return call_read(walk, node);
    case NODE_SUBSCRIPT:
        return read_subscript(walk, node);
    case NODE_SEQUENCE:
        return read_sequence(walk, node);
    case NODE_DICT:
        return read_dict(walk, node);
    case NODE_COMPREHENSION:
        return read_comprehension(walk, node);
    case NODE_LOGICAL:
        return read_logical(walk, node);
    case NODE_BINARY:
    case NODE_AUGMENTED:
        return read_binary(walk, node);
    case NODE_UNARY:
        return read_unary(walk, node);
    case NODE_COMPARE:
        return read_comparison(walk, node);
    case NODE_YIELD: {
        const struct thing *thing = walk_node(walk, node->children);
        walk->frame->yielded = thing_join(walk->memory, walk->frame->yielded, thing);
        return &thing_unknown;
    }
    default:
        NODE_EACH (child, node)
            walk_node(walk, child);
        if (node->kind == NODE_OTHER && *node->text)
            name_write(walk, node->text, &thing_unknown);
        return &thing_unknown;
    }
}
