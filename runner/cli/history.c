#include "core/json.h"
#include "reports/terminal/listings.h"
#include "runner/claims/fixture_set.h"
#include "runner/claims/trend.h"
#include "runner/cli/command.h"

/* The entry's id as its fixture spells it. One that has lost its fixture may still have a history. */
static const char *spell_entry(const struct fixture_set *set, const char *typed)
{
    for (size_t i = 0; typed && !fixture_set_find(set, typed) && i < set->fixtures->len; i++) {
        const struct fixture *fixture = set->fixtures->pdata[i];

        if (g_ascii_strcasecmp(fixture->entry, typed) == 0)
            return fixture->entry;
    }
    return typed;
}

static bool show(const struct fixture_set *set, const char *entry, bool json, GError **error)
{
    g_autoptr(History) history = history_open(set->home, error);
    g_autoptr(Value) trend = history ? trend_describe(history, entry, error) : NULL;

    if (!trend)
        return false;
    if (entry && !fixture_set_find(set, entry) && !value_count(value_get(trend, "verdicts"))) {
        fail(error, "'%s' is not a file or a folder, nor an entry of the fixtures in %s", entry, set->home);
        return fail_hint(error, "'stilltrue history' lists the entries");
    }
    if (json)
        json_show(trend);
    else
        listing_history(trend, set->home, entry != NULL);
    return true;
}

static int run_history(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(GStrv) plugins = NULL;
    gboolean json = false;
    const GOptionEntry entries[] = {
        {"plugin", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &plugins, "Load assertion types that the fixtures use", "FILE"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
        {0},
    };
    g_auto(GStrv) operands = command_parse(command, entries, NULL, argc, argv, error);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_null_terminated(1, NULL, true);
    const char *entry = NULL;

    if (!operands)
        return EXIT_USAGE;
    for (char **operand = operands; *operand; operand++) {
        if (entry || g_file_test(*operand, G_FILE_TEST_EXISTS))
            g_ptr_array_add(paths, *operand);
        else
            entry = *operand;
    }
    g_autoptr(FixtureSet) set =
        fixture_set_load((const char *const *)paths->pdata, (const char *const *)plugins, error);
    return set && show(set, spell_entry(set, entry), json, error) ? EXIT_OK : EXIT_USAGE;
}

const struct command history_command = {
    .name = "history",
    .operands = "[ENTRY] [DIR]",
    .summary = "Show when verdicts changed, what else differed then, and which claims are flaky",
    .examples = "  stilltrue history\n"
                "  stilltrue history KB6 tests/promptfoo\n",
    .run = run_history,
};
