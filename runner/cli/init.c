#include "core/folders.h"
#include "runner/claims/scaffold.h"
#include "runner/cli/command.h"

/* A new fixture goes where the others are. */
static const char *usual_folder(bool for_entry)
{
    bool beside_others = for_entry && !g_file_test(FOLDERS_INIT, G_FILE_TEST_IS_DIR) &&
                         g_file_test("fixtures/baseline.json", G_FILE_TEST_EXISTS);

    return beside_others ? "fixtures" : FOLDERS_INIT;
}

static int run_init(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *entry = NULL;
    g_autofree char *kb = NULL;
    gboolean all = false;
    const GOptionEntry entries[] = {
        {"entry", 0, 0, G_OPTION_ARG_FILENAME, &entry, "Start a fixture for this entry instead", "ID"},
        {"kb", 0, 0, G_OPTION_ARG_FILENAME, &kb, "Your KB document: copy only the fixtures of its entries", "FILE"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "Also copy stilltrue's own KB, and the fixtures about mellea's manual",
         NULL},
        {0},
    };
    g_auto(GStrv) operands = command_parse(command, entries, NULL, argc, argv, error);

    if (!operands)
        return EXIT_USAGE;
    const char *folder = operands[0] ? operands[0] : usual_folder(entry != NULL);
    if (g_strv_length(operands) > 1 || !*folder)
        return fail(error, "init takes one folder");
    if (all && (entry || kb))
        return fail(error, "--all goes with neither --entry nor --kb");
    g_autoptr(GPtrArray) differing = g_ptr_array_new_with_free_func(g_free);
    struct scaffold_counts counts = {.differing = differing};
    g_autofree char *path = entry ? scaffold_entry(folder, entry, kb, error) : NULL;

    if (path)
        listing_started(path, kb);
    else if (!entry && scaffold_copy(folder, kb, all, &counts, error))
        listing_copied(&counts, folder, kb, all);
    return *error ? EXIT_USAGE : EXIT_OK;
}

const struct command init_command = {
    .name = "init",
    .operands = "[DIR]",
    .summary = "Copy the fixtures and their baseline into your repository, or start a fixture",
    .examples = "  stilltrue init --kb KB.md\n"
                "  stilltrue init fixtures --all\n"
                "  stilltrue init --entry KB14\n"
                "\n"
                "DIR is " FOLDERS_INIT " unless you name another. No file is ever overwritten.\n",
    .run = run_init,
};
