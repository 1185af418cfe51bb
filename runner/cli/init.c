#include "core/folders.h"
#include "core/text.h"
#include "reports/terminal/terminal.h"
#include "runner/claims/scaffold.h"
#include "runner/cli/command.h"

static void print_next_step(struct terminal *terminal, const char *path, const char *kb)
{
    g_autoptr(GString) command = g_string_new("  stilltrue check");

    text_append_shell_word(command, path);
    g_string_append(command, " --mellea baseline");
    if (kb) {
        text_append_shell_word(command, "--kb");
        text_append_shell_word(command, kb);
    }
    g_string_append_c(command, '\n');
    terminal_write_unbroken(terminal, STYLE_NOTICE, command->str, command->len);
}

static bool copy_fixtures(const char *folder, const char *kb, bool all, GError **error)
{
    g_autoptr(GPtrArray) differing = g_ptr_array_new_with_free_func(g_free);
    struct scaffold_counts counts = {.differing = differing};
    g_autoptr(Terminal) terminal = terminal_new(stdout);

    if (!scaffold_copy(folder, kb, all, &counts, error))
        return false;
    for (size_t i = 0; i < differing->len; i++)
        terminal_format(terminal, STYLE_WARNING, "Kept your %s, which differs from the shipped one.\n",
                        (char *)differing->pdata[i]);
    terminal_format(terminal, STYLE_PLAIN, "Copied %u fixture%s and %u other file%s into %s", counts.fixtures,
                    counts.fixtures == 1 ? "" : "s", counts.written - counts.fixtures,
                    counts.written - counts.fixtures == 1 ? "" : "s", folder);
    if (counts.same)
        terminal_format(terminal, STYLE_PLAIN, "; %u already there", counts.same);
    terminal_format(terminal, STYLE_PLAIN, ".\n");
    if (!all && !kb)
        terminal_format(terminal, STYLE_PLAIN,
                        "Fixtures find their entries by number. Delete any whose number means something else in your "
                        "KB; those from KB20 on are stilltrue's own additions.\n");
    terminal_format(terminal, STYLE_PLAIN, "Next:\n");
    print_next_step(terminal, folder, kb || all ? kb : "YOUR_KB.md");
    return true;
}

static bool start_fixture(const char *folder, const char *entry, const char *kb, GError **error)
{
    g_autofree char *path = scaffold_entry(folder, entry, kb, error);
    g_autoptr(Terminal) terminal = terminal_new(stdout);

    if (!path)
        return false;
    terminal_format(terminal, STYLE_PLAIN, "Wrote %s. Its claim fails until you write the probe. Then:\n", path);
    print_next_step(terminal, path, kb);
    return true;
}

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
        fail(error, "init takes one folder");
    else if (all && (entry || kb))
        fail(error, "--all goes with neither --entry nor --kb");
    else if (entry ? start_fixture(folder, entry, kb, error) : copy_fixtures(folder, kb, all, error))
        return EXIT_OK;
    return EXIT_USAGE;
}

const struct command init_command = {
    .name = "init",
    .operands = "[DIR]",
    .summary = "Copy the fixtures, baseline and recordings into your repository, or start a fixture",
    .examples = "  stilltrue init --kb KB.md\n"
                "  stilltrue init fixtures --all\n"
                "  stilltrue init --entry KB14\n"
                "\n"
                "DIR is " FOLDERS_INIT " unless you name another. No file is ever overwritten.\n",
    .run = run_init,
};
