/* What a call gives back, and what a validator is handed. */
#include "runner/lint/rules/rules.h"
#include "runner/lint/walk/schema.h"
#include "runner/mellea/api_index.h"

#include <string.h>

static const char text_methods[] =
    "capitalize casefold center count encode endswith expandtabs find format format_map index isalnum isalpha isascii "
    "isdecimal isdigit isidentifier islower isnumeric isprintable isspace istitle isupper join ljust lower lstrip "
    "maketrans partition removeprefix removesuffix replace rfind rindex rjust rpartition rsplit rstrip split "
    "splitlines startswith strip swapcase title translate upper zfill";

/* NULL for anything but a result, or what a validator is handed. */
static const char *const class_names[] = {[MELLEA_THUNK] = "ModelOutputThunk",
                                          [MELLEA_SAMPLING] = "SamplingResult",
                                          [MELLEA_MESSAGE] = "Message",
                                          [MELLEA_REPLY] = "str",
                                          [MELLEA_ARGUMENT] = "Context"};

bool subject_is_result(AbstractValue *value)
{
    return mellea_find(value, MELLEA_THUNK);
}

AbstractValue *mellea_has_attribute(struct walk *walk, AbstractValue *owner, const char *name)
{
    const char *class = class_names[owner->role];

    if (!class || *name == '_')
        return &abstract_unknown;
    if (owner->role == MELLEA_REPLY)
        return abstract_bool(word_in(name, text_methods));
    const char *home = index_home_of(walk->index, class);
    const struct value *members = home ? value_get(index_definition(walk->index, home, class), "members") : NULL;
    return members ? abstract_bool(value_get(members, name)) : &abstract_unknown;
}

AbstractValue *mellea_is_instance(AbstractValue *value, AbstractValue *classes)
{
    const char *own = class_names[value->role];

    if (!own)
        return &abstract_unknown;
    if (classes->kind == ABSTRACT_SEQUENCE || (classes->kind == ABSTRACT_TYPE && g_str_equal(classes->text, "Union"))) {
        for (size_t i = 0; i < classes->count; i++)
            if (mellea_is_instance(value, classes->items[i]) != &abstract_false)
                return mellea_is_instance(value, classes->items[i]);
        return &abstract_false;
    }
    const char *name = abstract_name(classes);
    if (g_str_equal(name, own))
        return &abstract_true;
    /* A schema that is not known is still no class of mellea's. */
    bool is_other = classes->kind == ABSTRACT_CLASS || classes == value->request->schema ||
                    (classes->kind == ABSTRACT_EXTERNAL && !abstract_is_from(classes, "mellea"));
    return is_other && !g_str_equal(name, "object") ? &abstract_false : &abstract_unknown;
}

AbstractValue *subject_as_text(struct walk *walk, AbstractValue *value)
{
    AbstractValue *result = NULL;

    ABSTRACT_EACH (option, value) {
        AbstractValue *text = &abstract_unknown;

        if (option->role == MELLEA_THUNK)
            text = MELLEA_NEW(walk, MELLEA_REPLY, .request = option->request);
        else if (option->kind == ABSTRACT_TEXT || option->role == MELLEA_REPLY || option->role == MELLEA_ARGUMENT)
            text = option; /* str() of a context is no more the reply than the context is */
        result = abstract_join(walk->memory, result, text);
    }
    return result;
}

static void note_misuse(struct walk *walk, const struct node *node)
{
    if (walk->dry_run && !walk->dry_run->misuse && !(walk->guards & GUARD_ATTRIBUTE && node->kind == NODE_ATTRIBUTE))
        walk->dry_run->misuse = node;
}

void subject_note_text_use(struct walk *walk, AbstractValue *value, const struct node *node)
{
    if (value->role == MELLEA_ARGUMENT)
        note_misuse(walk, node);
}

static AbstractValue *part_of(struct walk *walk, AbstractValue *owner, const char *name)
{
    const struct request *request = owner->request;
    bool is_text =
        g_str_equal(name, owner->role == MELLEA_MESSAGE ? "content" : "value") ||
        (owner->role == MELLEA_THUNK && g_str_equal(name, "parsed_repr") && g_str_equal(request->verb, "instruct"));

    if (owner->role == MELLEA_SAMPLING && word_in(name, "result sample_generations")) {
        AbstractValue *thunk = MELLEA_NEW(walk, MELLEA_THUNK, .request = request);
        return *name == 'r' ? thunk : sequence_of(walk, thunk);
    }
    if (is_text && owner->role != MELLEA_REPLY && owner->role != MELLEA_ARGUMENT)
        return MELLEA_NEW(walk, MELLEA_REPLY, .request = request);
    return NULL;
}

AbstractValue *subject_attribute(struct walk *walk, AbstractValue *owner, const char *name, const struct node *node,
                                 bool called)
{
    AbstractValue *part = class_names[owner->role] ? part_of(walk, owner, name) : NULL;

    if (!part && class_names[owner->role]) {
        bool is_context = owner->role == MELLEA_ARGUMENT;
        bool is_wrapped_text = owner->role == MELLEA_REPLY && walk->dry_run && !walk->dry_run->is_raw;

        if (is_context ? word_in(name, text_methods) || word_in(name, "value content text")
                       : is_wrapped_text && word_in(name, "last_output value"))
            note_misuse(walk, node);
        else if (!is_context)
            RULES_TELL(on_member, walk, owner, name, node, called);
    }
    /* These are followed even where they are passed on, and called elsewhere. */
    if (!part && word_in(name, "instruct ainstruct model_validate_json"))
        return ABSTRACT_NEW(walk, ABSTRACT_METHOD, .text = name, .inner = owner);
    return part;
}

