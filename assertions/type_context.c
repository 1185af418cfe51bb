/* The types that judge a retrieved context, with a grading model. */
#include "assertions/grader.h"
#include "assertions/script_request.h"
#include "assertions/types.h"
#include "core/text.h"

#include <float.h>
#include <string.h>

/* A change to one of these makes every recording of it a miss. */
static const char support_instructions[] =
    "Break \"answer\" into its separate statements of fact, leaving none out. For each, decide whether \"context\" "
    "alone supports it; what you know yourself does not count.\n\n"
    "Answer with one JSON object and nothing else. Its one key is \"statements\", a list of objects with the keys "
    "\"statement\", the text, and \"supported\", true or false.";

static const char relevance_instructions[] =
    "\"context\" holds numbered passages. Decide which of them are needed to answer \"query\".\n\n"
    "Answer with one JSON object and nothing else, with these keys in this order: \"reason\", a sentence or two; "
    "\"needed\", the list of their numbers, which is empty if the passages do not answer it.";

static void decide_share(struct stilltrue_check *check, size_t count, size_t total, const char *what)
{
    double share = (double)count / (double)total;

    check_passes(check, share >= check_threshold(check, 0.5) - DBL_EPSILON);
    check_score(check, share);
    check_reason(check, "%zu of %zu %s; the threshold is %g", count, total, what, check_threshold(check, 0.5));
}

static void on_support_reply(struct stilltrue_check *check, const struct value *evidence)
{
    g_autoptr(Value) reply = grader_reply(check, evidence);
    g_autoptr(Value) verdict = grader_verdict(check, reply, "statements", NULL);
    const struct value *statements = value_get(verdict, "statements");
    size_t supported = 0;
    bool is_clear = value_count(statements);

    VALUE_EACH (statement, statements) {
        is_clear &= value_is(value_get(statement, "supported"), VALUE_BOOL);
        supported += value_get_bool(statement, "supported");
    }
    if (is_clear)
        decide_share(check, supported, value_count(statements), "statements are supported by the context");
    else
        grader_refuse(check, reply);
}

/* The notes are the passages. */
static void on_relevance_reply(struct stilltrue_check *check, const struct value *evidence)
{
    g_autoptr(Value) reply = grader_reply(check, evidence);
    g_autoptr(Value) verdict = grader_verdict(check, reply, "needed", NULL);
    g_autoptr(GHashTable) needed = g_hash_table_new(NULL, NULL);
    bool is_clear = value_is(value_get(verdict, "needed"), VALUE_LIST);

    VALUE_EACH (written, value_get(verdict, "needed")) {
        double number = 0;
        is_clear &= check_read_number(written, &number) && number >= 1 && number <= (double)value_count(check->notes);
        if (is_clear)
            g_hash_table_add(needed, GSIZE_TO_POINTER((size_t)number));
    }
    if (is_clear)
        decide_share(check, g_hash_table_size(needed), value_count(check->notes), "passages are needed for the query");
    else
        grader_refuse(check, reply);
}

static void note_passage(struct stilltrue_check *check, const char *text, size_t length)
{
    text = text_trim(text, &length);
    if (length)
        check_note_take(check, value_new_bytes(text, length));
}

/* The items of a list, or else the lines of a text, or else the sentences of its one line. */
static void note_passages(struct stilltrue_check *check, const struct value *context)
{
    size_t length = value_string_length(context);
    const char *start = value_string(context) ? text_trim(value_string(context), &length) : "";
    bool has_lines = memchr(start, '\n', length);

    VALUE_EACH (item, context)
        note_passage(check, value_string(item), value_string_length(item));
    for (size_t from = 0, i = 0; i <= length; i++) {
        bool ends_sentence = i && i < length && g_ascii_isspace(start[i]) && strchr(".!?", start[i - 1]);
        if (i < length && !(has_lines ? start[i] == '\n' : ends_sentence))
            continue;
        note_passage(check, start + from, i - from);
        from = i;
    }
}

static void judge_context(struct stilltrue_check *check, const struct value *context)
{
    g_autoptr(Value) materials = value_new_map();
    bool is_usable = value_string(context) || value_is(context, VALUE_LIST);

    VALUE_EACH (item, context)
        is_usable &= value_is(item, VALUE_STRING);
    if (is_usable)
        note_passages(check, context);
    if (!check->notes) {
        check_error(check,
                    "'%s' needs a context, as text or a list of texts: the variable `context`, or `contextTransform`",
                    check->assertion->type->name);
        return;
    }
    if (!check_is_type(check, "context-recall"))
        value_set(materials, "query", value_get(check->input->vars, "query"));
    if (!check_is_type(check, "context-relevance")) {
        value_set(materials, "context", context);
        value_set(materials, "answer", check->value ? check->value : check_text(check));
        grader_ask(check, support_instructions, materials, NULL, on_support_reply);
        return;
    }
    VALUE_EACH (passage, check->notes) {
        g_autofree char *number = g_strdup_printf("%zu", passage_index + 1);
        value_set(value_ensure(materials, "context", VALUE_MAP), number, passage);
    }
    grader_ask(check, relevance_instructions, materials, NULL, on_relevance_reply);
}

static void on_context_transformed(struct stilltrue_check *check, const struct value *answer)
{
    if (value_get(answer, "thrown"))
        check_error(check, "contextTransform threw: %s", value_get_string(answer, "thrown"));
    else
        judge_context(check, value_get(answer, "value"));
}

static void transform_context(struct stilltrue_check *check, const struct value *written)
{
    const struct value *evidence = check->input->evidence;
    const struct value *earlier = value_get(evidence, EVIDENCE_BEFORE_TRANSFORM);
    g_autoptr(Value) context = check_script_context(check);
    g_autoptr(Value) request =
        g_str_has_prefix(value_string(written), FILE_PREFIX)
            ? script_request_for_file(value_string(written), check->checklist->folder, "get_transform")
            : script_request_for_code("javascript", written);

    if (request)
        check_run_script(check, request, earlier ? earlier : value_get(evidence, "output"), context,
                         on_context_transformed);
    else
        check_error(check, "there is no Python or JavaScript file %s", value_string(written));
}

static void check_context(struct stilltrue_check *check)
{
    const struct value *transform = check_setting(check, "contextTransform");
    const struct value *context = value_get(check->input->vars, "context");
    bool recalls = check_is_type(check, "context-recall");

    if (!grader_uses_own_prompt(check))
        return;
    if (!recalls && !value_get_string(check->input->vars, "query"))
        check_error(check, "'%s' needs the user's question in the variable `query`", check->assertion->type->name);
    else if (value_string_length(transform))
        transform_context(check, transform);
    else
        judge_context(check, context || !recalls ? context : check->input->prompt);
}

#define CONTEXT(NAME, VALUE_KINDS, SUMMARY)                                                                            \
    {                                                                                                                  \
        .abi = STILLTRUE_ABI,                                                                                          \
        .name = (NAME),                                                                                                \
        .summary = (SUMMARY),                                                                                          \
        .value_kinds = (VALUE_KINDS),                                                                                  \
        .keys = KEYS("provider", "threshold", "contextTransform"),                                                     \
        .check = check_context,                                                                                        \
    }

const struct stilltrue_assertion_type context_types[] = {
    CONTEXT("context-faithfulness", 0, "the context supports `threshold` (0.5) of the output's statements"),
    CONTEXT("context-recall", STILLTRUE_TEXT,
            "the context supports `threshold` (0.5) of the right answer's statements"),
    CONTEXT("context-relevance", 0, "`threshold` (0.5) of the context's passages are needed for the query"),
    {0},
};
