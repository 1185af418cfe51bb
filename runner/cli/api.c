#include "core/file.h"
#include "core/json.h"
#include "reports/terminal/listings.h"
#include "runner/cli/command.h"
#include "runner/mellea/api_index.h"
#include "runner/mellea/environment.h"

/* The index, or with `spec` what has changed since that mellea. */
static struct value *describe(struct loop *loop, const char *python, const char *spec, GError **error)
{
    g_autofree char *other = spec ? environment_python(loop, spec, NULL, NULL, NULL, error) : NULL;
    g_autoptr(Indexer) first = other || !spec ? indexer_start(loop, python, error) : NULL;

    if (!spec)
        return first ? indexer_finish(first, error) : NULL;
    g_autoptr(Indexer) second = first ? indexer_start(loop, other, error) : NULL;
    g_autoptr(Value) now = second ? indexer_finish(first, error) : NULL;
    g_autoptr(Value) before = now ? indexer_finish(second, error) : NULL;

    if (!before)
        return NULL;
    struct value *result = value_new_map();
    value_set_number(result, "format", INDEX_VERSION);
    value_set(result, "mellea", value_get(now, "mellea"));
    value_set(result, "against", value_get(before, "mellea"));
    value_set_take(result, "changes", index_compare(before, now));
    return result;
}

static bool save(const struct value *result, const char *path, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);

    json_append(text, result, JSON_PRETTY);
    g_string_append_c(text, '\n');
    return file_replace(path, text->str, text->len, error);
}

static int run_api(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *python = NULL;
    g_autofree char *mellea = NULL;
    g_autofree char *against = NULL;
    g_autofree char *output = NULL;
    gboolean json = false;
    const GOptionEntry entries[] = {
        {"mellea", 0, 0, G_OPTION_ARG_FILENAME, &mellea, "Install and index this mellea, as check does", "SPEC"},
        {"python", 0, 0, G_OPTION_ARG_FILENAME, &python, "Index this interpreter's mellea (default: python3)", "EXE"},
        {"against", 0, 0, G_OPTION_ARG_FILENAME, &against, "List what was removed, moved or changed since", "SPEC"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print that list as JSON", NULL},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write the JSON to FILE", "FILE"},
        {0},
    };
    g_auto(GStrv) operands = command_parse(command, entries, NULL, argc, argv, error);

    if (operands && *operands)
        fail(error, "api takes no '%s'; choose the mellea with --mellea or --python", *operands);
    if (!operands || *operands || (output && !file_check_writable(output, error)))
        return EXIT_USAGE;
    g_autoptr(Loop) loop = loop_new();
    g_autofree char *chosen = environment_choose(loop, python, mellea, NULL, NULL, NULL, error);
    g_autoptr(Value) result = chosen ? describe(loop, chosen, against, error) : NULL;

    if (!result)
        return loop_interrupted(loop) ? EXIT_INTERRUPTED : EXIT_USAGE;
    bool saved = !output || save(result, output, error);
    if (against && !json)
        listing_api_changes(result);
    else if (!output || json)
        json_show(result);
    return saved ? EXIT_OK : EXIT_USAGE;
}

const struct command api_command = {
    .name = "api",
    .operands = "",
    .summary = "Write the index of a mellea's modules, or list what it changed",
    .examples = "  stilltrue api --mellea 0.7.0 -o mellea_api_ref.json\n"
                "  stilltrue api --mellea latest --against 0.6.0\n",
    .run = run_api,
};
