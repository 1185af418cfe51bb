#include "runner/cli/command.h"

#include "reports/terminal/terminal.h"

#include <stdio.h>
#include <string.h>

enum { SHARDS_MAX = 10000 };

static void add_names(GPtrArray *names, const GOptionEntry *options)
{
    for (; options && options->long_name; options++)
        g_ptr_array_add(names, g_strconcat("--", options->long_name, NULL));
}

static void hint_at_option(const struct command *command, const GOptionEntry *options, const GOptionEntry *shared,
                           GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    const char *typed =
        error && (*error)->code == G_OPTION_ERROR_UNKNOWN_OPTION ? strstr((*error)->message, "--") : NULL;
    g_autofree char *name = typed ? g_strndup(typed, strcspn(typed, "=")) : NULL;

    add_names(names, options);
    add_names(names, shared);
    g_ptr_array_add(names, NULL);
    const char *nearest = name ? nearest_word(name, (const char *const *)names->pdata) : NULL;
    if (nearest)
        fail_hint(error, "did you mean '%s'?", nearest);
    else
        fail_hint(error, "see 'stilltrue %s --help'", command->name);
}

static bool takes_value(const GOptionEntry *options, char letter)
{
    for (; options && options->long_name; options++)
        if (options->short_name == letter)
            return options->arg != G_OPTION_ARG_NONE;
    return false;
}

/* GLib does not read -j4 as -j 4. */
static GStrv split_short_options(const GOptionEntry *options, const GOptionEntry *shared, int argc, char **argv)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    bool operands_only = false;

    for (int i = 0; i < argc; i++) {
        const char *word = argv[i];
        bool joined = !operands_only && word[0] == '-' && g_ascii_isalpha(word[1]) && word[2] &&
                      (takes_value(options, word[1]) || takes_value(shared, word[1]));

        if (joined)
            g_strv_builder_add(words, (char[]){'-', word[1], '\0'});
        g_strv_builder_add(words, joined ? word + 2 : word);
        operands_only |= g_str_equal(word, "--");
    }
    return g_strv_builder_end(words);
}

GStrv command_parse(const struct command *command, const GOptionEntry *options, const GOptionEntry *shared, int argc,
                    char **argv, GError **error)
{
    g_autofree char *name = g_strconcat("stilltrue ", command->name, NULL);
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, NULL);
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_auto(GStrv) words = split_short_options(options, shared, argc, argv);
    GStrv operands = NULL;
    const GOptionEntry rest[] = {{G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &operands, NULL, NULL}, {0}};

    g_set_prgname(name);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    g_option_context_add_main_entries(context, options, NULL);
    if (shared)
        g_option_context_add_main_entries(context, shared, NULL);
    g_option_context_add_main_entries(context, rest, NULL);
    if (!g_option_context_parse_strv(context, &words, error)) {
        hint_at_option(command, options, shared, error);
        return NULL;
    }
    return operands ? operands : g_new0(char *, 1);
}

void command_print_problem(const char *label, const char *message)
{
    g_autoptr(Terminal) terminal = terminal_new(stderr);
    g_autofree char *line = g_strconcat(label, ": ", message, "\n", NULL);

    terminal_write_unbroken(terminal, STYLE_PLAIN, line, strlen(line));
}

bool command_parse_shard(const char *text, struct shard *shard, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text ? text : "1/1", "/", -1);
    guint64 index;
    guint64 count;

    if (g_strv_length(parts) != 2 || !g_ascii_string_to_unsigned(parts[1], 10, 1, SHARDS_MAX, &count, NULL) ||
        !g_ascii_string_to_unsigned(parts[0], 10, 1, count, &index, NULL))
        return fail(error, "--shard takes I/N with I from 1 to N, such as 2/4, not '%s'", text);
    *shard = (struct shard){index, count};
    return true;
}
