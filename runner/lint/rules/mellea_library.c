/* What Python's own functions, and Pydantic's, do with a reply or a result. */
#include "runner/lint/rules/rules.h"

/* What is left of a reply that is cut or edited is still a reply. */
static AbstractValue *edited(const struct library_call *call, AbstractValue *text)
{
    AbstractValue *reply = mellea_find(text, MELLEA_REPLY);

    return reply ? MELLEA_NEW(call->walk, MELLEA_REPLY, .request = reply->request, .vague = true) : &abstract_unknown;
}

static AbstractValue *parse(const struct library_call *call)
{
    enum guard needed = word_in(call->name, "loads raw_decode") ? GUARD_JSON : GUARD_PYDANTIC;
    AbstractValue *text = call->arguments->count ? call->arguments->items[0].value : NULL;
    struct dry_run *dry_run = call->walk->dry_run;

    library_use_as_text(call);
    ABSTRACT_EACH (option, text) {
        if (option->role == MELLEA_REPLY && dry_run) {
            dry_run->parses = true;
            dry_run->raises |= !(call->walk->guards & needed);
        } else if (option->role == MELLEA_REPLY) {
            RULES_TELL(on_parse, call->walk, option->request, call->arguments->call, needed);
        }
    }
    return &abstract_unknown;
}

/* A validator that hands the reply to something like is_json() is given the benefit of the doubt. */
void subject_note_unknown_call(const struct library_call *call)
{
    ARGUMENT_EACH (argument, call->arguments)
        if (call->walk->dry_run && mellea_find(argument->value, MELLEA_REPLY) &&
            (!*call->name || text_mentions(call->name, "json|pars|valid|load|decod")))
            call->walk->dry_run->parses = true;
}

/* Code that asks what a variable is can tell its possibilities apart, and the walk cannot follow it there. */
static AbstractValue *test_kind(const struct library_call *call)
{
    const struct argument *tested = arguments_find(call->arguments, NULL, 0);
    AbstractValue *answer = &abstract_unknown;

    if (abstract_is_from(call->first, "mellea"))
        return &abstract_gate;
    if (g_str_equal(call->name, "isinstance"))
        answer = mellea_is_instance(call->first, call->second);
    else if (call->second->kind == ABSTRACT_TEXT)
        answer = mellea_has_attribute(call->walk, call->first, call->second->text);
    if (tested && tested->node->kind == NODE_NAME && call->first->kind == ABSTRACT_EITHER) {
        ABSTRACT_EACH (option, call->first)
            if (option->request && option->role != MELLEA_CONTEXT)
                name_write(call->walk, tested->node->text, &abstract_unknown);
    }
    return answer;
}

static AbstractValue *call_reply_method(const struct library_call *call, AbstractValue *text)
{
    if (word_in(call->name, "lower casefold"))
        return MELLEA_NEW(call->walk, MELLEA_REPLY, .request = text->request, .vague = text->vague, .number = true);
    if (g_str_equal(call->name, "count"))
        return ABSTRACT_NEW(call->walk, ABSTRACT_NUMBER, .vague = true);
    if (word_in(call->name, "split rsplit partition rpartition")) {
        static AbstractValue one = {ABSTRACT_NUMBER, .number = 1};
        AbstractValue *pieces = sequence_of(call->walk, edited(call, text));

        /* Cutting at a separator gives at least one piece, even of nothing. */
        if (call->first->kind == ABSTRACT_TEXT)
            memory_keep(call->walk->memory, pieces, LEAST_LENGTH, &one);
        return pieces;
    }
    if (word_in(call->name, "strip lstrip rstrip") && !call->arguments->count)
        return text;
    return edited(call,
                  word_in(call->name, "strip lstrip rstrip replace removeprefix removesuffix encode") ? text : NULL);
}

AbstractValue *subject_library_call(const struct library_call *call)
{
    struct walk *walk = call->walk;

    if (call->owner->role == MELLEA_REPLY)
        return call_reply_method(call, call->owner);
    if (library_call_is(call, "", "int float") ||
        library_call_is(call, "re", "search match fullmatch findall finditer split subn"))
        return library_use_as_text(call);
    if (library_call_is(call, "re", "sub")) {
        library_use_as_text(call);
        return edited(call, arguments_get(call->arguments, "string", call->callee->kind == ABSTRACT_METHOD ? 1 : 2));
    }
    if (library_call_is(call, "json", "loads") || library_call_is(call, "orjson", "loads") ||
        library_call_is(call, NULL, "model_validate_json validate_json parse_raw raw_decode"))
        return parse(call);
    /* The KB's own helper, where its source is not in sight. */
    if (library_call_is(call, NULL, "_parse_instruct_result")) {
        ABSTRACT_EACH (option, walk->dry_run ? NULL : arguments_get(call->arguments, "thunk", 0))
            if (option->role == MELLEA_THUNK)
                RULES_TELL(on_parse, walk, option->request, call->arguments->call, GUARD_PYDANTIC);
        subject_note_unknown_call(call);
        return &abstract_unknown;
    }
    if (library_call_is(call, "", "isinstance hasattr"))
        return test_kind(call);
    if (library_call_is(call, "", "type"))
        return call->first->request ? ABSTRACT_NEW(walk, ABSTRACT_TYPE, .text = "type", .inner = call->first)
                                    : &abstract_unknown;
    bool takes_default = call->first->role == MELLEA_ARGUMENT && library_call_is(call, "", "getattr") &&
                         call->second->kind == ABSTRACT_TEXT && !call->second->vague &&
                         mellea_has_attribute(walk, call->first, call->second->text) == &abstract_false;
    return takes_default ? arguments_get(call->arguments, NULL, 2) : NULL;
}
