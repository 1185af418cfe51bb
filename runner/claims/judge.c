/* From one trial's evidence and grade to an outcome, and the words that explain it. */
#include "runner/claims/claim.h"

#include "core/json.h"
#include "core/text.h"
#include "runner/claims/doubt.h"

#include <string.h>

enum { OBSERVED_COLUMNS = 2000, VALUE_COLUMNS = 240, REASON_COLUMNS = 80 };

#define IN_SETUP "in the setup, "
#define IN_SESSION "on making the session, "

static void append_part(GString *text, const char *part)
{
    g_string_append_printf(text, "%s%s", text->len ? "; " : "", part);
}

static char *briefly(const struct value *item, size_t columns)
{
    g_autofree char *json = json_print(item, JSON_COMPACT);

    return text_clip(json, strlen(json), columns);
}

static char *describe_exception(const struct value *raised)
{
    const char *stage = value_get_string(raised, "in");
    const char *message = value_get_string(raised, "message");

    return g_strconcat(!stage                        ? ""
                       : g_str_equal(stage, "setup") ? IN_SETUP
                                                     : IN_SESSION,
                       value_get_string(raised, "type"), message && *message ? ": " : NULL, message, NULL);
}

static char *describe_component(const struct value *component)
{
    const struct value *assertion = value_get(component, "assertion");
    const struct value *seen = value_get(component, "observed");
    const char *type = value_get_string(assertion, "type");
    const char *at = value_get_string(assertion, "at");

    if (!type || g_str_has_suffix(type, "raises"))
        return NULL;
    if (g_str_has_suffix(type, "same-request"))
        return g_strdup(value_get_bool(component, "pass") != g_str_has_prefix(type, "not-") ? "same request"
                                                                                            : "not the same request");
    if (!seen)
        return at ? g_strdup_printf("nothing at %s", at) : NULL;
    g_autofree char *shown = briefly(seen, VALUE_COLUMNS);
    const char *label = g_str_has_suffix(type, "call-count") ? "calls"
                        : g_str_has_suffix(type, "warns")    ? "warnings"
                                                             : at;
    return label ? g_strdup_printf("%s = %s", label, shown) : g_steal_pointer(&shown);
}

/* Addresses and the gateway's URL differ from run to run, and would churn the baseline. */
static char *without_accidents(const GString *text)
{
    g_autofree char *line = text_clip(text->str, text->len, OBSERVED_COLUMNS);

    if (!strstr(line, " at 0x") && !strstr(line, "127.0.0.1:"))
        return g_steal_pointer(&line);
    g_autoptr(GRegex) accident = g_regex_new("(?<= at 0x)[0-9a-f]+|(?<=127\\.0\\.0\\.1:)\\d+(/t/\\w*)?", 0, 0, NULL);
    return g_regex_replace_literal(accident, line, -1, 0, "…", 0, NULL);
}

/* The exception, then what each assertion saw. */
static char *observe(const struct trial *trial)
{
    const struct value *raised = value_get(trial->evidence, "raised");
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(Value) parts = value_new_map();

    if (raised) {
        g_autofree char *exception = describe_exception(raised);
        append_part(text, exception);
    } else if (checklist_expects_exception(trial->checklist)) {
        append_part(text, "no exception");
    }
    if (trial->log.overrun)
        append_part(text, "a call beyond the scripted replies");
    VALUE_EACH (component, value_get(trial->grade, "componentResults")) {
        g_autofree char *part = describe_component(component);
        if (part && !value_get(parts, part)) {
            value_set_bool(parts, part, true);
            append_part(text, part);
        }
    }
    if (!value_count(parts) && value_get(trial->evidence, "output")) {
        g_autofree char *output = briefly(value_get(trial->evidence, "output"), VALUE_COLUMNS);
        append_part(text, output);
    }
    return without_accidents(text);
}

/* Names an assertion by what it asks, not by its position, so that adding another does not rename it. */
static void append_assertion(GString *reason, const struct value *assertion)
{
    const char *at = value_get_string(assertion, "at");
    g_autoptr(GString) name = g_string_new(value_get_string(assertion, "type"));

    for (const char *const *key = (const char *[]){"value", "message", NULL}; *key; key++) {
        g_autofree char *shown =
            value_get(assertion, *key) ? briefly(value_get(assertion, *key), REASON_COLUMNS) : NULL;
        if (shown)
            g_string_append_printf(name, " %s", shown);
    }
    if (at)
        g_string_append_printf(name, " at %s", at);
    append_part(reason, name->str);
}

static bool raised_unexpectedly(const struct trial *trial)
{
    const struct value *raised = value_get(trial->evidence, "raised");

    return raised && (value_get(raised, "in") || !checklist_expects_exception(trial->checklist));
}

