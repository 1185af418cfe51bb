#include "runner/claims/experiment_design.h"

#include "core/csv.h"
#include "core/file.h"
#include "core/json.h"

#include <string.h>

/* Seven hex digits fit the 32-bit seed of every server. */
enum { SEED_DIGITS = 7 };

typedef struct experiment Experiment;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Experiment, experiment_free)

static const char *const arm_names[] = {"treatment", "control", NULL};

static struct value *read_samples_file(const struct value *reference, GError **error)
{
    const char *name = value_string(reference);
    struct place place = value_place(reference);

    if (g_str_has_prefix(name, "file://"))
        name += strlen("file://");
    g_autofree char *path = file_beside(place.file, name);
    g_autofree char *lower = g_ascii_strdown(name, -1);
    bool is_csv = g_str_has_suffix(lower, ".csv");

    if (!is_csv && !g_str_has_suffix(lower, ".jsonl")) {
        fail_at(error, place, "a samples file must be .csv or .jsonl");
        return NULL;
    }
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        fail_at(error, place, "there is no samples file %s", path);
        return NULL;
    }
    return is_csv ? csv_load(path, error) : json_load_lines(path, error);
}

/* A copy in which the order of keys no longer tells equal values apart. */
static struct value *with_sorted_keys(const struct value *item)
{
    bool is_map = value_is(item, VALUE_MAP);

    if (!is_map && !value_is(item, VALUE_LIST))
        return value_ref(item);
    struct value *copy = is_map ? value_new_map() : value_new_list();
    VALUE_EACH (part, item) {
        if (is_map)
            value_set_take(copy, value_key_at(item, part_index), with_sorted_keys(part));
        else
            value_append_take(copy, with_sorted_keys(part));
    }
    if (is_map)
        value_sort_keys(copy);
    return copy;
}

/* A seed comes from the sample's content, so that adding or moving a row leaves the others' recordings valid. */
static bool add_seed(struct experiment *experiment, const struct value *sample, GHashTable *seen, GError **error)
{
    g_autoptr(Value) sorted = with_sorted_keys(sample);
    g_autofree char *json = json_print(sorted, JSON_COMPACT);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, json, -1);
    g_autofree char *digits = g_strndup(digest, SEED_DIGITS);
    const struct value *earlier = g_hash_table_lookup(seen, digest);

    if (earlier) {
        fail_at(error, value_place(sample), "this sample repeats the one on line %u", value_place(earlier).line);
        return fail_hint(error, "repeats of one input are not independent evidence");
    }
    g_hash_table_insert(seen, g_steal_pointer(&digest), (void *)sample);
    value_append_take(experiment->seeds, value_new_number(1 + (double)g_ascii_strtoull(digits, NULL, 16)));
    return true;
}

static bool load_samples(struct experiment *experiment, const struct value *source, GError **error)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    if (!value_is(source, VALUE_STRING) && !value_is(source, VALUE_LIST))
        return fail_at(error, value_place(source), "samples must be a list, or the name of a CSV or JSONL file");
    experiment->samples = value_is(source, VALUE_LIST) ? value_ref(source) : read_samples_file(source, error);
    if (!experiment->samples)
        return false;
    if (value_count(experiment->samples) == 0)
        return fail_at(error, value_place(source), "there are no samples here");
    if (value_count(experiment->samples) > SAMPLES_MAX)
        return fail_at(error, value_place(source), "%zu samples are more than the limit of %d",
                       value_count(experiment->samples), SAMPLES_MAX);
    experiment->seeds = value_new_list();
    VALUE_EACH (sample, experiment->samples) {
        if (!value_check_kind(sample, VALUE_MAP, "a sample", error))
            return fail_hint(error, "a sample gives the probe its vars, as in {topic: tides}");
        if (!add_seed(experiment, sample, seen, error))
            return false;
    }
    return true;
}

static bool load_arm(struct arm *arm, const struct value *test, GError **error)
{
    const struct value *arms = value_get(test, "arms");
    const struct value *source = value_get(arms, arm->name);

    if (!source)
        return fail_at(error, value_place(arms), "the arm '%s' is missing", arm->name);
    arm->vars = value_get(source, "vars");
    arm->probe = value_get(value_get(source, "probe") ? source : test, "probe");
    if (!value_check_kind(source, VALUE_MAP, "an arm", error) ||
        !value_check_keys(source, (const char *[]){"vars", "probe", NULL}, error) ||
        !value_check_kind(arm->vars, VALUE_MAP, "vars", error) ||
        !value_check_kind(arm->probe, VALUE_STRING, "probe", error))
        return false;
    if (!arm->probe)
        return fail_at(error, value_place(source), "neither the arm '%s' nor its claim has a probe", arm->name);
    return true;
}

