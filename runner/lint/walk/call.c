/* Functions of the project, and calls. */
#include "runner/lint/walk/subject.h"

void arguments_add(struct arguments *arguments, const char *name, const struct node *node, AbstractValue *value)
{
    if (arguments->count < ARGUMENTS_MAX)
        arguments->items[arguments->count++] = (struct argument){name, node, value};
    else
        arguments->open = true;
}

const struct argument *arguments_find(const struct arguments *arguments, const char *name, int position)
{
    ARGUMENT_EACH (argument, arguments)
        if (argument->name ? name && g_str_equal(argument->name, name) : position-- == 0)
            return argument;
    return NULL;
}

AbstractValue *arguments_get(const struct arguments *arguments, const char *name, int position)
{
    const struct argument *argument = arguments_find(arguments, name, position);

    return argument ? argument->value : NULL;
}

static void read_argument(struct walk *walk, const struct node *node, struct arguments *arguments)
{
    bool is_plain = node->kind != NODE_KEYWORD && node->kind != NODE_STARRED;
    const struct node *written = is_plain ? node : node->children;
    AbstractValue *value = walk_node(walk, written);

    if (is_plain || *node->text) {
        arguments_add(arguments, is_plain ? NULL : node->text, written, value);
    } else if (node->kind == NODE_KEYWORD) {
        dict_spread(walk, value, written, arguments);
    } else if (sequence_is_exact(walk, value)) {
        for (size_t i = 0; i < value->count; i++)
            arguments_add(arguments, NULL, written, value->items[i]);
    } else {
        arguments_add(arguments, NULL, written, or_unknown(container_element(walk, value)));
        arguments->open = true;
    }
}

AbstractValue *call_read(struct walk *walk, const struct node *call)
{
    const struct node *head = call->children;
    AbstractValue *callee = head->kind == NODE_ATTRIBUTE
                                ? attribute_read(walk, walk_node(walk, head->children), head->text, head, true)
                                : walk_node(walk, head);
    struct arguments arguments = {.call = call};

    for (size_t i = 1; i < call->count; i++)
        read_argument(walk, &call->children[i], &arguments);
    AbstractValue *result = call_value(walk, callee, &arguments);
    if (walk_never_returns(callee)) {
        walk->dead = true;
        subject_note_raise(walk);
    }
    return result;
}

bool function_is_decorated(const struct node *function, const char *names)
{
    NODE_EACH (decorator, &function->children[PART_DECORATORS])
        if (word_in((decorator->kind == NODE_CALL ? decorator->children : decorator)->text, names))
            return true;
    return false;
}

AbstractValue *function_define(struct walk *walk, const struct node *node)
{
    const struct node *decorators = &node->children[PART_DECORATORS];
    AbstractValue *scope = walk->frame->scope;
    /* A method does not see the names of its class's body. */
    AbstractValue *value =
        ABSTRACT_NEW(walk, ABSTRACT_FUNCTION, .node = node, .scope = walk->frame->class ? scope->scope : scope);

    if (!memory_get(walk->memory, node, "defined") && node->source->listed)
        g_ptr_array_add(walk->functions, (void *)value);
    memory_keep(walk->memory, node, "defined", value);
    if (walk->frame->class && *node->text)
        memory_keep(walk->memory, node, "class", walk->frame->class);
    /* A library's decorator is taken to leave the function as it is. */
    for (size_t i = decorators->count; i > 0; i--) {
        const struct node *at = &decorators->children[i - 1];
        AbstractValue *decorated = call_with(walk, walk_node(walk, at), at, value);

        ABSTRACT_EACH (option, decorated)
            value = abstract_is_opaque(option) ? value : decorated;
    }
    if (*node->text)
        name_write(walk, node->text, value);
    return value;
}

AbstractValue *arguments_from(struct walk *walk, const struct arguments *arguments, int position)
{
    AbstractValue *items[ARGUMENTS_MAX];
    size_t count = 0;

    for (AbstractValue *value; (value = arguments_get(arguments, NULL, position++));)
        items[count++] = value;
    return sequence_new(walk, items, count);
}

