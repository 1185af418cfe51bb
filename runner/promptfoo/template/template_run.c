#include "runner/promptfoo/template/template_run.h"

#include "core/text.h"
#include "results/record.h"
#include "runner/promptfoo/template/coerce.h"
#include "runner/promptfoo/template/template.h"

#include <math.h>
#include <string.h>

enum { BYTES_A_STEP = 64, RECURSION_MAX = 5 * TEMPLATE_DEPTH_MAX };

struct scope {
    struct scope *outer;
    GHashTable *variables; /* made on first use. The names belong to the tree */
    bool is_macro;         /* `set` reaches no further out */
    const struct node *caller;
    struct scope *caller_scope;
};

struct rendering {
    const struct value *vars;
    const struct value *env;
    struct scope top;
    struct scope *scope;
    GHashTable *macros;
    /* Only if pieces are wanted: where in the text being made each tag's output starts and ends, and the same for each
     * finished block, such as a macro's, by its address. */
    GArray *cuts;
    GHashTable *cuts_of_blocks;
    double steps;
    unsigned depth;
    GError *error;
};

static struct value *evaluate(struct rendering *rendering, const struct node *node);
static void append(struct rendering *rendering, const struct node *node, GString *out);

struct value *rendering_fail(struct rendering *rendering, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!rendering->error)
        fail(&rendering->error, "%s", message);
    return NULL;
}

bool rendering_spend(struct rendering *rendering, double steps)
{
    rendering->steps += steps;
    if (rendering->steps > TEMPLATE_STEPS_MAX)
        rendering_fail(rendering, "it takes more than the limit of %d steps", TEMPLATE_STEPS_MAX);
    return !rendering->error;
}

bool rendering_fits(struct rendering *rendering, double bytes)
{
    if (bytes > TEMPLATE_BYTES_MAX)
        rendering_fail(rendering, "its text grows past the limit of %d MiB", TEMPLATE_BYTES_MAX >> 20);
    return !rendering->error;
}

static bool spend_on(struct rendering *rendering, const struct value *item)
{
    size_t steps = 1 + value_string_length(item) / BYTES_A_STEP;

    return rendering_spend(rendering, (double)steps);
}

/* Pays for all of a value, since a template can build one that shares its parts many times over. */
static bool weigh(struct rendering *rendering, const struct value *item, unsigned depth)
{
    if (depth > VALUE_DEPTH_MAX)
        rendering_fail(rendering, "a value is nested more than %d levels deep", VALUE_DEPTH_MAX);
    for (size_t i = 0; i < value_count(item) && !rendering->error; i++)
        weigh(rendering, value_at(item, i), depth + 1);
    return spend_on(rendering, item);
}

static void scope_set(struct scope *scope, const char *name, const struct value *item)
{
    if (!scope->variables)
        scope->variables = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)value_unref);
    g_hash_table_insert(scope->variables, (char *)name, value_ref(item));
}

static bool scope_has(const struct scope *scope, const char *name)
{
    return scope->variables && g_hash_table_contains(scope->variables, name);
}

static const struct value *look_up(const struct rendering *rendering, const char *name)
{
    for (const struct scope *scope = rendering->scope; scope; scope = scope->outer)
        if (scope_has(scope, name))
            return g_hash_table_lookup(scope->variables, name);
    const struct value *item = value_get(rendering->vars, name);
    return !item && strcmp(name, "env") == 0 ? rendering->env : item;
}

static void run_set(struct rendering *rendering, const struct node *node)
{
    g_autoptr(Value) item = evaluate(rendering, node_child(node, 0));

    weigh(rendering, item, 0);
    VALUE_EACH (name, node->name) {
        struct scope *scope = rendering->scope;
        while (scope && !scope_has(scope, value_string(name)))
            scope = scope->is_macro ? NULL : scope->outer;
        scope_set(scope ? scope : rendering->scope, value_string(name), item);
    }
}

struct value *template_items(struct rendering *rendering, const struct value *source)
{
    if (value_is(source, VALUE_LIST))
        return value_ref(source);
    struct value *items = value_new_list();
    const char *cursor = value_string(source);

