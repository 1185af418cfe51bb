#include "runner/claims/status.h"

#include <string.h>

enum { STATUS_FORMAT = 1 };

static struct value *citations_of(const struct document_entry *entry)
{
    static const struct {
        enum citation flag;
        const char *name;
    } tiers[] = {{CITATION_REF, "Ref"}, {CITATION_VERIFIED, "Verified"}, {CITATION_OBSERVED, "empirically observed"}};
    struct value *names = value_new_list();

    for (size_t i = 0; i < G_N_ELEMENTS(tiers); i++)
        if (entry->fields.citations & tiers[i].flag)
            value_append_take(names, value_new_string(tiers[i].name));
    return names;
}

static struct value *verdict_from_stamp(const char *text, struct field stamp)
{
    g_autofree char *words = markup_words(text + stamp.value.start, stamp.value.end - stamp.value.start);
    g_auto(GStrv) parts = g_strsplit_set(words, " (", -1); /* VERDICT on mellea VERSION */

    if (g_strv_length(parts) < 4)
        return NULL;
    struct value *last = value_new_map();
    value_set_string(last, "verdict", parts[0]);
    value_set_string(last, "mellea", parts[3]);
    value_set_string(last, "from", "document");
    return last;
}

static struct value *verdict_from_history(const struct value *row, const struct document_entry *entry)
{
    const struct value *run = value_get(row, "run");
    struct value *last = value_pick(row, (const char *[]){"verdict", NULL});

    value_set(last, "mellea", value_get(value_get(run, "versions"), "mellea"));
    value_set_string(last, "from", "history");
    value_set(last, "started", value_get(run, "started"));
    value_set_bool(last, "edited", !value_get_is(row, "digest", entry->digest));
    return last;
}

/* A colleague or CI may have stamped the entry since the last run on this machine. */
static bool ran_before(const struct value *row, const GDate *validated)
{
    const char *started = value_get_string(value_get(row, "run"), "started");
    GDate ran;

    return started && field_parse_date(started, strlen(started), &ran) && g_date_compare(&ran, validated) < 0;
}

static void describe_entry(struct value *row, const struct document *document, const struct document_entry *entry,
                           const struct value *recorded, const GDate *today)
{
    const char *text = document_text(document)->str;
    struct span date = entry->fields.date.value;
    GDate validated;
    bool dated = field_parse_date(text + date.start, date.end - date.start, &validated);
    bool stamped = entry->fields.verdict.present;

    value_set_string(row, "id", entry->id);
    value_set_string(row, "title", entry->title);
    value_set_number(row, "line", entry->line);
    value_set_take(row, "citations", citations_of(entry));
    value_set_take(row, "validated",
                   date.end > date.start ? value_new_bytes(text + date.start, date.end - date.start) : NULL);
    value_set_take(row, "age", dated ? value_new_number(g_date_days_between(&validated, today)) : NULL);
    if (recorded && !(stamped && dated && ran_before(recorded, &validated)))
        value_set_take(row, "last", verdict_from_history(recorded, entry));
    else
        value_set_take(row, "last", stamped ? verdict_from_stamp(text, entry->fields.verdict) : NULL);
}

/* A date typed east of Greenwich can be a day ahead. One further ahead proves nothing. */
static bool is_stale(const struct value *age, int max_age_days)
{
    return max_age_days >= 0 &&
           (!value_is(age, VALUE_NUMBER) || value_number(age) > max_age_days || value_number(age) < -1);
}

struct value *status_describe(const struct document *document, const struct fixture_set *set,
                              const struct value *verdicts, const GDate *today, int max_age_days)
{
    struct value *status = value_new_map();
    g_autoptr(Value) recorded = value_new_map();
    const struct document_entry *entry;

    VALUE_EACH (row, verdicts)
        if (value_get_string(row, "entry"))
            value_set(recorded, value_get_string(row, "entry"), row);
    value_set_number(status, "format", STATUS_FORMAT);
    value_set_string(status, "command", "status");
    value_set_string(status, "kb", document_path(document));

    struct value *entries = value_ensure(status, "entries", VALUE_LIST);
    for (size_t i = 0; (entry = document_entry_at(document, i)); i++) {
        struct value *row = value_append_take(entries, value_new_map());
        const struct fixture *fixture = fixture_set_find(set, entry->id);

        describe_entry(row, document, entry, value_get(recorded, entry->id), today);
        value_set_bool(row, "stale", is_stale(value_get(row, "age"), max_age_days));
        value_set_string(row, "fixture", fixture ? fixture->name : NULL);
    }

    struct value *orphans = value_ensure(status, "orphans", VALUE_LIST);
    for (size_t i = 0; i < set->fixtures->len; i++) {
        const struct fixture *fixture = set->fixtures->pdata[i];

        if (!document_find(document, fixture->entry))
            value_append_take(orphans, value_new_string(fixture->name));
    }
    return status;
}
