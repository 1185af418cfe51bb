#include "runner/promptfoo/template/template_tree.h"

#include "runner/promptfoo/template/coerce.h"
#include "runner/promptfoo/template/template.h"
#include "runner/promptfoo/template/template_scan.h"

/* After an error the scanner gives only TOKEN_END, so every rule unwinds by itself and still returns a node. */
struct parser {
    struct scanner scanner;
    unsigned depth;
};

static struct node *parse_expression(struct parser *parser);
static struct node *parse_block(struct parser *parser);

void node_free(struct node *node)
{
    if (!node)
        return;
    value_unref(node->name);
    g_ptr_array_unref(node->children);
    g_free(node);
}

const struct node *node_child(const struct node *node, size_t index)
{
    return index < node->children->len ? node->children->pdata[index] : NULL;
}

static struct node *node_new_take(enum node_kind kind, struct value *name)
{
    struct node *node = g_new(struct node, 1);

    *node = (struct node){kind, name, g_ptr_array_new_with_free_func((GDestroyNotify)node_free), 0};
    return node;
}

static bool check_depth(struct parser *parser, unsigned depth)
{
    if (depth > TEMPLATE_DEPTH_MAX)
        scanner_fail(&parser->scanner, "nested more than %d levels deep", TEMPLATE_DEPTH_MAX);
    return depth <= TEMPLATE_DEPTH_MAX;
}

static struct node *add(struct parser *parser, struct node *parent, struct node *child)
{
    g_ptr_array_add(parent->children, child);
    parent->height = MAX(parent->height, child->height + 1);
    check_depth(parser, parent->height);
    return parent;
}

static struct node *nested(struct parser *parser, struct node *(*rule)(struct parser *parser))
{
    struct node *node = check_depth(parser, ++parser->depth) ? rule(parser) : node_new_take(NODE_BLOCK, NULL);

    parser->depth--;
    return node;
}

static bool at(const struct parser *parser, const char *word)
{
    return scanner_at(&parser->scanner, word);
}

static bool accept(struct parser *parser, const char *word)
{
    return scanner_accept(&parser->scanner, word);
}

static void expect(struct parser *parser, const char *word)
{
    scanner_expect(&parser->scanner, word);
}

static struct value *take_token(struct parser *parser)
{
    struct value *token = value_ref(parser->scanner.token);

    scanner_advance(&parser->scanner);
    return token;
}

static struct value *take_name(struct parser *parser)
{
    if (parser->scanner.kind != TOKEN_NAME)
        scanner_fail_expecting(&parser->scanner, "a name");
    return take_token(parser);
}

/* Moves to the next of the items between brackets. Returns false after the closing one. */
static bool next_item(struct parser *parser, const char *closing, size_t count)
{
    if (accept(parser, closing))
        return false;
    if (count)
        expect(parser, ",");
    return !parser->scanner.error;
}

static struct node *parse_items(struct parser *parser, struct node *node, const char *closing)
{
    while (next_item(parser, closing, node->children->len))
        add(parser, node, parse_expression(parser));
    return node;
}

static struct node *parse_map(struct parser *parser)
{
    struct node *map = node_new_take(NODE_MAP, NULL);

    while (next_item(parser, "}", map->children->len)) {
        bool is_quoted = parser->scanner.kind == TOKEN_LITERAL && value_is(parser->scanner.token, VALUE_STRING);
        struct node *pair = node_new_take(NODE_PAIR, is_quoted ? take_token(parser) : take_name(parser));
        expect(parser, ":");
        add(parser, map, add(parser, pair, parse_expression(parser)));
    }
    return map;
}

/* Adds the arguments in brackets, if there are brackets. */
static struct node *parse_arguments(struct parser *parser, struct node *call)
{
    struct node *keywords = NULL;

