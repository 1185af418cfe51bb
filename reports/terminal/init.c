#include "core/phrase.h"
#include "core/text.h"
#include "reports/terminal/listings.h"
#include "reports/terminal/terminal.h"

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

void listing_copied(const struct scaffold_counts *counts, const char *folder, const char *kb, bool all)
{
    g_autoptr(Terminal) terminal = terminal_new(stdout);
    unsigned others = counts->written - counts->fixtures;

    EACH (const char, path, counts->differing)
        terminal_format(terminal, STYLE_WARNING, "Kept your %s, which differs from the shipped one.\n", path);
    terminal_format(terminal, STYLE_PLAIN, "Copied %u fixture%s and %u other file%s into %s", counts->fixtures,
                    plural(counts->fixtures), others, plural(others), folder);
    if (counts->same)
        terminal_format(terminal, STYLE_PLAIN, "; %u already there", counts->same);
    terminal_format(terminal, STYLE_PLAIN, ".\n");
    if (!all && !kb)
        terminal_format(terminal, STYLE_PLAIN,
                        "Fixtures find their entries by number. Delete any whose number means something else in your "
                        "KB; those from KB20 on are stilltrue's own additions.\n");
    terminal_format(terminal, STYLE_PLAIN, "Next:\n");
    print_next_step(terminal, folder, kb || all ? kb : "YOUR_KB.md");
}

void listing_started(const char *path, const char *kb)
{
    g_autoptr(Terminal) terminal = terminal_new(stdout);

    terminal_format(terminal, STYLE_PLAIN, "Wrote %s. Its claim fails until you write the probe. Then:\n", path);
    print_next_step(terminal, path, kb);
}
