#include "runner/promptfoo/template/template_tree.h"

#include "results/record.h"
#include "runner/promptfoo/template/coerce.h"
#include "runner/promptfoo/template/template.h"
#include "runner/promptfoo/template/template_scan.h"

/* After an error the scanner gives only TOKEN_END, so every rule unwinds by itself and still returns a node. */
static struct node *parse_expression(struct scanner *scanner);
static struct node *parse_block(struct scanner *scanner);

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

static bool check_depth(struct scanner *scanner, unsigned depth)
{
    if (depth > TEMPLATE_DEPTH_MAX)
        scanner_fail(scanner, "nested more than %d levels deep", TEMPLATE_DEPTH_MAX);
    return depth <= TEMPLATE_DEPTH_MAX;
}

static struct node *add(struct scanner *scanner, struct node *parent, struct node *child)
{
    g_ptr_array_add(parent->children, child);
    parent->height = MAX(parent->height, child->height + 1);
    check_depth(scanner, parent->height);
    return parent;
}

static struct node *nested(struct scanner *scanner, struct node *(*rule)(struct scanner *scanner))
{
    struct node *node = check_depth(scanner, ++scanner->depth) ? rule(scanner) : node_new_take(NODE_BLOCK, NULL);

    scanner->depth--;
    return node;
}

static struct value *take_token(struct scanner *scanner)
{
    struct value *token = value_ref(scanner->token);

    scanner_advance(scanner);
    return token;
}

static struct value *take_name(struct scanner *scanner)
{
    if (scanner->kind != TOKEN_NAME)
        scanner_fail_expecting(scanner, "a name");
    return take_token(scanner);
}

/* Moves to the next of the items between brackets. Returns false after the closing one. */
static bool next_item(struct scanner *scanner, const char *closing, size_t count)
{
    if (scanner_accept(scanner, closing))
        return false;
    if (count)
        scanner_expect(scanner, ",");
    return !scanner->error;
}

static struct node *parse_items(struct scanner *scanner, struct node *node, const char *closing)
{
    while (next_item(scanner, closing, node->children->len))
        add(scanner, node, parse_expression(scanner));
    return node;
}

static struct node *parse_map(struct scanner *scanner)
{
    struct node *map = node_new_take(NODE_MAP, NULL);

    while (next_item(scanner, "}", map->children->len)) {
        bool is_quoted = scanner->kind == TOKEN_LITERAL && value_is(scanner->token, VALUE_STRING);
        struct node *pair = node_new_take(NODE_PAIR, is_quoted ? take_token(scanner) : take_name(scanner));
        scanner_expect(scanner, ":");
        add(scanner, map, add(scanner, pair, parse_expression(scanner)));
    }
    return map;
}

/* Adds the arguments in brackets, if there are brackets. */
static struct node *parse_arguments(struct scanner *scanner, struct node *call)
{
    struct node *keywords = NULL;

    if (!scanner_accept(scanner, "("))
        return call;
    for (size_t count = 0; next_item(scanner, ")", count); count++) {
        struct node *argument = parse_expression(scanner);
        if (argument->kind == NODE_VARIABLE && scanner_accept(scanner, "=")) {
            argument->kind = NODE_PAIR;
            keywords = keywords ? keywords : node_new_take(NODE_KEYWORDS, NULL);
            add(scanner, keywords, add(scanner, argument, parse_expression(scanner)));
        } else {
            add(scanner, call, argument);
        }
    }
    return keywords ? add(scanner, call, keywords) : call;
}

static struct node *parse_atom(struct scanner *scanner)
{
    if (scanner->kind == TOKEN_LITERAL)
        return node_new_take(NODE_LITERAL, take_token(scanner));
    if (scanner->kind == TOKEN_REGEX)
        return node_new_take(NODE_REGEX, take_token(scanner));
    if (scanner->kind == TOKEN_NAME) {
        struct value *name = take_token(scanner);
        return parse_arguments(scanner, node_new_take(scanner_at(scanner, "(") ? NODE_CALL : NODE_VARIABLE, name));
    }
    if (scanner_accept(scanner, "("))
        return parse_items(scanner, node_new_take(NODE_GROUP, NULL), ")");
    if (scanner_accept(scanner, "["))
        return parse_items(scanner, node_new_take(NODE_LIST, NULL), "]");
    if (scanner_accept(scanner, "{"))
        return parse_map(scanner);
    scanner_fail_expecting(scanner, "an expression");
    return node_new_take(NODE_LITERAL, NULL);
}

static struct node *member_of(struct scanner *scanner, struct node *container, struct node *key)
{
    return add(scanner, add(scanner, node_new_take(NODE_MEMBER, NULL), container), key);
}

static struct node *parse_postfix(struct scanner *scanner)
{
    struct node *node = parse_atom(scanner);

    while (scanner_at(scanner, "[") || scanner_at(scanner, ".")) {
        if (scanner_accept(scanner, "[")) {
            node = member_of(scanner, node, parse_expression(scanner));
            scanner_expect(scanner, "]");
            continue;
        }
        scanner_expect(scanner, ".");
        struct value *name = take_name(scanner);
        if (scanner_at(scanner, "("))
            node = parse_arguments(scanner, add(scanner, node_new_take(NODE_METHOD, name), node));
        else
            node = member_of(scanner, node, node_new_take(NODE_LITERAL, name));
    }
    return node;
}

