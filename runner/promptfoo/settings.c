#include "runner/promptfoo/settings.h"

#include "reports/report.h"
#include "runner/promptfoo/template/coerce.h"

#include <math.h>
#include <string.h>

enum setting_kind {
    SETTING_TEXT,
    SETTING_ANY,     /* text on the command line */
    SETTING_COUNT,   /* a whole number from `least` to `most` */
    SETTING_NUMBER,  /* any number in that range */
    SETTING_ON,      /* the flag sets it to true */
    SETTING_OFF,     /* the flag sets it to false */
    SETTING_LIST,    /* the flag may be repeated */
    SETTING_PAIRS,   /* a map, from KEY=VALUE */
    SETTING_REFUSED, /* promptfoo's, and not supported */
};

struct setting {
    const char *key;
    enum setting_kind kind;
    const char *flag; /* or NULL */
    char letter;
    const char *operand;
    const char *help; /* NULL for one that --help leaves out */
    double least;
    double most;
};

static const struct setting table[] = {
    {"config", SETTING_LIST, "config", 'c', "FILE...", "The configs to run (default: promptfooconfig.yaml)", 0, 0},
    {"output", SETTING_LIST, "output", 'o', "FILE...", REPORT_OUTPUT_HELP, 0, 0},
    {"prompts", SETTING_LIST, "prompts", 'p', "PROMPT...", "Use these prompts instead of the config's", 0, 0},
    {"providers", SETTING_LIST, "providers", 'r', "ID...", "Use these providers instead of the config's", 0, 0},
    {"tests", SETTING_TEXT, "tests", 't', "FILE", "Use these tests instead of the config's", 0, 0},
    {"vars", SETTING_TEXT, "vars", 'v', "FILE", NULL, 0, 0},
    {"var", SETTING_PAIRS, "var", 0, "KEY=VALUE", "Set a variable for every test that does not set it", 0, 0},
    {"grader", SETTING_ANY, "grader", 0, "ID", "The provider for model-graded assertions", 0, 0},
    {"plugins", SETTING_LIST, "plugin", 0, "FILE", "Load assertion types from a shared object", 0, 0},
    {"envPath", SETTING_LIST, "env-file", 0, "FILE", "Read environment variables from a file, after .env", 0, 0},
    {"envPath", SETTING_LIST, "env-path", 0, "FILE", NULL, 0, 0},
    {"maxConcurrency", SETTING_COUNT, "max-concurrency", 'j', "N", "Cases to run at once (default: 4)", 1,
     CONCURRENCY_MAX},
    {"repeat", SETTING_COUNT, "repeat", 0, "N", "Run each test N times", 1, REPEAT_MAX},
    {"minPassRate", SETTING_NUMBER, "min-pass-rate", 0, "RATE",
     "Let a test pass if this share of its repeats do, such as 0.8", 0, 1},
    {"against", SETTING_TEXT, "against", 0, "FILE", "List what regressed since that JSON report", 0, 0},
    {"delay", SETTING_COUNT, "delay", 0, "MS", "Run one case at a time, and wait after each real call", 0, G_MAXINT},
    {"cache", SETTING_OFF, "no-cache", 0, NULL, "Neither read nor write the 14-day cache", 0, 0},
    {"mode", SETTING_TEXT, "mode", 0, "MODE", "Use recordings instead of the cache: replay, fill, record or live", 0,
     0},
    {"cassette", SETTING_TEXT, "cassette", 0, "FILE", "The recordings (default: cassettes/NAME.sqlite by the config)",
     0, 0},
    {"shard", SETTING_TEXT, "shard", 0, "I/N", "Run the Ith of N parts; `stilltrue report` merges them", 0, 0},
    {"filterPattern", SETTING_TEXT, "filter-pattern", 0, "REGEX", "Only tests whose description matches", 0, 0},
    {"filterMetadata", SETTING_LIST, "filter-metadata", 0, "KEY=VALUE", "Only tests with such metadata", 0, 0},
    {"filterFirstN", SETTING_COUNT, "filter-first-n", 'n', "N", "Only the first N tests", 0, G_MAXINT},
    {"filterRange", SETTING_TEXT, "filter-range", 0, "START:END", "Only those tests, counted from 0, without END", 0,
     0},
    {"filterSample", SETTING_COUNT, "filter-sample", 0, "N", "Only N tests, chosen at random", 0, G_MAXINT},
    {"filterSampleSeed", SETTING_COUNT, "filter-sample-seed", 0, "N", "Make that choice repeatable", 0, G_MAXUINT32},
    {"filterFailing", SETTING_TEXT, "filter-failing", 0, "FILE", "Only tests that did not pass in that report", 0, 0},
    {"filterFailingOnly", SETTING_TEXT, "filter-failing-only", 0, "FILE", "Only tests that failed in it", 0, 0},
    {"filterErrorsOnly", SETTING_TEXT, "filter-errors-only", 0, "FILE", "Only tests that were errors in it", 0, 0},
    {"filterPrompts", SETTING_TEXT, "filter-prompts", 0, "REGEX", "Only prompts whose id or label matches", 0, 0},
    {"filterProviders", SETTING_TEXT, "filter-providers", 0, "REGEX", "Only providers whose id or label matches", 0, 0},
    {"filterProviders", SETTING_TEXT, "filter-targets", 0, "REGEX", NULL, 0, 0},
    {"assertions", SETTING_TEXT, "assertions", 'a', "FILE", "Assertions for --model-outputs", 0, 0},
    {"modelOutputs", SETTING_TEXT, "model-outputs", 0, "FILE", "Grade a JSON list of outputs made elsewhere", 0, 0},
    {"promptPrefix", SETTING_TEXT, "prompt-prefix", 0, "TEXT", "Put this before every prompt", 0, 0},
    {"promptSuffix", SETTING_TEXT, "prompt-suffix", 0, "TEXT", "Put this after every prompt", 0, 0},
    {"description", SETTING_TEXT, "description", 0, "TEXT", "Name the run in its reports", 0, 0},
    {"tags", SETTING_PAIRS, "tag", 0, "KEY=VALUE", NULL, 0, 0},
    {"table", SETTING_OFF, "no-table", 0, NULL, "Print only the summary", 0, 0},
    {"table", SETTING_ON, "table", 0, NULL, NULL, 0, 0},
    {"progressBar", SETTING_OFF, "no-progress-bar", 0, NULL, "Show no progress", 0, 0},
    {"showProgressBar", SETTING_OFF, NULL, 0, NULL, NULL, 0, 0},
    {"timeoutMs", SETTING_COUNT, NULL, 0, NULL, NULL, 0, G_MAXINT},
    {"maxEvalTimeMs", SETTING_COUNT, NULL, 0, NULL, NULL, 0, G_MAXINT},
    {"cacheTtl", SETTING_COUNT, NULL, 0, NULL, NULL, 1, G_MAXINT},
    {"cachePath", SETTING_TEXT, NULL, 0, NULL, NULL, 0, 0},
    {"passRateThreshold", SETTING_NUMBER, NULL, 0, NULL, NULL, 0, 100},
    {"failedTestExitCode", SETTING_COUNT, NULL, 0, NULL, NULL, 0, G_MAXUINT8},
    {"verbose", SETTING_ON, "verbose", 0, NULL, "Also show what Python scripts print on standard output", 0, 0},
    /* Accepted, with nothing to do. */
    {"write", SETTING_OFF, "no-write", 0, NULL, "Accepted for promptfoo's sake: no history is kept anyway", 0, 0},
    {"share", SETTING_OFF, "no-share", 0, NULL, NULL, 0, 0},
    {"share", SETTING_ON, "share", 0, NULL, NULL, 0, 0},
    {"tableCellMaxLength", SETTING_ANY, "table-cell-max-length", 0, "N", NULL, 0, 0},
    {"watch", SETTING_REFUSED, "watch", 'w', NULL, NULL, 0, 0},
    {"resume", SETTING_REFUSED, "resume", 0, NULL, NULL, 0, 0},
    {"retryErrors", SETTING_REFUSED, "retry-errors", 0, NULL, NULL, 0, 0},
    {"generateSuggestions", SETTING_REFUSED, "suggest-prompts", 0, NULL, NULL, 0, 0},
    {"extension", SETTING_REFUSED, "extension", 'x', NULL, NULL, 0, 0},
    {"remote", SETTING_REFUSED, "remote", 0, NULL, NULL, 0, 0},
    {"safeMode", SETTING_REFUSED, "safe-mode", 0, NULL, NULL, 0, 0},
};

