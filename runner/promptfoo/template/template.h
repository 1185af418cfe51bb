/* Nunjucks templates, as promptfoo sets them up: nothing is escaped, a missing variable is empty, `env` is there. */
#pragma once

#include "core/value.h"

/* For one rendering. A step is an expression, a turn of a loop, or 64 bytes of text made or read. */
enum { TEMPLATE_STEPS_MAX = 10 * 1000 * 1000, TEMPLATE_BYTES_MAX = 64 << 20, TEMPLATE_DEPTH_MAX = 200 };

typedef struct templates Templates;

/* Renders templates, parsing each only once. `env` is what they see by that name; it is referenced. */
struct templates *templates_new(const struct value *env);
void templates_free(struct templates *templates);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Templates, templates_free)

/* Whether the value is text with a tag in it. Anything else renders as itself. */
bool template_has_tags(const struct value *text);

/* An error has the place of `text`, without an excerpt, since it may be made for every row of a run. */
struct value *templates_render(struct templates *templates, const struct value *text, const struct value *vars,
                               GError **error);

/* The same text as a list, for a caller that escapes: by turns the template's own markup, and what a tag gave. A tag
 * that gives a literal, or that goes through `urlencode`, counts as markup. */
struct value *templates_render_pieces(struct templates *templates, const struct value *text, const struct value *vars,
                                      GError **error);

/* Renders each text inside lists and maps. Keys stay as they are, and a part without tags is shared. */
struct value *templates_render_all(struct templates *templates, const struct value *item, const struct value *vars,
                                   GError **error);
