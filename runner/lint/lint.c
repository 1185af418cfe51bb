#include "runner/lint/lint.h"

#include "core/phrase.h"
#include "runner/lint/rules/rules.h"
#include "runner/mellea/api_index.h"

#include <string.h>

static int compare_places(const void *a, const void *b)
{
    const struct value *first = *(const struct value *const *)a;
    const struct value *second = *(const struct value *const *)b;
    int order = strcmp(text_of(first, "file"), text_of(second, "file"));

    if (!order)
        order = (int)(value_get_number(first, "line", 0) - value_get_number(second, "line", 0));
    return order ? order : (int)(value_get_number(first, "column", 0) - value_get_number(second, "column", 0));
}

static struct value *sorted_places(const struct value *places, bool silenced)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    struct value *list = value_new_list();

    VALUE_EACH (place, places)
        if (value_get_bool(place, "silenced") == silenced)
            g_ptr_array_add(sorted, (void *)place);
    g_ptr_array_sort(sorted, compare_places);
    for (size_t i = 0; i < sorted->len; i++)
        value_append(list, sorted->pdata[i]);
    return list;
}

static void describe_files(struct value *report, const GPtrArray *all)
{
    g_autoptr(Value) problems = value_new_list();
    size_t read = 0;

    EACH (const struct source, source, all) {
        read += source->listed && source->root;
        if (source->root)
            continue;
        struct value *problem = value_append_take(problems, value_new_map());
        value_set_string(problem, "file", source->path);
        value_set_number(problem, "line", MAX(1, value_get_number(source->answer, "line", 1)));
        value_set_number(problem, "column", MAX(1, value_get_number(source->answer, "column", 1)));
        value_set(problem, "message", value_get(source->answer, "problem"));
    }
    value_set_number(report, "files", read);
    value_set(report, "problems", problems);
}

static struct value *describe_rules(void)
{
    struct value *list = value_new_list();

    for (const struct rule *const *rule = rules; *rule; rule++) {
        if (!(*rule)->id)
            continue;
        struct value *row = value_append_take(list, value_new_map());
        value_set_string(row, "id", (*rule)->id);
        value_set_string(row, "entry", rule_entry(*rule));
        value_set_string(row, "name", (*rule)->name);
        value_set_string(row, "summary", (*rule)->summary);
    }
    return list;
}

struct value *lint_sources(struct loop *loop, struct sources *sources, const char *python, bool uses, GError **error)
{
    g_autoptr(Indexer) indexer = indexer_start(loop, python, error);
    g_autoptr(Value) index =
        indexer && sources_parse(sources, loop, python, error) ? indexer_finish(indexer, error) : NULL;
    g_autoptr(Value) findings = value_new_map();
    g_autoptr(Value) relied = uses ? value_new_map() : NULL;
    g_autoptr(GPtrArray) functions = g_ptr_array_new();

    if (!index)
        return NULL;
    struct walk walk = {memory_new(), sources, functions, .index = index, .findings = findings, .uses = relied};
    walk_project(&walk);
    memory_free(walk.memory);
    if (!sources_check(sources, error))
        return NULL;

    struct value *report = value_new_map();
    value_set_number(report, "format", LINT_VERSION);
    value_set_string(report, "command", "lint");
    value_set(report, "mellea", value_get(index, "mellea"));
    describe_files(report, sources_all(sources));
    value_set_take(report, "findings", sorted_places(findings, false));
    value_set_take(report, "silenced", sorted_places(findings, true));
    value_set_take(report, "rules", describe_rules());
    if (uses)
        value_set_take(report, "uses", sorted_places(relied, false));
    return report;
}

/* The findings of one entry, or of none if it is "", and then its uses on other lines. */
static struct value *places_of(const struct value *lint, const char *entry)
{
    static const char *const lists[] = {"findings", "uses"};
    static const char *const members[] = {"file", "line", "column", "message", "fix", NULL};
    g_autoptr(GHashTable) lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct value *places = value_new_list();

    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        VALUE_EACH (found, value_get(lint, lists[i])) {
            if (!g_str_equal(text_of(found, "entry"), entry))
                continue;
            char *line = g_strdup_printf("%.0f %s", value_get_number(found, "line", 0), text_of(found, "file"));
            if (g_hash_table_add(lines, line) || !i)
                value_set_string(value_append_take(places, value_pick(found, members)), "kind", i ? "use" : "finding");
        }
    }
    return places;
}

void lint_attach(struct run_result *check, const struct value *lint, const char *folder)
{
    check->project = value_new_map();
    value_set_string(check->project, "folder", folder);
    value_set(check->project, "files", value_get(lint, "files"));
    value_set(check->project, "problems", value_get(lint, "problems"));
    value_set_take(check->project, "imports", places_of(lint, ""));
    EACH (struct entry_result, entry, check->entries)
        EACH (const struct claim_result, claim, entry->claims)
            if (!entry->places && claim_has_changed(claim))
                entry->places = places_of(lint, entry->id);
}
