#include "reports/compare_phrases.h"

#include <string.h>

char *names_in_brief(const struct value *names, size_t named)
{
    GString *text = g_string_new(NULL);

    VALUE_EACH (name, names)
        if (name_index < named)
            append_phrase(text, "%s", or_empty(value_string(name)));
    if (value_count(names) > named)
        g_string_append_printf(text, " and %zu more", value_count(names) - named);
    return g_string_free(text, false);
}

char *difference_scenarios(const struct difference *difference)
{
    g_autofree char *names = names_in_brief(difference->scenarios, G_MAXSIZE);
    bool in_all = true;

    for (enum scenario each = SCENARIO_AGREEABLE; each <= SCENARIO_FAILING; each++)
        in_all &= strstr(names, scenario_names[each]) != NULL;
    return g_strconcat(in_all && value_count(difference->scenarios) == SCENARIO_FAILING ? "all 4 scenarios" : names,
                       difference->borrowed ? ", with borrowed replies" : NULL, NULL);
}

char *difference_cause(const struct difference *difference)
{
    return g_strconcat(or_empty(difference->since), difference->subject ? " “" : NULL, difference->subject, "”", NULL);
}

bool difference_needs_texts(const struct difference *difference)
{
    g_autoptr(GString) old = g_string_new(difference->old), new = g_string_new(difference->new);
    g_autofree char *plain = g_strconcat(old->str, old->len && new->len ? " is now " : "", new->str, NULL);
    g_autofree char *quoted = g_strdup_printf("\"%s\" is now \"%s\"", old->str, new->str);
    g_auto(ShownReplacement) shown =
        replacement_show(&(struct replacement){{0, old->len}, {0, new->len}}, old, new, G_MAXSIZE);

    return *plain && (shown.reveals || !(strstr(difference->summary, plain) || strstr(difference->summary, quoted)));
}

struct value *programs_by_problem(const struct compare_result *result)
{
    struct value *groups = value_new_map();

    EACH (const struct program_result, program, result->programs) {
        const char *problem = or_empty(program->problem);
        g_autofree char *cause = g_strndup(problem, strcspn(problem, "\n"));
        struct value *group = program->result == PROGRAM_ERROR ? value_ensure(groups, cause, VALUE_MAP) : NULL;

        if (group && !value_count(group)) {
            value_set_string(group, "problem", problem);
            value_set_string(group, "rerun", program->rerun);
        }
        if (group)
            value_append_take(value_ensure(group, "programs", VALUE_LIST), value_new_string(program->id));
    }
    return groups;
}
