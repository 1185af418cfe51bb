/* What Python's own functions, and Pydantic's, do with the things that the rules follow. */
#include "runner/lint/rules.h"

#include <string.h>

struct call {
    struct walk *walk;
    const struct thing *callee;
    const char *name;
    const struct arguments *arguments;
    const struct thing *first;  /* &thing_unknown if it was not given */
    const struct thing *second; /* likewise */
};

static const struct thing *give_first(const struct call *call)
{
    return call->first;
}

static const struct thing *give_second(const struct call *call)
{
    return call->second;
}

static const struct thing *give_gate(const struct call *call)
{
    (void)call;
    return &thing_gate;
}

static const struct thing *as_text(const struct call *call)
{
    return mellea_as_text(call->walk, call->first);
}

static const struct thing *as_bool(const struct call *call)
{
    return mellea_reply_length(call->walk, call->first) ? &thing_true : thing_truth(call->first);
}

static const struct thing *use_as_text(const struct call *call)
{
    for (size_t i = 0; i < call->arguments->count; i++)
        mellea_note_text_use(call->walk, call->arguments->items[i].thing, call->arguments->call);
    return &thing_unknown;
}

static const struct thing *measure(const struct call *call)
{
    const struct thing *least = memory_get(call->walk->memory, call->first, "\1least");

    use_as_text(call);
    return THING_NEW(call->walk->memory, THING_NUMBER,
                     .number = least ? least->number : mellea_reply_length(call->walk, call->first), .vague = true);
}

static const struct thing *element_of(const struct call *call, const struct thing *container)
{
    const struct thing *element = container_element(call->walk, container);

    return element ? element : &thing_unknown;
}

static const struct thing *pick(const struct call *call)
{
    const struct argument *key = arguments_find(call->arguments, "key", -1);
    const struct thing *element = element_of(call, call->first);

    if (key)
        call_with(call->walk, key->thing, key->node, element);
    return thing_join(call->walk->memory, element, &thing_unknown);
}

static const struct thing *as_sequence(const struct call *call)
{
    use_as_text(call);
    pick(call);
    return sequence_concatenate(call->walk, &call->first, call->arguments->count > 0);
}

static const struct thing *as_dict(const struct call *call)
{
    return dict_of_keywords(call->walk, call->arguments);
}

static const struct thing *all_true(const struct call *call)
{
    const struct thing *element = container_element(call->walk, call->first);

    return element && thing_truth(element) == &thing_true ? &thing_true : &thing_unknown;
}

static const struct thing *any_true(const struct call *call)
{
    for (size_t i = 0; sequence_is_exact(call->walk, call->first) && i < call->first->count; i++)
        if (thing_truth(call->first->items[i]) == &thing_true)
            return &thing_true;
    return &thing_unknown;
}

/* What is left of a reply that is cut or edited is still a reply. */
static const struct thing *edited(const struct call *call, const struct thing *text)
{
    const struct thing *reply = thing_find(text, THING_REPLY);

    return reply ? THING_NEW(call->walk->memory, THING_REPLY, .request = reply->request, .vague = true)
                 : &thing_unknown;
}

static const struct thing *substitute(const struct call *call)
{
    use_as_text(call);
    return edited(call, arguments_get(call->arguments, "string", call->callee->kind == THING_METHOD ? 1 : 2));
}

static const struct thing *pair_up(const struct call *call)
{
    const struct thing *items[ARGUMENTS_MAX + 1] = {&thing_unknown};
    size_t count = g_str_equal(call->name, "enumerate");

    for (int i = 0; arguments_get(call->arguments, NULL, i); i++)
        items[count++] = element_of(call, arguments_get(call->arguments, NULL, i));
    return sequence_of(call->walk, sequence_new(call->walk, items, count));
}

static const struct thing *gather(const struct call *call)
{
    const struct thing *items[ARGUMENTS_MAX];
    size_t count = 0;

    for (const struct thing *thing; (thing = arguments_get(call->arguments, NULL, (int)count));)
        items[count++] = thing;
    const struct thing *sequence = sequence_new(call->walk, items, count);
    return call->arguments->open ? sequence_of(call->walk, element_of(call, sequence)) : sequence;
}

static const struct thing *map(const struct call *call)
{
    const struct thing *element = element_of(call, call->second);

    if (thing_is_opaque(call->first) && call->callee->kind == THING_METHOD)
        return &thing_unknown;
    const struct thing *result = call_with(call->walk, call->first, call->arguments->call, element);
    return sequence_of(call->walk, g_str_equal(call->name, "filter") ? element : result);
}

static const struct thing *bind_arguments(const struct call *call)
{
    struct memory *memory = call->walk->memory;

    return THING_NEW(memory, THING_PARTIAL, .inner = call->first,
                     .arguments = memory_copy(memory, call->arguments, sizeof *call->arguments));
}

