#include "reports/findings.h"

#include "reports/lint_report.h"
#include "reports/phrases.h"

#include <string.h>

enum { NAMED_SUBJECTS_MAX = 3, PLACES_MAX = 50 };

struct collector {
    const struct value *report;
    GPtrArray *findings;
    GHashTable *known; /* what makes two findings the same, to the first of them */
};

static void finding_free(void *data)
{
    struct finding *finding = data;

    g_string_free(finding->subject, true);
    g_string_free(finding->providers, true);
    g_free(finding->headline);
    g_array_unref(finding->notes);
    g_free(finding);
}

static struct finding *add_finding(struct collector *collector, enum section section, enum style style)
{
    struct finding *finding = g_new(struct finding, 1);

    *finding = (struct finding){.section = section,
                                .subject = g_string_new(NULL),
                                .providers = g_string_new(NULL),
                                .style = style,
                                .description = "",
                                .notes = notes_new()};
    g_ptr_array_add(collector->findings, finding);
    return finding;
}

/* Counts one more for the finding with this key. A count of 1 means that it is new, and has yet to be filled in. */
static struct finding *count_finding(struct collector *collector, enum section section, enum style style,
                                     const char *key)
{
    struct finding *finding = g_hash_table_lookup(collector->known, key);

    if (!finding) {
        finding = add_finding(collector, section, style);
        g_hash_table_insert(collector->known, g_strdup(key), finding);
    }
    finding->count++;
    return finding;
}

/* Errors have one cause if their first lines are the same. */
static struct finding *count_error(struct collector *collector, const char *subject, const struct value *problem)
{
    const char *text = value_string(problem) ? value_string(problem) : "";
    g_autofree char *cause = g_strndup(text, strcspn(text, "\n"));
    struct finding *finding = count_finding(collector, SECTION_ERRORS, STYLE_ERROR, cause);

    if (finding->count <= NAMED_SUBJECTS_MAX)
        append_phrase(finding->subject, "%s", subject);
    else
        finding->unnamed++;
    if (finding->count == 1) {
        finding->headline = g_strdup("could not be run");
        notes_add(finding->notes, "problem", problem);
    }
    return finding;
}

char *claim_headline(const struct value *claim)
{
    const char *before = text_of(claim, "baseline");
    const char *now = text_of(claim, "outcome");

    if (value_get_is(claim, "change", "outcome"))
        return g_strdup_printf("%s → %s", before, now);
    if (value_get_is(claim, "change", "reason"))
        return g_strdup("still fails, for another reason");
    if (value_get_is(claim, "change", "gone"))
        return g_strdup("is in the baseline, and gone from its fixture");
    if (value_get_is(claim, "change", "message"))
        return g_strdup_printf("still %s, in other words", now);
    if (value_get_is(claim, "change", "other-model"))
        return g_strdup_printf("%s on this model, %s on the baseline's", now, before);
    if (value_get_is(claim, "change", "new"))
        return g_strdup_printf("%s, and is not in the baseline", now);
    return g_strdup(now);
}

static void add_claim(struct collector *collector, enum section section, const struct value *entry,
                      const struct value *claim)
{
    bool is_comparison = section == SECTION_CHANGES || section == SECTION_UNCOUNTED;
    g_autofree char *headline = is_comparison ? claim_headline(claim) : g_strdup(text_of(claim, "outcome"));
    g_autofree char *key =
        g_strdup_printf("%d\n%s\n%s\n%s\n%s\n%s", section, text_of(entry, "id"), text_of(claim, "id"), headline,
                        section == SECTION_DISPUTES ? "" : text_of(claim, "observed"),
                        is_comparison ? text_of(value_get(claim, "before"), "observed") : "");
    enum style style = section == SECTION_EXPERIMENTS ? style_of(headline) : STYLE_WARNING;

    if (section == SECTION_CHANGES)
        style = value_get_is(entry, "verdict", "resolved") ? STYLE_NOTICE : STYLE_BAD;
    struct finding *finding = count_finding(collector, section, style, key);
    append_phrase(finding->providers, "%s", claim_backend(claim));
    if (finding->count > 1)
        return;

    g_string_printf(finding->subject, "%s %s", text_of(entry, "id"), text_of(claim, "id"));
    finding->headline = g_steal_pointer(&headline);
    finding->description = text_of(claim, "description");
    finding->entry = entry;
    finding->claim = claim;
    if (section == SECTION_DISPUTES) {
        notes_add_dispute(finding->notes, collector->report, claim);
    } else if (section == SECTION_EXPERIMENTS) {
        notes_add_experiment(finding->notes, claim);
    } else if (section == SECTION_UNCOUNTED) {
        notes_add_comparison(finding->notes, "before", value_get(value_get(claim, "before"), "observed"), "now",
                             value_get(claim, "observed"));
        notes_add_rerun(finding->notes, claim);
    } else {
        notes_add_claim(finding->notes, collector->report, claim);
        notes_add_rerun(finding->notes, claim);
    }
}