AbstractValue *subject_subscript(struct walk *walk, AbstractValue *owner, AbstractValue *key, const struct node *node)
{
    if (!owner->request)
        return NULL;
    subject_note_text_use(walk, owner, node);
    if (key->kind == ABSTRACT_TEXT && owner->role != MELLEA_ARGUMENT && owner->role != MELLEA_CONTEXT)
        RULES_TELL(on_member, walk, owner, key->text, node, false);
    if (owner->role == MELLEA_REPLY && node->children[1].kind == NODE_OTHER)
        return MELLEA_NEW(walk, MELLEA_REPLY, .request = owner->request, .vague = true);
    return &abstract_unknown;
}

/* The schema of a reply that a validator has whole, or NULL. */
static AbstractValue *schema_in_dry_run(const struct walk *walk, AbstractValue *reply)
{
    bool is_whole = reply->role == MELLEA_REPLY && !reply->vague && walk->dry_run && reply->request->is_dry_run;

    return is_whole ? reply->request->schema : NULL;
}

/* Whether a required field is a Literal, each of whose choices holds the text. */
static bool is_in_every_choice(struct walk *walk, AbstractValue *reply, const char *text)
{
    FIELD_EACH (field, walk, schema_in_dry_run(walk, reply)) {
        AbstractValue *type = field_type(walk, field);
        bool holds = type->kind == ABSTRACT_TYPE && g_str_equal(abstract_name(type), "Literal") && type->count &&
                     !field_has_default(walk, field);

        for (size_t j = 0; holds && j < type->count; j++) {
            const char *choice = type->items[j]->kind == ABSTRACT_TEXT ? type->items[j]->text : "";
            g_autofree char *seen = reply->number ? g_ascii_strdown(choice, -1) : g_strdup(choice);

            holds = strstr(seen, text);
        }
        if (holds)
            return true;
    }
    return false;
}

/* The keys, in quotes, that every reply to a validator's call has. */
static GPtrArray *required_keys(struct walk *walk, AbstractValue *reply)
{
    AbstractValue *schema = schema_in_dry_run(walk, reply);
    bool is_renamed = schema && schema->kind == ABSTRACT_CLASS &&
                      (class_extends(schema, "RootModel") || class_member(walk, schema, "Config"));
    GPtrArray *keys = g_ptr_array_new_with_free_func(g_free);

    FIELD_EACH (field, walk, is_renamed ? NULL : schema) {
        g_autofree char *key = g_strdup_printf("\"%s\"", field->name);

        if (!field_has_default(walk, field) && !field_option(walk, field, "alias"))
            g_ptr_array_add(keys, reply->number ? g_ascii_strdown(key, -1) : g_strdup(key));
    }
    return keys;
}

long subject_least_length(struct walk *walk, AbstractValue *value)
{
    g_autoptr(GPtrArray) keys = required_keys(walk, value);
    long length = 0;

    for (size_t i = 0; i < keys->len; i++)
        length += g_utf8_strlen(keys->pdata[i], -1) + strlen(":0,");
    if (length)
        walk->dry_run->measures_json = true;
    return length;
}

static AbstractValue *reply_contains(struct walk *walk, AbstractValue *reply, AbstractValue *part)
{
    if (reply->role != MELLEA_REPLY || part->kind == ABSTRACT_UNKNOWN)
        return &abstract_unknown;
    g_autoptr(GPtrArray) keys = required_keys(walk, reply);

    ABSTRACT_EACH (option, part) {
        bool is_known = option->kind == ABSTRACT_TEXT && !option->vague;
        bool is_found = is_known && (!*option->text || (keys->len && word_in(option->text, "{ } :")));

        for (size_t i = 0; is_known && !is_found && i < keys->len; i++) {
            is_found = strstr(keys->pdata[i], option->text);
            if (is_found)
                walk->dry_run->found_key = option->text;
        }
        if (is_found)
            continue;
        if (!is_known || !is_in_every_choice(walk, reply, option->text))
            return &abstract_unknown;
        walk->dry_run->found_choice = option->text;
    }
    return &abstract_true;
}

AbstractValue *subject_compare(struct walk *walk, const struct node *node, AbstractValue *left, AbstractValue *right)
{
    bool is_equality = word_in(node->text, "Eq NotEq");

    if (word_in(node->text, "In NotIn")) {
        subject_note_text_use(walk, right, node);
        if (right->kind == ABSTRACT_TEXT || (right->kind == ABSTRACT_SEQUENCE && right->count))
            subject_note_text_use(walk, left, node);
        return reply_contains(walk, right, left);
    }
    if (right == &abstract_none)
        return left->role == MELLEA_REPLY && !walk->dry_run ? &abstract_unknown : NULL;
    if (left->kind == ABSTRACT_TYPE && left->inner && word_in(node->text, "Is IsNot Eq NotEq"))
        return mellea_is_instance(left->inner, right);
    if (is_equality && left->role == MELLEA_REPLY && left == right)
        return &abstract_true;
    if (is_equality && right->kind == ABSTRACT_TEXT && !right->vague && !*right->text &&
        subject_least_length(walk, left))
        return &abstract_false;
    if (is_equality && (left->kind == ABSTRACT_TEXT || right->kind == ABSTRACT_TEXT))
        subject_note_text_use(walk, left->kind == ABSTRACT_TEXT ? right : left, node);
    return NULL;
}
