#include "reports/terminal/differences.h"

#include "core/text.h"
#include "reports/compare_phrases.h"

#include <string.h>

enum {
    HEAD_INDENT = 2,
    BODY_INDENT = 4,
    LOG_COLUMNS = 124, /* what a log's lines aim at */
    CONTEXT_COLUMNS = 18,
    REPLACEMENT_COLUMNS = 60, /* the least in which one is worth showing, with its context */
    NAMED_MAX = 3,
    PROBLEMS_MAX = 5,
    OPENING_BYTES = 40,
};

/* The columns of a line under a heading. */
static size_t room(const struct terminal *terminal)
{
    return (terminal_columns(terminal) ? terminal_columns(terminal) : LOG_COLUMNS) - BODY_INDENT;
}

static void start_line(struct terminal *terminal, size_t indent)
{
    terminal_write(terminal, STYLE_PLAIN, "\n", 1);
    terminal_indent(terminal, indent);
}

/* A log gets the whole text. */
static void print_within(struct terminal *terminal, enum style style, const char *text, size_t length, size_t columns)
{
    g_autofree char *line = text_one_line(text, length, terminal_columns(terminal) ? columns : G_MAXSIZE);

    terminal_format(terminal, style, "%s", line);
}

static void print_context(struct terminal *terminal, const GString *text, size_t start, size_t end, size_t head,
                          size_t tail)
{
    g_autofree char *context = word_diff_context(text->str + start, end - start, head, tail);

    terminal_format(terminal, STYLE_FAINT, "%s", context);
}

/* As `git diff --word-diff` writes it, in about two lines. */
static void print_word_diff(struct terminal *terminal, const struct difference *difference)
{
    g_autoptr(GString) old = g_string_new(difference->old), new = g_string_new(difference->new);
    g_autoptr(GArray) all = word_diff(old, new);
    size_t columns = room(terminal) * 7 / 4, shown = MIN(all->len, MAX(columns / REPLACEMENT_COLUMNS, 1)), done = 0;

    for (size_t i = 0; i < shown; i++) {
        const struct replacement *replacement = &g_array_index(all, struct replacement, i);
        size_t share = MAX(columns / shown, REPLACEMENT_COLUMNS) - 2 * CONTEXT_COLUMNS - strlen("[--]{++}");
        g_auto(ShownReplacement) sides = replacement_show(replacement, old, new, share);

        print_context(terminal, old, done, replacement->removed.start, i ? CONTEXT_COLUMNS : 0, CONTEXT_COLUMNS);
        if (*sides.removed)
            terminal_format(terminal, STYLE_BAD, "[-%s-]", sides.removed);
        if (*sides.added)
            terminal_format(terminal, STYLE_GOOD, "{+%s+}", sides.added);
        done = replacement->removed.start + replacement->removed.length;
    }
    if (shown < all->len)
        terminal_format(terminal, STYLE_FAINT, "… and %zu more", all->len - shown);
    else
        print_context(terminal, old, done, old->len, CONTEXT_COLUMNS, 0);
}

/* Where only one side has a text and the summary starts on it, two lines would only repeat that start. */
static bool shows_word_diff(const struct difference *difference)
{
    const char *only = !difference->old ? or_empty(difference->new) : !difference->new ? difference->old : "";
    size_t opening = MIN(strcspn(only, "\n"), OPENING_BYTES);

    return difference_needs_texts(difference) &&
           !(opening > strspn(only, " \t") &&
             text_find(difference->summary, strlen(difference->summary), only, opening));
}

static char *describe_place(const struct difference *difference, size_t named)
{
    const char *at = or_empty(difference->at), *first = or_empty(value_string(value_at(difference->programs, 0)));
    size_t count = value_count(difference->programs);
    bool at_names_it = count == 1 && g_str_has_prefix(at, first) && at[strlen(first)] == ':';
    g_autofree char *programs = named || count == 1 ? names_in_brief(difference->programs, MAX(named, 1))
                                                    : g_strdup_printf("%zu programs", count);
    g_autofree char *scenarios = difference_scenarios(difference), *cause = difference_cause(difference);

    return g_strconcat(at, *at && !at_names_it ? " · " : "", at_names_it ? "" : programs, *scenarios ? " · " : "",
                       scenarios, *cause ? " · since " : "", cause, NULL);
}

