#include "core/text.h"
#include "reports/compare_phrases.h"
#include "reports/html/html.h"
#include "reports/junit.h"
#include "reports/spreadsheet.h"
#include "reports/terminal/differences.h"

#include <string.h>

enum { NAMED_MAX = 8 };

/* Two environments may have the same mellea. */
static char *side_name(const struct compare_result *result, const struct compare_side *side)
{
    return g_str_equal(result->old->mellea, result->new->mellea) && !g_str_equal(or_empty(side->spec), side->mellea) &&
                   side->spec
               ? g_strdup(side->spec)
               : g_strconcat("mellea ", side->mellea, NULL);
}

static void add_notes(GPtrArray *notes, const struct difference *difference)
{
    g_autofree char *programs = names_in_brief(difference->programs, NAMED_MAX);
    g_autofree char *scenarios = difference_scenarios(difference), *cause = difference_cause(difference);

    if (difference_needs_texts(difference))
        notes_add_comparison(notes, "old", difference->old, "new", difference->new);
    if (notes->len && !(difference->old && difference->new))
        g_ptr_array_remove_index(notes, difference->old != NULL);
    notes_add(notes, "at", difference->at);
    notes_add(notes, "programs", programs);
    notes_add(notes, "scenarios", scenarios);
    notes_add(notes, "since", cause);
    notes_add_rerun(notes, difference->rerun);
}

static enum style difference_style(const struct difference *difference)
{
    return difference->breaks ? STYLE_BAD : STYLE_WARNING;
}

static void add_difference(struct view *view, const struct difference *difference, enum section section)
{
    struct finding *finding =
        findings_add(&view->findings, section, section == SECTION_NOISE ? STYLE_FAINT : difference_style(difference));

    g_string_assign(finding->subject, difference->id);
    finding->headline = g_strdup(difference_kind_names[difference->kind]);
    finding->description = difference->summary;
    finding->source = difference->at;
    add_notes(finding->notes, difference);
}

static void add_findings(struct view *view, const struct compare_result *result)
{
    g_autoptr(Value) groups = programs_by_problem(result);

    EACH (const struct difference, difference, result->differences)
        if (!difference->accepted)
            add_difference(view, difference, difference->breaks ? SECTION_BREAKS : SECTION_DIFFERENCES);
    EACH (const struct difference, difference, result->noise)
        add_difference(view, difference, SECTION_NOISE);
    VALUE_EACH (group, groups) {
        struct finding *finding = findings_add(&view->findings, SECTION_ERRORS, STYLE_ERROR);
        g_autofree char *programs = names_in_brief(value_get(group, "programs"), NAMED_MAX);

        g_string_assign(finding->subject, programs);
        finding->headline = g_strdup("could not be compared");
        notes_add_value(finding->notes, "problem", value_get(group, "problem"));
        notes_add_rerun(finding->notes, value_get_string(group, "rerun"));
    }
}

static void add_fact(struct view *view, const char *label, const char *text)
{
    if (text && *text)
        value_set_string(view->facts, label, text);
}

/* Appends the packages that only `side` has. */
static void list_own_packages(GString *out, const struct compare_side *side, const struct compare_side *other)
{
    for (size_t i = 0; value_key_at(side->versions, i); i++)
        if (!value_get(other->versions, value_key_at(side->versions, i)))
            append_phrase(out, "%s", value_key_at(side->versions, i));
}

static void describe_sides(struct view *view, const struct compare_result *result)
{
    g_autoptr(GString) changed = g_string_new(NULL), added = g_string_new(NULL), removed = g_string_new(NULL);

    VALUE_EACH (version, value_is(result->old->versions, VALUE_MAP) ? result->old->versions : NULL) {
        const char *name = value_key_at(result->old->versions, version_index);
        const char *now = value_get_string(result->new->versions, name);

        if (now && !value_string_is(version, now) && strcmp(name, "mellea") != 0)
            append_phrase(changed, "%s %s → %s", name, or_empty(value_string(version)), now);
    }
    list_own_packages(added, result->new, result->old);
    list_own_packages(removed, result->old, result->new);
    add_fact(view, "Other versions that differ", changed->str);
    add_fact(view, "Packages added", added->str);
    add_fact(view, "Packages removed", removed->str);
    add_fact(view, "Old side", result->old->note);
    add_fact(view, "New side", result->new->note);
}

static void add_to_set(struct value *set, const struct value *names)
{
    VALUE_EACH (name, names)
        if (!value_holds(set, name))
            value_append(set, name);
}

