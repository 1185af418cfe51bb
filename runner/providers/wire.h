/* What the protocols share in writing requests and reading replies. */
#pragma once

#include "runner/providers/model.h"

/* A member that is there and is not null, or else NULL. */
const struct value *wire_get(const struct value *map, const char *key);

/* Copies those of the NULL-terminated `keys` that `from` sets. `keys` may be NULL. */
void wire_copy(struct value *to, const struct value *from, const char *const *keys);

/* Sets a number from the config, or else from the environment `variable`, or else `otherwise`, unless that is NAN. */
void wire_set_number(struct value *body, const struct model_call *call, const char *key, const char *variable,
                     double otherwise);

/* The messages of a prompt that is a list of them in JSON or YAML. Any other prompt is one message from the user. */
struct value *wire_messages(const struct value *prompt, GError **error);

/* The number in a name such as gpt-5.2-mini or openai/gpt-6, or 0. */
#define GPT_VERSION(major, minor) ((major) * 1000 + (minor))
int wire_gpt_version(const char *model);
/* Whether it is one of OpenAI's that take no temperature and no max_tokens. */
bool wire_is_reasoning_model(const char *model);
/* Whether it is a Claude that takes no temperature, top_p or top_k; and if so its major version. */
int wire_claude_without_sampling(const char *model);

/* Sets finishReason in OpenAI's words. `reason` may be NULL. */
void wire_set_finish_reason(struct value *evidence, const char *reason);
/* Sets tokenUsage, and returns it. */
struct value *wire_set_usage(struct value *evidence, double prompt, double completion);
/* The same from a `usage` in OpenAI's form, if there is one. */
void wire_set_openai_usage(struct value *evidence, const struct value *usage);
/* Adds a count to tokenUsage.completionDetails, if there is one. */
void wire_set_detail(struct value *usage, const char *name, const struct value *count);

/* Whether a model's output holds anything but white space and reasoning. A reply without that would pass every `not-`
 * assertion. */
bool wire_is_answer(const struct value *output);
/* Replaces an output that is JSON text by its value. */
void wire_parse_output(struct value *evidence);
/* Puts a model's reasoning, if any, before an output that is text, unless `showThinking` is false. */
void wire_show_thinking(struct value *evidence, const struct model_call *call, const char *thinking);
bool wire_shows_thinking(const struct model_call *call);
/* Sets `embedding`, if it is a list of numbers. */
bool wire_set_embedding(struct value *evidence, const struct value *vector);
/* Appends a text to another, after `separator` unless it is the first. Anything else is skipped. */
void wire_append(GString *out, const char *separator, const struct value *text);
