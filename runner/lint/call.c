/* Functions of the project, and calls. */
#include "runner/lint/mellea.h"

void arguments_add(struct arguments *arguments, const char *name, const struct node *node, const struct thing *thing)
{
    if (arguments->count < ARGUMENTS_MAX)
        arguments->items[arguments->count++] = (struct argument){name, node, thing};
    else
        arguments->open = true;
}

const struct argument *arguments_find(const struct arguments *arguments, const char *name, int position)
{
    for (size_t i = 0; i < arguments->count; i++) {
        const struct argument *argument = &arguments->items[i];

        if (argument->name ? name && g_str_equal(argument->name, name) : position-- == 0)
            return argument;
    }
    return NULL;
}

const struct thing *arguments_get(const struct arguments *arguments, const char *name, int position)
{
    const struct argument *argument = arguments_find(arguments, name, position);

    return argument ? argument->thing : NULL;
}

static void read_argument(struct walk *walk, const struct node *node, struct arguments *arguments)
{
    bool is_plain = node->kind != NODE_KEYWORD && node->kind != NODE_STARRED;
    const struct node *value = is_plain ? node : node->children;
    const struct thing *thing = walk_node(walk, value);

    if (is_plain || *node->text) {
        arguments_add(arguments, is_plain ? NULL : node->text, value, thing);
    } else if (node->kind == NODE_KEYWORD) {
        dict_spread(walk, thing, value, arguments);
    } else if (sequence_is_exact(walk, thing)) {
        for (size_t i = 0; i < thing->count; i++)
            arguments_add(arguments, NULL, value, thing->items[i]);
    } else {
        const struct thing *element = container_element(walk, thing);

        arguments_add(arguments, NULL, value, element ? element : &thing_unknown);
        arguments->open = true;
    }
}