/* What the runs left out, or made do with. */
static void describe_limits(struct view *view, const struct compare_result *result)
{
    g_autoptr(Value) hosts = value_new_list();
    g_autoptr(Value) tools = value_new_list();
    g_autoptr(Value) silent = value_new_list();
    size_t borrowed = 0, noise = result->noise->len;

    EACH (const struct program_result, program, result->programs) {
        add_to_set(hosts, program->refused);
        add_to_set(tools, program->uncalled);
        borrowed += program->borrowed;
        if (program->result == PROGRAM_SAME && !program->calls)
            value_append_take(silent, value_new_string(program->id));
    }
    g_autofree char *refused = names_in_brief(hosts, NAMED_MAX);
    g_autofree char *without_calls = names_in_brief(silent, NAMED_MAX);
    add_fact(view, "Refused hosts", refused);
    add_fact(view, "Made no call to the model", without_calls);
    if (value_count(tools))
        value_set_take(view->facts, "Tools",
                       value_new_format("%zu offered and not called; the stand-in calls tools only with --call-tools",
                                        value_count(tools)));
    if (borrowed)
        value_set_take(view->facts, "Borrowed replies",
                       value_new_format("%zu, for changed requests, which a model may answer otherwise", borrowed));
    if (noise)
        value_set_take(
            view->facts, "Noise",
            value_new_format("%zu difference%s set aside, which reruns of one side show too", noise, plural(noise)));
    add_fact(view, "Scope", "these programs and scenarios; the stand-in is no evidence about a model");
}

static void give_reason(GString *reason, const struct compare_result *result, const struct compare_totals *totals)
{
    unsigned compared = result->programs->len - totals->programs[PROGRAM_ERROR];
    unsigned errors = totals->programs[PROGRAM_ERROR];

    if (totals->open)
        append_phrase(reason, "%u difference%s", totals->open, plural(totals->open));
    if (totals->breaking)
        g_string_append_printf(reason, ", of which %u break%s a program", totals->breaking,
                               totals->breaking == 1 ? "s" : "");
    if (totals->accepted)
        g_string_append_printf(reason, "%s%u accepted difference%s%s%s", reason->len ? ". " : "", totals->accepted,
                               plural(totals->accepted),
                               !result->accepted_file ? ""
                               : result->accepted     ? ", now in "
                                                      : ", in ",
                               or_empty(result->accepted_file));
    if (!reason->len && compared)
        append_phrase(reason, "No difference showed in %u program%s", compared, plural(compared));
    if (errors)
        g_string_append_printf(reason, "%s%u program%s could not be compared", reason->len ? ". " : "", errors,
                               plural(errors));
    g_string_append(reason, reason->len ? "." : "No program was run.");
}

static enum answer describe(struct view *view)
{
    const struct compare_result *result = view->result->compare;
    g_autofree char *old = side_name(result, result->old), *new = side_name(result, result->new);
    g_autoptr(GString) counts = g_string_new(NULL);
    static const char *const outcomes[] = {"not compared", "the same", "different", "broken"};
    struct compare_totals totals;
    enum answer answer = compare_answer(result, &totals);

    view->interrupted = result->interrupted;
    view->started = result->started;
    g_string_printf(view->title, "%s against %s", new, old);
    g_string_printf(view->question, "%s the same on %s?",
                    result->programs->len == 1 ? "Does the program behave" : "Do the programs behave", new);
    for (size_t i = G_N_ELEMENTS(outcomes); i--;)
        if (totals.programs[i])
            append_phrase(counts, "%u %s", totals.programs[i], outcomes[i]);
    g_string_printf(view->tally, "%u program%s%s%s. %u run%s in %.1f s.", result->programs->len,
                    plural(result->programs->len), counts->len ? ": " : "", counts->str, result->runs,
                    plural(result->runs), result->seconds);
    give_reason(view->reason, result, &totals);
    describe_sides(view, result);
    describe_limits(view, result);
    add_findings(view, result);
    return answer;
}

static bool shows_in(const struct difference *difference, const struct program_result *program)
{
    VALUE_EACH (id, difference->programs)
        if (value_string_is(id, program->id))
            return true;
    return false;
}

/* A note for each of the program's differences that is not accepted. */
static GPtrArray *open_differences(const struct compare_result *result, const struct program_result *program)
{
    GPtrArray *notes = notes_new();

    EACH (const struct difference, difference, result->differences)
        if (!difference->accepted && shows_in(difference, program))
            notes_add_format(notes, difference->id, "%s", difference->summary);
    return notes;
}

