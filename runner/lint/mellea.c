#include "runner/lint/rules.h"
#include "runner/lint/schema.h"

#include <string.h>

static const char verbs[] = "instruct act chat query";

/* Returns whether it parses the reply, or may. */
static bool try_validator(struct walk *walk, const struct thing *function, bool is_raw, const struct node *given,
                          const struct request *request)
{
    struct request subject = {.call = given, .verb = "instruct", .is_trial = true};
    struct validator_trial trial = {.function = function, .is_raw = is_raw, .given = given, .request = request};
    struct fork apart = fork_begin(walk->memory);
    unsigned guards = walk->guards;

    subject.schema = request && !g_str_equal(request->verb, "stub") ? request->schema : NULL;
    walk->trial = &trial;
    walk->guards = 0;
    trial.result = call_with(walk, function, given,
                             THING_NEW(walk->memory, is_raw ? THING_ARGUMENT : THING_REPLY,
                                       .request = memory_copy(walk->memory, &subject, sizeof subject)));
    walk->guards = guards;
    walk->trial = NULL;
    RULES_TELL(on_validator, walk, &trial);
    fork_rewind(&apart);
    return trial.parses || thing_is_opaque(function) || !walk_may_descend(walk);
}

static bool try_requirement(struct walk *walk, const struct thing *requirement, const struct request *request)
{
    bool parses = false;

    THING_EACH (validator, walk->trial ? NULL : requirement->inner) {
        bool is_raw = validator->kind != THING_WRAPPED;

        THING_EACH (function, is_raw ? validator : validator->inner)
            if (function != &thing_none)
                parses |= try_validator(walk, function, is_raw, requirement->node, request);
    }
    return parses;
}

/* Where a validator that was handed down through helpers was first passed. */
static const struct node *origin_of(const struct walk *walk, const struct thing *validator, const struct node *given)
{
    const struct thing *bare = validator && validator->kind == THING_WRAPPED ? validator->inner : validator;

    for (const struct frame *frame = walk->frame; frame && frame->call; frame = frame->caller) {
        for (size_t i = 0; i < frame->arguments->count; i++) {
            const struct argument *argument = &frame->arguments->items[i];

            if (argument->thing != &thing_unknown && (argument->thing == validator || argument->thing == bare))
                given = argument->node;
        }
    }
    return given;
}

const struct thing *mellea_requirement(struct walk *walk, const struct thing *validator, const struct node *given)
{
    const struct thing *requirement =
        THING_NEW(walk->memory, THING_REQUIREMENT, .inner = validator, .node = origin_of(walk, validator, given));

    try_requirement(walk, requirement, NULL);
    return requirement;
}

static const struct thing *new_requirement(struct walk *walk, const char *name, const struct arguments *arguments)
{
    const struct argument *validator = arguments_find(arguments, "validation_fn", 1);
    const struct thing *hidden = arguments->open ? &thing_unknown : NULL;
    const struct thing *requirement =
        mellea_requirement(walk, validator ? validator->thing : hidden, validator ? validator->node : arguments->call);
    bool is_check = g_str_equal(name, "check") || arguments_get(arguments, "check_only", -1) == &thing_true;

    if (!is_check)
        memory_keep(walk->memory, requirement, "description", arguments_get(arguments, "description", 0));
    else
        rule_note_use(walk, "KB10", arguments->call, "a requirement that is kept out of the prompt");
    return requirement;
}

static bool try_requirements(struct walk *walk, const struct thing *list, struct request *request)
{
    bool parses = false;

    THING_EACH (each, list) {
        size_t count = each->kind == THING_SEQUENCE && sequence_is_exact(walk, each) ? each->count : 0;

        for (size_t i = 0; i < MAX(count, 1); i++) {
            const struct thing *items = count ? each->items[i] : container_element(walk, each);

            request->requirements = thing_join(walk->memory, request->requirements, items);
            THING_EACH (item, items) {
                if (item->kind == THING_REQUIREMENT)
                    parses |= try_requirement(walk, item, request);
                else
                    parses |= item->kind != THING_TEXT && !thing_is_from(item, "mellea");
            }
        }
    }
    return parses;
}

