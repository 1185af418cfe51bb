/* The kinds of provider in the registry's table. */
#pragma once

#include "runner/providers/settings.h"

bool model_accepts(const char *id);
bool script_file_accepts(const char *id);

struct provider *echo_new(struct settings *settings, GError **error);
struct provider *exec_new(struct settings *settings, GError **error);
struct provider *http_new(struct settings *settings, GError **error);
struct provider *model_new(struct settings *settings, GError **error);
struct provider *script_file_new(struct settings *settings, GError **error);

/* What a script or a command is given beside the prompt, as in promptfoo: {id, config} and {vars, prompt, test}. */
struct value *provider_script_options(const struct settings *settings, const struct value *config);
struct value *provider_script_context(const struct trial *trial);

/* Whether a map has an `error` that is not null, false, 0 or empty. */
bool provider_holds_error(const struct value *response);

/* Whether it is a text with nothing but white space or reasoning in it. */
bool provider_is_silent(const struct value *output);

/* Ends a trial with what the user's code gave: a map with `output` or `error`. An empty output may be what a test
 * expects, but it passes no `not-` assertion unless an HTTP status other than 200 explains it. */
void provider_answer_from_script(struct trial *trial, const struct value *response);
