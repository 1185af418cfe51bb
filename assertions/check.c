#include "assertions/check.h"

#include "assertions/compare.h"
#include "assertions/plugin_api.h"
#include "core/json.h"

#include <string.h>

void check_init(struct stilltrue_check *check, const struct checklist *checklist, const struct assertion *assertion)
{
    *check = (struct stilltrue_check){.api = &plugin_api, .checklist = checklist, .assertion = assertion};
}

void check_clear(struct stilltrue_check *check)
{
    value_unref(check->subject);
    value_unref(check->value);
    value_unref(check->reason);
    value_unref(check->details);
    value_unref(check->notes);
    value_unref(check->text);
}

static void refuse_value(struct stilltrue_check *check)
{
    const struct stilltrue_assertion_type *type = check->assertion->type;
    g_autoptr(GString) kinds = g_string_new(NULL);

    for (enum value_kind kind = VALUE_BOOL; kind <= VALUE_MAP; kind++)
        if (type->value_kinds & (1U << kind))
            g_string_append_printf(kinds, "%s%s", kinds->len ? " or " : "", value_kind_name(kind));
    if (!check->value)
        check_error(check, "'%s' needs a value", type->name);
    else if (!kinds->len)
        check_error(check, "'%s' takes no value", type->name);
    else
        check_error(check, "the value of '%s' must be %s, not %s", type->name, kinds->str,
                    value_kind_name(value_kind(check->value)));
}

bool check_validate(struct stilltrue_check *check)
{
    const struct stilltrue_assertion_type *type = check->assertion->type;
    unsigned allowed = type->value_kinds ? type->value_kinds : STILLTRUE_ABSENT;

    /* promptfoo ignores a value that it has no use for. */
    if (!check->checklist->fixture && (allowed & STILLTRUE_ABSENT) &&
        (allowed == STILLTRUE_ABSENT || value_is(check->value, VALUE_NULL)))
        g_clear_pointer(&check->value, value_unref);
    if (!(allowed & plugin_kind_of(check->value)))
        refuse_value(check);
    else if (type->validate)
        type->validate(check);
    /* Only the check itself may pass. */
    if (check->outcome == CHECK_PASSED)
        check->outcome = CHECK_UNDECIDED;
    return check->outcome == CHECK_UNDECIDED;
}

bool check_is_type(const struct stilltrue_check *check, const char *name)
{
    return strcmp(check->assertion->type->name, name) == 0;
}

const struct value *check_setting(const struct stilltrue_check *check, const char *key)
{
    return value_get(check->assertion->source, key);
}

double check_threshold(const struct stilltrue_check *check, double otherwise)
{
    return value_get_number(check->assertion->source, "threshold", otherwise);
}

void check_validate_texts(struct stilltrue_check *check)
{
    bool usable = check_value_at(check, 0);

    VALUE_EACH (item, check->value)
        usable &= value_is(item, VALUE_STRING);
    if (!usable)
        check_error(check, "the value of '%s' must be text, or a list of one or more texts",
                    check->assertion->type->name);
}

const struct value *check_value_at(const struct stilltrue_check *check, size_t index)
{
    if (value_is(check->value, VALUE_LIST))
        return value_at(check->value, index);
    return index == 0 ? check->value : NULL;
}

bool check_read_number(const struct value *written, double *number)
{
    const char *text = value_string(written);
    g_autoptr(Value) read = text ? json_parse(text, value_string_length(written), NULL) : value_ref(written);

    if (value_is(read, VALUE_NUMBER))
        *number = value_number(read);
    return value_is(read, VALUE_NUMBER);
}

const struct value *check_text(struct stilltrue_check *check)
{
    if (value_is(check->subject, VALUE_STRING))
        return check->subject;
    if (!check->text)
        check->text = json_as_text(check->subject);
    return check->text;
}

const char *check_subject_name(const struct stilltrue_check *check)
{
    const char *path = value_string(check_setting(check, "at"));
    const char *usual = check->assertion->type->default_at;

    if (path)
        return path;
    return usual ? usual : "output";
}

struct value *check_note_take(struct stilltrue_check *check, struct value *item)
{
    if (!check->notes)
        check->notes = value_new_list();
    return value_append_take(check->notes, item);
}