    if (!cursor || !rendering_spend(rendering, (double)value_string_length(source)))
        return items;
    for (const char *end = cursor + value_string_length(source); cursor < end;) {
        const char *start = cursor;
        text_next(&cursor, end);
        value_append_take(items, value_new_bytes(start, cursor - start));
    }
    return items;
}

static void set_loop_counters(struct scope *scope, size_t index, size_t count)
{
    g_autoptr(Value) loop = value_new_map();

    value_set_number(loop, "index", (double)index + 1);
    value_set_number(loop, "index0", (double)index);
    value_set_number(loop, "revindex", (double)(count - index));
    value_set_number(loop, "revindex0", (double)(count - index - 1));
    value_set_bool(loop, "first", index == 0);
    value_set_bool(loop, "last", index + 1 == count);
    value_set_number(loop, "length", (double)count);
    scope_set(scope, "loop", loop);
}

static void set_loop_variables(struct scope *scope, const struct value *names, const struct value *items, size_t index)
{
    if (value_is(items, VALUE_MAP)) {
        g_autoptr(Value) key = value_new_string(value_key_at(items, index));
        scope_set(scope, value_string(value_at(names, 0)), key);
        scope_set(scope, value_string(value_at(names, 1)), value_at(items, index));
        return;
    }
    const struct value *item = value_at(items, index);
    const struct value *parts = value_is(item, VALUE_LIST) ? item : NULL;
    VALUE_EACH (name, names)
        scope_set(scope, value_string(name), value_count(names) == 1 ? item : value_at(parts, name_index));
}

static void run_for(struct rendering *rendering, const struct node *node, GString *out)
{
    enum { STEPS_A_TURN = 8 };
    g_autoptr(Value) source = evaluate(rendering, node_child(node, 0));
    bool takes_members = value_is(source, VALUE_MAP) && value_count(node->name) > 1;
    g_autoptr(Value) items = takes_members ? coerce_key_order(source) : template_items(rendering, source);
    struct scope scope = {.outer = rendering->scope};

    rendering->scope = &scope;
    for (size_t i = 0; i < value_count(items) && rendering_spend(rendering, STEPS_A_TURN); i++) {
        set_loop_variables(&scope, node->name, items, i);
        set_loop_counters(&scope, i, value_count(items));
        append(rendering, node_child(node, 1), out);
    }
    if (value_count(items) == 0)
        append(rendering, node_child(node, 2), out);
    rendering->scope = scope.outer;
    g_clear_pointer(&scope.variables, g_hash_table_unref);
}

/* Evaluates the children of `node` from `first` on. The list that is returned owns them. */
static GPtrArray *gather_arguments(struct rendering *rendering, const struct node *node, size_t first,
                                   struct template_call *call)
{
    GPtrArray *owned = g_ptr_array_new_with_free_func((GDestroyNotify)value_unref);
    const struct node *child;

    *call = (struct template_call){.rendering = rendering, .name = value_string(node->name)};
    for (size_t i = first; (child = node_child(node, i)); i++) {
        if (call->count == CALL_ARGUMENTS_MAX) {
            rendering_fail(rendering, "'%s' is given more than %d arguments", call->name, CALL_ARGUMENTS_MAX);
            break;
        }
        bool is_regex = child->kind == NODE_REGEX && i == first && strcmp(call->name, "replace") == 0;
        struct value *argument = is_regex ? value_ref(child->name) : evaluate(rendering, child);
        g_ptr_array_add(owned, argument);
        weigh(rendering, argument, 0);
        call->arguments[call->count++] = argument;
        call->has_regex |= is_regex;
        if (child->kind == NODE_KEYWORDS)
            call->keywords = argument;
    }
    return owned;
}