static struct node *parse_signed(struct scanner *scanner)
{
    if (!scanner_at(scanner, "-") && !scanner_at(scanner, "+"))
        return parse_postfix(scanner);
    struct node *node = node_new_take(NODE_UNARY, take_token(scanner));
    return add(scanner, node, nested(scanner, parse_signed));
}

static struct node *parse_filtered(struct scanner *scanner)
{
    struct node *node = parse_signed(scanner);

    while (scanner_accept(scanner, "|"))
        node = parse_arguments(scanner, add(scanner, node_new_take(NODE_FILTER, take_name(scanner)), node));
    return node;
}

static struct node *negated(struct scanner *scanner, struct node *node)
{
    return add(scanner, node_new_take(NODE_UNARY, value_new_string("not")), node);
}

/* From the loosest to the tightest. Nunjucks leaves their order to JavaScript, where ~ is just another +. */
static const char *const operator_levels[][5] = {
    {"==", "!=", "===", "!=="}, {"<", ">", "<=", ">="}, {"+", "-", "~"}, {"*", "/", "%"}, {"//"}, {"**"},
};

static struct node *parse_operation(struct scanner *scanner, size_t level)
{
    if (level == G_N_ELEMENTS(operator_levels))
        return parse_filtered(scanner);
    struct node *node = parse_operation(scanner, level + 1);

    while (scanner->kind == TOKEN_MARK && g_strv_contains(operator_levels[level], value_string(scanner->token))) {
        node = add(scanner, node_new_take(NODE_BINARY, take_token(scanner)), node);
        add(scanner, node, parse_operation(scanner, level + 1));
    }
    return node;
}

static struct node *parse_test(struct scanner *scanner)
{
    struct node *node = parse_operation(scanner, 0);

    if (!scanner_accept(scanner, "is"))
        return node;
    bool is_negated = scanner_accept(scanner, "not");
    g_autoptr(Value) name = scanner->kind == TOKEN_LITERAL ? take_token(scanner) : take_name(scanner);
    node = parse_arguments(scanner, add(scanner, node_new_take(NODE_TEST, coerce_text(name)), node));
    return is_negated ? negated(scanner, node) : node;
}

static struct node *parse_membership(struct scanner *scanner)
{
    struct node *node = parse_test(scanner);

    while (scanner_at(scanner, "in") || scanner_at(scanner, "not")) {
        bool is_negated = scanner_accept(scanner, "not");
        scanner_expect(scanner, "in");
        node = add(scanner, node_new_take(NODE_BINARY, value_new_string("in")), node);
        add(scanner, node, parse_test(scanner));
        node = is_negated ? negated(scanner, node) : node;
    }
    return node;
}

/* Nunjucks hands `not a == b` to JavaScript as `!a == b`, so the `not` goes to the leftmost operand. */
static struct node *negate_leftmost(struct scanner *scanner, struct node *node)
{
    if (node->kind != NODE_BINARY || value_string_is(node->name, "in") || value_string_is(node->name, "//") ||
        value_string_is(node->name, "**"))
        return negated(scanner, node);
    node->children->pdata[0] = negate_leftmost(scanner, node->children->pdata[0]);
    node->height++;
    return node;
}

static struct node *parse_not(struct scanner *scanner)
{
    return scanner_accept(scanner, "not") ? negate_leftmost(scanner, nested(scanner, parse_not))
                                          : parse_membership(scanner);
}

static struct node *parse_chain(struct scanner *scanner, const char *word,
                                struct node *(*rule)(struct scanner *scanner))
{
    struct node *node = rule(scanner);

    while (scanner_at(scanner, word)) {
        node = add(scanner, node_new_take(NODE_BINARY, take_token(scanner)), node);
        add(scanner, node, rule(scanner));
    }
    return node;
}

static struct node *parse_and(struct scanner *scanner)
{
    return parse_chain(scanner, "and", parse_not);
}

static struct node *parse_inline_if(struct scanner *scanner)
{
    struct node *node = parse_chain(scanner, "or", parse_and);

    if (!scanner_accept(scanner, "if"))
        return node;
    struct node *choice = add(scanner, node_new_take(NODE_CHOICE, NULL), parse_chain(scanner, "or", parse_and));
    add(scanner, choice, node);
    return add(scanner, choice,
               scanner_accept(scanner, "else") ? parse_expression(scanner) : node_new_take(NODE_BLOCK, NULL));
}

static struct node *parse_expression(struct scanner *scanner)
{
    return nested(scanner, parse_inline_if);
}

/* The rest of a tag, and the block after it, up to the name in the tag that ends the block. */
static struct node *parse_body(struct scanner *scanner)
{
    scanner_expect(scanner, "%}");
    return nested(scanner, parse_block);
}