static void print_difference(struct terminal *terminal, const struct difference *difference, enum style style)
{
    bool has_diff = shows_word_diff(difference);
    size_t first_line =
        room(terminal) + BODY_INDENT - HEAD_INDENT - MIN(strlen(difference->id) + 1, room(terminal) / 2);
    g_autofree char *place = NULL;

    start_line(terminal, HEAD_INDENT);
    terminal_format(terminal, style, "%s ", difference->id);
    terminal_indent(terminal, BODY_INDENT);
    print_within(terminal, STYLE_PLAIN, difference->summary, strlen(difference->summary),
                 has_diff ? first_line : G_MAXSIZE);
    if (has_diff) {
        start_line(terminal, BODY_INDENT);
        print_word_diff(terminal, difference);
    }
    for (size_t named = NAMED_MAX + 1; named-- && (!place || text_width(place, strlen(place)) > room(terminal));) {
        g_free(place);
        place = describe_place(difference, named);
    }
    start_line(terminal, BODY_INDENT);
    terminal_format(terminal, STYLE_FAINT, "%s", place);
}

static void print_heading(struct terminal *terminal, const char *heading)
{
    start_line(terminal, 0);
    terminal_format(terminal, STYLE_STRONG, "\n%s", heading);
}

/* A conversation that gains one message often gains several. */
static bool are_items_of_one_list(const struct difference *a, const struct difference *b)
{
    return a->field && g_str_has_suffix(a->field, "[]") && g_strcmp0(a->field, b->field) == 0 && !b->accepted &&
           !a->old != !a->new && !a->old == !b->old && !a->new == !b->new && value_equal(a->programs, b->programs);
}

/* Returns the command that reruns the first, or NULL. */
static const char *print_differences(struct terminal *terminal, const char *heading, const GPtrArray *differences,
                                     enum style style)
{
    const struct difference *first = NULL;

    EACH (const struct difference, difference, differences) {
        if (style != STYLE_FAINT && (difference->accepted || difference->breaks != (style == STYLE_BAD)))
            continue;
        size_t earlier = 0, later = 0;
        EACH (const struct difference, other, differences) {
            earlier += other_index < difference_index && are_items_of_one_list(difference, other);
            later += other_index > difference_index && are_items_of_one_list(difference, other);
        }
        if (earlier)
            continue;
        if (!first)
            print_heading(terminal, heading);
        first = first ? first : difference;
        print_difference(terminal, difference, style);
        if (later)
            terminal_format(terminal, STYLE_FAINT, " · and %zu more like it", later);
    }
    return first ? first->rerun : NULL;
}

static void print_problem(struct terminal *terminal, const struct value *group)
{
    const char *problem = text_of(group, "problem"), *hint = strstr(problem, "\n  hint: ");
    g_autofree char *programs = names_in_brief(value_get(group, "programs"), NAMED_MAX);

    start_line(terminal, HEAD_INDENT);
    terminal_format(terminal, STYLE_ERROR, "%s", programs);
    start_line(terminal, BODY_INDENT);
    print_within(terminal, STYLE_PLAIN, problem, strcspn(problem, "\n"), room(terminal) * 7 / 4);
    if (hint) {
        start_line(terminal, BODY_INDENT);
        terminal_write_unbroken(terminal, STYLE_NOTICE, hint + strlen("\n  "), strlen(hint) - strlen("\n  "));
    }
}

static const char *print_problems(struct terminal *terminal, const struct compare_result *result)
{
    g_autoptr(Value) groups = programs_by_problem(result);
    size_t left_out = 0;

    VALUE_EACH (group, groups) {
        if (!group_index)
            print_heading(terminal, "Not compared");
        if (group_index < PROBLEMS_MAX)
            print_problem(terminal, group);
        else
            left_out += value_count(value_get(group, "programs"));
    }
    if (left_out) {
        start_line(terminal, HEAD_INDENT);
        terminal_format(terminal, STYLE_FAINT, "and %zu more; -o report.html lists them all", left_out);
    }
    EACH (const struct program_result, program, result->programs)
        if (program->result == PROGRAM_ERROR)
            return program->rerun;
    return NULL;
}

void differences_print(struct terminal *terminal, const struct result *result)
{
    const struct compare_result *compare = result->compare;
    const char *rerun = print_differences(terminal, "Breaks", compare->differences, STYLE_BAD);

    rerun = first_text(rerun, print_differences(terminal, "Differences", compare->differences, STYLE_WARNING));
    rerun = first_text(rerun, print_problems(terminal, compare));
    print_differences(terminal, "Set aside as noise", compare->show_noise ? compare->noise : NULL, STYLE_FAINT);
    if (*rerun) {
        print_heading(terminal, "To rerun one program, name it alone:");
        start_line(terminal, HEAD_INDENT);
        terminal_write_unbroken(terminal, STYLE_NOTICE, rerun, strlen(rerun));
    }
    start_line(terminal, 0);
    start_line(terminal, 0);
}
