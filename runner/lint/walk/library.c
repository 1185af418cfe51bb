/* What Python's own functions, and Pydantic's, do with abstract values. */
#include "runner/lint/walk/subject.h"

#include <string.h>

AbstractValue *library_use_as_text(const struct library_call *call)
{
    ARGUMENT_EACH (argument, call->arguments)
        subject_note_text_use(call->walk, argument->value, call->arguments->call);
    return &abstract_unknown;
}

static AbstractValue *measure(const struct library_call *call)
{
    AbstractValue *least = memory_get(call->walk->memory, call->first, LEAST_LENGTH);

    library_use_as_text(call);
    return ABSTRACT_NEW(call->walk, ABSTRACT_NUMBER,
                        .number = least ? least->number : subject_least_length(call->walk, call->first), .vague = true);
}

static AbstractValue *pick(const struct library_call *call)
{
    const struct argument *key = arguments_find(call->arguments, "key", -1);
    AbstractValue *element = or_unknown(container_element(call->walk, call->first));

    if (key)
        call_with(call->walk, key->value, key->node, element);
    return abstract_join(call->walk->memory, element, &abstract_unknown);
}

static AbstractValue *as_sequence(const struct library_call *call)
{
    library_use_as_text(call);
    pick(call);
    return sequence_concatenate(call->walk, &call->first, call->arguments->count > 0);
}

static AbstractValue *all_true(const struct library_call *call)
{
    return abstract_truth(or_unknown(container_element(call->walk, call->first))) == &abstract_true ? &abstract_true
                                                                                                    : &abstract_unknown;
}

static AbstractValue *any_true(const struct library_call *call)
{
    for (size_t i = 0; sequence_is_exact(call->walk, call->first) && i < call->first->count; i++)
        if (abstract_truth(call->first->items[i]) == &abstract_true)
            return &abstract_true;
    return &abstract_unknown;
}

static AbstractValue *pair_up(const struct library_call *call)
{
    AbstractValue *items[ARGUMENTS_MAX + 1] = {&abstract_unknown};
    size_t count = g_str_equal(call->name, "enumerate");

    for (int i = 0; arguments_get(call->arguments, NULL, i); i++)
        items[count++] = or_unknown(container_element(call->walk, arguments_get(call->arguments, NULL, i)));
    return sequence_of(call->walk, sequence_new(call->walk, items, count));
}

static AbstractValue *gather(const struct library_call *call)
{
    AbstractValue *sequence = arguments_from(call->walk, call->arguments, 0);

    return call->arguments->open ? sequence_of(call->walk, or_unknown(container_element(call->walk, sequence)))
                                 : sequence;
}

static AbstractValue *map(const struct library_call *call)
{
    AbstractValue *element = or_unknown(container_element(call->walk, call->second));

    if (abstract_is_opaque(call->first) && call->callee->kind == ABSTRACT_METHOD)
        return &abstract_unknown;
    AbstractValue *result = call_with(call->walk, call->first, call->arguments->call, element);
    return sequence_of(call->walk, g_str_equal(call->name, "filter") ? element : result);
}

static AbstractValue *bind_arguments(const struct library_call *call)
{
    return ABSTRACT_NEW(call->walk, ABSTRACT_PARTIAL, .inner = call->first,
                        .arguments = memory_copy(call->walk->memory, call->arguments, sizeof *call->arguments));
}

static AbstractValue *run_elsewhere(const struct library_call *call)
{
    if (abstract_is_opaque(call->first) && call->first->kind != ABSTRACT_METHOD)
        return &abstract_unknown;
    return call_with(call->walk, bind_arguments(call), call->arguments->call, NULL);
}

/* What is passed stays on the result: the exceptions of suppress(), the options of a field. */
static AbstractValue *remember(const struct library_call *call)
{
    return ABSTRACT_NEW(call->walk, ABSTRACT_FOREIGN, .text = call->name,
                        .inner = word_in(call->name, "suppress raises") ? gather(call) : NULL,
                        .arguments = memory_copy(call->walk->memory, call->arguments, sizeof *call->arguments));
}

static AbstractValue *get_attribute(const struct library_call *call)
{
    AbstractValue *otherwise = arguments_get(call->arguments, NULL, 2);
    bool is_module = call->first->kind == ABSTRACT_EXTERNAL;

    if (call->second->kind != ABSTRACT_TEXT || call->second->vague)
        return &abstract_unknown;
    if (otherwise && is_module)
        return &abstract_gate;
    return attribute_read(call->walk, call->first, call->second->text, call->arguments->call, false);
}

static AbstractValue *find_super(const struct library_call *call)
{
    const struct frame *frame = call->walk->frame;
    AbstractValue *class = frame->function ? memory_get(call->walk->memory, frame->function->node, "class") : NULL;

    if (!class || !frame->function->inner)
        return &abstract_unknown;
    return ABSTRACT_NEW(call->walk, ABSTRACT_SUPER, .inner = frame->function->inner, .scope = class);
}

