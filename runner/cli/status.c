#include "runner/claims/status.h"

#include "core/json.h"
#include "reports/terminal/listings.h"
#include "runner/claims/history.h"
#include "runner/cli/command.h"

/* A broken ledger must not hide the document's own dates and stamps. */
static struct value *last_verdicts(const struct fixture_set *set, const struct document *document)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(History) history = history_open(set->home, &error);
    struct value *verdicts = history ? history_last_verdicts(history, document_path(document), &error) : NULL;

    if (error)
        problem_print("warning", error->message);
    return verdicts;
}

static struct value *describe(char **paths, char **plugins, const char *kb, int max_age_days, GError **error)
{
    g_autoptr(FixtureSet) set = fixture_set_load((const char *const *)paths, (const char *const *)plugins, error);
    g_autoptr(Document) document = NULL;

    if (!set || !fixture_set_load_document(set, kb, &document, error))
        return NULL;
    if (!document) {
        fail(error, "status needs a KB document, and there is no known-behaviours.md in %s", set->home);
        fail_hint(error, "name it with --kb FILE");
        return NULL;
    }
    g_autoptr(Value) verdicts = last_verdicts(set, document);
    GDate today = field_today();
    return status_describe(document, set, verdicts, &today, max_age_days);
}

static int run_status(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *kb = NULL;
    g_autofree char *max_age = NULL;
    g_auto(GStrv) plugins = NULL;
    gboolean json = false;
    const GOptionEntry entries[] = {
        {"kb", 0, 0, G_OPTION_ARG_FILENAME, &kb, "The KB document (default: known-behaviours.md beside the fixtures)",
         "FILE"},
        {"max-age", 0, 0, G_OPTION_ARG_FILENAME, &max_age, "Exit 100 if an entry was last validated longer ago",
         "DAYS"},
        {"plugin", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &plugins, "Load assertion types that the fixtures use", "FILE"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
        {0},
    };
    g_auto(GStrv) paths = command_parse(command, entries, NULL, argc, argv, error);
    gint64 days = -1;

    if (!paths)
        return EXIT_USAGE;
    if (max_age && !g_ascii_string_to_signed(max_age, 10, 0, G_MAXINT, &days, NULL))
        return fail(error, "--max-age takes a whole number of days, not '%s'", max_age);
    g_autoptr(Value) status = describe(paths, plugins, kb, days, error);
    if (!status)
        return EXIT_USAGE;
    if (json)
        json_show(status);
    else
        listing_status(status, days);
    VALUE_EACH (entry, value_get(status, "entries"))
        if (value_get_bool(entry, "stale"))
            return EXIT_CHANGED;
    return EXIT_OK;
}

const struct command status_command = {
    .name = "status",
    .operands = "[FIXTURE|DIR ...]",
    .summary = "Show each KB entry's citation, age, last verdict and fixture, running nothing",
    .examples = "  stilltrue status\n"
                "  stilltrue status tests/promptfoo --kb KB.md --max-age 90\n",
    .run = run_status,
};
