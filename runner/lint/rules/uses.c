/* Places that rely on an entry without falling into its trap. They are what to look at when the entry changes. */
#include "runner/lint/rules/rules.h"

static bool has_system_prompt(struct walk *walk, AbstractValue *options)
{
    g_autofree struct arguments *keys = g_new0(struct arguments, 1);

    dict_spread(walk, options, NULL, keys);
    ARGUMENT_EACH (key, keys)
        if (g_str_has_suffix(key->name, "SYSTEM_PROMPT"))
            return true;
    return false;
}

static void note_request(struct walk *walk, const struct request *request, const struct arguments *arguments)
{
    if (!walk->uses)
        return;
    bool is_stub = g_str_equal(request->verb, "stub");
    bool has_rules = request->requirements != NULL;
    AbstractValue *session = mellea_find(request->session, MELLEA_SESSION);
    bool has_judge = false;

    ABSTRACT_EACH (each, request->requirements)
        has_judge |= each->kind == ABSTRACT_TEXT || (each->role == MELLEA_REQUIREMENT && !each->inner);
    const struct {
        const char *entry;
        bool applies;
        const char *what;
    } table[] = {
        {"KB1", request->schema && !is_stub, "a call with format="},
        {"KB7", arguments_get(arguments, "prefix", -1), "a call with prefix="},
        {"KB7",
         has_system_prompt(walk, arguments_get(arguments, "model_options", -1)) ||
             (session && has_system_prompt(walk, session->inner)),
         "a call with SYSTEM_PROMPT"},
        {"KB9", arguments_get(arguments, "return_sampling_results", -1), "a call with return_sampling_results="},
        {"KB20", is_stub && has_rules, "a @generative call with requirements"},
        {"KB21", has_rules && arguments_get(arguments, "user_variables", -1), "requirements with user_variables"},
        {"KB22", has_judge, "a requirement that a model judges"},
        {"KB23", has_rules, "a call that may be retried"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
        if (table[i].applies)
            rule_note_use(walk, table[i].entry, request->call, table[i].what);
}

static void note_turn(struct walk *walk, AbstractValue *, const struct request *request)
{
    rule_note_use(walk, "KB5", request->call, "a schema in a session that keeps history");
}

static void note_parse(struct walk *walk, const struct request *request, const struct node *call, enum guard needed)
{
    rule_note_use(walk, request->schema ? "KB2" : "KB12", call, "a reply is parsed");
    if (request->schema && walk->guards & needed)
        rule_note_use(walk, "KB13", call, "a parse with a fallback");
}

static void note_validator(struct walk *walk, const struct dry_run *dry_run)
{
    rule_note_use(walk, "KB3", dry_run->given, dry_run->is_raw ? "a raw validator" : "a validator of the text");
    if (dry_run->request && dry_run->request->schema)
        rule_note_use(walk, "KB4", dry_run->given, "a validator of JSON text");
}

static void note_stub(struct walk *walk, const struct node *function, const struct node *)
{
    rule_note_use(walk, "KB6", function, "a @generative function");
}

const struct rule uses_rule = {
    .on_request = note_request,
    .on_turn = note_turn,
    .on_parse = note_parse,
    .on_validator = note_validator,
    .on_stub = note_stub,
};
