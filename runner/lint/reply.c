/* What a call gives back, and what a validator is handed. */
#include "runner/lint/rules.h"
#include "runner/lint/schema.h"
#include "runner/mellea/api_index.h"

#include <string.h>

static const char text_methods[] =
    "capitalize casefold center count encode endswith expandtabs find format format_map index isalnum isalpha isascii "
    "isdecimal isdigit isidentifier islower isnumeric isprintable isspace istitle isupper join ljust lower lstrip "
    "maketrans partition removeprefix removesuffix replace rfind rindex rjust rpartition rsplit rstrip split "
    "splitlines startswith strip swapcase title translate upper zfill";

static const char *class_name_of(const struct thing *thing)
{
    switch (thing->kind) {
    case THING_THUNK:
        return "ModelOutputThunk";
    case THING_SAMPLING:
        return "SamplingResult";
    case THING_MESSAGE:
        return "Message";
    case THING_ARGUMENT:
        return "Context";
    case THING_REPLY:
        return "str";
    default:
        return NULL;
    }
}

const struct thing *mellea_has_attribute(struct walk *walk, const struct thing *owner, const char *name)
{
    const char *class = class_name_of(owner);

    if (!class || *name == '_')
        return &thing_unknown;
    if (owner->kind == THING_REPLY)
        return thing_bool(word_in(name, text_methods));
    const char *home = index_home_of(walk->index, class);
    const struct value *members = home ? value_get(index_definition(walk->index, home, class), "members") : NULL;
    return members ? thing_bool(value_get(members, name)) : &thing_unknown;
}

const struct thing *mellea_is_instance(const struct thing *thing, const struct thing *classes)
{
    const char *own = class_name_of(thing);

    if (!own)
        return &thing_unknown;
    if (classes->kind == THING_SEQUENCE || (classes->kind == THING_TYPE && g_str_equal(classes->text, "Union"))) {
        for (size_t i = 0; i < classes->count; i++)
            if (mellea_is_instance(thing, classes->items[i]) != &thing_false)
                return mellea_is_instance(thing, classes->items[i]);
        return &thing_false;
    }
    const char *name = thing_name(classes);
    if (g_str_equal(name, own))
        return &thing_true;
    /* A schema that is not known is still no class of mellea's. */
    bool is_other = classes->kind == THING_CLASS || classes == thing->request->schema ||
                    (classes->kind == THING_EXTERNAL && !thing_is_from(classes, "mellea"));
    return is_other && !g_str_equal(name, "object") ? &thing_false : &thing_unknown;
}

const struct thing *mellea_as_text(struct walk *walk, const struct thing *thing)
{
    const struct thing *result = NULL;

    THING_EACH (option, thing) {
        const struct thing *text = &thing_unknown;

        if (option->kind == THING_THUNK)
            text = THING_NEW(walk->memory, THING_REPLY, .request = option->request);
        else if (option->kind == THING_TEXT || option->kind == THING_REPLY || option->kind == THING_ARGUMENT)
            text = option; /* str() of a context is no more the reply than the context is */
        result = thing_join(walk->memory, result, text);
    }
    return result;
}

static void note_misuse(struct walk *walk, const struct node *node)
{
    if (walk->trial && !walk->trial->misuse && !(walk->guards & GUARD_ATTRIBUTE && node->kind == NODE_ATTRIBUTE))
        walk->trial->misuse = node;
}

void mellea_note_text_use(struct walk *walk, const struct thing *thing, const struct node *node)
{
    if (thing->kind == THING_ARGUMENT)
        note_misuse(walk, node);
}

static const struct thing *part_of(struct walk *walk, const struct thing *owner, const char *name)
{
    const struct request *request = owner->request;
    bool is_text =
        g_str_equal(name, owner->kind == THING_MESSAGE ? "content" : "value") ||
        (owner->kind == THING_THUNK && g_str_equal(name, "parsed_repr") && g_str_equal(request->verb, "instruct"));

    if (owner->kind == THING_SAMPLING && word_in(name, "result sample_generations")) {
        const struct thing *thunk = THING_NEW(walk->memory, THING_THUNK, .request = request);
        return *name == 'r' ? thunk : sequence_of(walk, thunk);
    }
    if (is_text && owner->kind != THING_REPLY && owner->kind != THING_ARGUMENT)
        return THING_NEW(walk->memory, THING_REPLY, .request = request);
    return NULL;
}

