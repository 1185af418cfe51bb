#include "reports/terminal/listings.h"
#include "reports/terminal/terminal.h"

static size_t print_changes_of_kind(struct terminal *terminal, const struct value *changes, const char *kind)
{
    size_t count = 0;

    VALUE_EACH (change, changes) {
        if (!value_get_is(change, "change", kind))
            continue;
        terminal_format(terminal, STYLE_WARNING, "%-8s ", kind);
        terminal_format(terminal, STYLE_PLAIN, "%s", value_get_string(change, "name"));
        if (value_get(change, "to"))
            terminal_format(terminal, STYLE_FAINT, " → %s", value_get_string(change, "to"));
        if (value_get(change, "detail"))
            terminal_format(terminal, STYLE_FAINT, ": %s", value_get_string(change, "detail"));
        terminal_format(terminal, STYLE_PLAIN, "\n");
        count++;
    }
    return count;
}

void listing_api_changes(const struct value *result)
{
    g_autoptr(Terminal) terminal = terminal_new(stdout);
    const struct value *changes = value_get(result, "changes");
    size_t removed = print_changes_of_kind(terminal, changes, "removed");
    size_t moved = print_changes_of_kind(terminal, changes, "moved");
    size_t changed = print_changes_of_kind(terminal, changes, "changed");

    terminal_format(terminal, STYLE_STRONG, "%smellea %s against %s: %zu removed, %zu moved, %zu changed\n",
                    value_count(changes) ? "\n" : "", value_get_string(result, "mellea"),
                    value_get_string(result, "against"), removed, moved, changed);
}
