/* JSON Schema, draft-07.
 *
 * Nothing is ignored in silence: an unknown keyword, format or draft is an error, and so is a $ref to another
 * document, which is never fetched. Besides the draft's keywords there are $defs, deprecated and OpenAPI's nullable. */
#pragma once

#include "core/value.h"

/* What one validation may spend: schemas applied, and how many inside each other. */
enum { SCHEMA_STEPS_MAX = 100 * 1000 * 1000, SCHEMA_DEPTH_MAX = 2000 };

typedef struct schema Schema;

struct schema *schema_new(const struct value *document, GError **error);
void schema_free(struct schema *schema);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Schema, schema_free)

/* A constraint that stands beside a $ref, where draft-07 gives it no effect; or NULL. */
const char *schema_ignored_keyword(const struct schema *schema);

/* What becomes of such constraints. promptfoo's validator applies them, as later drafts do. */
enum schema_siblings { SCHEMA_SIBLINGS_IGNORED, SCHEMA_SIBLINGS_APPLIED };

/* Sets `*mismatch` to NULL if the instance fits, and otherwise to a text, the caller's, that says where and how it
 * does not. Fails if a limit was reached first. */
bool schema_validate(const struct schema *schema, enum schema_siblings siblings, const struct value *instance,
                     char **mismatch, GError **error);