static AbstractValue *import_by_name(const struct library_call *call)
{
    bool is_known = call->first->kind == ABSTRACT_TEXT && !call->first->vague && g_ascii_isalpha(*call->first->text);

    return is_known && !strchr(call->first->text, '/')
               ? module_named(call->walk, call->first->text, call->arguments->call)
               : &abstract_unknown;
}

static const struct {
    const char *package;
    const char *names;
    AbstractValue *(*result)(const struct library_call *call);
} functions[] = {
    {"", "len", measure},
    {"", "list tuple set sorted reversed iter", as_sequence},
    {"", "next max min", pick},
    {"", "all", all_true},
    {"", "zip enumerate", pair_up},
    {"", "filter", map},
    {"", "any", any_true},
    {"", "getattr", get_attribute},
    {"", "super", find_super},
    {"asyncio", "gather", gather},
    {"contextlib", "suppress", remember},
    {"functools", "partial", bind_arguments},
    {"importlib", "import_module", import_by_name},
    {"pytest", "raises", remember},
    {NULL, "map", map},
    {NULL, "as_completed tqdm", as_sequence},
    {NULL, "submit to_thread run_in_threadpool", run_elsewhere},
    {NULL, "Field field", remember},
};

/* The functions that take a line each. NULL for any other. */
static AbstractValue *call_simple(const struct library_call *call)
{
    if (library_call_is(call, "", "str"))
        return subject_as_text(call->walk, call->first);
    if (library_call_is(call, "", "bool"))
        return subject_least_length(call->walk, call->first) ? &abstract_true : abstract_truth(call->first);
    if (library_call_is(call, "", "dict"))
        return dict_of_keywords(call->walk, call->arguments);
    if (library_call_is(call, "asyncio", "run wait_for shield ensure_future") ||
        library_call_is(call, "contextlib", "closing nullcontext") || library_call_is(call, "copy", "copy deepcopy") ||
        library_call_is(call, NULL, "dedent cleandoc enter_context enter_async_context run_until_complete create_task"))
        return call->first;
    if (library_call_is(call, "typing", "cast"))
        return call->second;
    return library_call_is(call, "importlib", "version find_spec") ? &abstract_gate : NULL;
}

static AbstractValue *call_text_method(const struct library_call *call, AbstractValue *text)
{
    if (g_str_equal(call->name, "join")) {
        ABSTRACT_EACH (part, container_element(call->walk, call->first))
            text = text_join(call->walk, text_join(call->walk, text, &abstract_unknown), part);
        return text;
    }
    if (!word_in(call->name, "strip lstrip rstrip format format_map replace"))
        return &abstract_unknown;
    text = text_join(call->walk, text, &abstract_unknown);
    ARGUMENT_EACH (argument, call->arguments)
        text = text_join(call->walk, text, argument->value);
    return text;
}

bool library_call_is(const struct library_call *call, const char *package, const char *names)
{
    AbstractValue *callee = call->callee;

    if (package && !*package)
        return callee->kind == ABSTRACT_EXTERNAL && callee->vague && word_in(call->name, names);
    return (!package || abstract_is_from(callee->kind == ABSTRACT_METHOD ? call->owner : callee, package)) &&
           word_in(call->name, names);
}

AbstractValue *library_call(struct walk *walk, AbstractValue *callee, const struct arguments *arguments)
{
    AbstractValue *first = or_unknown(arguments_get(arguments, NULL, 0));
    AbstractValue *second = or_unknown(arguments_get(arguments, NULL, 1));
    AbstractValue *owner = callee->kind == ABSTRACT_METHOD ? callee->inner : &abstract_unknown;
    struct library_call call = {walk, callee, owner, abstract_name(callee), arguments, first, second};

    if (!arguments->call)
        return &abstract_unknown;
    if (owner->kind == ABSTRACT_SEQUENCE && word_in(call.name, "pop remove clear"))
        memory_keep(walk->memory, owner, LEAST_LENGTH, NULL);
    if (owner->kind == ABSTRACT_SEQUENCE || owner->kind == ABSTRACT_DICT)
        return container_call(walk, owner, call.name, arguments);
    if (owner->kind == ABSTRACT_TEXT)
        return call_text_method(&call, owner);
    if (owner->kind == ABSTRACT_EXTERNAL && g_str_equal(owner->text, "str"))
        return library_use_as_text(&call);
    AbstractValue *result = subject_library_call(&call);
    result = result ? result : call_simple(&call);
    if (result)
        return result;
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (library_call_is(&call, functions[i].package, functions[i].names))
            return functions[i].result(&call);
    subject_note_unknown_call(&call);
    if (callee->kind != ABSTRACT_EXTERNAL || callee->vague)
        return &abstract_unknown;
    return ABSTRACT_NEW(walk, ABSTRACT_FOREIGN, .text = callee->text);
}
