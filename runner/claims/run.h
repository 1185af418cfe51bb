/* Runs a suite's claims on one mellea. `check`, `matrix` and `bisect` all start here. */
#pragma once

#include "results/run.h"
#include "runner/claims/fixture_set.h"
#include "runner/gateway/gateway.h"
#include "runner/mellea/environment.h"

/* The options that those commands share. Zero it, add run_option_entries() to the command line, then call
 * run_options_check(). */
struct run_options {
    struct environment_options environment;
    char *mode_name;
    enum gateway_mode mode;
    char *upstream;
    char *model;
    char **filters;
    char **plugins;
    char **allowed_hosts;
    int jobs;
    gboolean fresh;            /* a new interpreter for each claim, not a fork */
    const char *command_flags; /* what the commands that a result suggests need besides, such as "--mellea 0.7.0" */
    /* If set, only the claims that it accepts, as well as the filters, are run. */
    bool (*wanted)(const struct claim *claim, void *data);
    void *wanted_data;
    GHashTable *used_recordings; /* for cassette_track_use(), or NULL */
};

/* The result is the caller's. */
GOptionEntry *run_option_entries(struct run_options *options);
bool run_options_check(struct run_options *options, GError **error);
void run_options_clear(struct run_options *options);

/* The server to record from: --upstream, or else the one that the environment names for that protocol. May be NULL. */
char *run_upstream(const struct run_options *options, bool is_openai);

/* Appends to a command the flags that every rerun needs: plugins, allowed hosts, and what is installed. */
void run_append_flags(GString *command, const struct run_options *options);

/* Whether the filters and `wanted` select the claim. */
bool run_selects(const struct run_options *options, const struct claim *claim);

/* Whether the filters select a claim known only by its names, as one that is gone from its fixture is. */
bool run_filters_match(const struct run_options *options, const char *entry, const char *key, const char *description);

/* Refuses a filter that selects nothing by itself, which the others would hide. */
typedef bool (*run_selection_test)(const struct run_options *options, const void *data);
bool run_check_filters(const struct run_options *options, run_selection_test selects, const void *data, GError **error);

/* Runs the selected claims with the interpreter `python`, showing progress on a terminal. The results are in the
 * fixtures' order and not judged yet, and an entry's `fixture` is relative to the home. A claim outside its version
 * range is skipped, and one that was interrupted is left out. */
struct run_result *run_fixtures(struct loop *loop, const struct fixture_set *set, const struct run_options *options,
                                const char *python, GError **error);