bool check_passes(struct stilltrue_check *check, bool holds)
{
    bool passes = holds != check->assertion->negated;

    if (check->outcome == CHECK_ERROR)
        return false;
    check->outcome = passes ? CHECK_PASSED : CHECK_FAILED;
    check->score = passes;
    return passes;
}

void check_score(struct stilltrue_check *check, double score)
{
    if (check->outcome != CHECK_ERROR)
        check->score = check->assertion->negated ? 1 - score : score;
}

G_GNUC_PRINTF(2, 0) static void set_reason(struct stilltrue_check *check, const char *format, va_list arguments)
{
    if (check->outcome == CHECK_ERROR)
        return;
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    value_unref(check->reason);
    check->reason = value_new_string(reason);
}

void check_reason(struct stilltrue_check *check, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    set_reason(check, format, arguments);
    va_end(arguments);
}

void check_expected(struct stilltrue_check *check, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *expectation = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    check_reason(check, "Expected %s to %s%s", check_subject_name(check), check->assertion->negated ? "not " : "",
                 expectation);
}

void check_decide(struct stilltrue_check *check, bool holds, const char *verb, const struct value *object)
{
    if (check_passes(check, holds))
        return;
    g_autofree char *expected = object ? compare_show(object) : NULL;
    g_autofree char *actual = compare_show(check->subject);
    check_expected(check, "%s%s%s, but it is %s", verb, object ? " " : "", object ? expected : "", actual);
}

void check_end(struct stilltrue_check *check, enum check_outcome outcome, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    set_reason(check, format, arguments);
    va_end(arguments);
    if (check->outcome != CHECK_ERROR)
        check->outcome = outcome;
    check->score = 0;
}

bool check_is_template(const struct value *item)
{
    const char *text = value_string(item);

    return text && (strstr(text, "{{") || strstr(text, "{%") || strstr(text, "{#"));
}

struct value *check_render(struct stilltrue_check *check, const struct value *item, const struct value *vars)
{
    const struct assertion_host *host = check->input->host;
    g_autoptr(GError) error = NULL;

    if (check->checklist->fixture || !host || !host->render || !check_is_template(item))
        return value_ref(item);
    struct value *rendered = host->render(host, item, vars, &error);
    if (!rendered)
        check_error(check, "%s", error->message);
    return rendered;
}

void check_waits_release(struct check_waits *waits)
{
    if (--waits->count == 0)
        waits->finish(waits);
}

static void on_answer(const struct value *answer, const char *problem, void *data)
{
    struct stilltrue_check *check = data;

    if (problem)
        check_error(check, "%s", problem);
    else
        check->next(check, answer);
    check_waits_release(check->waits);
}

static const struct assertion_host *begin_request(struct stilltrue_check *check, check_step next)
{
    check->next = next;
    check->waits->count++;
    return check->input->host;
}

void check_run_script(struct stilltrue_check *check, const struct value *request, const struct value *subject,
                      const struct value *context, check_step next)
{
    g_autoptr(Value) call = value_copy(request);
    struct value *arguments = value_set_take(call, "arguments", value_new_list());
    const struct assertion_host *host = begin_request(check, next);

    value_append(arguments, subject);
    value_append(arguments, context);
    host->run_script(host, call, on_answer, check);
}

void check_ask_model(struct stilltrue_check *check, const struct value *provider, const struct value *messages,
                     check_step next)
{
    const struct assertion_host *host = begin_request(check, next);

    host->ask_model(host, provider, messages, on_answer, check);
}

void check_embed(struct stilltrue_check *check, const struct value *provider, const struct value *text, check_step next)
{
    const struct assertion_host *host = begin_request(check, next);

    host->embed(host, provider, text, on_answer, check);
}

static void set_if_present(struct value *map, const char *key, const struct value *item)
{
    if (item)
        value_set(map, key, item);
}

struct value *check_script_context(const struct stilltrue_check *check)
{
    const struct grade_input *input = check->input;
    struct value *context = value_new_map();

    set_if_present(context, "prompt", input->prompt);
    value_set_take(context, "vars", input->vars ? value_ref(input->vars) : value_new_map());
    set_if_present(context, "test", input->test);
    set_if_present(context, "provider", input->provider);
    set_if_present(context, "providerResponse", input->evidence);
    set_if_present(context, "logProbs", value_get(input->evidence, "logProbs"));
    set_if_present(context, "metadata", value_get(input->evidence, "metadata"));
    set_if_present(context, "config", check_setting(check, "config"));
    return context;
}