static void bind_parameter(struct rendering *rendering, const struct node *parameter, const struct template_call *call,
                           size_t position)
{
    const char *name = value_string(parameter->name);
    size_t unnamed = call->count - (call->keywords != NULL);
    const struct value *given = position < unnamed ? call->arguments[position] : value_get(call->keywords, name);
    bool takes_default = !given && position >= unnamed && parameter->kind == NODE_PAIR;
    g_autoptr(Value) item = takes_default ? evaluate(rendering, node_child(parameter, 0)) : value_ref(given);

    scope_set(rendering->scope, name, item);
}

static struct value *run_macro(struct rendering *rendering, const struct node *macro, const struct template_call *call,
                               struct scope scope)
{
    struct scope *previous = rendering->scope;
    const struct node *parameter;
    size_t position = 0;

    rendering->scope = &scope;
    for (size_t i = 1; (parameter = node_child(macro, i)); i++) {
        if (parameter->kind == NODE_VARIABLE)
            bind_parameter(rendering, parameter, call, position++);
        for (size_t j = 0; j < parameter->children->len; j++)
            bind_parameter(rendering, node_child(parameter, j), call, position++);
    }
    struct value *text = evaluate(rendering, node_child(macro, 0));
    rendering->scope = previous;
    g_clear_pointer(&scope.variables, g_hash_table_unref);
    return text;
}

static struct value *make_range(const struct template_call *call)
{
    double start = call->count > 1 ? coerce_number(call->arguments[0]) : 0;
    double stop = coerce_number(call->arguments[call->count > 1]);
    double step = coerce_truth(call->arguments[2]) ? coerce_number(call->arguments[2]) : 1;
    double count = fmax(ceil((stop - start) / step), 0);

    if (!rendering_spend(call->rendering, count * 4))
        return NULL;
    struct value *numbers = value_new_list();
    for (size_t i = 0; i < (size_t)count; i++)
        value_append_take(numbers, value_new_number(start + (double)i * step));
    return numbers;
}

static struct value *call_function(struct rendering *rendering, const struct node *node, const struct node *caller)
{
    struct template_call call;
    G_GNUC_UNUSED g_autoptr(GPtrArray) owned = gather_arguments(rendering, node, 0, &call);
    const struct node *macro = rendering->macros ? g_hash_table_lookup(rendering->macros, call.name) : NULL;

    if (macro)
        return run_macro(rendering, macro, &call,
                         (struct scope){&rendering->top, NULL, true, caller, rendering->scope});
    if (strcmp(call.name, "range") == 0)
        return make_range(&call);
    for (const struct scope *scope = rendering->scope; scope && strcmp(call.name, "caller") == 0; scope = scope->outer)
        if (scope->caller)
            return run_macro(rendering, scope->caller, &call, (struct scope){.outer = scope->caller_scope});
    return rendering_fail(rendering, "unknown function '%s'", call.name);
}

const struct template_function *template_find(const struct template_function *table, const char *name)
{
    while (table->name && strcmp(table->name, name) != 0)
        table++;
    return table->name ? table : NULL;
}

static struct value *apply_filter(const struct template_call *call)
{
    const struct template_function *filter = template_find(text_filters, call->name);

    filter = filter ? filter : template_find(data_filters, call->name);
    if (filter)
        return filter->apply(call);
    return rendering_fail(call->rendering, "unknown filter '%s'%s", call->name,
                          strcmp(call->name, "tojson") == 0 ? " (Nunjucks calls it 'dump')" : "");
}

static struct value *apply_method(const struct template_call *call)
{
    static const struct template_function *const tables[VALUE_MAP + 1] = {
        [VALUE_NUMBER] = number_methods, [VALUE_STRING] = text_methods, [VALUE_LIST] = list_methods};
    const struct template_function *table = tables[value_kind(call->input)];
    const struct template_function *method = table ? template_find(table, call->name) : NULL;

    if (method)
        return method->apply(call);
    if (coerce_is_present(call->input) && strcmp(call->name, "toString") == 0 && call->count == 0)
        return coerce_text(call->input);
    return rendering_fail(call->rendering, "the method '%s' is not supported on what is %s", call->name,
                          value_kind_name(value_kind(call->input)));
}

