#include "results/eval.h"
#include "core/text.h"
#include "reports/report.h"
#include "runner/cli/command.h"
#include "runner/promptfoo/config/dotenv.h"
#include "runner/promptfoo/evaluation.h"
#include "runner/promptfoo/graders.h"
#include "runner/promptfoo/recordings.h"
#include "runner/promptfoo/regressions.h"
#include "runner/promptfoo/settings.h"

enum { CONCURRENCY_USUAL = 4 };

typedef struct evaluation {
    struct settings_flags flags;
    struct config *config;
    struct value *settings;
    GPtrArray *outputs; /* NULL-terminated */
    struct value *earlier_report;
    struct recordings recordings;
    struct loop *loop;
    struct engine *engine;
    struct plan *plan;
} Evaluation;

static void evaluation_clear(struct evaluation *evaluation)
{
    plan_free(evaluation->plan);
    g_clear_pointer(&evaluation->engine, engine_free);
    g_clear_pointer(&evaluation->loop, loop_free);
    recordings_clear(&evaluation->recordings);
    g_clear_pointer(&evaluation->outputs, g_ptr_array_unref);
    value_unref(evaluation->earlier_report);
    value_unref(evaluation->settings);
    config_free(evaluation->config);
    settings_flags_clear(&evaluation->flags);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Evaluation, evaluation_clear)

static bool load_config(struct evaluation *evaluation, const struct value *flags, GError **error)
{
    /* A virtual environment often has this name too. */
    if (g_file_test(".env", G_FILE_TEST_IS_REGULAR) && !dotenv_load(".env", false, error))
        return false;
    if (!dotenv_load_named(value_get(flags, "envPath"), error))
        return false;
    evaluation->config = config_load(value_get(flags, "config"), error);
    evaluation->settings = evaluation->config ? settings_combine(flags, evaluation->config, error) : NULL;
    return evaluation->settings && config_override(evaluation->config, evaluation->settings, error);
}

static bool prepare_outputs(struct evaluation *evaluation, GError **error)
{
    const char *against = value_get_string(evaluation->settings, "against");

    evaluation->outputs = g_ptr_array_new();
    VALUE_EACH (path, value_get(evaluation->settings, "output"))
        g_ptr_array_add(evaluation->outputs, (char *)value_string(path));
    g_ptr_array_add(evaluation->outputs, NULL);
    if (value_get_bool(evaluation->settings, "share"))
        problem_print("warning", "results are never shared; -o FILE.html writes a page that can be");
    return report_check_outputs((const char *const *)evaluation->outputs->pdata, error) &&
           (!against || (evaluation->earlier_report = regressions_load_results(against, error)));
}

static struct value *render(const struct value *text, const struct value *vars, void *templates, GError **error)
{
    return templates_render(templates, text, vars, error);
}

static struct value *render_pieces(const struct value *text, const struct value *vars, void *templates, GError **error)
{
    return templates_render_pieces(templates, text, vars, error);
}

static void print_for_script(const struct value *lines, bool is_python, bool is_error_stream, void *data)
{
    const struct evaluation *evaluation = data;

    if (is_python && !is_error_stream && !value_get_bool(evaluation->settings, "verbose"))
        return;
    g_autoptr(Value) hidden = secrets_hide(evaluation->config->secrets, lines);
    g_autofree char *printable = g_strchomp(text_printable(value_string(hidden), value_string_length(hidden)));
    g_auto(GStrv) each = g_strsplit(printable, "\n", -1);

    for (char **line = each; *line; line++)
        problem_print(is_python ? "python" : "javascript", *line);
}

