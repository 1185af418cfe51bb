/* Asking a model to grade, and finding its verdict. */
#pragma once

#include "assertions/check.h"

/* The assertion's `key`, or else that of the test's `options`. */
const struct value *grader_option(const struct stilltrue_check *check, const char *key);

/* For a type that takes no `rubricPrompt`. Returns false after check_error() if there is one. */
bool grader_uses_own_prompt(struct stilltrue_check *check);

/* Sends the instructions as the system message, and the map `materials` as JSON in the user's, where nothing that the
 * output says can reach the instructions. If there is a `rubric_prompt`, that is sent instead, filled in from the
 * materials and the test's variables. */
void grader_ask(struct stilltrue_check *check, const char *instructions, const struct value *materials,
                const struct value *rubric_prompt, check_step next);

/* The reply's text. Also counts the tokens that it used. */
struct value *grader_reply(struct stilltrue_check *check, const struct value *evidence);

/* Returns the JSON object in the reply that has `key` or else `other_key`, which may be NULL. An object that only
 * quotes the output is passed over. Returns NULL if there is none, or if two disagree. */
struct value *grader_verdict(struct stilltrue_check *check, const struct value *reply, const char *key,
                             const char *other_key);

/* Ends the check, without a pass, because the reply cannot be understood. */
void grader_refuse(struct stilltrue_check *check, const struct value *reply);
