/* Fills a prompt from a case's variables, by promptfoo's rules. */
#pragma once

#include "runner/promptfoo/config/config.h"

struct filler *filler_new(const struct config *config);
void filler_free(struct filler *filler);

/* Whether the next two steps would change nothing, so that the variables can be shared as they are. */
bool fill_vars_are_plain(const struct value *vars);

/* What a file:// variable that is no script stands for: YAML as JSON, an image as a data URL, sound or video as
 * base64, and anything else as trimmed text. */
struct value *filler_read_variable(struct filler *filler, const struct value *reference, GError **error);

/* Drops one newline from the end of each text, and puts in the variables that it names as plain `{{ name }}`. */
bool fill_settle_vars(struct value *vars, GError **error);

/* A prompt that is JSON has each of its texts rendered, so variables cannot break it. In any other, variables that
 * are templates themselves are rendered first. A text with a tag that is never closed is not a template. */
struct value *filler_render(struct filler *filler, const struct value *prompt, const struct value *vars,
                            GError **error);

/* Adds to a map each name that a tag starts with, in any text of `item`: true if it has to be a variable, and false if
 * the template gives it a value. */
void fill_note_names(struct value *names, const struct value *item);
