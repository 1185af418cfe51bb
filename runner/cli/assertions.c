#include "reports/terminal/listings.h"
#include "runner/cli/command.h"

static int run_assertions(const struct command *command, int argc, char **argv, GError **error)
{
    g_auto(GStrv) plugins = NULL;
    const GOptionEntry options[] = {
        {"plugin", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &plugins, "List this shared object's types too", "FILE"},
        {0},
    };
    g_auto(GStrv) operands = command_parse(command, options, NULL, argc, argv, error);
    g_autoptr(AssertionTable) table = assertion_table_new();

    if (!operands)
        return EXIT_USAGE;
    if (operands[0])
        return fail(error, "unexpected argument '%s'", operands[0]);
    for (size_t i = 0; plugins && plugins[i]; i++)
        if (!assertion_table_load_plugin(table, plugins[i], (struct place){0}, error))
            return EXIT_USAGE;
    listing_assertion_types(table);
    return EXIT_OK;
}

const struct command assertions_command = {
    .name = "assertions",
    .operands = "",
    .summary = "List the assertion types",
    .examples = "  stilltrue assertions\n"
                "  stilltrue assertions --plugin ./balanced.so\n",
    .run = run_assertions,
};
