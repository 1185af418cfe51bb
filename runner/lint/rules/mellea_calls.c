/* Sessions, requirements and the calls that ask the model. */
#include "runner/lint/rules/rules.h"
#include "runner/lint/walk/schema.h"

#include <string.h>

static const char verbs[] = "instruct act chat query";

AbstractValue *mellea_find(AbstractValue *value, enum subject_role role)
{
    ABSTRACT_EACH (option, value)
        if (option->role == role)
            return option;
    return NULL;
}

void subject_note_unused(struct walk *walk, AbstractValue *definition)
{
    RULES_TELL(on_unused, walk, definition);
}

void subject_note_raise(struct walk *walk)
{
    if (walk->dry_run)
        walk->dry_run->raises = true;
}

void subject_note_unfilled(struct walk *walk, const struct node *parameter)
{
    const struct frame *frame = walk->frame;

    if (walk->dry_run && frame->function->node->children[PART_DECORATORS].count &&
        frame->caller->function == walk->dry_run->function)
        walk->dry_run->unfilled = parameter;
}

/* Returns whether it parses the reply, or may. */
static bool try_validator(struct walk *walk, AbstractValue *function, bool is_raw, const struct node *given,
                          const struct request *request)
{
    struct request tried = {.call = given, .verb = "instruct", .is_dry_run = true};
    struct dry_run dry_run = {.function = function, .is_raw = is_raw, .given = given, .request = request};
    struct fork apart = fork_begin(walk->memory);
    unsigned guards = walk->guards;

    tried.schema = request && !g_str_equal(request->verb, "stub") ? request->schema : NULL;
    walk->dry_run = &dry_run;
    walk->guards = 0;
    dry_run.result = call_with(walk, function, given,
                               MELLEA_NEW(walk, is_raw ? MELLEA_ARGUMENT : MELLEA_REPLY,
                                          .request = memory_copy(walk->memory, &tried, sizeof tried)));
    walk->guards = guards;
    walk->dry_run = NULL;
    RULES_TELL(on_validator, walk, &dry_run);
    fork_rewind(&apart);
    return dry_run.parses || abstract_is_opaque(function) || !walk_may_descend(walk);
}

static bool try_requirement(struct walk *walk, AbstractValue *requirement, const struct request *request)
{
    bool parses = false;

    ABSTRACT_EACH (validator, walk->dry_run ? NULL : requirement->inner) {
        bool is_raw = validator->role != MELLEA_WRAPPED;

        ABSTRACT_EACH (function, is_raw ? validator : validator->inner)
            if (function != &abstract_none)
                parses |= try_validator(walk, function, is_raw, requirement->node, request);
    }
    return parses;
}

/* Where a validator that was handed down through helpers was first passed. */
static const struct node *origin_of(const struct walk *walk, AbstractValue *validator, const struct node *given)
{
    AbstractValue *bare = validator && validator->role == MELLEA_WRAPPED ? validator->inner : validator;

    for (const struct frame *frame = walk->frame; frame && frame->call; frame = frame->caller)
        ARGUMENT_EACH (argument, frame->arguments)
            if (argument->value != &abstract_unknown && (argument->value == validator || argument->value == bare))
                given = argument->node;
    return given;
}

static AbstractValue *requirement_of(struct walk *walk, AbstractValue *validator, const struct node *given)
{
    AbstractValue *requirement =
        MELLEA_NEW(walk, MELLEA_REQUIREMENT, .inner = validator, .node = origin_of(walk, validator, given));

    try_requirement(walk, requirement, NULL);
    return requirement;
}

void subject_note_attribute_write(struct walk *walk, AbstractValue *owners, const struct node *target,
                                  AbstractValue *value)
{
    if (g_str_equal(target->text, "validation_fn") && !abstract_find(owners, ABSTRACT_INSTANCE))
        requirement_of(walk, value, target);
}