static AbstractValue *gather_keywords(struct walk *walk, const struct arguments *arguments,
                                      const struct node *parameters)
{
    g_autofree struct arguments *rest = g_new0(struct arguments, 1);

    rest->open = arguments->open;
    ARGUMENT_EACH (argument, arguments) {
        bool is_taken = !argument->name;

        NODE_EACH (parameter, parameters)
            is_taken = is_taken || g_str_equal(parameter->text, argument->name);
        if (!is_taken)
            arguments_add(rest, argument->name, argument->node, argument->value);
    }
    return dict_of_keywords(walk, rest);
}

static AbstractValue *parameter_value(struct walk *walk, AbstractValue *function, const struct node *parameter,
                                      AbstractValue *given, bool open)
{
    const struct node *otherwise = &parameter->children[1];
    AbstractValue *fallback = NULL;

    if (!given && !open && otherwise->kind == NODE_ABSENT)
        subject_note_unfilled(walk, parameter);
    if (given && given != &abstract_unknown)
        return given;
    if (!given && otherwise->kind != NODE_ABSENT) {
        AbstractValue *class = memory_get(walk->memory, function->node, "class");
        fallback = walk_node_in(walk, class ? class->scope : function->scope, otherwise);
    }
    if (fallback && !open)
        return fallback;
    return abstract_join(walk->memory, fallback, annotation_sample(walk, function->scope, parameter->children));
}

static void bind_parameters(struct walk *walk, AbstractValue *function, const struct arguments *arguments)
{
    const struct node *parameters = &function->node->children[PART_PARAMETERS];
    AbstractValue *self = function->inner;
    int position = 0;

    NODE_EACH (parameter, parameters) {
        AbstractValue *value;

        if (parameter->kind == NODE_REST_PARAMETER) {
            AbstractValue *parts[] = {sequence_new(walk, &self, self != NULL),
                                      arguments->open ? &abstract_unknown : arguments_from(walk, arguments, position)};
            value = sequence_concatenate(walk, parts, 2);
        } else if (parameter->kind == NODE_KEYWORDS_PARAMETER) {
            value = gather_keywords(walk, arguments, parameters);
        } else if (self) {
            value = self;
        } else {
            value = arguments_get(arguments, parameter->text, parameter->kind == NODE_PARAMETER ? position++ : -1);
            value = parameter_value(walk, function, parameter, value, arguments->open);
        }
        self = NULL;
        memory_set(walk->memory, walk->frame->scope, parameter->text, value);
    }
}

static bool is_running(const struct walk *walk, AbstractValue *function)
{
    for (const struct frame *frame = walk->frame; frame; frame = frame->caller)
        if (frame->function && frame->function->node == function->node && frame->function->scope == function->scope)
            return true;
    return false;
}

static AbstractValue *result_of(struct walk *walk, const struct frame *frame)
{
    const struct node *node = frame->function->node;

    if (frame->yielded)
        return function_is_decorated(node, "contextmanager asynccontextmanager") ? frame->yielded
                                                                                 : sequence_of(walk, frame->yielded);
    if (frame->result && frame->result != &abstract_unknown && frame->result != &abstract_none)
        return frame->result;
    AbstractValue *declared = annotation_sample(walk, frame->function->scope, &node->children[PART_RETURNS]);
    return subject_prefers_sample(declared) || !frame->result ? declared : frame->result;
}

static AbstractValue *enter(struct walk *walk, AbstractValue *function, const struct arguments *arguments)
{
    const struct node *node = function->node;
    unsigned guards = walk->guards;
    struct fork returns = fork_begin(walk->memory);
    struct frame *caller = walk->frame;
    struct frame frame = {.caller = caller,
                          .call = arguments->call,
                          .arguments = arguments,
                          .function = function,
                          .scope = ABSTRACT_NEW(walk, ABSTRACT_SCOPE, .scope = function->scope),
                          .returns = &returns,
                          .started = walk->clock,
                          .calls = caller->calls + 1};

    walk->frame = &frame;
    walk->guards &= ~GUARD_IMPORT_HERE;
    if (function_is_decorated(node, "retry on_exception"))
        walk->guards |= GUARD_JSON | GUARD_PYDANTIC;
    bind_parameters(walk, function, arguments);
    walk_node(walk, &node->children[PART_BODY]);
    if (!walk->dead) {
        frame.result = abstract_join(walk->memory, frame.result, &abstract_none);
        fork_record(&returns);
    }
    fork_join(&returns);
    walk->dead = false;
    walk->guards = guards;

    /* For walk.c: the guards that every caller had, and whether any call has read all of it. */
    AbstractValue *read = memory_get(walk->memory, node, "read");
    long shared = guards & ~GUARD_IMPORT_HERE & (read ? read->number : -1);
    if (!read || read->number != shared)
        memory_keep(walk->memory, node, "read", ABSTRACT_NEW(walk, ABSTRACT_NUMBER, .number = shared));
    if (!frame.skipped || !frame.call)
        memory_keep(walk->memory, node, "whole", &abstract_true);
    AbstractValue *result = result_of(walk, &frame);
    walk->frame = caller;
    return result;
}

