#include "runner/lint/rules/rules.h"

#include "runner/lint/walk/schema.h"

#include <string.h>

const struct rule *const rules[] = {
    &unparsed_rule, &truncation_rule, &raw_validator_rule, &vacuous_rule, &priming_rule, &reserved_rule,
    &persona_rule,  &guidance_rule,   &import_rule,        &uses_rule,    NULL,
};

/* `rest` is what follows "stilltrue: ignore": a list of rules, or else a reason or nothing, which means all. */
static bool names_rule(const char *rest, const char *id)
{
    g_autofree char *upper = g_ascii_strup(rest, -1);
    g_auto(GStrv) words = g_strsplit_set(upper, " \t,[]=():", -1);
    bool is_list = *rest == '[';

    for (char **word = words; *word; word++) {
        if (g_ascii_strcasecmp(*word, id) == 0)
            return true;
        if (**word && !g_str_has_prefix(*word, "KB") && !g_str_equal(*word, "IMPORTS"))
            break;
        is_list |= **word != '\0';
    }
    return !is_list;
}

static bool is_silenced(const struct node *at, const char *id)
{
    VALUE_EACH (comment, value_get(at->source->answer, "comments")) {
        const char *rest = strstr(value_get_string(comment, "text"), "stilltrue:");

        if (!rest || at->line < value_get_number(comment, "first", 0) ||
            at->line > value_get_number(comment, "last", 0))
            continue;
        rest += strlen("stilltrue:");
        rest += strspn(rest, " \t");
        if (g_str_has_prefix(rest, "ignore") && strchr(" \t[=(:", rest[strlen("ignore")]) &&
            names_rule(rest + strlen("ignore"), id))
            return true;
    }
    return false;
}

static struct value *place_new(const struct node *at, const char *message)
{
    struct value *place = value_new_map();

    value_set_string(place, "file", at->source->path);
    value_set_number(place, "line", at->line);
    value_set_number(place, "column", node_column(at));
    value_set_string(place, "message", message);
    return place;
}

/* The nearest place in a file that is being linted, or NULL. */
static const struct node *listed_place(const struct walk *walk, const struct node *at, const struct node *use)
{
    if (at->source->listed)
        return at;
    if (use && use->source->listed)
        return use;
    for (const struct frame *frame = walk->frame; frame; frame = frame->caller)
        if (frame->call && frame->call->source->listed)
            return frame->call;
    return NULL;
}

void rule_report(struct walk *walk, struct fault fault, const char *format, ...)
{
    const struct node *at = listed_place(walk, fault.at, fault.use);
    g_autofree char *key = g_strdup_printf("%s %p %p", fault.rule->id, (void *)fault.at, (void *)at);
    va_list arguments;

    if (!at || walk->dead || value_get(walk->findings, key))
        return;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autoptr(Value) place = place_new(at, message);
    struct value *finding = value_set_take(walk->findings, key, value_new_map());
    value_set_string(finding, "rule", fault.rule->id);
    value_set_string(finding, "entry", rule_entry(fault.rule));
    value_merge(finding, place);
    value_set_string(finding, "fix", fault.fix);
    struct value *related = value_ensure(finding, "related", VALUE_LIST);
    if (at != fault.at)
        value_append_take(related, place_new(fault.at, "the cause"));
    if (fault.related && (fault.related->source != at->source || fault.related->line != at->line))
        value_append_take(related, place_new(fault.related, fault.relation));
    if (is_silenced(at, fault.rule->id) || is_silenced(fault.at, fault.rule->id))
        value_set_bool(finding, "silenced", true);
}

void rule_note_use(struct walk *walk, const char *entry, const struct node *at, const char *what)
{
    g_autofree char *key = walk->uses ? g_strdup_printf("%s %p %u", entry, (void *)at->source, at->line) : NULL;

    if (key && at->source->listed && !value_get(walk->uses, key))
        value_set_string(value_set_take(walk->uses, key, place_new(at, what)), "entry", entry);
}

const char *rule_schema_name(const struct request *request)
{
    const char *name = request->schema ? abstract_name(schema_core(request->schema)) : "";

    return *name ? name : "the schema";
}