    if (!accept(parser, "("))
        return call;
    for (size_t count = 0; next_item(parser, ")", count); count++) {
        struct node *argument = parse_expression(parser);
        if (argument->kind == NODE_VARIABLE && accept(parser, "=")) {
            argument->kind = NODE_PAIR;
            keywords = keywords ? keywords : node_new_take(NODE_KEYWORDS, NULL);
            add(parser, keywords, add(parser, argument, parse_expression(parser)));
        } else {
            add(parser, call, argument);
        }
    }
    return keywords ? add(parser, call, keywords) : call;
}

static struct node *parse_atom(struct parser *parser)
{
    if (parser->scanner.kind == TOKEN_LITERAL)
        return node_new_take(NODE_LITERAL, take_token(parser));
    if (parser->scanner.kind == TOKEN_REGEX)
        return node_new_take(NODE_REGEX, take_token(parser));
    if (parser->scanner.kind == TOKEN_NAME) {
        struct value *name = take_token(parser);
        return parse_arguments(parser, node_new_take(at(parser, "(") ? NODE_CALL : NODE_VARIABLE, name));
    }
    if (accept(parser, "("))
        return parse_items(parser, node_new_take(NODE_GROUP, NULL), ")");
    if (accept(parser, "["))
        return parse_items(parser, node_new_take(NODE_LIST, NULL), "]");
    if (accept(parser, "{"))
        return parse_map(parser);
    scanner_fail_expecting(&parser->scanner, "an expression");
    return node_new_take(NODE_LITERAL, NULL);
}

static struct node *member_of(struct parser *parser, struct node *container, struct node *key)
{
    return add(parser, add(parser, node_new_take(NODE_MEMBER, NULL), container), key);
}

static struct node *parse_postfix(struct parser *parser)
{
    struct node *node = parse_atom(parser);

    while (at(parser, "[") || at(parser, ".")) {
        if (accept(parser, "[")) {
            node = member_of(parser, node, parse_expression(parser));
            expect(parser, "]");
            continue;
        }
        expect(parser, ".");
        struct value *name = take_name(parser);
        if (at(parser, "("))
            node = parse_arguments(parser, add(parser, node_new_take(NODE_METHOD, name), node));
        else
            node = member_of(parser, node, node_new_take(NODE_LITERAL, name));
    }
    return node;
}

static struct node *parse_signed(struct parser *parser)
{
    if (!at(parser, "-") && !at(parser, "+"))
        return parse_postfix(parser);
    struct node *node = node_new_take(NODE_UNARY, take_token(parser));
    return add(parser, node, nested(parser, parse_signed));
}

static struct node *parse_filter(struct parser *parser, struct node *input)
{
    return parse_arguments(parser, add(parser, node_new_take(NODE_FILTER, take_name(parser)), input));
}

static struct node *parse_filtered(struct parser *parser)
{
    struct node *node = parse_signed(parser);

    while (accept(parser, "|"))
        node = parse_filter(parser, node);
    return node;
}

static struct node *negated(struct parser *parser, struct node *node)
{
    return add(parser, node_new_take(NODE_UNARY, value_new_string("not")), node);
}

/* From the loosest to the tightest. Nunjucks leaves their order to JavaScript, where ~ is just another +. */
static const char *const operator_levels[][5] = {
    {"==", "!=", "===", "!=="}, {"<", ">", "<=", ">="}, {"+", "-", "~"}, {"*", "/", "%"}, {"//"}, {"**"},
};

static struct node *parse_operation(struct parser *parser, size_t level)
{
    if (level == G_N_ELEMENTS(operator_levels))
        return parse_filtered(parser);
    struct node *node = parse_operation(parser, level + 1);

    while (parser->scanner.kind == TOKEN_MARK &&
           g_strv_contains(operator_levels[level], value_string(parser->scanner.token))) {
        node = add(parser, node_new_take(NODE_BINARY, take_token(parser)), node);
        add(parser, node, parse_operation(parser, level + 1));
    }
    return node;
}

static struct node *parse_test(struct parser *parser)
{
    struct node *node = parse_operation(parser, 0);