/* Text that has been marked safe, or escaped, is not escaped again. */
static bool escapes_safe_text(const struct node *node)
{
    const struct node *input = node_child(node, 0);

    return (value_string_is(node->name, "escape") || value_string_is(node->name, "e")) && input->kind == NODE_FILTER &&
           g_strv_contains(KEYS("safe", "escape", "e", "forceescape"), value_string(input->name));
}

static struct value *apply(struct rendering *rendering, const struct node *node)
{
    g_autoptr(Value) input = evaluate(rendering, node_child(node, 0));
    struct template_call call;
    G_GNUC_UNUSED g_autoptr(GPtrArray) owned = gather_arguments(rendering, node, 1, &call);
    bool walks_input = !value_string_is(node->name, "length");
    g_autoptr(Value) ordered = walks_input ? coerce_key_order(input) : value_ref(input);

    call.input = ordered;
    if (rendering->error || (walks_input && !weigh(rendering, input, 0)))
        return NULL;
    if (node->kind == NODE_TEST)
        return value_new_bool(template_test(rendering, call.name, input, call.arguments[0]));
    if (node->kind == NODE_METHOD)
        return apply_method(&call);
    return escapes_safe_text(node) ? value_ref(input) : apply_filter(&call);
}

static struct value *contains(struct rendering *rendering, const struct value *container, const struct value *item)
{
    g_autoptr(Value) text = coerce_text(item);

    if (value_is(container, VALUE_MAP))
        return value_new_bool(value_get(container, value_string(text)) != NULL);
    if (value_is(container, VALUE_STRING))
        return value_new_bool(text_find(value_string(container), value_string_length(container), value_string(text),
                                        value_string_length(text)) != NULL);
    if (!value_is(container, VALUE_LIST))
        return rendering_fail(rendering, "'in' cannot search what is %s", value_kind_name(value_kind(container)));
    VALUE_EACH (element, container)
        if (coerce_identical(element, item))
            return value_new_bool(true);
    return value_new_bool(false);
}

static struct value *operate(struct rendering *rendering, const char *mark, const struct value *a,
                             const struct value *b)
{
    g_autoptr(Value) text = mark[0] == '~' ? coerce_text(a) : NULL;

    switch (mark[0]) {
    case 'i':
        return contains(rendering, b, a);
    case '+':
    case '~':
        return coerce_add(text ? text : a, b);
    case '=':
    case '!':
        return value_new_bool((mark[2] ? coerce_identical(a, b) : coerce_equal(a, b)) == (mark[0] == '='));
    case '<':
        return value_new_bool(mark[1] ? coerce_compare(a, b) <= 0 : coerce_compare(a, b) < 0);
    case '>':
        return value_new_bool(mark[1] ? coerce_compare(a, b) >= 0 : coerce_compare(a, b) > 0);
    default:
        break;
    }
    double x = coerce_number(a);
    double y = coerce_number(b);

    if (mark[0] == '*')
        return value_new_number(mark[1] ? pow(x, y) : x * y);
    if (mark[0] == '/')
        return value_new_number(mark[1] ? floor(x / y) : x / y);
    return value_new_number(mark[0] == '-' ? x - y : fmod(x, y));
}

static struct value *evaluate_binary(struct rendering *rendering, const struct node *node)
{
    g_autoptr(Value) left = evaluate(rendering, node_child(node, 0));
    bool is_or = value_string_is(node->name, "or");

    if (is_or || value_string_is(node->name, "and"))
        return coerce_truth(left) == is_or ? value_ref(left) : evaluate(rendering, node_child(node, 1));
    g_autoptr(Value) right = evaluate(rendering, node_child(node, 1));
    if (!weigh(rendering, left, 0) || !weigh(rendering, right, 0))
        return NULL;
    return operate(rendering, value_string(node->name), left, right);
}

static struct value *evaluate_unary(struct rendering *rendering, const struct node *node)
{
    g_autoptr(Value) operand = evaluate(rendering, node_child(node, 0));