static bool make_plan(struct evaluation *evaluation, GError **error)
{
    struct engine_options options = {
        .concurrency = (unsigned)value_get_number(evaluation->settings, "maxConcurrency", CONCURRENCY_USUAL),
        .folder = evaluation->config->folder,
        .grader = value_get(evaluation->settings, "grader"),
        .env = value_get(evaluation->config->root, "env"),
        .graders = &promptfoo_graders,
        .render = render,
        .render_pieces = render_pieces,
        .listener = {print_for_script, evaluation},
        .inline_code = INLINE_AS_IN_PROMPTFOO,
        .render_data = evaluation->config->templates,
        .complete_route = recordings_complete_route,
        .route_data = &evaluation->recordings,
    };

    evaluation->loop = loop_new();
    evaluation->engine = engine_new(evaluation->loop, &options);
    evaluation->plan = plan_new(evaluation->config, evaluation->settings, evaluation->engine, error);
    return evaluation->plan != NULL;
}

static void warn_of_gaps(const struct evaluation *evaluation, const struct value *report)
{
    if (eval_asserted_nothing(report))
        problem_print("warning", "no assertion was checked, so a pass means only that the provider answered");
    if (!value_count(value_get(report, "unpaired")))
        return;
    g_autofree char *message =
        g_strdup_printf("%s has nothing to compare with %zu of this run's cases",
                        value_get_string(evaluation->settings, "against"), value_count(value_get(report, "unpaired")));
    problem_print("warning", message);
}

static int run_and_report(struct evaluation *evaluation, GError **error)
{
    bool prints_table = settings_allow(evaluation->settings, "table");
    struct evaluation_options options = {
        .route = evaluation->recordings.route,
        .keeps_rows = evaluation->earlier_report || evaluation->outputs->pdata[0],
        .keeps_briefs = prints_table,
        .shows_progress = settings_allow(evaluation->settings, "progressBar") &&
                          settings_allow(evaluation->settings, "showProgressBar"),
    };
    g_autoptr(Value) report = evaluation_run(evaluation->plan, &options, error);

    if (!report)
        return EXIT_USAGE;
    if (evaluation->earlier_report)
        regressions_add(report, evaluation->earlier_report);
    warn_of_gaps(evaluation, report);
    const struct result result = {RESULT_EVAL, .json = report};
    bool written = report_write_outputs(&result, (const char *const *)evaluation->outputs->pdata, error);
    report_print(&result, prints_table);
    return written ? (int)value_get_number(report, "exit", EXIT_USAGE) : EXIT_USAGE;
}

static int run_eval(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(Evaluation) evaluation = {0};

    settings_flags_init(&evaluation.flags);
    g_auto(GStrv) operands = command_parse(command, evaluation.flags.entries, NULL, argc, argv, error);
    g_autoptr(Value) flags = operands ? settings_from_flags(&evaluation.flags, error) : NULL;

    if (flags && *operands) {
        fail(error, "eval takes no operand such as '%s'", *operands);
        return fail_hint(error, "name a config with -c");
    }
    if (!flags || !load_config(&evaluation, flags, error) ||
        !recordings_init(&evaluation.recordings, evaluation.settings, evaluation.config->path, argv, error))
        return EXIT_USAGE;
    if (!make_plan(&evaluation, error))
        return loop_interrupted(evaluation.loop) ? EXIT_INTERRUPTED : EXIT_USAGE;
    return prepare_outputs(&evaluation, error) ? run_and_report(&evaluation, error) : EXIT_USAGE;
}

const struct command eval_command = {
    .name = "eval",
    .operands = "",
    .summary = "Run a promptfoo config, with promptfoo's flags and exit codes",
    .examples =
        "  stilltrue eval -c promptfooconfig.yaml -o results.json report.html\n"
        "  stilltrue eval --mode fill                     record the replies beside the config\n"
        "  stilltrue eval --mode replay                   run from those alone, with no key\n"
        "  stilltrue eval --repeat 10 --min-pass-rate 0.8\n"
        "  stilltrue eval --against last-night.json\n"
        "\n"
        "The exit code is 0, 100 if a test fails or is an error, or 1 for a bad config or an empty selection.\n",
    .run = run_eval,
};
