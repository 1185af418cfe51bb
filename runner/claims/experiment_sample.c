#include "runner/claims/experiment_sample.h"

#include "core/json.h"
#include "runner/claims/doubt.h"

#include <string.h>

static struct value *without_seed(const struct value *map)
{
    struct value *copy = value_copy(map);

    if (value_get(copy, "seed"))
        value_remove(copy, "seed");
    if (value_get(copy, "options"))
        value_set_take(copy, "options", without_seed(value_get(map, "options")));
    return copy;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Calls are sorted, since concurrent ones arrive in any order. Keys are not: a schema's order changes the reply. */
static char *digest_requests(const struct value *calls)
{
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);

    VALUE_EACH (call, calls) {
        g_autoptr(Value) request = without_seed(value_get(call, "request"));
        g_ptr_array_add(texts, json_print(request, JSON_COMPACT));
    }
    if (texts->len == 0)
        return NULL;
    g_ptr_array_sort(texts, compare_texts);
    g_ptr_array_add(texts, NULL);
    g_autofree char *joined = g_strjoinv("\n", (char **)texts->pdata);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, joined, -1);
}

void observation_init_rehearsed(struct observation *observation, const struct trial *trial)
{
    /* A probe that choked on a stand-in reply might have gone on to send anything. */
    if (!trial->problem && !trial->log.refused && !trial->log.overrun && !value_get(trial->evidence, "raised"))
        observation->requests = digest_requests(value_get(trial->evidence, "calls"));
}

static bool raised_unexpectedly(const struct trial *trial)
{
    const struct value *raised = value_get(trial->evidence, "raised");

    if (!raised)
        return false;
    VALUE_EACH (component, value_get(trial->grade, "componentResults"))
        if (value_get_is(value_get(component, "assertion"), "type", "raises") && !value_get_bool(component, "pass"))
            return true;
    return value_get(raised, "in") || !checklist_expects_exception(trial->checklist);
}

/* Counted as a non-success, such a sample would be evidence for a low rate. */
static char *why_no_evidence(const struct trial *trial)
{
    const struct value *raised = value_get(trial->evidence, "raised");

    if (raised_unexpectedly(trial))
        return g_strdup_printf("the probe raised %s: %s", value_get_string(raised, "type"),
                               value_get_string(raised, "message"));
    if (value_count(value_get(trial->evidence, "calls")) == 0)
        return g_strdup("the probe called no model");
    return trial->log.model ? doubt_about_probe(trial) : g_strdup("no reply came from a model");
}

static char *find_empty_path(const struct trial *trial)
{
    VALUE_EACH (component, value_get(trial->grade, "componentResults")) {
        const char *path = value_get_string(value_get(component, "assertion"), "at");
        if (path && !value_get(component, "observed") && !value_get_bool(component, "pass"))
            return g_strdup(path);
    }
    return NULL;
}

void observation_init_sampled(struct observation *observation, const struct trial *trial)
{
    const struct value *calls = value_get(trial->evidence, "calls");

    observation->judgment = claim_judge(trial);
    if (observation_is(observation, OUTCOME_ERROR))
        return;
    g_autofree char *problem = why_no_evidence(trial);
    if (problem) {
        claim_set_problem(observation->judgment, problem);
        return;
    }
    observation->requests = digest_requests(calls);
    observation->empty_path = find_empty_path(trial);
    observation->replies = value_new_list();
    VALUE_EACH (call, calls) {
        /* A tool call has no text, so only the whole response tells two of them apart. */
        const struct value *text = value_get(call, "text");
        value_append(observation->replies, value_string_length(text) ? text : value_get(call, "response"));
    }
}

void observation_clear(struct observation *observation)
{
    g_clear_pointer(&observation->requests, g_free);
    g_clear_pointer(&observation->replies, value_unref);
    g_clear_pointer(&observation->judgment, record_unref);
    g_clear_pointer(&observation->empty_path, g_free);
}

bool observation_is(const struct observation *observation, enum outcome outcome)
{
    return observation->judgment && observation->judgment->outcome == outcome;
}
