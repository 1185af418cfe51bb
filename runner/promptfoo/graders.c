#include "runner/promptfoo/graders.h"

#include "runner/providers/registry.h"

/* In promptfoo's order of preference. */
static const struct default_grader {
    const char *key_variable;
    const char *ids[2]; /* for text, and for embeddings */
} default_graders[] = {
    {"OPENAI_API_KEY", {"openai:chat:gpt-6-sol", "openai:embedding:text-embedding-3-large"}},
    {"ANTHROPIC_API_KEY", {"anthropic:messages:claude-sonnet-5", NULL}},
    {"GOOGLE_API_KEY", {"google:gemini-3.8-flash", NULL}},
    {"GEMINI_API_KEY", {"google:gemini-3.8-flash", NULL}},
    {"MISTRAL_API_KEY", {"mistral:mistral-large-latest", "mistral:embedding:mistral-embed"}},
    {"XAI_API_KEY", {"xai:grok-4.3", NULL}},
};

/* The keys that are set choose the default. A replay cannot know which were set when it was recorded, so the others
 * follow wherever nothing could be sent to them. */
static void add_default_candidates(struct value *candidates, const struct route_options *route, bool embeds)
{
    const struct default_grader *chosen = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(default_graders) && !chosen; i++) {
        const char *key = g_getenv(default_graders[i].key_variable);
        if (key && *key && default_graders[i].ids[embeds])
            chosen = &default_graders[i];
    }
    if (chosen)
        value_append_take(candidates, value_new_string(chosen->ids[embeds]));
    for (size_t i = 0; i < G_N_ELEMENTS(default_graders) && (!chosen || route->mode == MODE_REPLAY); i++)
        if (&default_graders[i] != chosen && default_graders[i].ids[embeds])
            value_append_take(candidates, value_new_string(default_graders[i].ids[embeds]));
}

const struct grader_source promptfoo_graders = {add_default_candidates, provider_new_grader, provider_free};
