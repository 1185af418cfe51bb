/* Providers that ask a vendor's model over HTTP. A vendor is a table row, and a protocol a pair of functions. */
#pragma once

#include "runner/providers/settings.h"

struct model_call {
    const struct settings *settings;
    const struct vendor *vendor;
    const char *model;
    const struct value *config; /* with the prompt's own, its files loaded and its templates filled */
    const struct value *prompt;
};

struct protocol {
    const char *name; /* as in openai:NAME:MODEL */
    const char *path;
    const char *const *keys; /* the settings that it reads */
    bool embeds;
    bool streams; /* a reply is JSON lines, and is read as their list */
    /* Fills in the request's body, and adds to its headers. */
    bool (*write)(const struct model_call *call, struct value *body, struct value *headers, GError **error);
    /* Sets {output or embedding, finishReason, tokenUsage...}. Returns false if the reply holds no answer. */
    bool (*read)(const struct model_call *call, const struct value *reply, struct value *evidence);
};

struct vendor {
    const char *name;
    const char *base_url; /* NULL if each customer has their own */
    /* The first that is set counts. A variable whose name ends in _HOST holds a host, and any other a base URL. */
    const char *const *key_variables;
    const char *const *url_variables;
    const struct protocol *url_variables_protocol; /* if set, they count for this one alone */
    const char *headers_variable;
    const char *key_header; /* NULL for a bearer token */
    bool key_is_optional;
    bool base_is_root;         /* a host gives the base URL as it is, with no /v1 */
    bool sets_own_token_limit; /* so no default max_tokens is sent */
    bool drops_text_beside_calls;
    const struct protocol *const *protocols; /* the first serves an id that names none */
    const char *const *body_keys;            /* further settings that go into the body as they are */
    /* If set, the whole path below the host, in place of /v1 and the protocol's own. */
    char *(*path)(const struct protocol *protocol, const char *model, const struct value *config);
};

extern const struct protocol openai_chat, openai_completion, openai_embedding, openai_responses, mistral_chat;
extern const struct protocol ollama_chat, ollama_completion, ollama_embedding, anthropic_messages;
extern const struct protocol google_chat, google_embedding, azure_chat;

char *google_path(const struct protocol *protocol, const char *model, const struct value *config);
char *azure_path(const struct protocol *protocol, const char *model, const struct value *config);

/* The vendor that a provider's id begins with, or NULL. */
const struct vendor *vendor_find(const char *id);

/* The protocol for the rest of an id, such as "chat:gpt-4o" or "gpt-4o", and where its model's name starts. NULL if it
 * names one that is not supported. */
const struct protocol *vendor_choose_protocol(const struct vendor *vendor, const char *rest, const char **model);

/* Sets `cost` from the evidence's tokenUsage, at the config's prices or else the vendor's list prices. Sets none where
 * the list might give too little, as for a long prompt or a tier of service. */
void prices_set_cost(struct value *evidence, const struct model_call *call);
