#include "runner/versions/version_runs.h"

#include "core/secrets.h"
#include "core/text.h"
#include "reports/report.h"
#include "reports/terminal/problem.h"
#include "runner/claims/claim.h"
#include "runner/claims/history.h"

static bool selects_a_claim(const struct run_options *options, const void *set)
{
    g_autoptr(GPtrArray) claims =
        version_runs_claims(&(struct version_runs){.set = (struct fixture_set *)set, .options = *options});

    return claims->len > 0;
}

bool version_runs_start(struct version_runs *runs, const char *const *paths, GError **error)
{
    if (!run_options_check(&runs->options, error) || !report_check_outputs((const char *const *)runs->outputs, error))
        return false;
    if (runs->options.mode == MODE_RECORD) {
        fail(error, "with --mode record each version would replace the recordings of the one before");
        return fail_hint(error, "--mode fill records what each version needs");
    }
    runs->set = fixture_set_load(paths, (const char *const *)runs->options.plugins, error);
    if (!runs->set || !run_check_filters(&runs->options, selects_a_claim, runs->set, error))
        return false;
    runs->loop = loop_new();
    return true;
}

void version_runs_clear(struct version_runs *runs)
{
    run_options_clear(&runs->options);
    g_strfreev(runs->outputs);
    g_clear_pointer(&runs->set, fixture_set_free);
    g_clear_pointer(&runs->loop, loop_free);
}

GPtrArray *version_runs_claims(const struct version_runs *runs)
{
    GPtrArray *claims = g_ptr_array_new();

    for (size_t i = 0; i < runs->set->fixtures->len; i++) {
        const struct fixture *fixture = runs->set->fixtures->pdata[i];

        for (size_t j = 0; j < fixture->claims->len; j++)
            if (run_selects(&runs->options, &g_array_index(fixture->claims, struct claim, j)))
                g_ptr_array_add(claims, &g_array_index(fixture->claims, struct claim, j));
    }
    return claims;
}

static struct run_result *run_on(struct version_runs *runs, const char *spec, GError **error)
{
    g_autofree char *baseline = fixture_set_file(runs->set, "baseline.json");
    g_autofree char *note = NULL;
    g_autofree char *python = environment_python(runs->loop, spec, &runs->options.environment, baseline, &note, error);
    g_autofree char *shown = secrets_public_url(spec);
    g_autoptr(GString) flags = g_string_new("--mellea");
    struct run_options options = runs->options;

    if (note)
        problem_print("note", note);
    text_append_shell_word(flags, shown);
    options.command_flags = flags->str;
    return python ? run_fixtures(runs->loop, runs->set, &options, python, error) : NULL;
}

struct matrix_column *version_runs_run(struct version_runs *runs, const char *spec, GError **error)
{
    g_autoptr(GDateTime) started = g_date_time_new_now_utc();
    g_autoptr(GError) problem = NULL;
    auto_record struct run_result *run = run_on(runs, spec, &problem);

    if (loop_interrupted(runs->loop)) {
        fail(error, "interrupted");
        return NULL;
    }
    struct matrix_column *column = RECORD_NEW(matrix_column);
    column->spec = secrets_public_url(spec);
    if (!run) {
        column->problem = g_strdup(problem->message);
        return column;
    }
    column->mellea = g_strdup(run->mellea);
    column->versions = value_ref(run->versions);
    column->run = record_ref(run);
    run->started = g_date_time_format(started, RUN_TIME_FORMAT);
    if (!history_record(run, RESULT_MATRIX, runs->set->home, &problem))
        problem_print("warning", problem->message);
    return column;
}

const struct claim_result *version_runs_result(const struct matrix_column *column, const struct claim *claim)
{
    return entry_find_claim(run_find_entry(column ? column->run : NULL, claim->fixture->entry), claim->id,
                            claim->provider);
}

static struct matrix_cell *make_cell(const struct claim_result *last, const struct claim_result *found)
{
    struct matrix_cell *cell = RECORD_NEW(matrix_cell);
    auto_record struct claim_result *result = record_copy(found);

    claim_check_comparable(result, last);
    cell->outcome = result->outcome;
    cell->observed = g_strdup(result->observed);
    cell->reason = g_strdup(result->reason);
    cell->problem = g_strdup(result->problem);
    cell->evidence = result->evidence;
    cell->rerun = g_strdup(result->rerun);
    cell->changed = change_counts(change_between(last, result));
    return cell;
}

void version_runs_add_rows(struct matrix_result *matrix, const GPtrArray *claims)
{
    int changed_rows = 0;

    EACH (const struct claim, claim, claims) {
        struct matrix_row *row = RECORD_NEW(matrix_row);
        const struct claim_result *last = NULL;

        row->entry = g_strdup(claim->fixture->entry);
        row->id = g_strdup(claim->id);
        row->provider = g_strdup(claim->provider);
        row->description = g_strdup(value_get_string(claim->test, "description"));
        EACH (const struct matrix_column, column, matrix->columns) {
            const struct claim_result *result = version_runs_result(column, claim);
            struct matrix_cell *cell = result ? make_cell(last, result) : NULL;

            g_ptr_array_add(row->cells, cell);
            row->changed |= cell && cell->changed;
            last = claim_is_known(result) || (cell && cell->changed) ? result : last;
        }
        g_ptr_array_insert(matrix->rows, row->changed ? changed_rows++ : -1, row);
    }
}
