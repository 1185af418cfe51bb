#include "runner/versions/comparison.h"

#include "core/text.h"
#include "reports/terminal/progress.h"
#include "runner/claims/graders.h"
#include "runner/gateway/cassette.h"
#include "runner/mellea/environment.h"
#include "runner/versions/gather.h"

#include <math.h>

#define USUAL_CASSETTE "cassettes/compare.sqlite"

enum { TIMEOUT_S = 120, REAL_MODEL_TIMEOUT_S = 1800, TIMEOUT_S_MAX = 24 * 60 * 60 };

struct comparison {
    const struct program_set *set;
    const struct run_options *run;
    const struct comparison_options *options;
    struct engine *engine;
    GHashTable *cassettes; /* by path; empty where the stand-in answers */
    char *upstream;
    gint64 started_us;
};

GOptionEntry *comparison_option_entries(struct comparison_options *options, struct run_options *run)
{
    g_autofree GOptionEntry *shared = run_option_entries(run);
    GArray *all = g_array_new(true, true, sizeof *shared);
    const GOptionEntry entries[] = {
        {"call-tools", 0, 0, G_OPTION_ARG_NONE, &options->call_tools,
         "Let the stand-in call the programs' tools, with made-up arguments", NULL},
        {"timeout", 0, 0, G_OPTION_ARG_DOUBLE, &options->timeout_s,
         "Give up on a run after this long (default: 120, or 1800 when recording)", "SECONDS"},
        {"cassette", 0, 0, G_OPTION_ARG_FILENAME, &options->cassette,
         "Where a real model's replies are kept (default: " USUAL_CASSETTE ")", "FILE"},
    };

    for (const GOptionEntry *entry = shared; entry->long_name; entry++)
        g_array_append_vals(all, entry, 1);
    return (GOptionEntry *)g_array_free(g_array_append_vals(all, entries, G_N_ELEMENTS(entries)), false);
}

static const char *cassette_path_of(const struct comparison *comparison, const struct program *program)
{
    const struct run_options *run = comparison->run;
    const char *named = comparison->options->cassette;

    if (program->has_replies || !(run->mode_name || run->upstream || run->model || named))
        return NULL;
    return named ? named : program->cassette ? program->cassette : USUAL_CASSETTE;
}

static bool open_cassettes(struct comparison *comparison, GError **error)
{
    EACH (const struct program, program, comparison->set->programs) {
        const char *path = cassette_path_of(comparison, program);

        if (!path || g_hash_table_contains(comparison->cassettes, path))
            continue;
        struct cassette *cassette = cassette_open(path, comparison->run->mode != MODE_REPLAY, error);
        if (!cassette)
            return false;
        g_hash_table_insert(comparison->cassettes, (char *)path, cassette);
    }
    return true;
}

struct comparison *comparison_new(struct loop *loop, const struct program_set *set, const struct run_options *run,
                                  const struct comparison_options *options, GError **error)
{
    g_autoptr(Comparison) comparison = g_new(struct comparison, 1);

    *comparison = (struct comparison){
        set,
        run,
        options,
        engine_new(loop, &(struct engine_options){.concurrency = run->jobs, .graders = &claim_graders}),
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)cassette_free),
        run_upstream(run, g_getenv("OPENAI_BASE_URL") && !g_getenv("OLLAMA_HOST")),
        g_get_real_time()};
    if (!(options->timeout_s >= 0 && options->timeout_s <= TIMEOUT_S_MAX)) {
        fail(error, "--timeout takes a number of seconds, up to %d", TIMEOUT_S_MAX);
    } else if (run->mode == MODE_LIVE) {
        fail(error, "with --mode live the two sides would get different replies to the same request");
        fail_hint(error, "--mode fill asks the model once for each request");
    } else if (open_cassettes(comparison, error)) {
        return g_steal_pointer(&comparison);
    }
    return NULL;
}

void comparison_free(struct comparison *comparison)
{
    engine_free(comparison->engine);
    g_hash_table_unref(comparison->cassettes);
    g_free(comparison->upstream);
    g_free(comparison);
}

bool comparison_interrupted(const struct comparison *comparison)
{
    return loop_interrupted(engine_loop(comparison->engine));
}

struct comparison_side *comparison_side_at(struct comparison *comparison, const char *spec, const char *python)
{
    const struct run_options *run = comparison->run;
    const struct program_host_options options = {python, (const char *const *)run->allowed_hosts, run->fresh};
    struct comparison_side side = {RECORD_NEW(compare_side),
                                   .host = program_host_new(comparison->engine, comparison->set, &options)};

    side.result->spec = secrets_public_url(spec);
    return g_memdup2(&side, sizeof side);
}

struct comparison_side *comparison_side_new(struct comparison *comparison, const char *spec, GError **error)
{
    g_autofree char *note = NULL;
    g_autofree char *python =
        environment_python(engine_loop(comparison->engine), spec, &comparison->run->environment, NULL, &note, error);
    struct comparison_side *side = python ? comparison_side_at(comparison, spec, python) : NULL;

    if (side)
        side->result->note = g_steal_pointer(&note);
    return side;
}

void comparison_side_free(struct comparison_side *side)
{
    program_host_free(side->host);
    record_unref(side->result);
    g_free(side);
}