static AbstractValue *new_requirement(struct walk *walk, const char *name, const struct arguments *arguments)
{
    const struct argument *validator = arguments_find(arguments, "validation_fn", 1);
    AbstractValue *hidden = arguments->open ? &abstract_unknown : NULL;
    AbstractValue *requirement =
        requirement_of(walk, validator ? validator->value : hidden, validator ? validator->node : arguments->call);
    bool is_check = g_str_equal(name, "check") || arguments_get(arguments, "check_only", -1) == &abstract_true;

    if (!is_check)
        memory_keep(walk->memory, requirement, "description", arguments_get(arguments, "description", 0));
    else
        rule_note_use(walk, "KB10", arguments->call, "a requirement that is kept out of the prompt");
    return requirement;
}

static bool try_requirements(struct walk *walk, AbstractValue *list, struct request *request)
{
    bool parses = false;

    ABSTRACT_EACH (each, list) {
        size_t count = sequence_is_exact(walk, each) ? each->count : 0;

        for (size_t i = 0; i < MAX(count, 1); i++) {
            AbstractValue *items = count ? each->items[i] : container_element(walk, each);

            request->requirements = abstract_join(walk->memory, request->requirements, items);
            ABSTRACT_EACH (item, items) {
                if (item->role == MELLEA_REQUIREMENT)
                    parses |= try_requirement(walk, item, request);
                else
                    parses |= item->kind != ABSTRACT_TEXT && !abstract_is_from(item, "mellea");
            }
        }
    }
    return parses;
}

static AbstractValue *fresh_context(struct walk *walk, AbstractValue *contexts)
{
    return mellea_find(contexts, MELLEA_CONTEXT) ? MELLEA_NEW(walk, MELLEA_CONTEXT) : &abstract_unknown;
}

static bool has_turn_like(AbstractValue *context, const struct request *request)
{
    for (; context->request; context = context->inner)
        if (context->request->program == request->program && !schema_differs(context->request->schema, request->schema))
            return true;
    return false;
}

/* A context is kept as the first turn in each schema. */
static AbstractValue *add_turn(struct walk *walk, AbstractValue *contexts, const struct request *request)
{
    AbstractValue *after = NULL;

    ABSTRACT_EACH (context, contexts) {
        AbstractValue *next = context;

        if (context->role == MELLEA_CONTEXT && request->schema && !walk->dry_run) {
            RULES_TELL(on_turn, walk, context, request);
            if (schema_differs(request->schema, &(AbstractValue){.kind = ABSTRACT_TEXT, .text = ""}) &&
                !has_turn_like(context, request))
                next = MELLEA_NEW(walk, MELLEA_CONTEXT, .request = request, .inner = context);
        }
        after = abstract_join(walk->memory, after, next);
    }
    return after ? after : &abstract_unknown;
}

static AbstractValue *result_of(struct walk *walk, const struct request *request, const struct arguments *arguments,
                                AbstractValue *context)
{
    AbstractValue *flag = arguments_get(arguments, "return_sampling_results", -1);
    AbstractValue *sampled = flag ? abstract_truth(flag) : &abstract_false;
    enum subject_role role = g_str_equal(request->verb, "chat") ? MELLEA_MESSAGE : MELLEA_THUNK;
    AbstractValue *pair[] = {MELLEA_NEW(walk, role, .request = request), context};

    if (g_str_equal(request->verb, "stub"))
        pair[0] = &abstract_unknown;
    if (sampled != &abstract_false)
        return sampled == &abstract_true ? MELLEA_NEW(walk, MELLEA_SAMPLING, .request = request) : &abstract_unknown;
    return request->session ? pair[0] : sequence_new(walk, pair, 2);
}