enum { TABLE_ROWS = G_N_ELEMENTS(table) };

static const char *const evaluate_options[] = {
    "maxConcurrency",  "repeat",      "minPassRate",         "delay", "cache", "timeoutMs", "maxEvalTimeMs",
    "showProgressBar", "filterRange", "generateSuggestions", NULL,
};

static const char *const variables[][2] = {
    {"PROMPTFOO_MAX_CONCURRENCY", "maxConcurrency"},
    {"PROMPTFOO_DELAY_MS", "delay"},
    {"PROMPTFOO_EVAL_TIMEOUT_MS", "timeoutMs"},
    {"PROMPTFOO_MAX_EVAL_TIME_MS", "maxEvalTimeMs"},
    {"PROMPTFOO_CACHE_ENABLED", "cache"},
    {"PROMPTFOO_CACHE_TTL", "cacheTtl"},
    {"PROMPTFOO_CACHE_PATH", "cachePath"},
    {"PROMPTFOO_PASS_RATE_THRESHOLD", "passRateThreshold"},
    {"PROMPTFOO_FAILED_TEST_EXIT_CODE", "failedTestExitCode"},
};

/* Switches of promptfoo that would change what is sent or judged. */
static const char *const refused_variables[] = {
    "PROMPTFOO_DISABLE_TEMPLATING",           "PROMPTFOO_DISABLE_TEMPLATE_ENV_VARS",
    "PROMPTFOO_DISABLE_JSON_AUTOESCAPE",      "PROMPTFOO_DISABLE_VAR_EXPANSION",
    "PROMPTFOO_DISABLE_CONVERSATION_VAR",     "PROMPTFOO_DISABLE_REF_PARSER",
    "PROMPTFOO_DISABLE_MULTIMEDIA_AS_BASE64",
};