bool comparison_side_wait(struct comparison_side *side, GError **error)
{
    const struct value *described = side->folders ? NULL : program_host_describe(side->host, error);

    if (described) {
        side->folders = value_get(described, "folders");
        side->result->versions = value_ref(value_get(described, "versions"));
        side->result->mellea = g_strdup(value_get_string(side->result->versions, "mellea"));
    }
    return side->folders != NULL;
}

/* The command that runs only this program. `mode` may be NULL. */
static char *command_for(const struct comparison *comparison, const struct trial_plan *plan,
                         const struct program *program, const char *mode)
{
    const struct run_options *run = comparison->run;
    const struct comparison_options *options = comparison->options;
    g_autofree char *upstream = mode && run->upstream ? secrets_public_url(run->upstream) : NULL;
    g_autofree char *timeout = options->timeout_s ? g_strdup_printf("%g", options->timeout_s) : NULL;
    const char *flags[][2] = {{"--mode", mode || !cassette_path_of(comparison, program) ? mode : "replay"},
                              {"--upstream", upstream},
                              {"--model", run->model},
                              {"--cassette", options->cassette},
                              {"--timeout", timeout}};
    GString *command = g_string_new("stilltrue compare");

    text_append_shell_word(command, plan->old->result->spec);
    text_append_shell_word(command, plan->new->result->spec);
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        if (flags[i][1]) {
            text_append_shell_word(command, flags[i][0]);
            text_append_shell_word(command, flags[i][1]);
        }
    }
    run_append_flags(command, run);
    g_string_append_printf(command, "%s %s", options->call_tools ? " --call-tools" : "", program->operands);
    return g_string_free(command, false);
}

struct schedule {
    struct trial_plan plan;
    GPtrArray *trials; /* struct program_trials */
    size_t started;
    struct progress *progress;
};

static bool start_next(void *data)
{
    struct schedule *schedule = data;

    if (schedule->started == schedule->trials->len)
        return false;
    program_trials_start(schedule->trials->pdata[schedule->started++]);
    return true;
}

static void on_finished(const struct program *program, void *data)
{
    progress_advance(((struct schedule *)data)->progress, 1, program->id);
}

static void trials_free(void *data)
{
    struct program_trials *trials = data;

    g_free((char *)trials->route.record_command);
    program_trials_clear(trials);
    g_free(trials);
}

static struct program_trials *trials_new(const struct comparison *comparison, struct trial_plan *plan,
                                         const struct program *program)
{
    struct program_trials *trials = g_new0(struct program_trials, 1);
    const char *path = cassette_path_of(comparison, program);

    trials->plan = plan;
    trials->program = program;
    trials->route = (struct route_options){
        .cassette = path ? g_hash_table_lookup(comparison->cassettes, path) : NULL,
        .mode = path ? comparison->run->mode : MODE_REPLAY,
        .upstream = path ? comparison->upstream : NULL,
        .model_override = comparison->run->model,
        .record_command = command_for(comparison, plan, program, "fill"),
        .run_hosts = comparison->run->allowed_hosts,
        .call_tools = comparison->options->call_tools,
    };
    trials->result = RECORD_NEW(program_result);
    trials->result->id = g_strdup(program->id);
    trials->result->rerun = command_for(comparison, plan, program, NULL);
    return trials;
}

struct compare_result *comparison_run(struct comparison *comparison, struct comparison_side *old,
                                      struct comparison_side *new, const struct value *only, GError **error)
{
    if (!comparison_side_wait(old, error) || !comparison_side_wait(new, error))
        return NULL;
    double usual_timeout_s = comparison->run->mode == MODE_REPLAY ? TIMEOUT_S : REAL_MODEL_TIMEOUT_S;
    double timeout_s = comparison->options->timeout_s ? comparison->options->timeout_s : usual_timeout_s;
    g_autoptr(GHashTable) confirmed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) trials = g_ptr_array_new_with_free_func(trials_free);
    g_autofree char *title = g_strdup_printf("mellea %s to %s", old->result->mellea, new->result->mellea);
    struct schedule schedule = {
        {old, new, MAX(1, 1000 * timeout_s), confirmed, .finished = on_finished, .data = &schedule}, .trials = trials};
    struct compare_result *result = RECORD_NEW(compare_result);
    g_autoptr(GDateTime) started = g_date_time_new_from_unix_utc(comparison->started_us / G_USEC_PER_SEC);

    EACH (const struct program, program, comparison->set->programs)
        if (!only || value_get(only, program->id))
            g_ptr_array_add(trials, trials_new(comparison, &schedule.plan, program));
    schedule.progress = progress_new(title, trials->len);
    result->interrupted = !engine_run(comparison->engine, start_next, &schedule);
    progress_free(schedule.progress);
    g_ptr_array_set_size(trials, (int)schedule.started);
    result->started = g_date_time_format(started, RUN_TIME_FORMAT);
    result->seconds = round((double)(g_get_real_time() - comparison->started_us) / 1000) / 1000;
    result->runs = schedule.plan.runs;
    result->old = record_ref(old->result);
    result->new = record_ref(new->result);
    trials_gather(trials, result);
    return result;
}