static const struct thing *fresh_context(struct walk *walk, const struct thing *contexts)
{
    return thing_find(contexts, THING_CONTEXT) ? THING_NEW(walk->memory, THING_CONTEXT) : &thing_unknown;
}

static bool has_turn_like(const struct thing *context, const struct request *request)
{
    for (; context->request; context = context->inner)
        if (context->request->program == request->program && !schema_differs(context->request->schema, request->schema))
            return true;
    return false;
}

/* A context is kept as the first turn in each schema. */
static const struct thing *add_turn(struct walk *walk, const struct thing *contexts, const struct request *request)
{
    const struct thing *after = NULL;

    THING_EACH (context, contexts) {
        const struct thing *next = context;

        if (context->kind == THING_CONTEXT && request->schema && !walk->trial) {
            RULES_TELL(on_turn, walk, context, request);
            if (schema_differs(request->schema, &(struct thing){.kind = THING_TEXT, .text = ""}) &&
                !has_turn_like(context, request))
                next = THING_NEW(walk->memory, THING_CONTEXT, .request = request, .inner = context);
        }
        after = thing_join(walk->memory, after, next);
    }
    return after ? after : &thing_unknown;
}

static const struct thing *result_of(struct walk *walk, const struct request *request,
                                     const struct arguments *arguments, const struct thing *context)
{
    const struct thing *flag = arguments_get(arguments, "return_sampling_results", -1);
    const struct thing *sampled = flag ? thing_truth(flag) : &thing_false;
    enum thing_kind kind = g_str_equal(request->verb, "chat") ? THING_MESSAGE : THING_THUNK;
    const struct thing *pair[] = {THING_NEW(walk->memory, kind, .request = request), context};

    if (g_str_equal(request->verb, "stub"))
        pair[0] = &thing_unknown;
    if (sampled != &thing_false)
        return sampled == &thing_true ? THING_NEW(walk->memory, THING_SAMPLING, .request = request) : &thing_unknown;
    return request->session ? pair[0] : sequence_new(walk, pair, 2);
}

/* With no session, the context is an argument and the next one is part of the result. */
static const struct thing *ask_once(struct walk *walk, struct request draft, const struct thing *context,
                                    const struct arguments *arguments)
{
    struct request *request = memory_copy(walk->memory, &draft, sizeof draft);
    const struct thing *strategy = arguments_get(arguments, "strategy", -1);
    const struct thing *known_strategy = thing_find(strategy, THING_STRATEGY);
    bool has_session = request->session && request->session->kind == THING_SESSION;

    request->call = arguments->call;
    request->program = walk->program;
    request->clock = walk->clock;
    request->open = arguments->open;
    request->requires_parsing = try_requirements(walk, arguments_get(arguments, "requirements", -1), request);
    request->requires_parsing |= known_strategy && try_requirements(walk, known_strategy->inner, request);
    request->requires_parsing |= arguments->open && !arguments_get(arguments, "requirements", -1);
    request->requires_parsing &= strategy != &thing_none;
    RULES_TELL(on_request, walk, request, arguments);
    context = add_turn(walk, has_session ? memory_get(walk->memory, request->session, "ctx") : context, request);
    if (has_session)
        memory_set(walk->memory, request->session, "ctx", context);
    walk->notable++;
    return result_of(walk, request, arguments, context);
}

static const struct thing *ask(struct walk *walk, const char *verb, const struct thing *session,
                               const struct arguments *arguments)
{
    const struct thing *format = arguments_get(arguments, "format", -1);
    const struct thing *context = arguments_get(arguments, "context", g_str_equal(verb, "query") ? 2 : 1);
    struct fork fork = fork_begin(walk->memory);
    const struct thing *result = NULL;

    THING_EACH (schema, format ? format : &thing_none) {
        struct request draft = {.verb = verb, .schema = schema == &thing_none ? NULL : schema, .session = session};

        result = thing_join(walk->memory, result, ask_once(walk, draft, session ? NULL : context, arguments));
        walk_next_path(walk, &fork);
    }
    fork_join(&fork);
    return result;
}