/* With no session, the context is an argument and the next one is part of the result. */
static AbstractValue *ask_once(struct walk *walk, struct request draft, AbstractValue *context,
                               const struct arguments *arguments)
{
    struct request *request = memory_copy(walk->memory, &draft, sizeof draft);
    AbstractValue *strategy = arguments_get(arguments, "strategy", -1);
    AbstractValue *known_strategy = mellea_find(strategy, MELLEA_STRATEGY);
    bool has_session = request->session && request->session->role == MELLEA_SESSION;

    request->call = arguments->call;
    request->program = walk->program;
    request->clock = walk->clock;
    request->open = arguments->open;
    request->requires_parsing = try_requirements(walk, arguments_get(arguments, "requirements", -1), request);
    request->requires_parsing |= known_strategy && try_requirements(walk, known_strategy->inner, request);
    request->requires_parsing |= arguments->open && !arguments_get(arguments, "requirements", -1);
    request->requires_parsing &= strategy != &abstract_none;
    RULES_TELL(on_request, walk, request, arguments);
    context = add_turn(walk, has_session ? memory_get(walk->memory, request->session, "ctx") : context, request);
    if (has_session)
        memory_set(walk->memory, request->session, "ctx", context);
    walk->notable++;
    return result_of(walk, request, arguments, context);
}

static AbstractValue *ask(struct walk *walk, const char *verb, AbstractValue *session,
                          const struct arguments *arguments)
{
    AbstractValue *format = arguments_get(arguments, "format", -1);
    AbstractValue *context = arguments_get(arguments, "context", g_str_equal(verb, "query") ? 2 : 1);
    struct fork fork = fork_begin(walk->memory);
    AbstractValue *result = NULL;

    ABSTRACT_EACH (schema, format ? format : &abstract_none) {
        struct request draft = {.verb = verb, .schema = schema == &abstract_none ? NULL : schema, .session = session};

        result = abstract_join(walk->memory, result, ask_once(walk, draft, session ? NULL : context, arguments));
        walk_next_path(walk, &fork);
    }
    fork_join(&fork);
    return result;
}

static AbstractValue *call_stub(struct walk *walk, AbstractValue *stub, const struct arguments *arguments)
{
    const struct node *returns = &stub->inner->node->children[PART_RETURNS];
    AbstractValue *first = arguments_get(arguments, "m", 0);
    struct request draft = {.verb = "stub", .schema = schema_read_type(walk, stub->inner->scope, returns)};
    AbstractValue *result = NULL;

    if (arguments_get(arguments, "backend", 1))
        return ask_once(walk, draft, arguments_get(arguments, "context", 0), arguments);
    ABSTRACT_EACH (session, first) {
        draft.session = session;
        result = abstract_join(walk->memory, result, ask_once(walk, draft, NULL, arguments));
    }
    return result ? result : &abstract_unknown;
}

static AbstractValue *starting_context(struct walk *walk, const struct arguments *arguments, int position)
{
    AbstractValue *given = arguments_get(arguments, "ctx", position);
    AbstractValue *type = arguments_get(arguments, "context_type", -1);

    ABSTRACT_EACH (option, type)
        if (option->kind == ABSTRACT_TEXT && g_str_equal(option->text, "chat"))
            return MELLEA_NEW(walk, MELLEA_CONTEXT);
    return given && (given->role != MELLEA_CONTEXT || given->request) ? given : fresh_context(walk, given);
}

static AbstractValue *new_session(struct walk *walk, const struct arguments *arguments, int context_position)
{
    AbstractValue *session = MELLEA_NEW(walk, MELLEA_SESSION, .inner = arguments_get(arguments, "model_options", -1));

    memory_keep(walk->memory, session, "ctx", starting_context(walk, arguments, context_position));
    return session;
}

/* The verb without the "a" of its async form, or NULL. */
static const char *verb_of(const char *name)
{
    if (word_in(name, verbs))
        return name;
    return *name == 'a' && word_in(name + 1, verbs) ? name + 1 : NULL;
}