    if (!accept(parser, "is"))
        return node;
    bool is_negated = accept(parser, "not");
    g_autoptr(Value) name = parser->scanner.kind == TOKEN_LITERAL ? take_token(parser) : take_name(parser);
    node = parse_arguments(parser, add(parser, node_new_take(NODE_TEST, coerce_text(name)), node));
    return is_negated ? negated(parser, node) : node;
}

static struct node *parse_membership(struct parser *parser)
{
    struct node *node = parse_test(parser);

    while (at(parser, "in") || at(parser, "not")) {
        bool is_negated = accept(parser, "not");
        expect(parser, "in");
        node = add(parser, node_new_take(NODE_BINARY, value_new_string("in")), node);
        add(parser, node, parse_test(parser));
        node = is_negated ? negated(parser, node) : node;
    }
    return node;
}

/* Nunjucks hands `not a == b` to JavaScript as `!a == b`, so the `not` goes to the leftmost operand. */
static struct node *negate_leftmost(struct parser *parser, struct node *node)
{
    if (node->kind != NODE_BINARY || value_string_is(node->name, "in") || value_string_is(node->name, "//") ||
        value_string_is(node->name, "**"))
        return negated(parser, node);
    node->children->pdata[0] = negate_leftmost(parser, node->children->pdata[0]);
    node->height++;
    return node;
}

static struct node *parse_not(struct parser *parser)
{
    return accept(parser, "not") ? negate_leftmost(parser, nested(parser, parse_not)) : parse_membership(parser);
}

static struct node *parse_chain(struct parser *parser, const char *word, struct node *(*rule)(struct parser *parser))
{
    struct node *node = rule(parser);

    while (at(parser, word)) {
        node = add(parser, node_new_take(NODE_BINARY, take_token(parser)), node);
        add(parser, node, rule(parser));
    }
    return node;
}

static struct node *parse_and(struct parser *parser)
{
    return parse_chain(parser, "and", parse_not);
}

static struct node *parse_inline_if(struct parser *parser)
{
    struct node *node = parse_chain(parser, "or", parse_and);

    if (!accept(parser, "if"))
        return node;
    struct node *choice = add(parser, node_new_take(NODE_CHOICE, NULL), parse_chain(parser, "or", parse_and));
    add(parser, choice, node);
    return add(parser, choice, accept(parser, "else") ? parse_expression(parser) : node_new_take(NODE_BLOCK, NULL));
}

static struct node *parse_expression(struct parser *parser)
{
    return nested(parser, parse_inline_if);
}

/* The rest of a tag, and the block after it, up to the name in the tag that ends the block. */
static struct node *parse_body(struct parser *parser)
{
    expect(parser, "%}");
    return nested(parser, parse_block);
}

static struct node *parse_else(struct parser *parser)
{
    return accept(parser, "else") ? parse_body(parser) : node_new_take(NODE_BLOCK, NULL);
}

static struct node *parse_if(struct parser *parser)
{
    struct node *choice = add(parser, node_new_take(NODE_CHOICE, NULL), parse_expression(parser));

    add(parser, choice, parse_body(parser));
    if (accept(parser, "elif") || accept(parser, "elseif"))
        return add(parser, choice, nested(parser, parse_if));
    return add(parser, choice, parse_else(parser));
}

static struct value *parse_names(struct parser *parser)
{
    struct value *names = value_new_list();

    do
        value_append_take(names, take_name(parser));
    while (accept(parser, ","));
    return names;
}

static struct node *parse_for(struct parser *parser)
{
    struct node *loop = node_new_take(NODE_FOR, parse_names(parser));

    expect(parser, "in");
    add(parser, loop, parse_expression(parser));
    add(parser, loop, parse_body(parser));
    return add(parser, loop, parse_else(parser));
}

static struct node *parse_set(struct parser *parser)
{
    struct node *set = node_new_take(NODE_SET, parse_names(parser));

    if (accept(parser, "="))
        return add(parser, set, parse_expression(parser));
    add(parser, set, parse_body(parser));
    expect(parser, "endset");
    return set;
}