static bool load_comparison(struct experiment *experiment, const struct value *test, GError **error)
{
    const struct value *arms = value_get(test, "arms");
    const struct value *rehearse = value_get(test, "rehearse");

    experiment->kind = EXPERIMENT_COMPARISON;
    experiment->arm_count = ARMS_MAX;
    experiment->rehearse = !rehearse || value_is_true(rehearse);
    if (!value_check_kind(rehearse, VALUE_BOOL, "rehearse", error) ||
        !value_check_kind(arms, VALUE_MAP, "arms", error) || !value_check_keys(arms, arm_names, error))
        return false;
    for (size_t i = 0; i < ARMS_MAX; i++) {
        experiment->arms[i].name = arm_names[i];
        if (!load_arm(&experiment->arms[i], test, error))
            return false;
    }
    return true;
}

/* Every rate meets a bound of 0 or 1, or no number of samples can show that it does. */
static bool check_bound(const struct value *bound, GError **error)
{
    if (!bound || (value_is(bound, VALUE_NUMBER) && value_number(bound) > 0 && value_number(bound) < 1))
        return true;
    return fail_at(error, value_place(bound), "a rate's bound must be a number above 0 and below 1, such as 0.8");
}

static bool load_rate(struct experiment *experiment, const struct value *rate, GError **error)
{
    const struct value *min = value_get(rate, "min");
    const struct value *max = value_get(rate, "max");

    experiment->kind = value_string_is(rate, "at-least-once") ? EXPERIMENT_ONCE : EXPERIMENT_RATE;
    experiment->arms[0].name = "samples";
    experiment->arm_count = 1;
    if (experiment->kind == EXPERIMENT_ONCE)
        return true;
    if (value_is(rate, VALUE_MAP) && !value_check_keys(rate, (const char *[]){"min", "max", NULL}, error))
        return false;
    if (!min && !max)
        return fail_at(error, value_place(rate), "rate must be at-least-once, or a map with min or max");
    if (!check_bound(min, error) || !check_bound(max, error))
        return false;
    experiment->min_rate = value_get_number(rate, "min", 0);
    experiment->max_rate = value_get_number(rate, "max", 1);
    if (experiment->min_rate >= experiment->max_rate)
        return fail_at(error, value_place(rate), "a rate's min must be below its max");
    return true;
}

static bool check_keys_agree(const struct value *test, GError **error)
{
    const struct value *samples = value_get(test, "samples");
    const struct value *arms = value_get(test, "arms");
    const struct value *rate = value_get(test, "rate");
    const struct value *rehearse = value_get(test, "rehearse");
    const struct value *replies = value_get(test, "replies");

    if (rehearse && !arms)
        return fail_at(error, value_place(rehearse), "rehearse applies only to a claim with arms");
    if (arms && rate)
        return fail_at(error, value_place(rate), "an experiment has either arms or a rate, not both");
    if (!samples && (arms || rate))
        return fail_at(error, value_place(arms ? arms : rate), "an experiment needs samples");
    if (samples && replies) {
        fail_at(error, value_place(replies), "an experiment cannot have scripted replies");
        return fail_hint(error, "they are no evidence about a model; remove them, then run with --mode fill");
    }
    if (samples && !arms && !rate) {
        fail_at(error, value_place(samples), "nothing says what these samples should show");
        return fail_hint(error, "add 'arms: {treatment, control}', 'rate: {min: 0.8}' or 'rate: at-least-once'");
    }
    return true;
}

bool experiment_load(const struct value *test, struct experiment **experiment, GError **error)
{
    const struct value *samples = value_get(test, "samples");
    const struct value *rate = value_get(test, "rate");

    *experiment = NULL;
    if (!check_keys_agree(test, error))
        return false;
    if (!samples)
        return true;
    g_autoptr(Experiment) loaded = g_new0(struct experiment, 1);
    bool has_aim = rate ? load_rate(loaded, rate, error) : load_comparison(loaded, test, error);
    if (!has_aim || !load_samples(loaded, samples, error))
        return false;
    *experiment = g_steal_pointer(&loaded);
    return true;
}

void experiment_free(struct experiment *experiment)
{
    if (!experiment)
        return;
    value_unref(experiment->samples);
    value_unref(experiment->seeds);
    g_free(experiment);
}