static const struct thing *call_stub(struct walk *walk, const struct thing *stub, const struct arguments *arguments)
{
    const struct node *returns = &stub->inner->node->children[PART_RETURNS];
    const struct thing *first = arguments_get(arguments, "m", 0);
    struct request draft = {.verb = "stub", .schema = schema_read_type(walk, stub->inner->scope, returns)};
    const struct thing *result = NULL;

    if (arguments_get(arguments, "backend", 1))
        return ask_once(walk, draft, arguments_get(arguments, "context", 0), arguments);
    THING_EACH (session, first) {
        draft.session = session;
        result = thing_join(walk->memory, result, ask_once(walk, draft, NULL, arguments));
    }
    return result ? result : &thing_unknown;
}

static const struct thing *starting_context(struct walk *walk, const struct arguments *arguments, int position)
{
    const struct thing *given = arguments_get(arguments, "ctx", position);
    const struct thing *type = arguments_get(arguments, "context_type", -1);

    THING_EACH (option, type)
        if (option->kind == THING_TEXT && g_str_equal(option->text, "chat"))
            return THING_NEW(walk->memory, THING_CONTEXT);
    return given && (given->kind != THING_CONTEXT || given->request) ? given : fresh_context(walk, given);
}

static const struct thing *new_session(struct walk *walk, const char *name, const struct arguments *arguments)
{
    bool is_built = g_str_equal(name, "MelleaSession");
    const struct thing *backend = arguments_get(arguments, is_built ? "backend" : "backend_name", 0);
    const char *default_backend = arguments->open ? NULL : "ollama";
    const struct thing *session =
        THING_NEW(walk->memory, THING_SESSION, .text = backend ? backend->text : default_backend,
                  .inner = arguments_get(arguments, "model_options", -1));

    memory_keep(walk->memory, session, "ctx", starting_context(walk, arguments, is_built ? 1 : 2));
    return session;
}

/* The verb without the "a" of its async form, or NULL. */
static const char *verb_of(const char *name)
{
    if (word_in(name, verbs))
        return name;
    return *name == 'a' && word_in(name + 1, verbs) ? name + 1 : NULL;
}

static const struct thing *call_session(struct walk *walk, const struct thing *session, const char *name,
                                        const struct arguments *arguments)
{
    const struct thing *context = memory_get(walk->memory, session, "ctx");

    if (verb_of(name))
        return ask(walk, verb_of(name), session, arguments);
    if (g_str_equal(name, "reset"))
        memory_set(walk->memory, session, "ctx", fresh_context(walk, context));
    if (!word_in(name, "clone __copy__"))
        return g_str_equal(name, "__enter__") ? session : &thing_unknown;
    const struct thing *clone = memory_copy(walk->memory, session, sizeof *session);
    memory_keep(walk->memory, clone, "ctx", context);
    return clone;
}

static bool has_model_format(const struct arguments *arguments)
{
    const struct thing *class = thing_find(arguments_get(arguments, "format", -1), THING_CLASS);

    return class && class_extends(class, "BaseModel");
}

/* Nothing else is called instruct(), so it is mellea's unless its owner is known to be another library's. */
static bool may_be_session(const struct thing *owner, const struct arguments *arguments)
{
    const char *dot = owner->kind == THING_FOREIGN ? strrchr(owner->text, '.') : NULL;
    bool is_instance = dot && g_ascii_isupper(dot[1]); /* of a class; a function may give anything */

    if (owner->kind == THING_FOREIGN || (owner->kind == THING_EXTERNAL && !owner->vague))
        return text_mentions(owner->text, "session|mellea") || (!is_instance && has_model_format(arguments));
    return true;
}

static const struct thing *call_method(struct walk *walk, const struct thing *owner, const char *name,
                                       const struct arguments *arguments)
{
    switch (owner->kind) {
    case THING_SESSION:
        return call_session(walk, owner, name, arguments);
    case THING_CONTEXT:
        if (word_in(name, "reset_to_new new_instance"))
            return fresh_context(walk, owner);
        return g_str_equal(name, "add") ? owner : &thing_unknown;
    case THING_ARGUMENT:
        if (walk->trial)
            walk->trial->reads_context = true;
        return g_str_equal(name, "last_output") ? THING_NEW(walk->memory, THING_THUNK, .request = owner->request)
                                                : &thing_unknown;
    case THING_THUNK:
        if (g_str_equal(name, "result")) /* of a task, which stands for what it will give */
            return owner;
        return word_in(name, "avalue __str__") ? mellea_as_text(walk, owner) : &thing_unknown;
    case THING_SUPER:
        if (g_str_equal(name, "__init__") && class_extends(owner->scope, "Requirement"))
            return new_requirement(walk, name, arguments);
        break;
    default:
        break;
    }
    if (word_in(name, "instruct ainstruct") && may_be_session(owner, arguments))
        return ask(walk, "instruct", owner, arguments);
    return NULL;
}