static struct grid_cell cell_of(struct grid *grid, const struct compare_result *result,
                                const struct program_result *program)
{
    static const enum style styles[] = {STYLE_ERROR, STYLE_GOOD, STYLE_WARNING, STYLE_BAD};
    g_autoptr(GPtrArray) open = open_differences(result, program);
    struct grid_cell cell = {program_outcome_names[program->result], styles[program->result],
                             .standing = program_standing(program, open->len)};

    if (program->problem)
        cell.reason = value_append_take(grid->texts, value_new_string(program->problem));
    else if (program->result != PROGRAM_SAME)
        cell.reason =
            value_append_take(grid->texts, open->len ? value_new_format("%u difference%s", open->len, plural(open->len))
                                                     : value_new_string("accepted"));
    return cell;
}

static void fill_grid(struct grid *grid, const struct result *result)
{
    g_ptr_array_add(grid->columns, side_name(result->compare, result->compare->new));
    EACH (const struct program_result, program, result->compare->programs)
        grid_add_row_take(grid, "", g_strdup(program->id), program)->cells[0] = cell_of(grid, result->compare, program);
    grid_put_trouble_first(grid);
}

static GPtrArray *program_notes(const struct compare_result *result, const struct program_result *program)
{
    GPtrArray *notes = open_differences(result, program);
    g_autofree char *refused = names_in_brief(program->refused, G_MAXSIZE),
                    *uncalled = names_in_brief(program->uncalled, G_MAXSIZE);

    notes_add(notes, "problem", program->problem);
    notes_add_format(notes, "calls", "%u", program->calls);
    if (program->borrowed)
        notes_add_format(notes, "borrowed", "%u", program->borrowed);
    notes_add(notes, "refused", refused);
    notes_add(notes, "not called", uncalled);
    notes_add_rerun(notes, program->rerun);
    return notes;
}

static void write_details(GString *out, const struct view *view, const struct grid *, const struct grid_row *row)
{
    g_autoptr(GPtrArray) notes = program_notes(view->result->compare, row->source);

    html_notes(out, notes);
}

static void add_suites(struct junit *junit, const struct view *view)
{
    const struct compare_result *result = view->result->compare;
    g_autoptr(Grid) grid = grid_new(view->result);

    junit_start_suite(junit, "differences");
    EACH (const struct difference, difference, result->differences) {
        g_autofree char *name = g_strconcat(difference->id, " ", difference->summary, NULL);
        g_autoptr(GPtrArray) notes = notes_new();

        add_notes(notes, difference);
        junit_add_case(junit, (struct junit_case){name, difference->accepted ? STANDING_ASIDE : STANDING_FAILED,
                                                  difference->accepted ? "accepted" : difference->summary, notes, 0});
    }
    junit_start_suite(junit, "programs");
    EACH (const struct grid_row, row, grid->rows) {
        g_autoptr(GPtrArray) notes = program_notes(result, row->source);

        junit_add_case(junit, (struct junit_case){row->title, row->cells[0].standing,
                                                  or_empty(value_string(row->cells[0].reason)), notes, 0});
    }
}

/* A row for each difference in each program, and one for a program that has none. */
static void write_csv(GString *out, const struct view *view)
{
    const struct compare_result *result = view->result->compare;
    const char *const *keys = KEYS("id", "kind", "breaks", "accepted", "summary", "old", "new", "at", "since");

    g_string_append(out, "program,result,problem,");
    for (const char *const *key = keys; *key; key++)
        spreadsheet_add(out, *key);
    spreadsheet_end_row(out);
    EACH (const struct program_result, program, result->programs) {
        g_autoptr(Value) rows = value_new_list();

        EACH (const struct difference, difference, result->differences)
            if (shows_in(difference, program))
                value_append_take(rows, record_write(difference, keys));
        for (size_t i = 0; i < MAX(value_count(rows), 1); i++) {
            spreadsheet_add(out, program->id);
            spreadsheet_add(out, program_outcome_names[program->result]);
            spreadsheet_add(out, program->problem);
            for (const char *const *key = keys; *key; key++)
                spreadsheet_add_value(out, value_get(value_at(rows, i), *key));
            spreadsheet_end_row(out);
        }
    }
}

const struct view_type compare_view = {
    .row_noun = "Program",
    .good_verb = "the same",
    .list_key = "differences",
    .describe = describe,
    .fill_grid = fill_grid,
    .add_suites = add_suites,
    .write_csv = write_csv,
    .write_details = write_details,
    .print_body = differences_print,
};
