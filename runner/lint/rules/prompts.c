/* KB7 and KB11: what the text of a prompt says. Both go by its wording. */
#include "runner/lint/rules/rules.h"
#include "runner/lint/walk/schema.h"

#include <string.h>

enum { NESTING_MAX = 3 };

static const char persona_phrases[] = "you are |you're |you’re |you act |act as |acting as |you work as |you serve as |"
                                      "your role|your job|your name is|respond as |answer as a|speak as |pretend |"
                                      "imagine you|role:|persona";
static const char persona_names[] = "persona|system|role|identity|character|prefix_text";
static const char output_names[] = "json|output|answer|response|reply|result|format|start|open|head|label|code";
static const char professions[] = "analyst|assistant|expert|engineer|reviewer|specialist|advisor|consultant";

static const char *skip_space(const char *text)
{
    return text + strspn(text, " \t\r");
}

static bool is_persona(const struct argument *prefix, AbstractValue *option)
{
    const struct node *node = prefix->node->kind == NODE_SUBSCRIPT ? prefix->node->children : prefix->node;
    bool is_named = node->kind == NODE_NAME || node->kind == NODE_ATTRIBUTE;
    bool is_so_named = is_named && text_mentions(node->text, persona_names);
    bool is_constant = is_named && !strpbrk(node->text, "abcdefghijklmnopqrstuvwxyz");

    if (option->kind != ABSTRACT_TEXT)
        return abstract_is_opaque(option) && (is_so_named || (is_constant && !text_mentions(node->text, output_names)));
    const char *text = skip_space(option->text);
    if (!*text || strchr("{[`", *text))
        return !*text && option->vague && is_so_named;
    if (is_constant && text_mentions(text, professions) && strstr(text, ". ") && !strchr(text, ':'))
        return true;
    return text_mentions(text, persona_phrases) || g_str_has_prefix(text, "You ") || g_str_has_prefix(text, "As a ") ||
           g_str_has_prefix(text, "As an ") || (is_so_named && strchr(text, ' ') && !g_str_has_suffix(text, ": "));
}

static void check_prefix(struct walk *walk, const struct request *request, const struct arguments *arguments)
{
    const struct argument *prefix = arguments_find(arguments, "prefix", -1);

    if (!prefix || !g_str_equal(request->verb, "instruct"))
        return;
    struct fault fault = {&persona_rule, prefix->node, .use = request->call,
                          .fix = "pass it as model_options={ModelOption.SYSTEM_PROMPT: ...}"};
    ABSTRACT_EACH (option, prefix->value)
        if (is_persona(prefix, option))
            rule_report(walk, fault, "a persona in prefix= is no system prompt: it goes into the user message");
}

const struct rule persona_rule = {
    .id = "KB7",
    .name = "persona-prefix",
    .summary = "A persona is passed as prefix=",
    .on_request = check_prefix,
};

static const char guidance_phrases[] = "extract|do not ask|don't ask|if the|null";
static const char absence_phrases[] = "null|do not ask|don't ask|not mentioned|not stated|not given|not present|"
                                      "if present|if mentioned|if stated|if given|leave it|leave them";

static void append_texts(struct walk *walk, GString *prompt, AbstractValue *value, unsigned nesting)
{
    ABSTRACT_EACH (option, nesting < NESTING_MAX ? value : NULL) {
        if (option->kind == ABSTRACT_TEXT)
            g_string_append_printf(prompt, "%s\n", option->text);
        else if (option->role == MELLEA_REQUIREMENT)
            append_texts(walk, prompt, memory_get(walk->memory, option, "description"), nesting + 1);
        else if (option->kind == ABSTRACT_DICT)
            append_texts(walk, prompt, dict_values(walk, option), nesting + 1);
    }
}

/* All that is known of the text that the model is shown. */
static char *prompt_of(struct walk *walk, const struct request *request, const struct arguments *arguments)
{
    static const char *const keywords[] = {"description", "prefix", "model_options", "grounding_context",
                                           "user_variables"};
    GString *prompt = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(keywords); i++)
        append_texts(walk, prompt, arguments_get(arguments, keywords[i], i ? -1 : 0), 0);
    append_texts(walk, prompt, request->requirements, 0);
    if (request->session && request->session->role == MELLEA_SESSION)
        append_texts(walk, prompt, request->session->inner, 0);
    return g_strdelimit(g_string_free(prompt, false), "_\r", ' ');
}

static void check_field(struct walk *walk, const struct request *request, const struct schema_field *field,
                        const char *prompt)
{
    AbstractValue *description = field_option(walk, field, "description");
    bool is_described =
        description && (description->kind != ABSTRACT_TEXT || text_mentions(description->text, guidance_phrases));
    g_autofree char *words = g_strdelimit(g_ascii_strdown(field->name, -1), "_", ' ');
    bool is_prompted =
        text_mentions(prompt, absence_phrases) || (text_mentions(prompt, words) && text_mentions(prompt, "extract"));
    struct fault fault = {&guidance_rule,
                          field->node,
                          request->call,
                          "the call",
                          .use = request->call,
                          .fix = "drop its default, so that the model must write it, if only as null. Ollama never "
                                 "shows a description, and guidance in the prompt needs testing on your model"};

    if (!is_described && field_has_default(walk, field) && !is_prompted)
        rule_report(walk, fault,
                    "nothing asks for the Optional field '%s', and a reply that leaves it out parses as if the value "
                    "had not been given",
                    field->name);
}

static void check_fields(struct walk *walk, const struct request *request, AbstractValue *schema, const char *prompt,
                         unsigned nesting)
{
    FIELD_EACH (field, walk, nesting < NESTING_MAX ? schema : NULL) {
        if (field_is_optional(walk, field)) {
            rule_note_use(walk, "KB11", field->node, "an Optional field that a model fills");
            check_field(walk, request, field, prompt);
        }
        check_fields(walk, request, schema_core(field_type(walk, field)), prompt, nesting + 1);
    }
}

static void check_guidance(struct walk *walk, const struct request *request, const struct arguments *arguments)
{
    if (!request->schema || !g_str_equal(request->verb, "instruct"))
        return;
    g_autofree char *prompt = prompt_of(walk, request, arguments);
    g_autofree char *verb = g_ascii_strdown(skip_space(prompt), strcspn(skip_space(prompt), " \n"));
    bool composes = word_in(verb, "write generate invent compose create draft suggest propose plan design brainstorm");

    if (!composes || text_mentions(prompt, "extract"))
        check_fields(walk, request, request->schema, prompt, 0);
}

/* With no call in sight, the KB's naming convention says which models are for extraction. */
static void check_named_schema(struct walk *walk, AbstractValue *class)
{
    const char *name = abstract_name(class);

    if (class->kind == ABSTRACT_CLASS && (g_str_has_suffix(name, "Intent") || g_str_has_suffix(name, "Schema")) &&
        class_extends(class, "BaseModel"))
        check_fields(walk, &(struct request){.schema = class}, class, "", 0);
}

const struct rule guidance_rule = {
    .id = "KB11",
    .name = "unguided-optional",
    .summary = "An Optional field of an extraction schema has a default and no guidance",
    .on_request = check_guidance,
    .on_unused = check_named_schema,
};
