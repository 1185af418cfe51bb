#include "runner/cli/command.h"

#include <stdio.h>
#include <string.h>

static void hint_at_option(const struct command *command, const GOptionEntry *entries, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    const char *typed = (*error)->code == G_OPTION_ERROR_UNKNOWN_OPTION ? strstr((*error)->message, "--") : NULL;
    g_autofree char *name = typed ? g_strndup(typed, strcspn(typed, "=")) : NULL;

    for (; entries->long_name; entries++) {
        g_autofree char *flag = g_strconcat("--", entries->long_name, NULL);
        g_strv_builder_add(builder, flag);
    }
    g_auto(GStrv) names = g_strv_builder_end(builder);
    const char *nearest = name ? nearest_word(name, (const char *const *)names) : NULL;
    if (nearest)
        fail_hint(error, "did you mean '%s'?", nearest);
    else
        fail_hint(error, "see 'stilltrue %s --help'", command->name);
}

/* The entry of a flag such as -j or --jobs, if it takes a value. */
static const GOptionEntry *find_with_value(const GOptionEntry *entries, const char *flag)
{
    for (; flag[0] == '-' && flag[1] && entries->long_name; entries++)
        if (flag[1] == '-' ? g_str_equal(flag + 2, entries->long_name) : flag[1] == entries->short_name)
            return entries->arg == G_OPTION_ARG_NONE ? NULL : entries;
    return NULL;
}

/* Puts its flag before each value, since GLib reads neither -j4 nor -o a b. */
static GStrv spell_out(const GOptionEntry *entries, int argc, char **argv)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    bool operands_only = false;

    for (int i = 0; i < argc; i++) {
        bool is_long = g_str_has_prefix(argv[i], "--");
        g_autofree char *flag = g_strndup(argv[i], is_long ? strcspn(argv[i], "=") : 2);
        const char *rest = argv[i] + strlen(flag);
        const GOptionEntry *entry = operands_only ? NULL : find_with_value(entries, flag);

        if (!entry || (!*rest && i + 1 == argc)) {
            g_strv_builder_add(words, argv[i]);
            operands_only |= g_str_equal(argv[i], "--");
            continue;
        }
        g_strv_builder_add_many(words, flag, *rest ? rest + is_long : argv[++i], NULL);
        while (g_str_has_suffix(entry->arg_description, "...") && i + 1 < argc && argv[i + 1][0] != '-')
            g_strv_builder_add_many(words, flag, argv[++i], NULL);
    }
    return g_strv_builder_end(words);
}

const char *const *command_split_off(int *argc, char **argv)
{
    for (int i = 1; i + 1 < *argc; i++) {
        if (g_str_equal(argv[i], "--")) {
            *argc = i;
            return (const char *const *)argv + i + 1;
        }
    }
    return NULL;
}

GStrv command_parse(const struct command *command, const GOptionEntry *options, const GOptionEntry *shared, int argc,
                    char **argv, GError **error)
{
    g_autofree char *name = g_strconcat("stilltrue ", command->name, NULL);
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, NULL);
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_autoptr(GArray) all = g_array_sized_new(true, true, sizeof *options, 1);
    GStrv operands = NULL;
    const GOptionEntry rest[] = {{G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &operands, NULL, NULL}, {0}};

    while (options && options->long_name)
        g_array_append_vals(all, options++, 1);
    while (shared && shared->long_name)
        g_array_append_vals(all, shared++, 1);
    const GOptionEntry *entries = (void *)all->data;
    g_auto(GStrv) words = spell_out(entries, argc, argv);

    g_set_prgname(name);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    g_option_context_add_main_entries(context, entries, NULL);
    g_option_context_add_main_entries(context, rest, NULL);
    if (!g_option_context_parse_strv(context, &words, error)) {
        hint_at_option(command, entries, error);
        return NULL;
    }
    return operands ? operands : g_new0(char *, 1);
}

static const char *last_word(const char *name)
{
    return strchr(name, ' ') ? strrchr(name, ' ') + 1 : name;
}

int command_dispatch(const struct command *group, const char *noun, const struct command *const *members, int argc,
                     char **argv, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, true);
    FILE *out = argc < 2 ? stderr : stdout;
    int width = 0;

    for (size_t i = 0; members[i]; i++) {
        const char *name = last_word(members[i]->name);
        if (argc > 1 && g_str_equal(argv[1], name))
            return members[i]->run(members[i], argc - 1, argv + 1, error);
        g_ptr_array_add(names, (char *)name);
        width = MAX(width, (int)strlen(name));
    }
    if (argc > 1 && !g_str_equal(argv[1], "--help") && !g_str_equal(argv[1], "-h"))
        return fail_unknown(error, (struct place){0}, noun, argv[1], (const char *const *)names->pdata);
    fprintf(out, "Usage:\n  stilltrue %s %s\n\n%s\n\n%c%ss:\n", group->name, group->operands, group->summary,
            g_ascii_toupper(*noun), noun + 1);
    for (size_t i = 0; members[i]; i++)
        fprintf(out, "  %-*s  %s\n", width, (char *)names->pdata[i], members[i]->summary);
    fprintf(out, "\nExamples:\n%s", group->examples);
    return argc < 2 ? EXIT_USAGE : EXIT_OK;
}
