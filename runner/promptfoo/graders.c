#include "runner/promptfoo/graders.h"

#include "runner/providers/registry.h"

#define AZURE_KEYS "AZURE_API_KEY", "AZURE_OPENAI_API_KEY", "AZURE_CLIENT_SECRET"
#define GOOGLE_KEYS "GEMINI_API_KEY", "GOOGLE_API_KEY", "PALM_API_KEY"

static bool is_any_set(const char *const *names)
{
    for (; *names; names++)
        if (g_getenv(*names) && *g_getenv(*names))
            return true;
    return false;
}

static struct value *azure_deployment(const char *role, const char *variable)
{
    return is_any_set(KEYS(variable)) ? value_new_format("azure:%s:%s", role, g_getenv(variable)) : NULL;
}

/* Where Google's libraries find their default credentials, a metadata server aside. */
static bool has_google_sign_in(void)
{
    g_autofree char *file =
        g_build_filename(g_get_home_dir(), ".config", "gcloud", "application_default_credentials.json", NULL);

    return is_any_set(KEYS("GOOGLE_APPLICATION_CREDENTIALS")) || g_file_test(file, G_FILE_TEST_EXISTS);
}

/* Returns a map from each default to whether the environment asks for it, in promptfoo's order of preference. */
static struct value *list_defaults(bool embeds)
{
    bool has_google = is_any_set(KEYS(GOOGLE_KEYS));
    bool has_mistral = is_any_set(KEYS("MISTRAL_API_KEY"));
    bool has_anthropic = is_any_set(KEYS("ANTHROPIC_API_KEY"));
    g_autoptr(Value) azure_chat = azure_deployment("chat", "AZURE_OPENAI_DEPLOYMENT_NAME");
    g_autoptr(Value) azure =
        embeds ? azure_deployment("embedding", "AZURE_OPENAI_EMBEDDING_DEPLOYMENT_NAME") : value_ref(azure_chat);
    bool has_azure = azure_chat && is_any_set(KEYS("AZURE_DEPLOYMENT_NAME")) && is_any_set(KEYS(AZURE_KEYS));
    struct value *defaults = value_new_map();

    value_set_bool(defaults, embeds ? "openai:embedding:text-embedding-3-large" : "openai:chat:gpt-6-sol",
                   is_any_set(KEYS("OPENAI_API_KEY")));
    if (azure)
        value_set_bool(defaults, value_string(azure), has_azure);
    if (embeds) {
        value_set_bool(defaults, "google:embedding:gemini-embedding-001", has_azure && has_google);
        value_set_bool(defaults, "mistral:embedding:mistral-embed",
                       has_mistral && (has_azure || !(has_anthropic || has_google)));
        return defaults;
    }
    value_set_bool(defaults, "anthropic:messages:claude-sonnet-5", has_anthropic);
    value_set_bool(defaults, "google:gemini-3.8-flash", has_google);
    value_set_bool(defaults, "mistral:mistral-large-latest", has_mistral);
    value_set_bool(defaults, "xai:grok-4.3", is_any_set(KEYS("XAI_API_KEY")));
    return defaults;
}

/* The keys that are set choose the default, or else it is OpenAI's, which then has no key and is sent nothing. A replay
 * cannot know which were set when it was recorded, so the others follow wherever nothing could be sent to them. */
static void add_default_candidates(struct value *candidates, const struct route_options *route, bool embeds)
{
    g_autoptr(Value) defaults = list_defaults(embeds);
    g_autoptr(Value) ids = value_keys(defaults);
    bool may_send = route->mode != MODE_REPLAY && is_any_set(KEYS("OPENAI_API_KEY", AZURE_KEYS, "ANTHROPIC_API_KEY",
                                                                  GOOGLE_KEYS, "MISTRAL_API_KEY", "XAI_API_KEY"));
    size_t chosen = 0;

    while (chosen < value_count(ids) && !value_is_true(value_at(defaults, chosen)))
        chosen++;
    chosen %= value_count(ids);
    /* promptfoo would ask Vertex, which we lack. That is no reason to send the output to another party. */
    if (may_send &&
        (g_str_has_prefix(value_key_at(defaults, chosen), "mistral:") ||
         g_str_has_prefix(value_key_at(defaults, chosen), "xai:")) &&
        has_google_sign_in()) {
        value_append_take(candidates, value_new_string("vertex, the default grader with Google default credentials"));
        return;
    }
    value_append(candidates, value_at(ids, chosen));
    VALUE_EACH (id, may_send ? NULL : ids)
        if (id_index != chosen)
            value_append(candidates, id);
}

const struct grader_source promptfoo_graders = {add_default_candidates, provider_new_grader, provider_free};