static struct node *parse_else(struct scanner *scanner)
{
    return scanner_accept(scanner, "else") ? parse_body(scanner) : node_new_take(NODE_BLOCK, NULL);
}

static struct node *parse_if(struct scanner *scanner)
{
    struct node *choice = add(scanner, node_new_take(NODE_CHOICE, NULL), parse_expression(scanner));

    add(scanner, choice, parse_body(scanner));
    if (scanner_accept(scanner, "elif") || scanner_accept(scanner, "elseif"))
        return add(scanner, choice, nested(scanner, parse_if));
    return add(scanner, choice, parse_else(scanner));
}

static struct value *parse_names(struct scanner *scanner)
{
    struct value *names = value_new_list();

    do
        value_append_take(names, take_name(scanner));
    while (scanner_accept(scanner, ","));
    return names;
}

static struct node *parse_for(struct scanner *scanner)
{
    struct node *loop = node_new_take(NODE_FOR, parse_names(scanner));

    scanner_expect(scanner, "in");
    add(scanner, loop, parse_expression(scanner));
    add(scanner, loop, parse_body(scanner));
    return add(scanner, loop, parse_else(scanner));
}

static struct node *parse_set(struct scanner *scanner)
{
    struct node *set = node_new_take(NODE_SET, parse_names(scanner));

    if (scanner_accept(scanner, "="))
        return add(scanner, set, parse_expression(scanner));
    add(scanner, set, parse_body(scanner));
    scanner_expect(scanner, "endset");
    return set;
}

/* Makes the block that follows the first child of a node whose arguments have been read. */
static struct node *parse_body_into(struct scanner *scanner, struct node *node)
{
    add(scanner, node, parse_body(scanner));
    g_ptr_array_insert(node->children, 0, g_ptr_array_steal_index(node->children, node->children->len - 1));
    return node;
}

static struct node *parse_signature(struct scanner *scanner, struct value *name)
{
    struct node *macro = parse_arguments(scanner, node_new_take(NODE_MACRO, name));

    EACH (const struct node, parameter, macro->children)
        if (parameter->kind != NODE_VARIABLE && parameter->kind != NODE_KEYWORDS)
            scanner_fail(scanner, "the parameters of a macro must be names");
    return macro;
}

static struct node *parse_macro(struct scanner *scanner)
{
    return parse_body_into(scanner, parse_signature(scanner, take_name(scanner)));
}

static struct node *parse_call_block(struct scanner *scanner)
{
    struct node *caller = parse_signature(scanner, value_new_string("caller"));
    struct node *call = parse_arguments(scanner, node_new_take(NODE_CALL, take_name(scanner)));

    return add(scanner, add(scanner, node_new_take(NODE_CALL_BLOCK, NULL), call), parse_body_into(scanner, caller));
}

static struct node *parse_filter_block(struct scanner *scanner)
{
    return parse_body_into(scanner, parse_arguments(scanner, node_new_take(NODE_FILTER, take_name(scanner))));
}

static const struct tag {
    const char *name;
    struct node *(*parse)(struct scanner *scanner);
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
static struct node *parse_tag(struct scanner *scanner)
{
    static const char *const endings[] = {"elif",   "elseif",   "else",    "endif",     "endfor",
                                          "endset", "endmacro", "endcall", "endfilter", NULL};

    for (size_t i = 0; i < G_N_ELEMENTS(tags); i++) {
        if (!scanner_accept(scanner, tags[i].name))
            continue;
        struct node *node = tags[i].parse(scanner);
        if (tags[i].closing)
            scanner_expect(scanner, tags[i].closing);
        scanner_expect(scanner, "%}");
        return node;
    }
    if (scanner->kind != TOKEN_NAME)
        scanner_fail_expecting(scanner, "the name of a tag");
    else if (!g_strv_contains(endings, value_string(scanner->token)))
        scanner_fail(scanner, "the tag '%s' is not supported", value_string(scanner->token));
    return NULL;
}

static struct node *parse_part(struct scanner *scanner)
{
    if (scanner->kind == TOKEN_TEXT)
        return node_new_take(NODE_LITERAL, take_token(scanner));
    if (!scanner_accept(scanner, "{{"))
        return scanner_accept(scanner, "{%") ? parse_tag(scanner) : NULL;
    struct node *node = parse_expression(scanner);
    scanner_expect(scanner, "}}");
    return node;
}

static struct node *parse_block(struct scanner *scanner)
{
    struct node *block = node_new_take(NODE_BLOCK, NULL);

    for (struct node *part; (part = parse_part(scanner));)
        add(scanner, block, part);
    return block;
}

struct node *template_parse(const char *text, size_t length, GError **error)
{
    struct scanner scanner = {.text = text, .cursor = text, .end = text + length};

    scanner_advance(&scanner);
    struct node *block = parse_block(&scanner);
    if (scanner.kind != TOKEN_END)
        scanner_fail(&scanner, "'%s' has nothing to end", value_string(scanner.token));
    if (scanner.error) {
        g_propagate_error(error, g_steal_pointer(&scanner.error));
        g_clear_pointer(&block, node_free);
    }
    value_unref(scanner.token);
    return block;
}