static const struct thing *run_elsewhere(const struct call *call)
{
    if (thing_is_opaque(call->first) && call->first->kind != THING_METHOD)
        return &thing_unknown;
    return call_with(call->walk, bind_arguments(call), call->arguments->call, NULL);
}

/* What is passed stays on the result: the exceptions of suppress(), the options of a field. */
static const struct thing *remember(const struct call *call)
{
    struct memory *memory = call->walk->memory;

    return THING_NEW(memory, THING_FOREIGN, .text = call->name,
                     .inner = word_in(call->name, "suppress raises") ? gather(call) : NULL,
                     .arguments = memory_copy(memory, call->arguments, sizeof *call->arguments));
}

static const struct thing *parse(const struct call *call)
{
    enum guard needed = word_in(call->name, "loads raw_decode") ? GUARD_JSON : GUARD_PYDANTIC;
    const struct thing *text = call->arguments->count ? call->arguments->items[0].thing : NULL;
    struct validator_trial *trial = call->walk->trial;

    use_as_text(call);
    THING_EACH (option, text) {
        if (option->kind == THING_REPLY && trial) {
            trial->parses = true;
            trial->raises |= !(call->walk->guards & needed);
        } else if (option->kind == THING_REPLY) {
            RULES_TELL(on_parse, call->walk, option->request, call->arguments->call, needed);
        }
    }
    return &thing_unknown;
}

/* A validator that hands the reply to something like is_json() is given the benefit of the doubt. */
static void note_escape(const struct call *call)
{
    for (size_t i = 0; call->walk->trial && i < call->arguments->count; i++)
        if (thing_find(call->arguments->items[i].thing, THING_REPLY) &&
            (!*call->name || text_mentions(call->name, "json|pars|valid|load|decod")))
            call->walk->trial->parses = true;
}

/* The KB's own helper, where its source is not in sight. */
static const struct thing *parse_result(const struct call *call)
{
    THING_EACH (option, call->walk->trial ? NULL : arguments_get(call->arguments, "thunk", 0))
        if (option->kind == THING_THUNK)
            RULES_TELL(on_parse, call->walk, option->request, call->arguments->call, GUARD_PYDANTIC);
    note_escape(call);
    return &thing_unknown;
}

static const struct thing *get_attribute(const struct call *call)
{
    const struct thing *otherwise = arguments_get(call->arguments, NULL, 2);
    bool is_module = call->first->kind == THING_EXTERNAL;

    if (call->second->kind != THING_TEXT || call->second->vague)
        return &thing_unknown;
    if (otherwise && is_module)
        return &thing_gate;
    if (otherwise && mellea_has_attribute(call->walk, call->first, call->second->text) == &thing_false &&
        call->first->kind == THING_ARGUMENT)
        return otherwise;
    return attribute_read(call->walk, call->first, call->second->text, call->arguments->call, false);
}

/* Code that asks what a variable is can tell its possibilities apart, and the walk cannot follow it there. */
static const struct thing *test_kind(const struct call *call)
{
    const struct argument *subject = arguments_find(call->arguments, NULL, 0);
    const struct thing *answer = &thing_unknown;

    if (thing_is_from(call->first, "mellea"))
        return &thing_gate;
    if (g_str_equal(call->name, "isinstance"))
        answer = mellea_is_instance(call->first, call->second);
    else if (call->second->kind == THING_TEXT)
        answer = mellea_has_attribute(call->walk, call->first, call->second->text);
    if (subject && subject->node->kind == NODE_NAME && call->first->kind == THING_EITHER) {
        THING_EACH (option, call->first)
            if (option->request && option->kind != THING_CONTEXT)
                name_write(call->walk, subject->node->text, &thing_unknown);
    }
    return answer;
}

static const struct thing *type_of(const struct call *call)
{
    return call->first->request ? THING_NEW(call->walk->memory, THING_TYPE, .text = "type", .inner = call->first)
                                : &thing_unknown;
}

static const struct thing *find_super(const struct call *call)
{
    const struct frame *frame = call->walk->frame;
    const struct thing *class = frame->function ? memory_get(call->walk->memory, frame->function->node, "class") : NULL;

    if (!class || !frame->function->inner)
        return &thing_unknown;
    return THING_NEW(call->walk->memory, THING_SUPER, .inner = frame->function->inner, .scope = class);
}

static const struct thing *import_by_name(const struct call *call)
{
    bool is_known = call->first->kind == THING_TEXT && !call->first->vague && g_ascii_isalpha(*call->first->text);

    return is_known && !strchr(call->first->text, '/')
               ? module_named(call->walk, call->first->text, call->arguments->call)
               : &thing_unknown;
}

