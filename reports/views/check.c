#include "core/text.h"
#include "reports/html/html.h"
#include "reports/junit.h"
#include "reports/lint_report.h"
#include "reports/phrases.h"
#include "reports/spreadsheet.h"

enum { NAMED_ENTRIES_MAX = 6, PLACES_MAX = 50 };

static const char *mellea_before(const struct run_result *run)
{
    return run->against ? or_empty(run->against->mellea) : "";
}

static void tally(GString *out, const struct run_result *run, unsigned ran)
{
    g_autoptr(GString) counts = g_string_new(NULL);

    if (run_count_verdict(run, VERDICT_VERIFIED))
        append_phrase(counts, "%u %s", run_count_verdict(run, VERDICT_VERIFIED), verdict_names[VERDICT_VERIFIED]);
    for (enum verdict verdict = VERDICT_NONE + 1; verdict_names[verdict]; verdict++)
        if (verdict != VERDICT_VERIFIED && run_count_verdict(run, verdict))
            append_phrase(counts, "%u %s", run_count_verdict(run, verdict), verdict_names[verdict]);
    g_string_printf(out, "%u %s%s%s. %u claim%s in %.1f s.", run->entries->len,
                    run->entries->len == 1 ? "entry" : "entries", counts->len ? ": " : "", counts->str, ran,
                    plural(ran), run->seconds);
}

static void explain_changes(GString *reason, const struct run_result *run, const struct run_totals *totals)
{
    unsigned entries = 0;

    if (totals->changed)
        append_phrase(reason, "%u claim%s changed", totals->changed, plural(totals->changed));
    if (totals->new_failures)
        g_string_append_printf(reason, "%s%u new %s", reason->len ? " and " : "", totals->new_failures,
                               totals->new_failures == 1 ? "claim fails" : "claims fail");
    EACH (const struct entry_result, entry, run->entries) {
        bool changed = false;

        EACH (const struct claim_result, claim, entry->claims)
            changed |= claim_has_changed(claim);
        if (changed && ++entries <= NAMED_ENTRIES_MAX)
            append_phrase(reason, "%s%s", entries == 1 ? "in " : "", entry->id);
    }
    if (entries > NAMED_ENTRIES_MAX)
        g_string_append_printf(reason, " and %u more", entries - NAMED_ENTRIES_MAX);
    g_string_append_c(reason, '.');
    if (totals->errors)
        g_string_append_printf(reason, " %u could not be run.", totals->errors);
}

static void explain(GString *reason, const struct run_result *run, enum answer answer, const struct run_totals *totals)
{
    unsigned disputed = run_count_verdict(run, VERDICT_DISPUTED);

    switch (answer) {
    case ANSWER_YES:
    case ANSWER_YES_AS_TESTED:
    case ANSWER_DISPUTED:
    case ANSWER_UNCONFIRMED:
        if (totals->compared)
            g_string_printf(reason, "%u claim%s compared, and none changed.", totals->compared,
                            totals->compared == 1 ? " was" : "s were");
        if (disputed)
            g_string_append_printf(reason, "%s%u %s disputed.", reason->len ? " " : "", disputed,
                                   disputed == 1 ? "entry is" : "entries are");
        else if (totals->unverified)
            g_string_append_printf(reason, " %u %s not verified.", totals->unverified,
                                   totals->unverified == 1 ? "entry is" : "entries are");
        break;
    case ANSWER_ACCEPTED:
        g_string_printf(reason, "This run on mellea %s is now the baseline.", run->mellea);
        break;
    case ANSWER_NO:
        explain_changes(reason, run, totals);
        break;
    case ANSWER_NOT_STRICTLY:
        g_string_printf(reason, "No claim changed, but %u %s not verified.", totals->unverified,
                        totals->unverified == 1 ? "entry is" : "entries are");
        break;
    case ANSWER_CANNOT_TELL:
        if (totals->errors)
            g_string_printf(reason, "%u claim%s could not be run.", totals->errors, plural(totals->errors));
        else if (totals->not_compared)
            g_string_printf(reason, "%u claim%s could not be run on mellea %s, and so cannot be compared.",
                            totals->not_compared, plural(totals->not_compared), mellea_before(run));
        else
            g_string_printf(reason, "The run ended with exit code %u.", run->exit);
        break;
    case ANSWER_NOTHING_COMPARED:
        g_string_assign(reason, totals->ran ? "No claim had a baseline to be compared with; --accept makes one."
                                            : "No claim was run.");
        break;
    case ANSWER_VERSIONS_DIFFER:
    case ANSWER_PASSED:
    case ANSWER_TOLERATED:
    case ANSWER_FAILED:
        break;
    }
}