static const struct thing *new_stub(struct walk *walk, const struct arguments *arguments)
{
    const struct thing *function = thing_find(arguments_get(arguments, "func", 0), THING_FUNCTION);

    if (!function)
        return &thing_unknown;
    RULES_TELL(on_stub, walk, function->node, arguments->call);
    return THING_NEW(walk->memory, THING_STUB, .inner = function);
}

static const struct thing *wrap(struct walk *walk, enum thing_kind kind, const struct thing *inner)
{
    return inner ? THING_NEW(walk->memory, kind, .inner = inner) : &thing_unknown;
}

static const struct thing *call_named(struct walk *walk, const char *name, const struct arguments *arguments)
{
    if (verb_of(name))
        return ask(walk, verb_of(name), NULL, arguments);
    if (word_in(name, "start_session MelleaSession"))
        return new_session(walk, name, arguments);
    if (word_in(name, "req check Requirement LLMaJRequirement"))
        return new_requirement(walk, name, arguments);
    if (g_str_equal(name, "generative"))
        return new_stub(walk, arguments);
    if (g_str_equal(name, "simple_validate"))
        return wrap(walk, THING_WRAPPED, arguments_get(arguments, "fn", 0));
    if (g_str_equal(name, "ValidationResult"))
        return wrap(walk, THING_VERDICT, arguments_get(arguments, "result", 0));
    if (g_str_has_suffix(name, "Strategy"))
        return wrap(walk, THING_STRATEGY, arguments_get(arguments, "requirements", -1));
    if (g_str_equal(name, "ChatContext"))
        return THING_NEW(walk->memory, THING_CONTEXT);
    if (g_str_equal(name, "get_session"))
        return THING_NEW(walk->memory, THING_SESSION);
    if (g_str_equal(name, "start_backend"))
        return sequence_new(walk, (const struct thing *[]){starting_context(walk, arguments, 2), &thing_unknown}, 2);
    if (g_str_equal(name, "Instruction")) {
        struct request draft = {.call = arguments->call, .verb = "instruct"};
        RULES_TELL(on_request, walk, &draft, arguments);
    }
    return NULL;
}

/* A snippet, or a file that imports * from one that is not here, uses mellea's names with no import in sight. */
static bool is_unimported_name(const struct thing *callee, const struct arguments *arguments)
{
    if (word_in(callee->text, "req check Requirement"))
        return arguments_find(arguments, "validation_fn", -1);
    return word_in(callee->text, "generative simple_validate ValidationResult start_session MelleaSession ChatContext");
}

const struct thing *mellea_call(struct walk *walk, const struct thing *callee, const struct arguments *arguments)
{
    if (!arguments->call || walk->dead)
        return NULL;
    if (callee->kind == THING_STUB)
        return call_stub(walk, callee, arguments);
    if (callee->kind == THING_METHOD && callee->inner->vague && thing_is_from(callee->inner, "mellea"))
        return call_named(walk, callee->text, arguments);
    if (callee->kind == THING_METHOD)
        return call_method(walk, callee->inner, callee->text, arguments);
    if (callee->kind == THING_WRAPPED)
        return &thing_unknown;
    if (callee->kind != THING_EXTERNAL)
        return NULL;
    if (thing_is_from(callee, "mellea") || (callee->vague && is_unimported_name(callee, arguments)))
        return call_named(walk, thing_name(callee), arguments);
    /* A session imported from a file that is not here. */
    if (word_in(thing_name(callee), "instruct ainstruct") &&
        (text_mentions(callee->text, "session|.m.") || has_model_format(arguments)))
        return ask(walk, "instruct", &thing_unknown, arguments);
    return NULL;
}
