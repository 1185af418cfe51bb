#include "reports/terminal/listings.h"
#include "reports/terminal/table.h"

#include <string.h>

/* "03/04/2026" is unclear, and "never" is not. */
static bool has_unclear_date(const struct value *entry)
{
    const char *validated = value_get_string(entry, "validated");

    return validated && strpbrk(validated, G_CSET_DIGITS) && !value_is(value_get(entry, "age"), VALUE_NUMBER);
}

static void add_age(struct table *table, const struct value *entry)
{
    const struct value *age = value_get(entry, "age");
    enum style style = value_get_bool(entry, "stale") ? STYLE_BAD : STYLE_PLAIN;
    int days = (int)value_number(age);

    if (!value_is(age, VALUE_NUMBER))
        table_add(table, style, has_unclear_date(entry) ? "unknown" : "-");
    else if (days < -1)
        table_add(table, style, "in the future");
    else if (days <= 0)
        table_add(table, style, "today");
    else
        table_add_format(table, style, "%d day%s", days, days == 1 ? "" : "s");
}

static void add_verdict(struct table *table, const struct value *last)
{
    const char *verdict = value_get_string(last, "verdict");
    const char *mellea = value_get_string(last, "mellea");
    bool edited = value_get_bool(last, "edited");

    if (verdict)
        table_add_format(table, edited ? STYLE_FAINT : verdict_style(record_find_word(verdict_names, verdict)),
                         "%s on %s%s", verdict, mellea ? mellea : "?", edited ? ", edited since" : "");
    else
        table_add(table, STYLE_FAINT, "-");
}

static void print_names(struct terminal *terminal, enum style style, const char *title, const struct value *names)
{
    g_autofree char *text = value_join(names, ", ");

    if (!value_count(names))
        return;
    terminal_format(terminal, style, "%s:", title);
    terminal_format(terminal, STYLE_PLAIN, " %s\n", text);
}

void listing_status(const struct value *status, int max_age_days)
{
    g_autoptr(Terminal) terminal = terminal_new(stdout);
    g_autoptr(Table) table =
        table_new_titled(KEYS("Entry", "Citation", "Last validated", "Age", "Last verdict", "Fixture"));
    g_autoptr(Value) uncovered = value_new_list();
    g_autoptr(Value) unclear = value_new_list();
    g_autoptr(Value) stale = value_new_list();
    g_autofree char *stale_title = g_strdup_printf("Stale (not validated in the last %d days)", max_age_days);
    size_t count = value_count(value_get(status, "entries"));

    VALUE_EACH (entry, value_get(status, "entries")) {
        g_autofree char *citations = value_join(value_get(entry, "citations"), ", ");
        const char *validated = value_get_string(entry, "validated");
        const char *fixture = value_get_string(entry, "fixture");

        table_add(table, STYLE_STRONG, value_get_string(entry, "id"));
        table_add(table, *citations ? STYLE_PLAIN : STYLE_FAINT, *citations ? citations : "-");
        table_add(table, validated ? STYLE_PLAIN : STYLE_FAINT, validated ? validated : "never");
        add_age(table, entry);
        add_verdict(table, value_get(entry, "last"));
        table_add(table, fixture ? STYLE_PLAIN : STYLE_WARNING, fixture ? fixture : "none");
        if (!fixture)
            value_append(uncovered, value_get(entry, "id"));
        if (has_unclear_date(entry))
            value_append(unclear, value_get(entry, "id"));
        if (value_get_bool(entry, "stale"))
            value_append(stale, value_get(entry, "id"));
    }
    table_print(table, terminal);
    terminal_format(terminal, STYLE_PLAIN, "\n%zu %s in %s\n", count, count == 1 ? "entry" : "entries",
                    value_get_string(status, "kb"));
    print_names(terminal, STYLE_WARNING, "Entries without a fixture", uncovered);
    print_names(terminal, STYLE_WARNING, "Fixtures without an entry", value_get(status, "orphans"));
    print_names(terminal, STYLE_WARNING, "Dates that name no certain day (write YYYY-MM-DD)", unclear);
    print_names(terminal, STYLE_BAD, stale_title, stale);
}