static void add_claim_error(struct collector *collector, const struct value *entry, const struct value *claim)
{
    g_autofree char *subject =
        g_strdup_printf("%s %s (%s)", text_of(entry, "id"), text_of(claim, "id"), claim_backend(claim));
    struct finding *finding =
        count_error(collector, subject, value_get(claim, *text_of(claim, "problem") ? "problem" : "observed"));

    if (finding->count > 1)
        return;
    finding->entry = entry;
    finding->claim = claim;
    notes_add_rerun(finding->notes, claim);
}

static void collect_claim(struct collector *collector, const struct value *entry, const struct value *claim)
{
    if (value_get_is(claim, "outcome", "error")) {
        add_claim_error(collector, entry, claim);
        return;
    }
    if (json_claim_has_changed(claim))
        add_claim(collector, SECTION_CHANGES, entry, claim);
    else if (value_get_bool(claim, "disputes"))
        add_claim(collector, SECTION_DISPUTES, entry, claim);
    if (value_get_is(claim, "change", "message") || value_get_is(claim, "change", "other-model"))
        add_claim(collector, SECTION_UNCOUNTED, entry, claim);
    if (value_is(value_get(claim, "experiment"), VALUE_MAP))
        add_claim(collector, SECTION_EXPERIMENTS, entry, claim);
}

static void add_places(struct collector *collector, const char *subject, const struct value *places, const char *what)
{
    size_t count = value_count(places);
    struct finding *finding = add_finding(collector, SECTION_PLACES, count ? STYLE_WARNING : STYLE_FAINT);

    g_string_assign(finding->subject, subject);
    finding->headline = count ? g_strdup_printf("%s: %zu place%s", what, count, plural(count))
                              : g_strdup("changed, and no place that depends on it was found");
    for (size_t i = 0; i < MIN(count, PLACES_MAX); i++) {
        const struct value *place = value_at(places, i);
        g_autofree char *name = lint_place_name(place);

        notes_add_format(finding->notes, value_get_is(place, "kind", "use") ? "relies" : "fault", "%s: %s", name,
                         text_of(place, "message"));
    }
    if (count > PLACES_MAX)
        notes_add_format(finding->notes, "and", "%zu more, in the JSON report", count - PLACES_MAX);
}

static void collect_places(struct collector *collector)
{
    const struct value *project = value_get(collector->report, "project");

    VALUE_EACH (entry, value_get(collector->report, "entries"))
        if (value_get(entry, "places"))
            add_places(collector, text_of(entry, "id"), value_get(entry, "places"), "changed");
    if (value_count(value_get(project, "imports")))
        add_places(collector, "Imports", value_get(project, "imports"), "that this mellea lacks");
    if (value_count(value_get(project, "problems")))
        add_places(collector, "Files", value_get(project, "problems"), "that do not parse were not searched");
}

/* `test` is a member of an eval report's regressions or passRates. */
static struct finding *add_test(struct collector *collector, enum section section, enum style style,
                                const struct value *test)
{
    struct finding *finding = add_finding(collector, section, style);

    g_string_assign(finding->subject, text_of(test, "description"));
    g_string_assign(finding->providers, text_of(test, "provider"));
    notes_add(finding->notes, "prompt", value_get(test, "prompt"));
    notes_add(finding->notes, "reason", value_get(test, "reason"));
    return finding;
}

static void collect_eval(struct collector *collector)
{
    VALUE_EACH (regression, value_get(collector->report, "regressions")) {
        GString *headline = g_string_new(NULL);
        append_value_text(headline, value_get(regression, "before"));
        append_value_text(g_string_append(headline, " → "), value_get(regression, "now"));
        add_test(collector, SECTION_CHANGES, STYLE_BAD, regression)->headline = g_string_free(headline, false);
    }
    VALUE_EACH (rate, value_get(collector->report, "passRates")) {
        double passed = value_get_number(rate, "passed", 0);
        double runs = value_get_number(rate, "runs", 0);
        bool met = value_get_bool(rate, "pass");
        if (passed < runs || !met)
            add_test(collector, SECTION_PASS_RATES, met ? STYLE_WARNING : STYLE_BAD, rate)->headline =
                g_strdup_printf("passed %.0f of %.0f, which %s the required %g%%", passed, runs,
                                met ? "meets" : "is under", 100 * value_get_number(rate, "required", 0));
    }
    VALUE_EACH (row, eval_rows(collector->report)) {
        if (eval_row_outcome(row) != TEST_ERROR)
            continue;
        g_autofree char *subject = g_strdup_printf("test %.0f in column %.0f", value_get_number(row, "testIdx", 0) + 1,
                                                   value_get_number(row, "promptIdx", 0) + 1);
        count_error(collector, subject, eval_row_reason(row));
    }
}

static char *describe_step(const char *before, const char *now, const char *version, bool counts)
{
    if (strcmp(before, now) != 0)
        return g_strdup_printf("%s → %s in %s", before, now, version);
    return g_strdup_printf("still %s in %s, %s", now, version, counts ? "for another reason" : "in other words");
}