static bool is_switch(const struct setting *setting)
{
    return setting->kind == SETTING_ON || setting->kind == SETTING_OFF || setting->kind == SETTING_REFUSED;
}

static const struct setting *find_by_key(const char *key)
{
    for (size_t i = 0; i < TABLE_ROWS; i++)
        if (strcmp(table[i].key, key) == 0)
            return &table[i];
    return NULL;
}

static struct value *convert_number(const struct setting *setting, const struct value *given, const char *name,
                                    GError **error)
{
    bool is_readable = value_is(given, VALUE_NUMBER) || value_string_length(given);
    double number = is_readable ? coerce_number(given) : NAN;
    bool is_count = setting->kind == SETTING_COUNT;
    bool excludes_least = strcmp(setting->key, "minPassRate") == 0;
    g_autoptr(Value) text = coerce_text(given);

    if (number >= setting->least && number <= setting->most && (!is_count || number == floor(number)) &&
        !(excludes_least && number == setting->least))
        return value_new_number(number);
    fail_at(error, value_place(given), "%s takes a %snumber %s %.0f %s %.0f, not '%s'", name, is_count ? "whole " : "",
            excludes_least ? "above" : "from", setting->least, excludes_least ? "and up to" : "to", setting->most,
            value_string(text));
    return NULL;
}

/* `name` is what the user called it. */
static struct value *convert(const struct setting *setting, const struct value *given, const char *name, GError **error)
{
    g_autoptr(Value) list = config_as_list(given);

    switch (setting->kind) {
    case SETTING_COUNT:
    case SETTING_NUMBER:
        return convert_number(setting, given, name, error);
    case SETTING_LIST:
        VALUE_EACH (item, list)
            if (!value_check_kind(item, VALUE_STRING, name, error))
                return NULL;
        return value_ref(list);
    case SETTING_REFUSED:
        if (coerce_truth(given))
            fail_at(error, value_place(given), "promptfoo's %s is not supported", name);
        return coerce_truth(given) ? NULL : value_ref(given);
    case SETTING_ANY:
        return value_ref(given);
    case SETTING_TEXT:
    case SETTING_ON:
    case SETTING_OFF:
    case SETTING_PAIRS:
        break;
    }
    enum value_kind kind = is_switch(setting) ? VALUE_BOOL : setting->kind == SETTING_PAIRS ? VALUE_MAP : VALUE_STRING;
    return value_check_kind(given, kind, name, error) ? value_ref(given) : NULL;
}

static bool set_converted(struct value *settings, const struct setting *setting, const struct value *given,
                          const char *name, GError **error)
{
    struct value *converted = convert(setting, given, name, error);

    return converted && value_set_take(settings, setting->key, converted);
}

struct flag_value {
    gboolean is_set;
    GStrv operands;
};

static bool add_flag(struct value *flags, const struct setting *setting, const struct flag_value *given, GError **error)
{
    g_autofree char *name = g_strconcat("--", setting->flag, NULL);
    g_autoptr(Value) item = given->is_set ? value_new_bool(setting->kind != SETTING_OFF) : NULL;

    for (char **operand = given->operands; operand && *operand; operand++) {
        g_auto(GStrv) pair = g_strsplit(*operand, "=", 2);

        if (setting->kind == SETTING_LIST)
            value_append_take(value_ensure(flags, setting->key, VALUE_LIST), value_new_string(*operand));
        else if (setting->kind == SETTING_PAIRS && (g_strv_length(pair) != 2 || !*pair[0]))
            return fail(error, "%s takes KEY=VALUE, not '%s'", name, *operand);
        else if (setting->kind == SETTING_PAIRS)
            value_set_string(value_ensure(flags, setting->key, VALUE_MAP), pair[0], pair[1]);
        else if (!operand[1])
            item = value_new_string(*operand);
    }
    return !item || set_converted(flags, setting, item, name, error);
}

