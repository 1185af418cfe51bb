/* The options of a run, and which claims they select. */
#include "runner/claims/run.h"

#include "core/phrase.h"
#include "core/text.h"
#include "runner/gateway/network.h"

#include <string.h>

enum { JOBS_MAX = 512 };

GOptionEntry *run_option_entries(struct run_options *options)
{
    g_autofree GOptionEntry *environment = environment_option_entries(&options->environment);
    const GOptionEntry entries[] = {
        environment[0],
        environment[1],
        {"filter", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->filters,
         "Run only an entry (KB3), or the claims with TEXT in their name or description", "TEXT"},
        {"mode", 0, 0, G_OPTION_ARG_FILENAME, &options->mode_name,
         "For calls that no script answers: replay (default), fill, record or live", "MODE"},
        {"upstream", 0, 0, G_OPTION_ARG_FILENAME, &options->upstream, "The model server to record from", "URL"},
        {"model", 0, 0, G_OPTION_ARG_FILENAME, &options->model, "The model to record or replay", "NAME"},
        {"plugin", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->plugins, "Load assertion types from FILE", "FILE"},
        {"allow-host", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options->allowed_hosts,
         "Allow connections to HOST or HOST:PORT", "HOST"},
        {"jobs", 'j', 0, G_OPTION_ARG_INT, &options->jobs, "Run N claims at once (default: one a core)", "N"},
        {"fresh", 0, 0, G_OPTION_ARG_NONE, &options->fresh, "Import mellea anew for each claim (slow)", NULL},
        {0},
    };

    options->jobs = (int)g_get_num_processors();
    return g_memdup2(entries, sizeof entries);
}

bool run_options_check(struct run_options *options, GError **error)
{
    const char *upstream = options->upstream;

    if (options->jobs < 1 || options->jobs > JOBS_MAX)
        return fail(error, "-j takes a number from 1 to %d", JOBS_MAX);
    if (options->model && !*options->model)
        return fail(error, "--model is empty");
    if (upstream && !g_str_has_prefix(upstream, "http://") && !g_str_has_prefix(upstream, "https://"))
        return fail(error,
                    "--upstream takes a URL that starts with http:// or https://, such as http://127.0.0.1:11434");
    for (char **host = options->allowed_hosts; host && *host; host++)
        if (!network_check_host(*host, (struct place){0}, error))
            return false;
    return !options->mode_name || gateway_parse_mode(options->mode_name, &options->mode, error);
}

void run_options_clear(struct run_options *options)
{
    environment_options_clear(&options->environment);
    g_free(options->mode_name);
    g_free(options->upstream);
    g_free(options->model);
    g_strfreev(options->filters);
    g_strfreev(options->plugins);
    g_strfreev(options->allowed_hosts);
}

char *run_upstream(const struct run_options *options, bool is_openai)
{
    const char *host = first_text(g_getenv("OLLAMA_HOST"), "127.0.0.1");

    if (options->upstream || is_openai)
        return g_strdup(options->upstream ? options->upstream : g_getenv("OPENAI_BASE_URL"));
    /* As Ollama's own clients read it: the scheme and the port may be left out. */
    return strstr(host, "://") ? g_strdup(host) : g_strconcat("http://", host, strchr(host, ':') ? "" : ":11434", NULL);
}

static void append_each(GString *command, const char *flag, char *const *values)
{
    for (; values && *values; values++) {
        text_append_shell_word(command, flag);
        text_append_shell_word(command, *values);
    }
}

void run_append_flags(GString *command, const struct run_options *options)
{
    append_each(command, "--plugin", options->plugins);
    append_each(command, "--allow-host", options->allowed_hosts);
    environment_append_flags(command, &options->environment);
}

/* KB1 must not select KB10, nor a claim whose description mentions KB1. */
static bool names_an_entry(const char *filter)
{
    return g_ascii_strncasecmp(filter, "KB", 2) == 0 && filter[2] && !filter[2 + strspn(filter + 2, G_CSET_DIGITS)];
}

static bool filter_matches(const char *filter, const char *entry, const char *names)
{
    if (names_an_entry(filter))
        return g_ascii_strcasecmp(filter, entry) == 0;
    g_autoptr(GString) wanted = text_fold(filter, strlen(filter));
    g_autoptr(GString) text = text_fold(names, strlen(names));
    return strstr(text->str, wanted->str) != NULL;
}

bool run_filters_match(const struct run_options *options, const char *entry, const char *key, const char *description)
{
    if (!options->filters)
        return true;
    g_autofree char *names = g_strconcat(entry, "/", key, "\n", description, NULL);

    for (char **filter = options->filters; *filter; filter++)
        if (filter_matches(*filter, entry, names))
            return true;
    return false;
}

bool run_selects(const struct run_options *options, const struct claim *claim)
{
    return (!options->wanted || options->wanted(claim, options->wanted_data)) &&
           run_filters_match(options, claim->fixture->entry, claim->key, value_get_string(claim->test, "description"));
}

bool run_check_filters(const struct run_options *options, run_selection_test selects, const void *data, GError **error)
{
    for (char **filter = options->filters; filter && *filter; filter++) {
        struct run_options alone = {.filters = (char *[]){*filter, NULL}};

        if (!selects(&alone, data)) {
            fail(error, "no claim matches the filter '%s'", *filter);
            return fail_hint(error, "a filter is an entry, such as KB3, or a part of a claim's id or description");
        }
    }
    return true;
}