static const struct {
    const char *package; /* "" for a built-in, NULL for any owner */
    const char *names;
    const struct thing *(*result)(const struct call *call);
} functions[] = {
    {"", "str", as_text},
    {"", "bool", as_bool},
    {"", "len", measure},
    {"", "int float", use_as_text},
    {"", "list tuple set sorted reversed iter", as_sequence},
    {"", "dict", as_dict},
    {"", "next max min", pick},
    {"", "all", all_true},
    {"", "zip enumerate", pair_up},
    {"", "filter", map},
    {"", "any", any_true},
    {"", "getattr", get_attribute},
    {"", "isinstance hasattr", test_kind},
    {"", "type", type_of},
    {"", "super", find_super},
    {"asyncio", "run wait_for shield ensure_future", give_first},
    {"asyncio", "gather", gather},
    {"contextlib", "closing nullcontext", give_first},
    {"contextlib", "suppress", remember},
    {"copy", "copy deepcopy", give_first},
    {"functools", "partial", bind_arguments},
    {"importlib", "import_module", import_by_name},
    {"importlib", "version find_spec", give_gate},
    {"json", "loads", parse},
    {"orjson", "loads", parse},
    {"re", "search match fullmatch findall finditer split subn", use_as_text},
    {"re", "sub", substitute},
    {"pytest", "raises", remember},
    {"typing", "cast", give_second},
    {NULL, "dedent cleandoc enter_context enter_async_context run_until_complete create_task", give_first},
    {NULL, "model_validate_json validate_json parse_raw raw_decode", parse},
    {NULL, "_parse_instruct_result", parse_result},
    {NULL, "map", map},
    {NULL, "as_completed tqdm", as_sequence},
    {NULL, "submit to_thread run_in_threadpool", run_elsewhere},
    {NULL, "Field field", remember},
};

/* Cutting at a separator gives at least one piece, even of nothing. */
static const struct thing *split_reply(const struct call *call, const struct thing *text)
{
    const struct thing *pieces = sequence_of(call->walk, edited(call, text));

    if (call->first->kind == THING_TEXT)
        memory_keep(call->walk->memory, pieces, "\1least", THING_NEW(call->walk->memory, THING_NUMBER, .number = 1));
    return pieces;
}

static const struct thing *call_text_method(const struct call *call, const struct thing *text)
{
    if (text->kind == THING_REPLY) {
        bool keeps_all = word_in(call->name, "strip lstrip rstrip") && !call->arguments->count;

        if (word_in(call->name, "lower casefold"))
            return THING_NEW(call->walk->memory, THING_REPLY, .request = text->request, .vague = text->vague,
                             .number = true);
        if (g_str_equal(call->name, "count"))
            return THING_NEW(call->walk->memory, THING_NUMBER, .vague = true);
        if (word_in(call->name, "split rsplit partition rpartition"))
            return split_reply(call, text);
        if (!word_in(call->name, "strip lstrip rstrip replace removeprefix removesuffix encode"))
            return &thing_unknown;
        return keeps_all ? text : edited(call, text);
    }
    if (g_str_equal(call->name, "join")) {
        const struct thing *joined = text;

        THING_EACH (part, container_element(call->walk, call->first))
            joined = text_join(call->walk, text_join(call->walk, joined, &thing_unknown), part);
        return joined;
    }
    if (!word_in(call->name, "strip lstrip rstrip format format_map replace"))
        return &thing_unknown;
    text = text_join(call->walk, text, &thing_unknown);
    for (size_t i = 0; i < call->arguments->count; i++)
        text = text_join(call->walk, text, call->arguments->items[i].thing);
    return text;
}

static bool belongs_to(const struct thing *callee, const char *package)
{
    if (!package)
        return true;
    if (!*package)
        return callee->kind == THING_EXTERNAL && callee->vague;
    return thing_is_from(callee->kind == THING_METHOD ? callee->inner : callee, package);
}

const struct thing *library_call(struct walk *walk, const struct thing *callee, const struct arguments *arguments)
{
    const struct thing *first = arguments_get(arguments, NULL, 0);
    const struct thing *second = arguments_get(arguments, NULL, 1);
    const struct thing *owner = callee->kind == THING_METHOD ? callee->inner : &thing_unknown;
    struct call call = {
        walk, callee, thing_name(callee), arguments, first ? first : &thing_unknown, second ? second : &thing_unknown};

    if (!arguments->call)
        return &thing_unknown;
    if (owner->kind == THING_SEQUENCE && word_in(call.name, "pop remove clear"))
        memory_keep(walk->memory, owner, "\1least", NULL);
    if (owner->kind == THING_SEQUENCE || owner->kind == THING_DICT)
        return container_call(walk, owner, call.name, arguments);
    if (owner->kind == THING_TEXT || owner->kind == THING_REPLY)
        return call_text_method(&call, owner);
    if (owner->kind == THING_EXTERNAL && g_str_equal(owner->text, "str"))
        return use_as_text(&call);
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (belongs_to(callee, functions[i].package) && word_in(call.name, functions[i].names))
            return functions[i].result(&call);
    note_escape(&call);
    if (callee->kind != THING_EXTERNAL || callee->vague)
        return &thing_unknown;
    return THING_NEW(walk->memory, THING_FOREIGN, .text = callee->text);
}