void settings_flags_init(struct settings_flags *flags)
{
    GOptionEntry *entries = flags->entries = g_new0(GOptionEntry, TABLE_ROWS + 1);
    struct flag_value *given = flags->given = g_new0(struct flag_value, TABLE_ROWS);

    for (size_t i = 0; i < TABLE_ROWS; i++) {
        if (!table[i].flag)
            continue;
        *entries++ = (GOptionEntry){
            .long_name = table[i].flag,
            .short_name = table[i].letter,
            .flags = table[i].help ? G_OPTION_FLAG_NONE : G_OPTION_FLAG_HIDDEN,
            .arg = is_switch(&table[i]) ? G_OPTION_ARG_NONE : G_OPTION_ARG_FILENAME_ARRAY,
            .arg_data = is_switch(&table[i]) ? (void *)&given[i].is_set : (void *)&given[i].operands,
            .description = table[i].help,
            .arg_description = table[i].operand,
        };
    }
}

void settings_flags_clear(struct settings_flags *flags)
{
    for (size_t i = 0; i < TABLE_ROWS; i++)
        g_strfreev(flags->given[i].operands);
    g_free(flags->given);
    g_free(flags->entries);
}

struct value *settings_from_flags(const struct settings_flags *flags, GError **error)
{
    g_autoptr(Value) settings = value_new_map();

    for (size_t i = 0; i < TABLE_ROWS; i++)
        if (!add_flag(settings, &table[i], &flags->given[i], error))
            return NULL;
    return g_steal_pointer(&settings);
}

static bool means_yes(const char *text)
{
    g_autofree char *lowered = g_ascii_strdown(text, -1);

    return g_strv_contains(KEYS("1", "true", "yes", "yup", "yeppers"), lowered);
}

static bool add_environment(struct value *settings, GError **error)
{
    const char *delimiter = g_getenv("PROMPTFOO_CSV_DELIMITER");

    if (delimiter && !strstr(",;\t", delimiter))
        return fail(error, "PROMPTFOO_CSV_DELIMITER can only be a comma, a semicolon or a tab");
    for (size_t i = 0; i < G_N_ELEMENTS(refused_variables); i++)
        if (g_getenv(refused_variables[i]) && means_yes(g_getenv(refused_variables[i])))
            return fail(error, "promptfoo's %s is not supported", refused_variables[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *text = g_getenv(variables[i][0]);
        const struct setting *setting = find_by_key(variables[i][1]);
        if (!text || !*text)
            continue;
        g_autoptr(Value) given = is_switch(setting) ? value_new_bool(means_yes(text)) : value_new_string(text);
        if (!set_converted(settings, setting, given, variables[i][0], error))
            return false;
    }
    return true;
}

static bool add_section(struct value *settings, struct config *config, const char *name, const char *const *keys,
                        GError **error)
{
    const struct value *section = value_get(config->root, name);

    if (!config_check_keys(config, section, keys, name, error))
        return false;
    VALUE_EACH (given, section) {
        const char *key = value_key_at(section, given_index);
        const struct setting *setting = g_strv_contains(keys, key) ? find_by_key(key) : NULL;
        if (setting && coerce_is_present(given) && !set_converted(settings, setting, given, setting->key, error))
            return false;
    }
    return true;
}

struct value *settings_combine(const struct value *flags, struct config *config, GError **error)
{
    g_autoptr(Value) settings = value_new_map();
    const struct value *outputs = value_get(config->root, "outputPath");
    const char *all_keys[TABLE_ROWS + 1] = {NULL};

    for (size_t i = 0; i < TABLE_ROWS; i++)
        all_keys[i] = table[i].key;
    if (outputs && !set_converted(settings, find_by_key("output"), outputs, "outputPath", error))
        return NULL;
    if (!add_environment(settings, error) ||
        !add_section(settings, config, "evaluateOptions", evaluate_options, error) ||
        !add_section(settings, config, "commandLineOptions", all_keys, error))
        return NULL;
    value_merge(settings, flags);
    return g_steal_pointer(&settings);
}

bool settings_check_options(const struct value *options, GError **error)
{
    for (const char *const *key = KEYS("repeat", "minPassRate"); *key; key++) {
        const struct value *given = value_get(options, *key);
        g_autoptr(Value) converted = given && value_check_kind(given, VALUE_NUMBER, *key, error)
                                         ? convert(find_by_key(*key), given, *key, error)
                                         : NULL;
        if (given && !converted)
            return false;
    }
    return true;
}

bool settings_allow(const struct value *settings, const char *key)
{
    return !value_get(settings, key) || value_get_bool(settings, key);
}