static bool fails(const struct trial *trial)
{
    return raised_unexpectedly(trial) || trial->log.overrun || !value_get_bool(trial->grade, "pass");
}

static void list_failures(const struct trial *trial, struct claim_result *result)
{
    const struct value *raised = value_get(trial->evidence, "raised");
    g_autoptr(GString) reason = g_string_new(NULL);
    g_autoptr(Value) failures = value_new_list();

    if (raised_unexpectedly(trial)) {
        g_autofree char *exception = describe_exception(raised);
        value_append_take(failures, value_new_format("an exception that nothing expects: %s", exception));
    }
    if (trial->log.overrun) {
        value_append_take(failures, value_new_string("mellea made a call beyond the scripted replies"));
        append_part(reason, "a call beyond the scripted replies");
    }
    VALUE_EACH (component, value_get(trial->grade, "componentResults")) {
        if (!value_get_bool(component, "pass")) {
            value_append(failures, value_get(component, "reason"));
            append_assertion(reason, value_get(component, "assertion"));
        }
    }
    g_autofree char *doubt = raised ? NULL : doubt_about_probe(trial);
    if (doubt)
        value_append_take(failures, value_new_bytes(doubt, strcspn(doubt, "\n")));
    if (raised) {
        g_autofree char *type = g_strconcat("raised ", value_get_string(raised, "type"), NULL);
        append_part(reason, type);
    }
    result->reason = g_strdup(reason->str);
    result->failures = value_ref(failures);
}

static char *describe_syntax_error(const struct value *job, const struct value *syntax)
{
    const char *part = value_get_is(syntax, "part", "setup") ? "setup" : "probe";
    g_autoptr(GError) error = NULL;

    fail_at(&error, value_place(value_get(job, part)), "line %g of the %s is not valid Python: %s",
            value_get_number(syntax, "line", 1), part, value_get_string(syntax, "message"));
    return g_strdup(error->message);
}

static char *describe_refusal(const struct value *refused)
{
    g_autofree char *hosts = value_join(refused, ", ");

    return g_strdup_printf("the probe was refused a connection to %s\n"
                           "  hint: if it is meant to make one, list the host in 'allow_hosts' or pass --allow-host",
                           hosts);
}

static char *find_problem(const struct trial *trial)
{
    if (trial->log.refused)
        return describe_refusal(trial->log.refused);
    if (trial->problem)
        return g_strdup(trial->problem);
    if (value_get(trial->evidence, "syntax"))
        return describe_syntax_error(trial->prompt, value_get(trial->evidence, "syntax"));
    VALUE_EACH (component, value_get(trial->grade, "componentResults"))
        if (value_get_bool(component, "error"))
            return g_strdup(value_get_string(component, "reason"));
    if (value_get_bool(trial->grade, "error"))
        return g_strdup(value_get_string(trial->grade, "reason"));
    return fails(trial) ? doubt_about_failure(trial) : doubt_about_success(trial);
}

void claim_set_problem(struct claim_result *result, const char *problem)
{
    g_free(result->observed);
    result->outcome = OUTCOME_ERROR;
    result->observed = g_strndup(problem, strcspn(problem, "\n"));
    result->problem = g_strdup(problem);
}

/* What was observed is all that a baseline keeps of where an exception came from. */
bool claim_never_started(const struct claim_result *result)
{
    return result && result->outcome == OUTCOME_FAILS && result->observed &&
           (g_str_has_prefix(result->observed, IN_SETUP) || g_str_has_prefix(result->observed, IN_SESSION));
}

void claim_check_comparable(struct claim_result *result, const struct claim_result *before)
{
    if (!claim_never_started(result) || !claim_never_started(before))
        return;
    g_autofree char *problem = g_strconcat("neither run got as far as the probe: ", result->observed,
                                           "\n  hint: mend the setup, so that there is something to compare", NULL);
    claim_set_problem(result, problem);
}

struct claim_result *claim_judge(const struct trial *trial)
{
    struct claim_result *result = RECORD_NEW(claim_result);
    g_autofree char *problem = find_problem(trial);

    if (problem) {
        claim_set_problem(result, problem);
    } else {
        result->observed = observe(trial);
        result->outcome = fails(trial) ? OUTCOME_FAILS : OUTCOME_HOLDS;
        if (result->outcome == OUTCOME_FAILS)
            list_failures(trial, result);
        result->raised = g_strdup(value_get_string(value_get(trial->evidence, "raised"), "type"));
    }
    result->evidence = trial->log.evidence;
    result->missed = trial->log.missed;
    result->overrun = trial->log.overrun;
    result->model = trial->log.model ? record_read(&model_identity_shape, trial->log.model, NULL) : NULL;
    result->details = value_ref(trial->evidence);
    return result;
}