static void note_dependencies(struct value *facts, const struct value *before, const struct value *now)
{
    g_autoptr(GString) moves = g_string_new(NULL);

    VALUE_EACH (version, value_is(now, VALUE_MAP) ? now : NULL) {
        const char *name = value_key_at(now, version_index);
        const char *old = value_get_string(before, name);
        if (!old || g_str_equal(name, "mellea") || value_string_is(version, old))
            continue;
        if (!g_str_equal(name, "source"))
            append_phrase(moves, "%s %s → %s", name, old, value_string(version) ? value_string(version) : "none");
        else if (value_equal(value_get(before, "mellea"), value_get(now, "mellea")))
            append_phrase(moves, "mellea's own files, under the same version");
    }
    if (moves->len)
        value_set_string(facts, "Also changed", moves->str);
}

static void note_requests(struct value *facts, const struct run_result *run)
{
    const struct claim_result *first = NULL;
    unsigned count = 0;

    EACH (const struct entry_result, entry, run->entries) {
        EACH (const struct claim_result, claim, entry->claims) {
            if (!value_count(claim->requests) || claim_has_changed(claim))
                continue;
            first = first ? first : claim;
            count++;
        }
    }
    if (first)
        value_set_take(facts, "Requests changed",
                       value_new_format("in %u claim%s that did not, such as %s (%s)", count, plural(count), first->id,
                                        or_empty(value_string(value_at(first->requests, 0)))));
}

static char *experiment_headline(const struct claim_result *claim)
{
    if (claim->example)
        return g_strdup_printf("is not recorded on your model; an example, which %s%s",
                               claim->example == OUTCOME_INCONCLUSIVE ? "is " : "", outcome_names[claim->example]);
    return g_strdup(outcome_names[claim->outcome]);
}

static void add_claim(struct view *view, enum section section, const struct entry_result *entry,
                      const struct claim_result *claim)
{
    const char *kb = view->result->run->kb;
    bool is_comparison = section == SECTION_CHANGES || section == SECTION_UNCOUNTED;
    g_autofree char *headline = is_comparison ? claim_headline(claim) : experiment_headline(claim);
    const char *before = is_comparison && claim->before ? claim->before->observed : NULL;
    g_autofree char *key =
        g_strdup_printf("%d\n%s\n%s\n%s\n%s\n%s", section, entry->id, claim->id, headline,
                        section == SECTION_DISPUTES ? "" : or_empty(claim->observed), or_empty(before));
    enum style style = section == SECTION_EXPERIMENTS ? outcome_style(claim->outcome) : STYLE_WARNING;

    if (section == SECTION_CHANGES)
        style = entry->verdict == VERDICT_RESOLVED ? STYLE_NOTICE : STYLE_BAD;
    struct finding *finding = findings_count(&view->findings, section, style, key);
    append_phrase(finding->providers, "%s", provider_backend(claim->provider));
    if (finding->count > 1)
        return;

    g_string_printf(finding->subject, "%s %s", entry->id, claim->id);
    finding->headline = g_steal_pointer(&headline);
    finding->description = or_empty(claim->description);
    finding->source = claim->source;
    finding->document = kb;
    finding->line = claim->line ? claim->line : entry->line;
    if (section == SECTION_DISPUTES) {
        notes_add_dispute(finding->notes, kb, claim);
    } else if (section == SECTION_EXPERIMENTS) {
        notes_add_experiment(finding->notes, finding->plotted = claim);
    } else if (section == SECTION_UNCOUNTED) {
        notes_add_comparison(finding->notes, "before", before, "now", claim->observed);
    } else {
        notes_add_claim(finding->notes, kb, claim);
    }
    notes_add_rerun(finding->notes, is_comparison ? claim->rerun : NULL);
}