static void add_matrix_change(struct collector *collector, const struct value *row, size_t from, size_t to)
{
    const struct value *columns = value_get(collector->report, "columns");
    const struct value *before = value_at(value_get(row, "cells"), from);
    const struct value *now = value_at(value_get(row, "cells"), to);
    const char *version = text_of(value_at(columns, to), "mellea");
    bool counts = value_get_bool(now, "changed");
    g_autofree char *headline = describe_step(text_of(before, "outcome"), text_of(now, "outcome"), version, counts);
    g_autoptr(GArray) notes = notes_new();

    notes_add_comparison(notes, text_of(value_at(columns, from), "mellea"), value_get(before, "observed"), version,
                         value_get(now, "observed"));
    /* Claims of one entry that were only reworded, and in the same way, are one finding. */
    const struct note *last = &g_array_index(notes, struct note, notes->len - 1);
    g_autofree char *key = !counts && last->lists_marks
                               ? g_strjoin("\n", text_of(row, "entry"), headline, last->text->str, NULL)
                               : g_strjoin("\n", text_of(row, "entry"), text_of(row, "id"), headline,
                                           text_of(before, "observed"), text_of(now, "observed"), NULL);
    struct finding *finding =
        count_finding(collector, counts ? SECTION_CHANGES : SECTION_UNCOUNTED, STYLE_WARNING, key);

    if (finding->claim && !value_get_is(finding->claim, "id", text_of(row, "id"))) {
        finding->unnamed++;
        return;
    }
    append_phrase(finding->providers, "%s", claim_backend(row));
    if (finding->claim)
        return;
    g_string_printf(finding->subject, "%s %s", text_of(row, "entry"), text_of(row, "id"));
    finding->headline = g_steal_pointer(&headline);
    finding->description = text_of(row, "description");
    finding->claim = row;
    notes_add_rerun(notes, counts ? now : NULL);
    g_array_unref(finding->notes);
    finding->notes = g_steal_pointer(&notes);
}

static void collect_matrix_row(struct collector *collector, const struct value *row)
{
    const struct value *last = NULL;
    size_t last_index = 0;

    VALUE_EACH (cell, value_get(row, "cells")) {
        if (value_get_is(cell, "outcome", "error")) {
            const struct value *column = value_at(value_get(collector->report, "columns"), cell_index);
            g_autofree char *subject =
                g_strdup_printf("%s %s on %s", text_of(row, "entry"), text_of(row, "id"), text_of(column, "mellea"));
            count_error(collector, subject, value_get(cell, *text_of(cell, "problem") ? "problem" : "observed"));
        } else if (*text_of(cell, "outcome") && !value_get_is(cell, "outcome", "skipped")) {
            bool reads_differently = strcmp(text_of(last, "observed"), text_of(cell, "observed")) != 0;
            if (last && (value_get_bool(cell, "changed") || reads_differently))
                add_matrix_change(collector, row, last_index, cell_index);
            last = cell;
            last_index = cell_index;
        }
    }
}

static void collect_matrix(struct collector *collector)
{
    VALUE_EACH (column, value_get(collector->report, "columns"))
        if (*text_of(column, "problem"))
            count_error(collector, text_of(column, "spec"), value_get(column, "problem"));
    VALUE_EACH (row, value_get(collector->report, "rows"))
        collect_matrix_row(collector, row);
}

static int compare_sections(const void *a, const void *b)
{
    return (int)(*(struct finding *const *)a)->section - (int)(*(struct finding *const *)b)->section;
}

GPtrArray *findings_collect(const struct value *report)
{
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct collector collector = {report, g_ptr_array_new_with_free_func(finding_free), known};

    VALUE_EACH (entry, value_get(report, "entries"))
        VALUE_EACH (claim, value_get(entry, "claims"))
            collect_claim(&collector, entry, claim);
    collect_places(&collector);
    collect_eval(&collector);
    collect_matrix(&collector);

    for (size_t i = 0; i < collector.findings->len; i++) {
        struct finding *finding = collector.findings->pdata[i];
        if (finding->unnamed)
            g_string_append_printf(finding->subject, " and %zu more", finding->unnamed);
    }
    g_ptr_array_sort(collector.findings, compare_sections);
    return collector.findings;
}

const char *findings_heading(const GPtrArray *findings, size_t index)
{
    static const char *const titles[] = {
        [SECTION_CHANGES] = "Changes",
        [SECTION_PLACES] = "Places in the project",
        [SECTION_ERRORS] = "Errors",
        [SECTION_PASS_RATES] = "Pass rates",
        [SECTION_DISPUTES] = "Disputed statements",
        [SECTION_UNCOUNTED] = "Differences that do not count",
        [SECTION_EXPERIMENTS] = "Experiments",
    };
    const struct finding *finding = findings->pdata[index];
    const struct finding *previous = index ? findings->pdata[index - 1] : NULL;

    return previous && previous->section == finding->section ? NULL : titles[finding->section];
}