    if (value_string_is(node->name, "not"))
        return value_new_bool(!coerce_truth(operand));
    weigh(rendering, operand, 0);
    return value_new_number(value_string_is(node->name, "-") ? -coerce_number(operand) : coerce_number(operand));
}

static struct value *evaluate_container(struct rendering *rendering, const struct node *node)
{
    struct value *container = node->kind == NODE_LIST ? value_new_list() : value_new_map();

    EACH (const struct node, child, node->children) {
        struct value *item = evaluate(rendering, node->kind == NODE_LIST ? child : node_child(child, 0));
        if (node->kind == NODE_LIST)
            value_append_take(container, item);
        else if (item)
            value_set_take(container, value_string(child->name), item);
    }
    return container;
}

static struct value *evaluate_member(struct rendering *rendering, const struct node *node)
{
    g_autoptr(Value) container = evaluate(rendering, node_child(node, 0));
    g_autoptr(Value) key = evaluate(rendering, node_child(node, 1));

    return weigh(rendering, key, 0) ? coerce_member(container, key) : NULL;
}

static const struct node *choose(struct rendering *rendering, const struct node *choice)
{
    g_autoptr(Value) condition = evaluate(rendering, node_child(choice, 0));

    return node_child(choice, coerce_truth(condition) ? 1 : 2);
}

static struct value *evaluate_block(struct rendering *rendering, const struct node *node)
{
    g_autoptr(GString) text = g_string_new(NULL);
    GArray *outer_cuts = rendering->cuts;

    if (rendering->cuts_of_blocks)
        rendering->cuts = g_array_new(false, false, sizeof(size_t));
    append(rendering, node, text);
    struct value *block = value_new_bytes(text->str, text->len);

    if (rendering->cuts_of_blocks)
        g_hash_table_insert(rendering->cuts_of_blocks, value_ref(block), rendering->cuts);
    rendering->cuts = outer_cuts;
    return block;
}

static struct value *evaluate_kind(struct rendering *rendering, const struct node *node)
{
    switch (node->kind) {
    case NODE_LITERAL:
        return value_ref(node->name);
    case NODE_VARIABLE:
        return value_ref(look_up(rendering, value_string(node->name)));
    case NODE_LIST:
    case NODE_MAP:
    case NODE_KEYWORDS:
        return evaluate_container(rendering, node);
    case NODE_GROUP:
        return node->children->len ? evaluate(rendering, node_child(node, node->children->len - 1))
                                   : rendering_fail(rendering, "there is nothing between '(' and ')'");
    case NODE_MEMBER:
        return evaluate_member(rendering, node);
    case NODE_CALL:
        return call_function(rendering, node, NULL);
    case NODE_CALL_BLOCK:
        return call_function(rendering, node_child(node, 0), node_child(node, 1));
    case NODE_METHOD:
    case NODE_FILTER:
    case NODE_TEST:
        return apply(rendering, node);
    case NODE_UNARY:
        return evaluate_unary(rendering, node);
    case NODE_BINARY:
        return evaluate_binary(rendering, node);
    case NODE_CHOICE:
        return evaluate(rendering, choose(rendering, node));
    case NODE_BLOCK:
        return evaluate_block(rendering, node);
    case NODE_REGEX:
    /* The parser puts the rest only where their parents read them. */
    case NODE_PAIR:
    case NODE_FOR:
    case NODE_SET:
    case NODE_MACRO:
        break;
    }
    return rendering_fail(rendering, "a regular expression is supported only in 'replace'");
}

static struct value *evaluate(struct rendering *rendering, const struct node *node)
{
    if (++rendering->depth > RECURSION_MAX)
        rendering_fail(rendering, "its macros call one another too deeply");
    struct value *item = rendering->error ? NULL : evaluate_kind(rendering, node);

    rendering->depth--;
    spend_on(rendering, item);
    rendering_fits(rendering, (double)value_string_length(item));
    return item;
}

