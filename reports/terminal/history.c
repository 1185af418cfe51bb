#include "reports/terminal/listings.h"
#include "reports/terminal/table.h"

#include <string.h>

static const char *text_of(const struct value *map, const char *key)
{
    const char *text = value_get_string(map, key);

    return text ? text : "?";
}

/* "2027-01-02 17:30" */
static char *short_time(const struct value *map, const char *key)
{
    return g_strdelimit(g_strndup(text_of(map, key), strlen("2027-01-02T17:30")), "T", ' ');
}

static void add_time(struct table *table, const struct value *map, const char *key)
{
    g_autofree char *time = short_time(map, key);

    table_add(table, STYLE_PLAIN, time);
}

static void add_verdict(struct table *table, const struct value *period)
{
    const char *verdict = period ? text_of(period, "verdict") : "-";

    table_add(table, verdict_style(record_find_word(verdict_names, verdict)), verdict);
}

static void add_differences(struct table *table, const struct value *map)
{
    const struct value *differences = value_get(map, "differences");
    g_autofree char *text = value_join(differences, ", ");

    if (*text)
        table_add(table, STYLE_PLAIN, text);
    else
        table_add(table, STYLE_FAINT, value_is(differences, VALUE_LIST) ? "nothing" : "first run");
}

/* For one entry, every period of one verdict; for all, the one that each is in now. */
static void print_verdicts(struct terminal *terminal, const struct value *verdicts, bool whole)
{
    g_autoptr(Table) table =
        table_new_titled(KEYS("Entry", "Verdict", "Since (UTC)", "mellea", "Runs", "Was", "What differed"));

    VALUE_EACH (periods, verdicts)
        for (size_t i = whole ? 0 : value_count(periods) - 1; i < value_count(periods); i++) {
            const struct value *period = value_at(periods, i);

            table_add(table, STYLE_STRONG, value_key_at(verdicts, periods_index));
            add_verdict(table, period);
            add_time(table, period, "since");
            table_add(table, STYLE_PLAIN, text_of(value_get(period, "versions"), "mellea"));
            table_add_format(table, STYLE_PLAIN, "%.0f", value_get_number(period, "runs", 0));
            add_verdict(table, value_at(periods, i - 1));
            add_differences(table, period);
        }
    if (value_count(verdicts))
        table_print(table, terminal);
}

static void add_change(struct table *table, const struct value *change)
{
    const char *before = text_of(change, "before");
    const char *outcome = text_of(change, "outcome");

    table_add_format(table, STYLE_STRONG, "%s/%s@%s", text_of(change, "entry"), text_of(change, "id"),
                     text_of(change, "provider"));
    add_time(table, change, "started");
    if (g_str_equal(before, outcome))
        table_add(table, STYLE_BAD, "fails another way");
    else
        table_add_format(table, outcome_style(record_find_word(outcome_names, outcome)), "%s -> %s", before, outcome);
}

static void print_changes(struct terminal *terminal, const struct value *changes, bool whole)
{
    g_autoptr(Table) table = table_new_titled(KEYS("Claim", "When (UTC)", "Change", "What differed"));
    size_t count = 0;

    VALUE_EACH (change, changes) {
        if (!whole && !(value_get_bool(change, "sameMellea") && value_count(value_get(change, "differences"))))
            continue;
        add_change(table, change);
        add_differences(table, change);
        count++;
    }
    if (!count)
        return;
    terminal_format(terminal, STYLE_STRONG,
                    whole ? "\nClaims that changed\n" : "\nClaims that changed while mellea did not\n");
    table_print(table, terminal);
}

static void print_flips(struct terminal *terminal, const struct value *flips)
{
    g_autoptr(Table) table = table_new_titled(KEYS("Claim", "Last (UTC)", "Change", "Flips", "Evidence"));

    if (!value_count(flips))
        return;
    VALUE_EACH (flip, flips) {
        add_change(table, flip);
        table_add_format(table, STYLE_WARNING, "%.0f", value_get_number(flip, "flips", 0));
        table_add(table, STYLE_PLAIN, text_of(flip, "evidence"));
    }
    terminal_format(terminal, STYLE_STRONG, "\nFlaky claims, which flip with nothing else changed\n");
    table_print(table, terminal);
}

static void print_last_run(struct terminal *terminal, const struct value *trend)
{
    const struct value *versions = value_get(value_get(trend, "last"), "versions");
    g_autofree char *time = short_time(value_get(trend, "last"), "started");
    double runs = value_get_number(trend, "runs", 0);

    terminal_format(terminal, STYLE_PLAIN, "\n%.0f run%s, the last at %s UTC", runs, runs == 1 ? "" : "s", time);
    VALUE_EACH (version, versions)
        if (value_string(version) && !g_str_equal(value_key_at(versions, version_index), "source"))
            terminal_format(terminal, STYLE_PLAIN, "%s %s %s", version_index ? "," : " on",
                            value_key_at(versions, version_index), value_string(version));
    terminal_format(terminal, STYLE_FAINT, "\nLedger: %s\n", text_of(trend, "ledger"));
}

void listing_history(const struct value *trend, const char *home, bool whole)
{
    g_autoptr(Terminal) terminal = terminal_new(stdout);

    if (!value_get_number(trend, "runs", 0)) {
        terminal_format(terminal, STYLE_PLAIN, "No runs of the fixtures in %s yet. Each 'stilltrue check' adds one.\n",
                        home);
        return;
    }
    if (!value_count(value_get(trend, "verdicts")))
        terminal_format(terminal, STYLE_PLAIN, "No verdict yet. It takes a 'stilltrue check' of a whole entry.\n");
    print_verdicts(terminal, value_get(trend, "verdicts"), whole);
    print_changes(terminal, value_get(trend, "changes"), whole);
    print_flips(terminal, value_get(trend, "flips"));
    print_last_run(terminal, trend);
}
