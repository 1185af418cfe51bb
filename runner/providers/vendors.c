#include "runner/providers/model.h"
#include "runner/providers/wire.h"

#include <string.h>

#define PROTOCOLS(...) ((const struct protocol *const[]){__VA_ARGS__, NULL})

/* A row without protocols speaks OpenAI's. */
static const struct vendor vendors[] = {
    {.name = "openai",
     .base_url = "https://api.openai.com/v1",
     .key_variables = KEYS("OPENAI_API_KEY"),
     .url_variables = KEYS("OPENAI_API_HOST", "OPENAI_API_BASE_URL", "OPENAI_BASE_URL")},
    {.name = "anthropic",
     .base_url = "https://api.anthropic.com",
     .key_variables = KEYS("ANTHROPIC_API_KEY"),
     .url_variables = KEYS("ANTHROPIC_BASE_URL"),
     .headers_variable = "ANTHROPIC_CUSTOM_HEADERS",
     .key_header = "x-api-key",
     .base_is_root = true,
     .protocols = PROTOCOLS(&anthropic_messages)},
    {.name = "ollama",
     .base_url = "http://localhost:11434",
     .key_variables = KEYS("OLLAMA_API_KEY"),
     .url_variables = KEYS("OLLAMA_BASE_URL"),
     .key_is_optional = true,
     .base_is_root = true,
     .protocols = PROTOCOLS(&ollama_completion, &ollama_chat, &ollama_embedding)},
    {.name = "google",
     .base_url = "https://generativelanguage.googleapis.com",
     .key_variables = KEYS("GOOGLE_API_KEY", "GEMINI_API_KEY", "PALM_API_KEY"),
     .url_variables = KEYS("GOOGLE_API_HOST", "PALM_API_HOST", "GOOGLE_API_BASE_URL"),
     .key_header = "x-goog-api-key",
     .base_is_root = true,
     .protocols = PROTOCOLS(&google_chat, &google_embedding),
     .path = google_path},
    {.name = "azure",
     .key_variables = KEYS("AZURE_API_KEY", "AZURE_OPENAI_API_KEY"),
     .url_variables = KEYS("AZURE_API_BASE_URL", "AZURE_OPENAI_API_BASE_URL", "AZURE_OPENAI_BASE_URL", "AZURE_API_HOST",
                           "AZURE_OPENAI_API_HOST"),
     .key_header = "api-key",
     .base_is_root = true,
     .protocols = PROTOCOLS(&azure_chat, &openai_embedding),
     .path = azure_path},
    {.name = "mistral",
     .base_url = "https://api.mistral.ai/v1",
     .key_variables = KEYS("MISTRAL_API_KEY"),
     .url_variables = KEYS("MISTRAL_API_HOST", "MISTRAL_API_BASE_URL"),
     .protocols = PROTOCOLS(&mistral_chat, &openai_embedding)},
    {.name = "groq",
     .base_url = "https://api.groq.com/openai/v1",
     .key_variables = KEYS("GROQ_API_KEY"),
     .body_keys = KEYS("reasoning_format", "include_reasoning", "compound_custom", "search_settings")},
    {.name = "openrouter",
     .base_url = "https://openrouter.ai/api/v1",
     .key_variables = KEYS("OPENROUTER_API_KEY"),
     .drops_text_beside_calls = true,
     .body_keys = KEYS("transforms", "models", "route", "provider")},
    {.name = "xai",
     .base_url = "https://api.x.ai/v1",
     .key_variables = KEYS("XAI_API_KEY"),
     .url_variables = KEYS("XAI_API_BASE_URL"),
     .url_variables_protocol = &openai_responses,
     .body_keys = KEYS("search_parameters")},
    {.name = "deepseek",
     .base_url = "https://api.deepseek.com/v1",
     .key_variables = KEYS("DEEPSEEK_API_KEY"),
     .sets_own_token_limit = true},
    {.name = "togetherai", .base_url = "https://api.together.xyz/v1", .key_variables = KEYS("TOGETHER_API_KEY")},
    {.name = "cerebras", .base_url = "https://api.cerebras.ai/v1", .key_variables = KEYS("CEREBRAS_API_KEY")},
    {.name = "fireworks",
     .base_url = "https://api.fireworks.ai/inference/v1",
     .key_variables = KEYS("FIREWORKS_API_KEY"),
     .url_variables = KEYS("FIREWORKS_API_BASE_URL")},
    {.name = "litellm",
     .base_url = "http://localhost:4000",
     .key_variables = KEYS("LITELLM_API_KEY"),
     .url_variables = KEYS("LITELLM_API_BASE"),
     .key_is_optional = true},
    {.name = "perplexity",
     .base_url = "https://api.perplexity.ai",
     .key_variables = KEYS("PERPLEXITY_API_KEY"),
     .body_keys = KEYS("search_domain_filter", "search_recency_filter", "return_related_questions", "return_images",
                       "web_search_options")},
};

const struct vendor *vendor_find(const char *id)
{
    if (g_str_has_prefix(id, "azureopenai:"))
        id = "azure:";
    for (size_t i = 0; i < G_N_ELEMENTS(vendors); i++)
        if (g_str_has_prefix(id, vendors[i].name) && id[strlen(vendors[i].name)] == ':')
            return &vendors[i];
    return NULL;
}

static const struct protocol *protocol_for_openai_model(const char *model)
{
    if (g_str_has_prefix(model, "text-embedding-"))
        return &openai_embedding;
    if (g_str_has_prefix(model, "gpt-3.5-turbo-instruct") || g_strv_contains(KEYS("babbage-002", "davinci-002"), model))
        return &openai_completion;
    if (wire_gpt_version(model) >= GPT_VERSION(5, 6) || strstr(model, "-pro") || strstr(model, "-codex"))
        return wire_is_reasoning_model(model) ? &openai_responses : &openai_chat;
    return &openai_chat;
}

const struct protocol *vendor_choose_protocol(const struct vendor *vendor, const char *rest, const char **model)
{
    const struct protocol *const *protocols =
        vendor->protocols ? vendor->protocols
                          : PROTOCOLS(&openai_chat, &openai_completion, &openai_embedding, &openai_responses);
    g_autofree char *first = g_strndup(rest, strcspn(rest, ":"));
    const char *name = strcmp(first, "embeddings") == 0 ? "embedding" : first;

    for (const struct protocol *const *protocol = protocols; *protocol; protocol++) {
        if (strcmp(name, (*protocol)->name) == 0) {
            *model = rest + strlen(first) + (rest[strlen(first)] == ':');
            return *protocol;
        }
    }
    *model = rest;
    /* The vendors' other services. */
    if (g_strv_contains(KEYS("agents", "agents-api", "assistant", "chatkit", "claude-agent-sdk", "claude-code", "codex",
                             "codex-sdk", "image", "live", "moderation", "completion", "realtime", "responses",
                             "speech", "tts", "video", "voice", "decisions", "transcription", "codex-app-server",
                             "embedding", "interactions", "foundry-agent"),
                        name))
        return NULL;
    return strcmp(vendor->name, "openai") == 0 ? protocol_for_openai_model(rest) : protocols[0];
}