static bool is_own_markup(const struct node *node)
{
    for (const struct node *step = node; step->kind == NODE_FILTER; step = node_child(step, 0))
        if (value_string_is(step->name, "urlencode"))
            return true;
    return node->kind == NODE_LITERAL;
}

static void cut_around(struct rendering *rendering, const struct value *item, size_t start, size_t end)
{
    const GArray *inner = g_hash_table_lookup(rendering->cuts_of_blocks, item);

    if (!inner)
        g_array_append_vals(rendering->cuts, ((size_t[]){start, end}), 2);
    for (unsigned i = 0; inner && i < inner->len && rendering_spend(rendering, 1); i++)
        g_array_append_vals(rendering->cuts, &(size_t){start + g_array_index(inner, size_t, i)}, 1);
}

static void append_value(struct rendering *rendering, const struct node *node, GString *out)
{
    g_autoptr(Value) item = evaluate(rendering, node);
    size_t start = out->len;

    if (coerce_is_present(item) && (!value_is(item, VALUE_LIST) || weigh(rendering, item, 0)))
        coerce_append_text(out, item);
    if (rendering->cuts && !is_own_markup(node))
        cut_around(rendering, item, start, out->len);
    rendering_fits(rendering, (double)out->len);
}

static void append(struct rendering *rendering, const struct node *node, GString *out)
{
    rendering->depth++;
    switch (node->kind) {
    case NODE_BLOCK:
        for (size_t i = 0; i < node->children->len && rendering_spend(rendering, 1); i++)
            append(rendering, node_child(node, i), out);
        break;
    case NODE_CHOICE:
        append(rendering, choose(rendering, node), out);
        break;
    case NODE_FOR:
        run_for(rendering, node, out);
        break;
    case NODE_SET:
        run_set(rendering, node);
        break;
    case NODE_MACRO:
        rendering->macros = rendering->macros ? rendering->macros : g_hash_table_new(g_str_hash, g_str_equal);
        g_hash_table_insert(rendering->macros, (char *)value_string(node->name), (struct node *)node);
        break;
    case NODE_LITERAL:
    case NODE_VARIABLE:
    case NODE_REGEX:
    case NODE_LIST:
    case NODE_MAP:
    case NODE_KEYWORDS:
    case NODE_PAIR:
    case NODE_GROUP:
    case NODE_MEMBER:
    case NODE_CALL:
    case NODE_METHOD:
    case NODE_FILTER:
    case NODE_TEST:
    case NODE_UNARY:
    case NODE_BINARY:
    case NODE_CALL_BLOCK:
        append_value(rendering, node, out);
    }
    rendering->depth--;
}

static struct value *evaluate_pieces(struct rendering *rendering, const struct node *root)
{
    g_autoptr(GHashTable) blocks =
        g_hash_table_new_full(NULL, NULL, (GDestroyNotify)value_unref, (GDestroyNotify)g_array_unref);

    rendering->cuts_of_blocks = blocks;
    g_autoptr(Value) text = evaluate_block(rendering, root);
    const GArray *cuts = g_hash_table_lookup(blocks, text);
    struct value *pieces = value_new_list();

    for (size_t i = 0, start = 0, end; i <= cuts->len && !rendering->error; i++, start = end) {
        end = i < cuts->len ? g_array_index(cuts, size_t, i) : value_string_length(text);
        value_append_take(pieces, value_new_bytes(value_string(text) + start, end - start));
    }
    rendering->cuts_of_blocks = NULL;
    return pieces;
}

struct value *template_run(const struct node *root, const struct value *vars, const struct value *env, bool in_pieces,
                           GError **error)
{
    struct rendering rendering = {.vars = vars, .env = env};

    rendering.scope = &rendering.top;
    g_autoptr(Value) text = (in_pieces ? evaluate_pieces : evaluate_block)(&rendering, root);
    g_clear_pointer(&rendering.top.variables, g_hash_table_unref);
    g_clear_pointer(&rendering.macros, g_hash_table_unref);
    if (!rendering.error)
        return g_steal_pointer(&text);
    g_propagate_error(error, rendering.error);
    return NULL;
}
