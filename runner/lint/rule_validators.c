/* KB3 and KB4: validators, judged by a trial call. */
#include "runner/lint/rules.h"

static const char raw_fix[] = "wrap a function of the text in simple_validate(), or take the context alone and read "
                              "ctx.last_output().value";

/* The function that a call of the validator enters, or NULL. */
static const struct thing *function_of(struct walk *walk, const struct validator_trial *trial)
{
    const struct thing *callable = trial->function;

    if (callable->kind == THING_INSTANCE)
        callable = class_attribute(walk, callable, "__call__", trial->given);
    return callable && callable->kind == THING_FUNCTION ? callable : NULL;
}

/* Why one positional argument does not fit it, or NULL. */
static char *describe_misfit(const struct validator_trial *trial, const struct thing *function)
{
    size_t filled = function->inner ? 2 : 1;
    size_t position = 0;

    NODE_EACH (parameter, &function->node->children[PART_PARAMETERS]) {
        bool is_required = parameter->children[1].kind == NODE_ABSENT;

        if (parameter->kind == NODE_REST_PARAMETER)
            position = MAX(position, filled);
        if (is_required &&
            (parameter->kind == NODE_KEYWORD_PARAMETER || (parameter->kind == NODE_PARAMETER && position >= filled)))
            return g_strdup_printf("'%s' is never filled", parameter->text);
        position += parameter->kind == NODE_PARAMETER;
    }
    if (trial->unfilled)
        return g_strdup_printf("'%s' is never filled", trial->unfilled->text);
    return position < filled ? g_strdup("this one takes none") : NULL;
}

static struct fault fault_of(const struct rule *rule, const struct validator_trial *trial, const struct thing *function)
{
    return (struct fault){rule, trial->given, function ? function->node : NULL, "the validator",
                          .use = trial->request ? trial->request->call : NULL};
}

static bool declares_text(const struct thing *function)
{
    const struct node *parameters = &function->node->children[PART_PARAMETERS];
    size_t position = function->inner != NULL;
    const struct node *annotation = position < parameters->count ? parameters->children[position].children : NULL;

    return annotation && annotation->kind == NODE_NAME && g_str_equal(annotation->text, "str");
}

static void check_signature(struct walk *walk, const struct validator_trial *trial)
{
    const struct thing *function = function_of(walk, trial);
    g_autofree char *misfit = function ? describe_misfit(trial, function) : NULL;
    struct fault fault = fault_of(&raw_validator_rule, trial, function);

    fault.fix = trial->is_raw ? raw_fix : "under simple_validate(), take the text alone and return a bool";
    if (misfit) {
        rule_report(walk, fault, "a validator is called with one argument, and %s, which raises TypeError", misfit);
    } else if (function && function->node->kind == NODE_ASYNC_FUNCTION) {
        fault.fix = "make it a plain def";
        rule_report(walk, fault, "mellea does not await a validator, so this one never runs");
    } else if (trial->misuse) {
        fault.related = trial->misuse;
        fault.relation = "its use";
        rule_report(walk, fault, "%s",
                    trial->is_raw ? "a raw validator is handed a Context, and this one uses it as text"
                                  : "simple_validate() hands over the text, and this validator uses it as a Context");
    } else if (trial->is_raw && function && !trial->reads_context && declares_text(function)) {
        rule_report(walk, fault, "a raw validator is handed a Context, and this one is declared to take a str");
    } else if (!trial->is_raw && thing_find(trial->result, THING_VERDICT)) {
        rule_report(walk, fault, "a ValidationResult returned under simple_validate() raises ValueError");
    }
}

/* The form that the KB teaches, where the requirement that takes it is not in sight. */
static void check_taught_form(struct walk *walk, const struct thing *function)
{
    if (function->kind != THING_FUNCTION || function->node->children[PART_PARAMETERS].count != 2 ||
        !g_str_equal(function->node->children[PART_RETURNS].text, "ValidationResult"))
        return;
    const struct node *parameters = function->node->children[PART_PARAMETERS].children;

    if (word_in(parameters[0].text, "ctx context") && word_in(parameters[1].text, "result output"))
        if (parameters[1].children[1].kind == NODE_ABSENT)
            check_signature(walk,
                            &(struct validator_trial){.function = function, .is_raw = true, .given = function->node});
}

const struct rule raw_validator_rule = {
    .id = "KB3",
    .entry = "KB3",
    .name = "validator-signature",
    .summary = "A validator has the wrong signature, or treats the context that it is handed as text",
    .on_validator = check_signature,
    .on_unused = check_taught_form,
};

static bool passes(const struct walk *walk, const struct validator_trial *trial, const struct thing *answer)
{
    bool is_pair = sequence_is_exact(walk, answer) && answer->count == 2;

    if (trial->is_raw)
        return is_pair || thing_truth(answer) == &thing_true;
    return (is_pair ? answer->items[0] : answer) == &thing_true;
}

static void check_can_fail(struct walk *walk, const struct validator_trial *trial)
{
    const struct thing *function = function_of(walk, trial);
    g_autofree char *misfit = function ? describe_misfit(trial, function) : NULL;
    struct fault fault = fault_of(&vacuous_rule, trial, function);

    if (trial->raises || trial->misuse || misfit)
        return;
    THING_EACH (answer, trial->result)
        if (!passes(walk, trial, answer))
            return;
    fault.fix = "parse the JSON in the validator, and test the field's value";
    if (trial->is_raw && thing_find(trial->result, THING_SEQUENCE)) {
        fault.fix = "return ValidationResult(passed, reason=...)";
        rule_report(walk, fault, "this validator cannot fail: a raw validator's (bool, reason) pair counts as true");
    } else if (trial->found_key && trial->request) {
        rule_report(walk, fault, "this validator cannot fail: it gets JSON text, where '%s' is in a key of %s",
                    trial->found_key, rule_schema_name(trial->request));
    } else if (trial->found_choice && trial->request) {
        rule_report(walk, fault,
                    "this validator cannot fail: it gets JSON text, and '%s' is in every choice of a field of %s",
                    trial->found_choice, rule_schema_name(trial->request));
    } else if (trial->measures_json && trial->request) {
        rule_report(walk, fault,
                    "this validator cannot fail: it gets JSON text, and the keys of %s alone are that long",
                    rule_schema_name(trial->request));
    } else {
        fault.fix = "return False for a reply that breaks the requirement";
        rule_report(walk, fault, "this validator cannot fail: it passes whatever the reply is");
    }
}

const struct rule vacuous_rule = {
    .id = "KB4",
    .entry = "KB4",
    .name = "vacuous-validator",
    .summary = "A validator cannot fail",
    .on_validator = check_can_fail,
};