const struct thing *mellea_attribute(struct walk *walk, const struct thing *owner, const char *name,
                                     const struct node *node, bool called)
{
    const struct thing *part = part_of(walk, owner, name);

    if (part)
        return part;
    if (owner->kind == THING_ARGUMENT) {
        if (word_in(name, text_methods) || word_in(name, "value content text"))
            note_misuse(walk, node);
    } else if (owner->kind == THING_REPLY && walk->trial && !walk->trial->is_raw &&
               word_in(name, "last_output value")) {
        note_misuse(walk, node);
    } else {
        RULES_TELL(on_member, walk, owner, name, node, called);
    }
    return NULL;
}

const struct thing *mellea_subscript(struct walk *walk, const struct thing *owner, const struct thing *key,
                                     const struct node *node)
{
    mellea_note_text_use(walk, owner, node);
    if (key->kind == THING_TEXT && owner->kind != THING_ARGUMENT && owner->kind != THING_CONTEXT)
        RULES_TELL(on_member, walk, owner, key->text, node, false);
    if (owner->kind == THING_REPLY && node->children[1].kind == NODE_OTHER)
        return THING_NEW(walk->memory, THING_REPLY, .request = owner->request, .vague = true);
    return &thing_unknown;
}

/* The schema of a reply that a validator has whole, or NULL. */
static const struct thing *schema_on_trial(const struct walk *walk, const struct thing *reply)
{
    bool is_whole = reply->kind == THING_REPLY && !reply->vague && walk->trial && reply->request->is_trial;

    return is_whole ? reply->request->schema : NULL;
}

/* Whether a required field is a Literal, each of whose choices holds the text. */
static bool is_in_every_choice(struct walk *walk, const struct thing *reply, const char *text)
{
    g_autoptr(GArray) fields = schema_fields(walk, schema_on_trial(walk, reply));

    for (size_t i = 0; i < fields->len; i++) {
        const struct field *field = &g_array_index(fields, struct field, i);
        const struct thing *type = field_type(walk, field);
        bool holds = type->kind == THING_TYPE && g_str_equal(thing_name(type), "Literal") && type->count &&
                     !field_has_default(walk, field);

        for (size_t j = 0; holds && j < type->count; j++) {
            const char *choice = type->items[j]->kind == THING_TEXT ? type->items[j]->text : "";
            g_autofree char *seen = reply->number ? g_ascii_strdown(choice, -1) : g_strdup(choice);

            holds = strstr(seen, text);
        }
        if (holds)
            return true;
    }
    return false;
}

/* The keys, in quotes, that every reply to a validator's call has. */
static GPtrArray *required_keys(struct walk *walk, const struct thing *reply)
{
    const struct thing *schema = schema_on_trial(walk, reply);
    bool is_renamed = schema && schema->kind == THING_CLASS &&
                      (class_extends(schema, "RootModel") || class_member(walk, schema, "Config"));
    g_autoptr(GArray) fields = schema_fields(walk, is_renamed ? NULL : schema);
    GPtrArray *keys = g_ptr_array_new_with_free_func(g_free);

    for (size_t i = 0; i < fields->len; i++) {
        const struct field *field = &g_array_index(fields, struct field, i);
        g_autofree char *key = g_strdup_printf("\"%s\"", field->name);

        if (!field_has_default(walk, field) && !field_option(walk, field, "alias"))
            g_ptr_array_add(keys, reply->number ? g_ascii_strdown(key, -1) : g_strdup(key));
    }
    return keys;
}

long mellea_reply_length(struct walk *walk, const struct thing *thing)
{
    g_autoptr(GPtrArray) keys = required_keys(walk, thing);
    long length = 0;

    for (size_t i = 0; i < keys->len; i++)
        length += g_utf8_strlen(keys->pdata[i], -1) + strlen(":0,");
    if (length)
        walk->trial->measures_json = true;
    return length;
}

const struct thing *mellea_reply_contains(struct walk *walk, const struct thing *reply, const struct thing *part)
{
    if (reply->kind != THING_REPLY || part->kind == THING_UNKNOWN)
        return &thing_unknown;
    g_autoptr(GPtrArray) keys = required_keys(walk, reply);

    THING_EACH (option, part) {
        bool is_known = option->kind == THING_TEXT && !option->vague;
        bool is_found = is_known && (!*option->text || (keys->len && word_in(option->text, "{ } :")));

        for (size_t i = 0; is_known && !is_found && i < keys->len; i++)
            if ((is_found = strstr(keys->pdata[i], option->text)))
                walk->trial->found_key = option->text;
        if (is_known && !is_found && (is_found = is_in_every_choice(walk, reply, option->text)))
            walk->trial->found_choice = option->text;
        if (!is_found)
            return &thing_unknown;
    }
    return &thing_true;
}
