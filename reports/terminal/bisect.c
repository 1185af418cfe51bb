#include "reports/terminal/bisect.h"

#include "core/text.h"
#include "reports/terminal/terminal.h"

#include <string.h>

enum { OBSERVED_COLUMNS = 160 };

static const char *name_at(const struct bisect_result *result, size_t step)
{
    return value_get_string(value_at(result->steps, step), "name");
}

static char *claim_name(const struct claim_turn *turn)
{
    return g_strconcat(turn->entry, "/", turn->after->id, "@", turn->after->provider, NULL);
}

static void print_turn(struct terminal *terminal, const struct bisect_result *result, const struct claim_turn *turn)
{
    const char *subject = value_get_string(value_at(result->steps, turn->after_step), "subject");
    bool exact = turn->after_step == turn->before_step + 1;
    const struct claim_result *after = turn->after;

    terminal_format(terminal, STYLE_WARNING, "%s", exact ? "" : "one of ");
    for (size_t i = turn->before_step + 1; i < turn->after_step; i++)
        terminal_format(terminal, STYLE_WARNING, "%s (no outcome), ", name_at(result, i));
    terminal_format(terminal, STYLE_NOTICE, "%s", name_at(result, turn->after_step));
    if (subject && exact)
        terminal_format(terminal, STYLE_PLAIN, " \"%s\"", subject);
    if (change_between(turn->before, after) == CHANGE_REASON) {
        terminal_format(terminal, STYLE_BAD, ": fails another way");
    } else {
        terminal_format(terminal, STYLE_PLAIN, ": %s -> ", outcome_names[turn->before->outcome]);
        terminal_format(terminal, outcome_style(after->outcome), "%s", outcome_names[after->outcome]);
    }
    if (*after->observed) {
        g_autofree char *line = text_one_line(after->observed, strlen(after->observed), OBSERVED_COLUMNS);
        terminal_format(terminal, STYLE_FAINT, " (%s)", line);
    }
}

static void print_changes(struct terminal *terminal, const struct bisect_result *result)
{
    g_autofree char *last = NULL;

    for (size_t i = 0; i < result->turns->len; i++) {
        const struct claim_turn *turn = &g_array_index(result->turns, struct claim_turn, i);
        char *name = claim_name(turn);
        bool again = g_strcmp0(name, last) == 0;

        if (!again) {
            terminal_format(terminal, STYLE_PLAIN, "%s", last ? "\n" : "");
            terminal_indent(terminal, 0);
            terminal_format(terminal, STYLE_STRONG, "%s", name);
            terminal_indent(terminal, 4);
        }
        terminal_format(terminal, STYLE_PLAIN, again ? "; again in " : " changed in ");
        print_turn(terminal, result, turn);
        g_free(last);
        last = name;
    }
    terminal_format(terminal, STYLE_PLAIN, "%s", last ? "\n" : "");
    terminal_indent(terminal, 0);
}

void bisect_print(const struct bisect_result *result)
{
    g_autoptr(Terminal) terminal = terminal_new(stdout);
    size_t count = value_count(result->steps);

    print_changes(terminal, result);
    for (size_t i = 0; i < result->errors->len; i++) {
        const struct claim_turn *turn = &g_array_index(result->errors, struct claim_turn, i);
        g_autofree char *name = claim_name(turn);

        terminal_format(terminal, STYLE_STRONG, "%s", name);
        terminal_format(terminal, STYLE_ERROR, " was not compared, as it could not be run on %s",
                        name_at(result, turn->after_step));
        terminal_format(terminal, STYLE_FAINT, " (%s)\n", turn->after->observed);
    }
    if (result->left_out)
        terminal_format(terminal, STYLE_FAINT, "Not compared: %u limited to other versions, or run on another model.\n",
                        result->left_out);
    terminal_format(terminal, STYLE_STRONG, "%u of %u claims changed from %s to %s.", result->changed, result->claims,
                    name_at(result, 0), name_at(result, count - 1));
    terminal_format(terminal, STYLE_PLAIN, " Tried %zu of %zu %s.\n", result->tried, count, result->noun);
    if (result->may_miss)
        terminal_format(terminal, STYLE_FAINT,
                        "A change that was later undone can go unseen; --every finds those too.\n");
}
