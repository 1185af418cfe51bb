#include "runner/versions/version_runs.h"

#include "core/secrets.h"
#include "core/text.h"
#include "reports/report.h"
#include "reports/terminal/problem.h"
#include "results/change.h"
#include "results/outcome.h"
#include "runner/claims/history.h"
#include "runner/mellea/environment.h"

#include <string.h>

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

static void record(const struct version_runs *runs, const struct value *run, GDateTime *started)
{
    g_autoptr(Value) report = value_pick(run, (const char *[]){"versions", NULL});
    g_autofree char *time = g_date_time_format(started, "%Y-%m-%dT%H:%M:%SZ");
    g_autoptr(GError) error = NULL;
    struct value *entries = value_ensure(report, "entries", VALUE_LIST);

    value_set_string(report, "command", "matrix");
    value_set_string(report, "started", time);
    value_set_string(report, "mode", runs->options.mode_name ? runs->options.mode_name : "replay");
    VALUE_EACH (ran, value_get(run, "entries")) {
        struct value *entry = value_append_take(entries, value_new_map());

        value_set_string(entry, "id", value_key_at(value_get(run, "entries"), ran_index));
        value_set(entry, "claims", value_get(ran, "claims"));
    }
    if (!history_record(report, runs->set->home, &error))
        problem_print("warning", error->message);
}

static bool is_interpreter(const char *spec)
{
    return strchr(spec, '/') && !g_str_has_suffix(spec, ".whl") && !g_str_has_suffix(spec, ".tar.gz") &&
           g_file_test(spec, G_FILE_TEST_IS_REGULAR) && g_file_test(spec, G_FILE_TEST_IS_EXECUTABLE);
}

static struct value *run_on(struct version_runs *runs, const char *spec, GError **error)
{
    g_autofree char *baseline = fixture_set_file(runs->set, "baseline.json");
    g_autofree char *python =
        is_interpreter(spec) ? g_strdup(spec) : environment_choose(runs->loop, NULL, spec, baseline, error);
    g_autofree char *shown = secrets_public_url(spec);
    g_autoptr(GString) flags = g_string_new(is_interpreter(spec) ? "--python" : "--mellea");
    struct run_options options = runs->options;

    text_append_shell_word(flags, shown);
    options.command_flags = flags->str;
    return python ? run_fixtures(runs->loop, runs->set, &options, python, error) : NULL;
}

struct value *version_runs_run(struct version_runs *runs, const char *spec, GError **error)
{
    g_autoptr(GDateTime) started = g_date_time_new_now_utc();
    g_autoptr(GError) problem = NULL;
    g_autoptr(Value) run = run_on(runs, spec, &problem);
    g_autofree char *shown = secrets_public_url(spec);

    if (loop_interrupted(runs->loop)) {
        fail(error, "interrupted");
        return NULL;
    }
    struct value *column = value_new_map();
    value_set_string(column, "spec", shown);
    value_set(column, "mellea", value_get(run, "mellea"));
    value_set(column, "versions", value_get(run, "versions"));
    value_set_string(column, "problem", problem ? problem->message : NULL);
    value_set(column, "entries", value_get(run, "entries"));
    if (run)
        record(runs, run, started);
    return column;
}

const struct value *version_runs_result(const struct value *column, const struct claim *claim)
{
    return value_get(value_get(value_get(value_get(column, "entries"), claim->fixture->entry), "claims"), claim->key);
}

static struct value *make_row(const struct value *columns, const struct claim *claim)
{
    static const char *const shown[] = {"outcome", "observed", "reason", "problem", "evidence", "rerun", NULL};
    struct value *row = value_new_map();
    const struct value *last = NULL;

    value_set_string(row, "entry", claim->fixture->entry);
    value_set_string(row, "id", claim->id);
    value_set_string(row, "provider", claim->provider);
    value_set(row, "description", value_get(claim->test, "description"));
    value_set_bool(row, "changed", false);
    struct value *cells = value_ensure(row, "cells", VALUE_LIST);
    VALUE_EACH (column, columns) {
        const struct value *result = version_runs_result(column, claim);
        struct value *cell = value_append_take(cells, result ? value_pick(result, shown) : NULL);
        bool changed = result && change_counts(change_between(last, result));

        if (result)
            value_set_bool(cell, "changed", changed);
        if (changed)
            value_set_bool(row, "changed", true);
        if (outcome_is_known(result))
            last = result;
    }
    return row;
}

struct value *version_runs_report(const struct value *columns, const GPtrArray *claims, int exit_code)
{
    struct value *report = value_new_map();
    g_autoptr(Value) unchanged = value_new_list();

    value_set_number(report, "format", REPORT_VERSION);
    value_set_string(report, "command", "matrix");
    value_set_number(report, "exit", exit_code);
    struct value *heads = value_ensure(report, "columns", VALUE_LIST);
    VALUE_EACH (column, columns)
        value_remove(value_append_take(heads, value_copy(column)), "entries");

    struct value *rows = value_ensure(report, "rows", VALUE_LIST);
    for (size_t i = 0; i < claims->len; i++) {
        struct value *row = make_row(columns, claims->pdata[i]);

        value_append_take(value_get_bool(row, "changed") ? rows : unchanged, row);
    }
    VALUE_EACH (row, unchanged)
        value_append(rows, row);
    return report;
}