/* Makes the block that follows the first child of a node whose arguments have been read. */
static struct node *parse_body_into(struct parser *parser, struct node *node)
{
    add(parser, node, parse_body(parser));
    g_ptr_array_insert(node->children, 0, g_ptr_array_steal_index(node->children, node->children->len - 1));
    return node;
}

static struct node *parse_signature(struct parser *parser, struct value *name)
{
    struct node *macro = parse_arguments(parser, node_new_take(NODE_MACRO, name));
    const struct node *parameter;

    for (size_t i = 0; (parameter = node_child(macro, i)); i++)
        if (parameter->kind != NODE_VARIABLE && parameter->kind != NODE_KEYWORDS)
            scanner_fail(&parser->scanner, "the parameters of a macro must be names");
    return macro;
}

static struct node *parse_macro(struct parser *parser)
{
    return parse_body_into(parser, parse_signature(parser, take_name(parser)));
}

static struct node *parse_call_block(struct parser *parser)
{
    struct node *caller = parse_signature(parser, value_new_string("caller"));
    struct node *call = parse_arguments(parser, node_new_take(NODE_CALL, take_name(parser)));

    return add(parser, add(parser, node_new_take(NODE_CALL_BLOCK, NULL), call), parse_body_into(parser, caller));
}

static struct node *parse_filter_block(struct parser *parser)
{
    return parse_body_into(parser, parse_arguments(parser, node_new_take(NODE_FILTER, take_name(parser))));
}

static const struct tag {
    const char *name;
    struct node *(*parse)(struct parser *parser);
    const char *closing;
} tags[] = {
    {"if", parse_if, "endif"},
    {"for", parse_for, "endfor"},
    {"set", parse_set, NULL},
    {"macro", parse_macro, "endmacro"},
    {"call", parse_call_block, "endcall"},
    {"filter", parse_filter_block, "endfilter"},
};

/* Returns NULL at a tag that ends a block. */
static struct node *parse_tag(struct parser *parser)
{
    static const char *const endings[] = {"elif",   "elseif",   "else",    "endif",     "endfor",
                                          "endset", "endmacro", "endcall", "endfilter", NULL};

    for (size_t i = 0; i < G_N_ELEMENTS(tags); i++) {
        if (!accept(parser, tags[i].name))
            continue;
        struct node *node = tags[i].parse(parser);
        if (tags[i].closing)
            expect(parser, tags[i].closing);
        expect(parser, "%}");
        return node;
    }
    if (parser->scanner.kind != TOKEN_NAME)
        scanner_fail_expecting(&parser->scanner, "the name of a tag");
    else if (!g_strv_contains(endings, value_string(parser->scanner.token)))
        scanner_fail(&parser->scanner, "the tag '%s' is not supported", value_string(parser->scanner.token));
    return NULL;
}

static struct node *parse_part(struct parser *parser)
{
    if (parser->scanner.kind == TOKEN_TEXT)
        return node_new_take(NODE_LITERAL, take_token(parser));
    if (!accept(parser, "{{"))
        return accept(parser, "{%") ? parse_tag(parser) : NULL;
    struct node *node = parse_expression(parser);
    expect(parser, "}}");
    return node;
}

static struct node *parse_block(struct parser *parser)
{
    struct node *block = node_new_take(NODE_BLOCK, NULL);

    for (struct node *part; (part = parse_part(parser));)
        add(parser, block, part);
    return block;
}

struct node *template_parse(const char *text, size_t length, GError **error)
{
    struct parser parser = {0};

    scanner_init(&parser.scanner, text, length);
    struct node *block = parse_block(&parser);
    if (parser.scanner.kind != TOKEN_END)
        scanner_fail(&parser.scanner, "'%s' has nothing to end", value_string(parser.scanner.token));
    if (parser.scanner.error) {
        g_propagate_error(error, g_steal_pointer(&parser.scanner.error));
        g_clear_pointer(&block, node_free);
    }
    scanner_clear(&parser.scanner);
    return block;
}
