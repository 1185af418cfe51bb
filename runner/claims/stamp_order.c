#include "runner/claims/stamp_order.h"

#include "runner/claims/history.h"

#include <string.h>

struct search {
    const struct document *document;
    struct value *latest; /* by entry: when a run last gave the verdict that the document has */
};

static void note_run(const struct value *row, void *data)
{
    struct search *search = data;
    const struct document_entry *entry = document_find(search->document, value_get_string(row, "entry"));
    const struct value *run = value_get(row, "run");
    const char *started = value_get_string(run, "started");

    if (!entry || !value_get_is(row, "digest", entry->digest))
        return;
    g_autofree char *stamp = document_stamp(search->document, entry);
    g_autofree char *verdict = g_strconcat(value_get_string(row, "verdict"), " on mellea ",
                                           value_get_string(value_get(run, "versions"), "mellea"), NULL);
    if (verdict && strstr(stamp, verdict) && g_strcmp0(started, value_get_string(search->latest, entry->id)) > 0)
        value_set_string(search->latest, entry->id, started);
}

/* The home's own fixtures come first. */
static char *home_of(const struct run_result *report)
{
    EACH (const struct entry_result, entry, report->entries)
        if (entry->fixture)
            return g_path_get_dirname(entry->fixture);
    return NULL;
}

void stamp_order_consult_history(struct run_result *report, const struct document *document)
{
    g_autofree char *home = home_of(report);
    g_autoptr(History) history = home ? history_open(home, NULL) : NULL;
    g_autoptr(Value) latest = value_new_map();

    if (!history || !history_each_verdict(history, NULL, note_run, &(struct search){document, latest}, NULL))
        return;
    EACH (struct entry_result, judged, report->entries) {
        const char *started = value_get_string(latest, judged->id);
        int order = started ? g_strcmp0(started, report->started) : 0;

        /* Another machine may have given that verdict since, so this is not enough to earn a date. */
        bool is_older = order < 0 && judged->verdict != VERDICT_VERIFIED;
        if (order > 0 || is_older) {
            g_free(judged->stamp);
            judged->stamp = is_older ? document_stamp(document, document_find(document, judged->id)) : NULL;
        }
    }
}