static AbstractValue *call_session(struct walk *walk, AbstractValue *session, const char *name,
                                   const struct arguments *arguments)
{
    AbstractValue *context = memory_get(walk->memory, session, "ctx");

    if (verb_of(name))
        return ask(walk, verb_of(name), session, arguments);
    if (g_str_equal(name, "reset"))
        memory_set(walk->memory, session, "ctx", fresh_context(walk, context));
    if (!word_in(name, "clone __copy__"))
        return g_str_equal(name, "__enter__") ? session : &abstract_unknown;
    AbstractValue *clone = memory_copy(walk->memory, session, sizeof *session);
    memory_keep(walk->memory, clone, "ctx", context);
    return clone;
}

static bool has_model_format(const struct arguments *arguments)
{
    AbstractValue *class = abstract_find(arguments_get(arguments, "format", -1), ABSTRACT_CLASS);

    return class && class_extends(class, "BaseModel");
}

/* Nothing else is called instruct(), so it is mellea's unless its owner is known to be another library's. */
static bool may_be_session(AbstractValue *owner, const struct arguments *arguments)
{
    const char *dot = owner->kind == ABSTRACT_FOREIGN ? strrchr(owner->text, '.') : NULL;
    bool is_instance = dot && g_ascii_isupper(dot[1]); /* of a class; a function may give anything */

    if (owner->kind == ABSTRACT_FOREIGN || (owner->kind == ABSTRACT_EXTERNAL && !owner->vague))
        return text_mentions(owner->text, "session|mellea") || (!is_instance && has_model_format(arguments));
    return true;
}

static AbstractValue *call_method(struct walk *walk, AbstractValue *owner, const char *name,
                                  const struct arguments *arguments)
{
    if (owner->role == MELLEA_SESSION)
        return call_session(walk, owner, name, arguments);
    if (owner->role == MELLEA_CONTEXT && word_in(name, "reset_to_new new_instance"))
        return fresh_context(walk, owner);
    if (owner->role == MELLEA_CONTEXT)
        return g_str_equal(name, "add") ? owner : &abstract_unknown;
    if (owner->role == MELLEA_ARGUMENT) {
        if (walk->dry_run)
            walk->dry_run->reads_context = true;
        return g_str_equal(name, "last_output") ? MELLEA_NEW(walk, MELLEA_THUNK, .request = owner->request)
                                                : &abstract_unknown;
    }
    if (owner->role == MELLEA_THUNK && g_str_equal(name, "result")) /* of a task, which stands for what it will give */
        return owner;
    if (owner->role == MELLEA_THUNK)
        return word_in(name, "avalue __str__") ? subject_as_text(walk, owner) : &abstract_unknown;
    if (owner->kind == ABSTRACT_SUPER && g_str_equal(name, "__init__") && class_extends(owner->scope, "Requirement"))
        return new_requirement(walk, name, arguments);
    if (word_in(name, "instruct ainstruct") && may_be_session(owner, arguments))
        return ask(walk, "instruct", owner, arguments);
    return NULL;
}

static AbstractValue *wrap(struct walk *walk, enum subject_role role, AbstractValue *inner)
{
    return inner ? MELLEA_NEW(walk, role, .inner = inner) : &abstract_unknown;
}