const struct thing *call_read(struct walk *walk, const struct node *call)
{
    const struct node *head = call->children;
    const struct thing *callee = head->kind == NODE_ATTRIBUTE
                                     ? attribute_read(walk, walk_node(walk, head->children), head->text, head, true)
                                     : walk_node(walk, head);
    struct arguments arguments = {.call = call};

    for (size_t i = 1; i < call->count; i++)
        read_argument(walk, &call->children[i], &arguments);
    const struct thing *result = call_thing(walk, callee, &arguments);
    if (walk_never_returns(callee)) {
        walk->dead = true;
        if (walk->trial)
            walk->trial->raises = true;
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

const struct thing *function_define(struct walk *walk, const struct node *node)
{
    const struct node *decorators = &node->children[PART_DECORATORS];
    const struct thing *scope = walk->frame->scope;
    /* A method does not see the names of its class's body. */
    const struct thing *thing =
        THING_NEW(walk->memory, THING_FUNCTION, .node = node, .scope = walk->frame->class ? scope->scope : scope);

    if (!memory_get(walk->memory, node, "defined") && node->source->listed)
        g_ptr_array_add(walk->functions, (void *)thing);
    memory_keep(walk->memory, node, "defined", thing);
    if (walk->frame->class && *node->text)
        memory_keep(walk->memory, node, "class", walk->frame->class);
    /* A library's decorator is taken to leave the function as it is. */
    for (size_t i = decorators->count; i > 0; i--) {
        const struct node *at = &decorators->children[i - 1];
        const struct thing *decorated = call_with(walk, walk_node(walk, at), at, thing);

        THING_EACH (option, decorated)
            thing = thing_is_opaque(option) ? thing : decorated;
    }
    if (*node->text)
        name_write(walk, node->text, thing);
    return thing;
}

static const struct thing *gather_positional(struct walk *walk, const struct arguments *arguments, int position)
{
    const struct thing *items[ARGUMENTS_MAX];
    size_t count = 0;

    for (const struct thing *thing; (thing = arguments_get(arguments, NULL, position++));)
        items[count++] = thing;
    return arguments->open ? &thing_unknown : sequence_new(walk, items, count);
}

static const struct thing *gather_keywords(struct walk *walk, const struct arguments *arguments,
                                           const struct node *parameters)
{
    g_autofree struct arguments *rest = g_new0(struct arguments, 1);

    rest->open = arguments->open;
    for (size_t i = 0; i < arguments->count; i++) {
        const struct argument *argument = &arguments->items[i];
        bool is_taken = !argument->name;

        NODE_EACH (parameter, parameters)
            is_taken = is_taken || g_str_equal(parameter->text, argument->name);
        if (!is_taken)
            arguments_add(rest, argument->name, argument->node, argument->thing);
    }
    return dict_of_keywords(walk, rest);
}

static const struct thing *parameter_value(struct walk *walk, const struct thing *function,
                                           const struct node *parameter, const struct thing *given, bool open)
{
    const struct node *otherwise = &parameter->children[1];
    const struct thing *fallback = NULL;

    if (!given && !open && otherwise->kind == NODE_ABSENT && walk->trial &&
        function->node->children[PART_DECORATORS].count && walk->frame->caller->function == walk->trial->function)
        walk->trial->unfilled = parameter;
    if (given && given != &thing_unknown)
        return given;
    if (!given && otherwise->kind != NODE_ABSENT) {
        const struct thing *class = memory_get(walk->memory, function->node, "class");
        fallback = walk_node_in(walk, class ? class->scope : function->scope, otherwise);
    }
    if (fallback && !open)
        return fallback;
    return thing_join(walk->memory, fallback, annotation_sample(walk, function->scope, parameter->children));
}

static void bind_parameters(struct walk *walk, const struct thing *function, const struct arguments *arguments)
{
    const struct node *parameters = &function->node->children[PART_PARAMETERS];
    const struct thing *self = function->inner;
    int position = 0;

    NODE_EACH (parameter, parameters) {
        const struct thing *thing;

        if (parameter->kind == NODE_REST_PARAMETER) {
            const struct thing *parts[] = {sequence_new(walk, &self, self != NULL),
                                           gather_positional(walk, arguments, position)};
            thing = sequence_concatenate(walk, parts, 2);
        } else if (parameter->kind == NODE_KEYWORDS_PARAMETER) {
            thing = gather_keywords(walk, arguments, parameters);
        } else if (self) {
            thing = self;
        } else {
            thing = arguments_get(arguments, parameter->text, parameter->kind == NODE_PARAMETER ? position++ : -1);
            thing = parameter_value(walk, function, parameter, thing, arguments->open);
        }
        self = NULL;
        memory_set(walk->memory, walk->frame->scope, parameter->text, thing);
    }
}

static bool is_running(const struct walk *walk, const struct thing *function)
{
    for (const struct frame *frame = walk->frame; frame; frame = frame->caller)
        if (frame->function && frame->function->node == function->node && frame->function->scope == function->scope)
            return true;
    return false;
}

/* For walk.c: the guards that every caller had, and whether any call has read all of it. */
static void note_reading(struct walk *walk, const struct frame *frame, unsigned guards)
{
    const struct node *node = frame->function->node;
    const struct thing *read = memory_get(walk->memory, node, "read");

    if (!read || read->number & ~guards)
        memory_keep(walk->memory, node, "read",
                    THING_NEW(walk->memory, THING_NUMBER, .number = read ? read->number & guards : guards));
    if (!frame->skipped || !frame->call)
        memory_keep(walk->memory, node, "whole", &thing_true);
}

static const struct thing *result_of(struct walk *walk, const struct frame *frame)
{
    const struct node *node = frame->function->node;

    if (frame->yielded)
        return function_is_decorated(node, "contextmanager asynccontextmanager") ? frame->yielded
                                                                                 : sequence_of(walk, frame->yielded);
    if (frame->result && frame->result != &thing_unknown && frame->result != &thing_none)
        return frame->result;
    const struct thing *declared = annotation_sample(walk, frame->function->scope, &node->children[PART_RETURNS]);
    return declared->kind == THING_SESSION || !frame->result ? declared : frame->result;
}

static const struct thing *enter(struct walk *walk, const struct thing *function, const struct arguments *arguments)
{
    const struct node *node = function->node;
    unsigned guards = walk->guards;
    struct fork returns = fork_begin(walk->memory);
    struct frame *caller = walk->frame;
    struct frame frame = {.caller = caller,
                          .call = arguments->call,
                          .arguments = arguments,
                          .function = function,
                          .scope = THING_NEW(walk->memory, THING_SCOPE, .scope = function->scope),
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
        frame.result = thing_join(walk->memory, frame.result, &thing_none);
        fork_record(&returns);
    }
    fork_join(&returns);
    walk->dead = false;
    walk->guards = guards;
    note_reading(walk, &frame, guards & ~GUARD_IMPORT_HERE);
    const struct thing *result = result_of(walk, &frame);
    walk->frame = caller;
    return result;
}

static const struct thing *call_function(struct walk *walk, const struct thing *function,
                                         const struct arguments *arguments)
{
    bool is_cached = !arguments->count && function_is_decorated(function->node, "cache lru_cache cached_property");
    const void *cache = function->inner ? (const void *)function->inner : function->node;
    const char *key = is_cached ? memory_format(walk->memory, "%s()", function->node->text) : NULL;
    const struct thing *result = key ? memory_get(walk->memory, cache, key) : NULL;

    if (result || walk->dead || !walk_may_descend(walk) || is_running(walk, function))
        return result ? result : &thing_unknown;
    result = enter(walk, function, arguments);
    if (key)
        memory_set(walk->memory, cache, key, result);
    return result;
}

static const struct thing *call_partial(struct walk *walk, const struct thing *partial,
                                        const struct arguments *arguments)
{
    g_autofree struct arguments *all = g_new0(struct arguments, 1);

    all->call = arguments->call;
    all->open = arguments->open || partial->arguments->open;
    for (size_t i = 1; i < partial->arguments->count; i++) {
        const struct argument *bound = &partial->arguments->items[i];

        if (!arguments_find(arguments, bound->name, -1))
            arguments_add(all, bound->name, bound->node, bound->thing);
    }
    for (size_t i = 0; i < arguments->count; i++)
        arguments_add(all, arguments->items[i].name, arguments->items[i].node, arguments->items[i].thing);
    return call_thing(walk, partial->inner, all);
}

/* Methods of several possible sessions are called in turn, so that a reset() reaches whichever it is. */
static const struct thing *call_either(struct walk *walk, const struct thing *callees,
                                       const struct arguments *arguments)
{
    bool forks = false;
    struct fork fork = fork_begin(walk->memory);
    const struct thing *result = NULL;

    THING_EACH (callee, callees)
        forks |= callee->kind != THING_METHOD;
    THING_EACH (callee, callees) {
        if (callee != &thing_none)
            result = thing_join(walk->memory, result, call_thing(walk, callee, arguments));
        if (forks)
            walk_next_path(walk, &fork);
    }
    fork_join(&fork);
    return result;
}

static const struct thing *call_one(struct walk *walk, const struct thing *callee, const struct arguments *arguments)
{
    switch (callee->kind) {
    case THING_EITHER:
        return call_either(walk, callee, arguments);
    case THING_FUNCTION:
        return call_function(walk, callee, arguments);
    case THING_PARTIAL:
        return walk_may_descend(walk) ? call_partial(walk, callee, arguments) : NULL;
    case THING_CLASS:
        return class_call(walk, callee, arguments);
    case THING_INSTANCE: {
        const struct thing *method = class_attribute(walk, callee, "__call__", arguments->call);
        return method && walk_may_descend(walk) ? call_thing(walk, method, arguments) : NULL;
    }
    default: {
        const struct thing *result = mellea_call(walk, callee, arguments);
        return result ? result : library_call(walk, callee, arguments);
    }
    }
}

const struct thing *call_thing(struct walk *walk, const struct thing *callee, const struct arguments *arguments)
{
    walk->clock++;
    walk->depth++;
    const struct thing *result = call_one(walk, callee, arguments);
    walk->depth--;
    return result ? result : &thing_unknown;
}

const struct thing *call_with(struct walk *walk, const struct thing *callee, const struct node *at,
                              const struct thing *argument)
{
    return call_thing(walk, callee,
                      &(struct arguments){at, .count = argument != NULL, .items = {{NULL, at, argument}}});
}