static AbstractValue *call_function(struct walk *walk, AbstractValue *function, const struct arguments *arguments)
{
    bool is_cached = !arguments->count && function_is_decorated(function->node, "cache lru_cache cached_property");
    const void *cache = function->inner ? (const void *)function->inner : function->node;
    const char *key = is_cached ? memory_format(walk->memory, "%s()", function->node->text) : NULL;
    AbstractValue *result = key ? memory_get(walk->memory, cache, key) : NULL;

    if (result || walk->dead || !walk_may_descend(walk) || is_running(walk, function))
        return result ? result : &abstract_unknown;
    result = enter(walk, function, arguments);
    if (key)
        memory_set(walk->memory, cache, key, result);
    return result;
}

static AbstractValue *call_partial(struct walk *walk, AbstractValue *partial, const struct arguments *arguments)
{
    g_autofree struct arguments *all = g_new0(struct arguments, 1);

    all->call = arguments->call;
    all->open = arguments->open || partial->arguments->open;
    ARGUMENT_EACH (bound, partial->arguments)
        if (bound != partial->arguments->items && !arguments_find(arguments, bound->name, -1))
            arguments_add(all, bound->name, bound->node, bound->value);
    ARGUMENT_EACH (given, arguments)
        arguments_add(all, given->name, given->node, given->value);
    return call_value(walk, partial->inner, all);
}

/* Methods of several possible owners are called in turn, so that a reset() reaches whichever it is. */
static AbstractValue *call_either(struct walk *walk, AbstractValue *callees, const struct arguments *arguments)
{
    bool forks = false;
    struct fork fork = fork_begin(walk->memory);
    AbstractValue *result = NULL;

    ABSTRACT_EACH (callee, callees)
        forks |= callee->kind != ABSTRACT_METHOD;
    ABSTRACT_EACH (callee, callees) {
        if (callee != &abstract_none)
            result = abstract_join(walk->memory, result, call_value(walk, callee, arguments));
        if (forks)
            walk_next_path(walk, &fork);
    }
    fork_join(&fork);
    return result;
}

static AbstractValue *call_one(struct walk *walk, AbstractValue *callee, const struct arguments *arguments)
{
    if (callee->kind == ABSTRACT_EITHER)
        return call_either(walk, callee, arguments);
    if (callee->kind == ABSTRACT_FUNCTION)
        return call_function(walk, callee, arguments);
    if (callee->kind == ABSTRACT_PARTIAL)
        return walk_may_descend(walk) ? call_partial(walk, callee, arguments) : NULL;
    if (callee->kind == ABSTRACT_INSTANCE) {
        AbstractValue *method = class_attribute(walk, callee, "__call__", arguments->call);
        return method && walk_may_descend(walk) ? call_value(walk, method, arguments) : NULL;
    }
    AbstractValue *result = subject_call(walk, callee, arguments);
    return result ? result : (callee->kind == ABSTRACT_CLASS ? class_call : library_call)(walk, callee, arguments);
}

AbstractValue *call_value(struct walk *walk, AbstractValue *callee, const struct arguments *arguments)
{
    walk->clock++;
    walk->depth++;
    AbstractValue *result = call_one(walk, callee, arguments);
    walk->depth--;
    return result ? result : &abstract_unknown;
}

AbstractValue *call_with(struct walk *walk, AbstractValue *callee, const struct node *at, AbstractValue *argument)
{
    return call_value(walk, callee,
                      &(struct arguments){at, .count = argument != NULL, .items = {{NULL, at, argument}}});
}
