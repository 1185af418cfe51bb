/* KB3 and KB4: validators, judged by a dry run. */
#include "runner/lint/rules/rules.h"

static const char raw_fix[] = "wrap a function of the text in simple_validate(), or take the context alone and read "
                              "ctx.last_output().value";

/* The function that a call of the validator enters, or NULL. */
static AbstractValue *function_of(struct walk *walk, const struct dry_run *dry_run)
{
    AbstractValue *callable = dry_run->function;

    if (callable->kind == ABSTRACT_INSTANCE)
        callable = class_attribute(walk, callable, "__call__", dry_run->given);
    return callable && callable->kind == ABSTRACT_FUNCTION ? callable : NULL;
}

/* Why one positional argument does not fit it, or NULL. */
static char *describe_misfit(const struct dry_run *dry_run, AbstractValue *function)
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
    if (dry_run->unfilled)
        return g_strdup_printf("'%s' is never filled", dry_run->unfilled->text);
    return position < filled ? g_strdup("this one takes none") : NULL;
}

static struct fault fault_of(const struct rule *rule, const struct dry_run *dry_run, AbstractValue *function)
{
    return (struct fault){rule, dry_run->given, function ? function->node : NULL, "the validator",
                          .use = dry_run->request ? dry_run->request->call : NULL};
}

static bool declares_text(AbstractValue *function)
{
    const struct node *parameters = &function->node->children[PART_PARAMETERS];
    size_t position = function->inner != NULL;
    const struct node *annotation = position < parameters->count ? parameters->children[position].children : NULL;

    return annotation && annotation->kind == NODE_NAME && g_str_equal(annotation->text, "str");
}

static void check_signature(struct walk *walk, const struct dry_run *dry_run)
{
    AbstractValue *function = function_of(walk, dry_run);
    g_autofree char *misfit = function ? describe_misfit(dry_run, function) : NULL;
    struct fault fault = fault_of(&raw_validator_rule, dry_run, function);

    fault.fix = dry_run->is_raw ? raw_fix : "under simple_validate(), take the text alone and return a bool";
    if (misfit) {
        rule_report(walk, fault, "a validator is called with one argument, and %s, which raises TypeError", misfit);
    } else if (function && function->node->kind == NODE_ASYNC_FUNCTION) {
        fault.fix = "make it a plain def";
        rule_report(walk, fault, "mellea does not await a validator, so this one never runs");
    } else if (dry_run->misuse) {
        fault.related = dry_run->misuse;
        fault.relation = "its use";
        rule_report(walk, fault, "%s",
                    dry_run->is_raw ? "a raw validator is handed a Context, and this one uses it as text"
                                    : "simple_validate() hands over the text, and this validator uses it as a Context");
    } else if (dry_run->is_raw && function && !dry_run->reads_context && declares_text(function)) {
        rule_report(walk, fault, "a raw validator is handed a Context, and this one is declared to take a str");
    } else if (!dry_run->is_raw && mellea_find(dry_run->result, MELLEA_VERDICT)) {
        rule_report(walk, fault, "a ValidationResult returned under simple_validate() raises ValueError");
    }
}

/* The form that the KB teaches, where the requirement that takes it is not in sight. */
static void check_taught_form(struct walk *walk, AbstractValue *function)
{
    if (function->kind != ABSTRACT_FUNCTION || function->node->children[PART_PARAMETERS].count != 2 ||
        !g_str_equal(function->node->children[PART_RETURNS].text, "ValidationResult"))
        return;
    const struct node *parameters = function->node->children[PART_PARAMETERS].children;

    if (word_in(parameters[0].text, "ctx context") && word_in(parameters[1].text, "result output"))
        if (parameters[1].children[1].kind == NODE_ABSENT)
            check_signature(walk, &(struct dry_run){.function = function, .is_raw = true, .given = function->node});
}

const struct rule raw_validator_rule = {
    .id = "KB3",
    .name = "validator-signature",
    .summary = "A validator has the wrong signature, or treats the context that it is handed as text",
    .on_validator = check_signature,
    .on_unused = check_taught_form,
};

static void check_can_fail(struct walk *walk, const struct dry_run *dry_run)
{
    AbstractValue *function = function_of(walk, dry_run);
    g_autofree char *misfit = function ? describe_misfit(dry_run, function) : NULL;
    struct fault fault = fault_of(&vacuous_rule, dry_run, function);

    if (dry_run->raises || dry_run->misuse || misfit)
        return;
    ABSTRACT_EACH (answer, dry_run->result) {
        bool is_pair = sequence_is_exact(walk, answer) && answer->count == 2;

        if (dry_run->is_raw ? !is_pair && abstract_truth(answer) != &abstract_true
                            : (is_pair ? answer->items[0] : answer) != &abstract_true)
            return;
    }
    fault.fix = "parse the JSON in the validator, and test the field's value";
    if (dry_run->is_raw && abstract_find(dry_run->result, ABSTRACT_SEQUENCE)) {
        fault.fix = "return ValidationResult(passed, reason=...)";
        rule_report(walk, fault, "this validator cannot fail: a raw validator's (bool, reason) pair counts as true");
    } else if (dry_run->found_key && dry_run->request) {
        rule_report(walk, fault, "this validator cannot fail: it gets JSON text, where '%s' is in a key of %s",
                    dry_run->found_key, rule_schema_name(dry_run->request));
    } else if (dry_run->found_choice && dry_run->request) {
        rule_report(walk, fault,
                    "this validator cannot fail: it gets JSON text, and '%s' is in every choice of a field of %s",
                    dry_run->found_choice, rule_schema_name(dry_run->request));
    } else if (dry_run->measures_json && dry_run->request) {
        rule_report(walk, fault,
                    "this validator cannot fail: it gets JSON text, and the keys of %s alone are that long",
                    rule_schema_name(dry_run->request));
    } else {
        fault.fix = "return False for a reply that breaks the requirement";
        rule_report(walk, fault, "this validator cannot fail: it passes whatever the reply is");
    }
}

const struct rule vacuous_rule = {
    .id = "KB4",
    .name = "vacuous-validator",
    .summary = "A validator cannot fail",
    .on_validator = check_can_fail,
};