static AbstractValue *call_named(struct walk *walk, const char *name, const struct arguments *arguments)
{
    if (verb_of(name))
        return ask(walk, verb_of(name), NULL, arguments);
    if (word_in(name, "start_session MelleaSession"))
        return new_session(walk, arguments, g_str_equal(name, "MelleaSession") ? 1 : 2);
    if (word_in(name, "req check Requirement LLMaJRequirement"))
        return new_requirement(walk, name, arguments);
    if (g_str_equal(name, "generative")) {
        AbstractValue *function = abstract_find(arguments_get(arguments, "func", 0), ABSTRACT_FUNCTION);

        if (function)
            RULES_TELL(on_stub, walk, function->node, arguments->call);
        return wrap(walk, MELLEA_STUB, function);
    }
    if (g_str_equal(name, "simple_validate"))
        return wrap(walk, MELLEA_WRAPPED, arguments_get(arguments, "fn", 0));
    if (g_str_equal(name, "ValidationResult"))
        return wrap(walk, MELLEA_VERDICT, arguments_get(arguments, "result", 0));
    if (g_str_has_suffix(name, "Strategy"))
        return wrap(walk, MELLEA_STRATEGY, arguments_get(arguments, "requirements", -1));
    if (g_str_equal(name, "ChatContext"))
        return MELLEA_NEW(walk, MELLEA_CONTEXT);
    if (g_str_equal(name, "get_session"))
        return MELLEA_NEW(walk, MELLEA_SESSION);
    if (g_str_equal(name, "start_backend"))
        return sequence_new(walk, (AbstractValue *[]){starting_context(walk, arguments, 2), &abstract_unknown}, 2);
    if (g_str_equal(name, "Instruction")) {
        struct request draft = {.call = arguments->call, .verb = "instruct"};
        RULES_TELL(on_request, walk, &draft, arguments);
    }
    return NULL;
}

AbstractValue *subject_call(struct walk *walk, AbstractValue *callee, const struct arguments *arguments)
{
    if (callee->kind == ABSTRACT_CLASS && class_extends(callee, "ChatContext"))
        return MELLEA_NEW(walk, MELLEA_CONTEXT);
    if (!arguments->call)
        return NULL;
    if (callee->kind == ABSTRACT_CLASS && class_extends(callee, "Requirement") &&
        !class_member(walk, callee, "__init__"))
        return walk->dead ? &abstract_unknown : new_requirement(walk, "Requirement", arguments);
    if (walk->dead)
        return NULL;
    if (callee->role == MELLEA_STUB)
        return call_stub(walk, callee, arguments);
    if (callee->kind == ABSTRACT_METHOD && callee->inner->vague && abstract_is_from(callee->inner, "mellea"))
        return call_named(walk, callee->text, arguments);
    if (callee->kind == ABSTRACT_METHOD)
        return call_method(walk, callee->inner, callee->text, arguments);
    if (callee->role == MELLEA_WRAPPED)
        return &abstract_unknown;
    if (callee->kind != ABSTRACT_EXTERNAL)
        return NULL;
    /* A snippet, or a file that imports * from one that is not here, uses mellea's names with no import in sight. */
    bool is_known =
        word_in(callee->text, "generative simple_validate ValidationResult start_session MelleaSession ChatContext") ||
        (word_in(callee->text, "req check Requirement") && arguments_find(arguments, "validation_fn", -1));
    if (abstract_is_from(callee, "mellea") || (callee->vague && is_known))
        return call_named(walk, abstract_name(callee), arguments);
    /* A session imported from a file that is not here. */
    if (word_in(abstract_name(callee), "instruct ainstruct") &&
        (text_mentions(callee->text, "session|.m.") || has_model_format(arguments)))
        return ask(walk, "instruct", &abstract_unknown, arguments);
    return NULL;
}

AbstractValue *subject_sample(struct walk *walk, AbstractValue *type)
{
    if (g_str_equal(abstract_name(type), "ChatContext") && abstract_is_from(type, "mellea"))
        return MELLEA_NEW(walk, MELLEA_CONTEXT);
    return g_str_equal(abstract_name(type), "MelleaSession") ? MELLEA_NEW(walk, MELLEA_SESSION) : NULL;
}

bool subject_prefers_sample(AbstractValue *sample)
{
    return sample->role == MELLEA_SESSION;
}

AbstractValue *subject_truth(AbstractValue *value)
{
    if (value->role == MELLEA_VERDICT)
        return abstract_truth(value->inner);
    return value->role == MELLEA_SESSION ? &abstract_true : &abstract_unknown;
}