static void find_in_claim(struct view *view, const struct entry_result *entry, const struct claim_result *claim)
{
    if (claim->outcome == OUTCOME_ERROR) {
        g_autofree char *subject =
            g_strdup_printf("%s %s (%s)", entry->id, claim->id, provider_backend(claim->provider));
        struct finding *finding =
            findings_count_error(&view->findings, subject, first_text(claim->problem, claim->observed));

        if (finding->count == 1) {
            finding->source = claim->source; /* an error is never the document's fault */
            notes_add_rerun(finding->notes, claim->rerun);
        }
        return;
    }
    if (claim_has_changed(claim))
        add_claim(view, SECTION_CHANGES, entry, claim);
    else if (claim->disputes)
        add_claim(view, SECTION_DISPUTES, entry, claim);
    if (claim->change == CHANGE_MESSAGE || claim->change == CHANGE_OTHER_MODEL)
        add_claim(view, SECTION_UNCOUNTED, entry, claim);
    if (claim->experiment)
        add_claim(view, SECTION_EXPERIMENTS, entry, claim);
}

static void add_places(struct findings *findings, const char *subject, const struct value *places, const char *what)
{
    size_t count = value_count(places);
    struct finding *finding = findings_add(findings, SECTION_PLACES, count ? STYLE_WARNING : STYLE_FAINT);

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

static void find(struct view *view, const struct run_result *run)
{
    EACH (const struct entry_result, entry, run->entries) {
        EACH (const struct claim_result, claim, entry->claims)
            find_in_claim(view, entry, claim);
        if (entry->places)
            add_places(&view->findings, entry->id, entry->places, "changed");
    }
    if (value_count(value_get(run->project, "imports")))
        add_places(&view->findings, "Imports", value_get(run->project, "imports"), "that this mellea lacks");
    if (value_count(value_get(run->project, "problems")))
        add_places(&view->findings, "Files", value_get(run->project, "problems"),
                   "that do not parse were not searched");
}

/* A watched claim keeps its entry waiting only where the entry makes its statement. */
static bool waits_for_recordings(const struct entry_result *entry)
{
    EACH (const struct claim_result, claim, entry->claims)
        if (claim->example && (!claim->watch || claim->line))
            return true;
    return false;
}

static void suggest_commands(struct value *commands, const struct run_result *run)
{
    g_autoptr(GString) filters = g_string_new(NULL);

    EACH (const struct entry_result, entry, run->entries)
        if (waits_for_recordings(entry))
            text_append_shell_word(g_string_append(filters, " --filter"), entry->id);
    if (filters->len && run->record_command)
        value_set_take(commands, "To record experiments, naming the model that you use, before you --accept them",
                       value_new_format("%s%s", run->record_command, filters->str));
    if (!run_is_upgrade(run))
        return;
    g_autoptr(GString) compare = g_string_new("stilltrue compare");
    text_append_shell_word(compare, first_text(run->against->spec, run->against->mellea));
    text_append_shell_word(compare, first_text(run->spec, run->mellea));
    g_strdelimit(compare->str, "\n", ' '); /* a saved report may hold anything for a version */
    value_set_take(commands, "That covers the KB alone. To see what this mellea changes for your programs",
                   value_new_format("%s YOUR_PROGRAMS", compare->str));
}

static enum answer describe(struct view *view)
{
    const struct run_result *run = view->result->run;
    struct run_totals totals;
    enum answer answer = run_answer(run, &totals);

    view->interrupted = run->interrupted;
    view->entries = run->entries;
    view->started = run->started;
    view->mode = run->mode;
    view->versions = run->versions;
    g_string_printf(view->title, "mellea %s%s%s", run->mellea, *mellea_before(run) ? " against " : "",
                    mellea_before(run));
    if (run->shard)
        append_phrase(view->title, "shard %u of %u", run->shard->index, run->shard->count);
    if (answer != ANSWER_ACCEPTED)
        g_string_printf(view->question, "%s still hold on mellea %s?", run->kb ? "Does the KB" : "Do the claims",
                        run->mellea);
    suggest_commands(view->commands, run);
    tally(view->tally, run, totals.ran);
    explain(view->reason, run, answer, &totals);
    if (run->note)
        value_set_string(view->facts, "Note", run->note);
    note_dependencies(view->facts, run->against ? run->against->versions : NULL, run->versions);
    note_requests(view->facts, run);
    find(view, run);
    return answer;
}

static void fill_grid(struct grid *grid, const struct result *result)
{
    const struct run_result *run = result->run;

    if (run->against)
        g_ptr_array_add(grid->columns, g_strconcat(mellea_before(run), " (baseline)", NULL));
    grid->earlier_columns = grid->columns->len;
    g_ptr_array_add(grid->columns, g_strconcat(run->mellea, " (now)", NULL));
    EACH (const struct entry_result, entry, run->entries) {
        EACH (const struct claim_result, claim, entry->claims) {
            struct grid_row *row = grid_add_row_take(grid, entry->id, g_strdup(claim->id), claim);

            row->provider = claim->provider;
            row->description = claim->description;
            row->changed = claim_has_changed(claim);
            row->disputes = claim->disputes;
            row->cells[0] =
                grid_claim_cell(grid, claim->baseline, claim->before ? claim->before->observed : NULL, false);
            row->cells[grid->earlier_columns] = grid_claim_cell(grid, claim->outcome, claim->observed, row->changed);
            row->cells[grid->earlier_columns].is_expected = claim_fails_as_expected(claim);
        }
    }
}

static void add_case(struct junit *junit, const char *kb, const struct claim_result *claim)
{
    g_autofree char *name = g_strdup_printf("%s [%s]", claim->id, or_empty(claim->provider));
    g_autofree char *headline = claim_headline(claim);
    g_autoptr(GPtrArray) notes = notes_new();
    struct junit_case test = {name, outcome_standing(claim->outcome, claim_has_changed(claim)), headline, notes, 0};

    if (test.standing == STANDING_ERROR)
        test.message = or_empty(claim->problem);
    if (test.standing == STANDING_ASIDE && claim->disputes)
        test.message = "a known dispute: it fails, and the document has not been corrected";
    notes_add(notes, "claim", claim->description);
    notes_add_all(notes, kb, claim);
    junit_add_case(junit, test);
}

static void add_suites(struct junit *junit, const struct view *view)
{
    EACH (const struct entry_result, entry, view->entries) {
        g_autofree char *verdict = g_strdup_printf("%s: %s", verdict_names[entry->verdict], or_empty(entry->why));
        enum standing standing = verdict_standing(view->result->run, entry);

        junit_start_suite(junit, entry->id);
        EACH (const struct claim_result, claim, entry->claims)
            add_case(junit, view->result->run->kb, claim);
        if (standing != STANDING_PASSED)
            junit_add_case(junit, (struct junit_case){.name = "verdict", .standing = standing, .message = verdict});
    }
}

/* A claim's columns are members of its JSON. */
static void write_csv(GString *out, const struct view *view)
{
    static const char *const keys[] = {"id",       "provider", "outcome", "baseline", "change",     "evidence",
                                       "observed", "problem",  "line",    "source",   "description"};

    g_string_append(out, "entry,verdict,");
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        spreadsheet_add(out, keys[i]);
    spreadsheet_end_row(out);
    EACH (const struct entry_result, entry, view->entries) {
        /* An entry without claims still gets a row, for its verdict. */
        for (size_t row = 0; row < MAX(entry->claims->len, 1); row++) {
            g_autoptr(Value) claim = entry->claims->len ? record_write(entry->claims->pdata[row], NULL) : NULL;

            spreadsheet_add(out, entry->id);
            spreadsheet_add(out, verdict_names[entry->verdict]);
            for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
                spreadsheet_add_value(out, value_get(claim, keys[i]));
            spreadsheet_end_row(out);
        }
    }
}

static void write_details(GString *out, const struct view *view, const struct grid *, const struct grid_row *row)
{
    html_claim_details(out, view->result->run->kb, row->source);
}

const struct view_type check_view = {
    .row_noun = "Claim",
    .good_verb = "hold",
    .list_key = "entries",
    .describe = describe,
    .fill_grid = fill_grid,
    .add_suites = add_suites,
    .write_csv = write_csv,
    .write_details = write_details,
};
